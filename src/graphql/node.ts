import { invalid } from "../errors.ts";
import { hiddenSubjects } from "../feed/view.ts";
import { MAX_PAGE_SIZE } from "../history/page-size.ts";
import { builder } from "./builder.ts";
import type { Context } from "./context.ts";
import { findVisible } from "./record.ts";
import { recordTypeName, versionTypeName } from "./version.ts";

async function findChange(context: Context, seq: number) {
  const { base, head, events } = context.view;
  const [event] = seq > base.seq && seq <= head.seq ? await events.getMany([seq]) : [];
  return event && !hiddenSubjects(context).includes(event.subject) ? { ...event, __typename: "Change" } : null;
}

async function findNode(context: Context, id: string) {
  const [, seq] = /^change\/([1-9]\d{0,14})$/.exec(id) ?? [];
  if (seq) return findChange(context, Number(seq));
  const [, version, recordId = id] = /^version\/([1-9]\d{0,8})\/(.+)$/s.exec(id) ?? [];
  const found = await findVisible(context, { recordId, version: version ? Number(version) : undefined });
  return found && { ...found, __typename: version ? versionTypeName(found) : recordTypeName(found.subject) };
}

builder.queryFields((t) => ({
  node: t.field({
    type: builder.nodeInterfaceRef(),
    nullable: true,
    description: "A record, version or event by its id. Null if it is unknown or not served.",
    args: { id: t.arg.id({ required: true, description: "Its `id`." }) },
    resolve: (_, { id }, context) => findNode(context, id),
  }),
  nodes: t.field({
    type: [builder.nodeInterfaceRef()],
    nullable: { list: false, items: true },
    description: "As `node`, for several ids, in their order.",
    args: { ids: t.arg.idList({ required: true, description: `At most ${MAX_PAGE_SIZE}.` }) },
    resolve: (_, { ids }, context) => {
      if (ids.length > MAX_PAGE_SIZE) throw invalid(`nodes takes at most ${MAX_PAGE_SIZE} ids; got ${ids.length}.`);
      return Promise.all(ids.map((id) => findNode(context, id)));
    },
  }),
}));
