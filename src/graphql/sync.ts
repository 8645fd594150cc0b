import { LIMITS } from "../access/limits.ts";
import { pageSize } from "../history/page-size.ts";
import type { Tombstone, Version } from "../history/version.ts";
import { readCatalogueAsOf } from "../sync/catalogue-as-of.ts";
import { countEntries, digestOf, readSyncPage } from "../sync/page.ts";
import { nextPassCursor, openPass, type Pass, passCursor, syncedUntil } from "../sync/pass.ts";
import { builder } from "./builder.ts";
import { connectionType, forwardArguments, type Page } from "./connection.ts";
import { RecordFilterType } from "./record-filter.ts";
import { readRendered } from "./renderings.ts";
import { rowTypes } from "./row.ts";
import { subjectTypes } from "./subjects.ts";
import { TombstoneType } from "./tombstone.ts";
import { VersionConnectionType, versionTypeName } from "./version.ts";

const SyncEntryType = builder.unionType("SyncEntry", {
  description: "A version to store in a copy, or a tombstone for a record to delete from it.",
  types: [...Object.values(subjectTypes).map(({ version }) => version), rowTypes.version, TombstoneType],
  resolveType: (entry) => ("subject" in entry ? versionTypeName(entry) : "Tombstone"),
});

const SyncConnectionType = connectionType<Page<Version | Tombstone> & { pass: Pass }>(
  "Sync",
  SyncEntryType,
  "A page of a pass. `pageInfo.endCursor` is always set, and the last page's starts the next pass.",
);

builder.objectFields(SyncConnectionType, (t) => ({
  totalCount: t.int({
    nullable: true,
    description: "Entries in this pass; on its first page only.",
    resolve: ({ pass }, _, context) => (pass.isFirstPage ? countEntries(context, pass) : null),
  }),
  syncedUntil: t.field({
    type: "DateTime",
    nullable: true,
    description: "The next `updatedSince`; on the last page only, even an empty one.",
    resolve: ({ pass, hasNextPage }) => (hasNextPage ? null : syncedUntil(pass.pinned)),
  }),
  digest: t.string({
    description:
      "What a correct copy hashes to once this pass is applied: the SHA-256, in hex, of the lines " +
      "`<id>\\t<contentHash>\\n` in byte order of id. It reads every record, so ask for it once.",
    resolve: ({ pass }, _, { view, isAdmin, db }) => {
      // Its time grows with the catalogue, so it has its own. A replica would not hold still for that long.
      const patient = db.isEmbedded ? db : db.within(LIMITS.digestMs * 1.1, LIMITS.digestMs);
      return digestOf({ view: { ...view, db: patient }, isAdmin }, pass);
    },
  }),
}));

builder.queryFields((t) => {
  const scopeArguments = () => ({
    subject: t.arg.string({
      required: true,
      description: "`subsidy`, `notice` or a tracked table such as `public.votes`.",
    }),
    filter: t.arg({ type: RecordFilterType, description: "Which records. Without it, those of every status." }),
    ...forwardArguments(t.arg),
  });
  return {
    sync: t.field({
      type: SyncConnectionType,
      description: "A full copy, then only what changed. Keep the other arguments the same from cursor to cursor.",
      args: {
        ...scopeArguments(),
        updatedSince: t.arg({
          type: "DateTime",
          description: "Starts from an earlier `syncedUntil` instead of a cursor.",
        }),
      },
      resolve: async (_, args, context, info) => {
        const size = pageSize(args.first);
        const pass = await openPass(context, args);
        return readRendered(context, info, async (shortcut) => {
          const { nodes, seqs, hasNextPage } = await readSyncPage(context, pass, size, shortcut);
          return {
            pass,
            nodes,
            hasNextPage,
            hasPreviousPage: !pass.isFirstPage,
            cursorOf: (_entry: unknown, index: number) => passCursor(pass, seqs[index] as number),
            endCursor: hasNextPage ? passCursor(pass, seqs.at(-1) ?? pass.after) : nextPassCursor(pass),
          };
        });
      },
    }),
    catalogueAsOf: t.field({
      type: VersionConnectionType,
      description: "The whole catalogue as it was known at an instant, in id order.",
      args: { ...scopeArguments(), at: t.arg({ type: "DateTime", required: true, description: "The instant." }) },
      resolve: (_, args, context) => readCatalogueAsOf(context, args),
    }),
  };
});
