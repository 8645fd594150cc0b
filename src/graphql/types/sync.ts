import type { ObjectParam } from "@pothos/core";
import { LIMITS } from "../../access/limits.ts";
import type { Tombstone, Version } from "../../history/version.ts";
import { pageSize } from "../../paging/page-size.ts";
import { readCatalogueAsOf } from "../../sync/catalogue-as-of.ts";
import { countEntries, digestOf, type EntryKey, readSyncPage } from "../../sync/page.ts";
import { nextPassCursor, openPass, type Pass, passCursor, type SyncArguments, syncedUntil } from "../../sync/pass.ts";
import { type Builder, perBuilder, type Types } from "../builder.ts";
import { type CountedPage, connectionType, countedConnectionType, type Page } from "../connection.ts";
import type { Context } from "../context.ts";
import { countCost, digestCost, ROOT_PAGE } from "../costs.ts";
import { SYNC_ENTRIES, VERSIONS } from "../items.ts";
import { loadPage } from "../metering.ts";
import { tableTypes } from "../tables/table-types.ts";
import { untypedRowTypes } from "./row.ts";
import { subjectTypes } from "./subjects.ts";
import { isScan, subsetArguments } from "./subset.ts";
import { tombstoneType } from "./tombstone.ts";
import { versionTypeName } from "./type-names.ts";
import { versionType } from "./version.ts";

type SyncPage = Page<EntryKey> & { pass: Pass };

const syncEntryType = (builder: Builder) =>
  builder.unionType("SyncEntry", {
    description: "A version to store in a copy, or a tombstone for a record to delete from it.",
    types: [
      ...[...Object.values(subjectTypes), untypedRowTypes].map(
        (define) => define(builder).version as ObjectParam<Types>,
      ),
      ...[...tableTypes(builder).values()].map(({ version }) => version),
      tombstoneType(builder),
    ],
    resolveType: (entry) =>
      "subject" in (entry as Version | Tombstone) ? versionTypeName(builder, entry as Version) : "Tombstone",
  });

const syncConnectionType = perBuilder((builder) => {
  const connection = connectionType<SyncPage>(builder, {
    name: "Sync",
    node: syncEntryType(builder),
    description: "A page of a pass. `pageInfo.endCursor` is always set, and the last page's starts the next pass.",
  });
  builder.objectFields(connection, (t) => ({
    totalCount: t.int({
      nullable: true,
      description: "Entries in this pass; on its first page only.",
      cost: countCost,
      parts: [],
      resolve: ({ pass }, _, context) => (pass.isFirstPage ? countEntries(context, pass) : null),
    }),
    syncedUntil: t.field({
      type: "DateTime",
      nullable: true,
      description: "The next `updatedSince`; on the last page only, even an empty one.",
      parts: [],
      resolve: ({ pass, hasNextPage }) => (hasNextPage ? null : syncedUntil(pass.pinned)),
    }),
    digest: t.string({
      description:
        "What a correct copy hashes to once this pass is applied: the SHA-256, in hex, of the lines " +
        "`<id>\\t<contentHash>\\n` in byte order of id. It reads every record, so ask for it once.",
      cost: digestCost,
      parts: [],
      resolve: ({ pass }, _, context) => {
        // Its time grows with the catalogue, so it has its own limit.
        const limits = { statementMs: LIMITS.digestMs, deadlineMs: LIMITS.digestMs * 1.1 };
        return digestOf(context, pass, context.database.isEmbedded ? {} : limits);
      },
    }),
  }));
  return connection;
});

async function readPassPage(context: Context, args: SyncArguments, size: number): Promise<SyncPage> {
  const pass = await openPass(context, args);
  const { rows: keys, hasMore } = await readSyncPage(context, pass, size);
  return {
    pass,
    kind: SYNC_ENTRIES,
    keys,
    isScan: isScan(size),
    hasNextPage: hasMore,
    hasPreviousPage: !pass.isFirstPage,
    cursorOf: ({ seq }) => passCursor(pass, seq),
    endCursor: hasMore ? passCursor(pass, keys.at(-1)?.seq ?? pass.after) : nextPassCursor(pass),
  };
}

export function defineSync(builder: Builder): void {
  const versionConnection = countedConnectionType<CountedPage>(
    builder,
    { name: "Version", node: versionType(builder), description: "A page of versions." },
    { cost: countCost, parts: [] },
  );
  builder.queryFields((t) => ({
    sync: t.field({
      type: syncConnectionType(builder),
      description: "A full copy, then only what changed. Keep the other arguments the same from cursor to cursor.",
      args: {
        ...subsetArguments(builder, t.arg),
        where: t.arg({ type: "JSON", description: "Which rows of a tracked table, as the filter of `tables`." }),
        updatedSince: t.arg({
          type: "DateTime",
          description: "Starts from an earlier `syncedUntil` instead of a cursor.",
        }),
      },
      feature: "change_feed",
      ...ROOT_PAGE,
      resolve: (_, args, context) => loadPage(context, () => readPassPage(context, args, pageSize(args.first))),
    }),
    catalogueAsOf: t.field({
      type: versionConnection,
      description: "The whole catalogue as it was known at an instant, in id order.",
      args: {
        ...subsetArguments(builder, t.arg),
        at: t.arg({ type: "DateTime", required: true, description: "The instant." }),
      },
      feature: "as_of",
      ...ROOT_PAGE,
      resolve: (_, args, context) =>
        loadPage(context, async () => ({
          kind: VERSIONS,
          isScan: isScan(pageSize(args.first)),
          ...(await readCatalogueAsOf(context, args)),
        })),
    }),
  }));
}
