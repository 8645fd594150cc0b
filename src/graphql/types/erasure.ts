import type { ItemKey } from "../../cache/items.ts";
import { erase } from "../../erasure/erase.ts";
import { isStillInTable } from "../../erasure/live-table.ts";
import { type Erasure, liftErasure, readErasures } from "../../erasure/log.ts";
import { encodeCursor, invalidCursor, matchCursor } from "../../paging/cursor.ts";
import { cutPage, type PageArguments, pageSize } from "../../paging/page-size.ts";
import { type Builder, perBuilder } from "../builder.ts";
import { connectionType, forwardArguments, type Page } from "../connection.ts";
import type { Context } from "../context.ts";
import { RECORD_COST, ROOT_PAGE } from "../costs.ts";
import type { ItemKind } from "../items.ts";
import { pure } from "../policy.ts";
import { FOR_ADMINS, written } from "./mutations.ts";

const erasureType = perBuilder((builder) =>
  builder.objectRef<Erasure>("Erasure").implement({
    description: "Says who erased what, when and why. It holds none of the content.",
    fields: (t) => {
      const optional = (description: string) => ({ nullable: true as const, description });
      return {
        id: t.id({ description: "As `liftErasure` takes it.", ...pure(), resolve: ({ id }) => String(id) }),
        erasedAt: t.expose("erasedAt", { type: "DateTime", description: "When." }),
        actor: t.exposeString("actor", { description: "Who." }),
        reason: t.exposeString("reason", { description: "Why." }),
        subject: t.exposeString("subject", { description: "`subsidy`, `notice` or a tracked table." }),
        subjectId: t.exposeID("recordId", optional("The record's id. Null for every record of the subject.")),
        fields: t.exposeStringList("fields", optional("Null for the whole record.")),
        versions: t.exposeInt("versions", { description: "How many versions held what was erased." }),
        finished: t.exposeBoolean("finished", { description: "False while a column is still being taken out." }),
        stillInTable: t.boolean({
          ...optional("Whether the tracked table has the row, or a value in those columns, now. Null if unknown."),
          cost: RECORD_COST,
          parts: [],
          resolve: (erasure, _, { db }) => isStillInTable(db, erasure),
        }),
        liftedAt: t.expose("liftedAt", { type: "DateTime", ...optional("Since when writes record it again.") }),
        liftedBy: t.exposeString("liftedBy", optional("Who lifted it.")),
        liftReason: t.exposeString("liftReason", optional("Why it was lifted.")),
      };
    },
  }),
);

type ErasureKey = ItemKey & { erasure: Erasure };

const ERASURES: ItemKind<ErasureKey, Erasure> = {
  nameOf: () => undefined,
  load: (_, keys) => keys.map(({ erasure }) => erasure),
};

async function readPage({ readState }: Context, { first, after }: PageArguments): Promise<Page<ErasureKey>> {
  const [afterId] = after == null ? ["0"] : (matchCursor(after, /^e\.(\d{1,9})$/) ?? []);
  if (!afterId) throw invalidCursor("erasures");
  const size = pageSize(first);
  const found = await readErasures(readState.db, Number(afterId), size + 1);
  const { rows: keys, hasMore } = cutPage(
    found.map((erasure) => ({ erasure, recordId: "", size: erasure.reason.length })),
    size,
  );
  const cursorOf = ({ erasure }: ErasureKey) => encodeCursor("e", erasure.id);
  return { kind: ERASURES, keys, hasNextPage: hasMore, hasPreviousPage: after != null, cursorOf };
}

export function defineErasures(builder: Builder): void {
  const type = erasureType(builder);
  const connection = connectionType<Page<ErasureKey>>(builder, {
    name: "Erasure",
    node: type,
    description: "A page of the log of erasures.",
  });
  builder.queryField("erasures", (t) =>
    t.field({
      type: connection,
      description: "The log of erasures, oldest first.",
      args: forwardArguments(t.arg),
      ...ROOT_PAGE,
      ...FOR_ADMINS,
      resolve: (_, args, context) => readPage(context, args),
    }),
  );
  builder.mutationFields((t) => {
    const reason = () => t.arg.string({ required: true, description: "For the log. It must not quote the value." });
    return {
      eraseRecord: t.field({
        type,
        description: "Takes a record, or some of its fields, out of all history for good, and keeps them out.",
        args: {
          id: t.arg.id({ required: true, description: "A subsidy, a notice or a tracked row." }),
          fields: t.arg.stringList({ description: "As documents name them. Without it, the whole record." }),
          reason: reason(),
          forgetId: t.arg.boolean({
            required: true,
            defaultValue: false,
            description: "Replaces the id too. A write that has the old id then makes a new record.",
          }),
          dryRun: t.arg.boolean({ required: true, defaultValue: false, description: "Count, and erase nothing." }),
        },
        ...FOR_ADMINS,
        resolve: (_, { reason, dryRun, ...request }, context) =>
          written(context, (db) => erase(db, request, { dryRun }), reason),
      }),
      eraseFields: t.field({
        type,
        description: "Takes fields out of the history of every record of a subject for good, and keeps them out.",
        args: {
          subject: t.arg.string({ required: true, description: "`subsidy`, `notice` or a tracked table." }),
          fields: t.arg.stringList({ required: true, description: "As documents name them." }),
          reason: reason(),
        },
        ...FOR_ADMINS,
        resolve: (_, { reason, ...request }, context) => written(context, (db) => erase(db, request), reason),
      }),
      liftErasure: t.field({
        type,
        description: "Lets later writes record what an erasure keeps out. History stays without it.",
        args: { id: t.arg.id({ required: true, description: "The erasure." }), reason: reason() },
        ...FOR_ADMINS,
        resolve: (_, { id, reason }, context) => written(context, (db) => liftErasure(db, id), reason),
      }),
    };
  });
}
