import { type Feature, requireFeature } from "../access/caller.ts";
import { invalid } from "../errors.ts";
import { findEvent } from "../feed/read.ts";
import { MAX_PAGE_SIZE } from "../history/page-size.ts";
import { builder } from "./builder.ts";
import type { Context } from "./context.ts";
import { served } from "./metering.ts";
import { findVisible } from "./record.ts";
import { recordTypeName, versionTypeName } from "./version.ts";

/** One version object serves as a record and as a version, so the type is named on a stand-in for it. */
const named = (__typename: string, node: object): object => Object.assign(Object.create(node), { __typename });

async function findChange(context: Context, seq: number) {
  const { reading, view } = context;
  // Wrapped, so that the event is counted once: when it is whole.
  const { found } = await reading.load(async () => ({ found: await findEvent(context, seq) }));
  if (!found) return null;
  const [event] = await reading.load(() => view.events.complete([found]), found.size);
  return named("Change", event as object);
}

const CHANGE_ID = /^change\/([1-9]\d{0,14})$/;
const VERSION_ID = /^version\/([1-9]\d{0,8})\/(.+)$/s;

/** By the form of the id, so that a refusal does not tell what exists. */
function checkId({ caller }: Context, id: string): void {
  const need = (feature: Feature, what: string) => requireFeature(caller, feature, `Fetching ${what} by its id`);
  if (CHANGE_ID.test(id)) need("change_feed", "an event");
  else if (VERSION_ID.test(id)) need("history", "a version");
  else need("search", "a record");
}

async function findNode(context: Context, id: string) {
  const [, seq] = CHANGE_ID.exec(id) ?? [];
  if (seq) return findChange(context, Number(seq));
  const [, version, recordId = id] = VERSION_ID.exec(id) ?? [];
  const found = await findVisible(context, { recordId, version: version ? Number(version) : undefined });
  return found && named(version ? versionTypeName(found) : recordTypeName(found.subject), found);
}

builder.queryFields((t) => ({
  node: t.field({
    type: builder.nodeInterfaceRef(),
    nullable: true,
    description: "A record, version or event by its id. Null if it is unknown or not served.",
    args: { id: t.arg.id({ required: true, description: "Its `id`." }) },
    resolve: (_, { id }, context) => {
      checkId(context, id);
      return served(context, findNode(context, id));
    },
  }),
  nodes: t.field({
    type: [builder.nodeInterfaceRef()],
    nullable: { list: false, items: true },
    description: "As `node`, for several ids, in their order.",
    args: { ids: t.arg.idList({ required: true, description: `At most ${MAX_PAGE_SIZE}.` }) },
    resolve: (_, { ids }, context) => {
      if (ids.length > MAX_PAGE_SIZE) throw invalid(`nodes takes at most ${MAX_PAGE_SIZE} ids; got ${ids.length}.`);
      for (const id of ids) checkId(context, id);
      return Promise.all(ids.map((id) => served(context, findNode(context, id))));
    },
  }),
}));
