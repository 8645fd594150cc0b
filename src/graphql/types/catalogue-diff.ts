import { andThen } from "../../cache/items.ts";
import { tombstoneOf, type Version } from "../../history/version.ts";
import { type DiffCounts, type DiffKey, readCatalogueDiff } from "../../sync/catalogue-diff.ts";
import { type Builder, perBuilder } from "../builder.ts";
import { type CountedPage, countedConnectionType, type Page } from "../connection.ts";
import { countCost, RECORD_COST, ROOT_PAGE } from "../costs.ts";
import { diffOf } from "../documents.ts";
import { type ItemKind, VERSIONS } from "../items.ts";
import { loadPage, loadVersion } from "../metering.ts";
import { pure } from "../policy.ts";
import { isScan, subsetArguments } from "./subset.ts";
import { tombstoneType } from "./tombstone.ts";
import { fieldChangeType } from "./values.ts";
import { versionType } from "./version.ts";

type RecordDiff = Pick<DiffKey, "recordId" | "kind" | "before"> & { later: Version };

const RECORD_DIFFS: ItemKind<DiffKey, RecordDiff> = {
  nameOf: (key) => `${key.before}/${VERSIONS.nameOf(key)}`,
  load: (visibility, keys, options) =>
    andThen(VERSIONS.load(visibility, keys, options), (versions) =>
      keys.map(({ recordId, kind, before }, index) => ({ recordId, kind, before, later: versions[index] as Version })),
    ),
};

const diffKindType = perBuilder((builder) =>
  builder.enumType("DiffKind", {
    description: "How a record differs between two instants.",
    values: {
      ADDED: { value: "added", description: "It did not exist at `from`, or was removed then." },
      CHANGED: { value: "changed", description: "It existed at both, with other content." },
      REMOVED: { value: "removed", description: "It existed at `from`, and was removed at `to`." },
    } as const,
  }),
);

const diffCountsType = (builder: Builder) =>
  builder.objectRef<DiffCounts>("DiffCounts").implement({
    description: "How many records differ in each way.",
    fields: (t) => ({
      added: t.exposeInt("added", { description: "Those of the kind ADDED." }),
      changed: t.exposeInt("changed", { description: "Those of the kind CHANGED." }),
      removed: t.exposeInt("removed", { description: "Those of the kind REMOVED." }),
    }),
  });

type DiffPage = Page<DiffKey> & Pick<CountedPage, "totalCount"> & { counts(): Promise<DiffCounts> };

const recordDiffType = (builder: Builder) =>
  builder.objectRef<RecordDiff>("RecordDiff").implement({
    description: "How one record differs between two instants.",
    fields: (t) => {
      const side = { type: versionType(builder), nullable: true, cost: RECORD_COST, ...pure() } as const;
      return {
        kind: t.expose("kind", { type: diffKindType(builder), description: "Whether it came, changed or went." }),
        subjectId: t.exposeID("recordId", { description: "The record's id." }),
        changes: t.field({
          type: [fieldChangeType(builder)],
          description: "The net changes of a CHANGED record. Empty for the other kinds.",
          cache: "parent",
          resolve: ({ kind, before, later }, _, context) =>
            kind === "changed" ? diffOf(context, later, before as number, later.version) : [],
        }),
        before: t.field({
          ...side,
          description: "The version in force at `from`. Null if the record is ADDED.",
          resolve: ({ recordId, before, later }, _, context) =>
            before === null ? null : loadVersion(context, { recordId, version: before }, later),
        }),
        after: t.field({
          ...side,
          description: "The version in force at `to`. Null if the record is REMOVED.",
          resolve: ({ later }) => (later.removal ? null : later),
        }),
        removal: t.field({
          type: tombstoneType(builder),
          nullable: true,
          description: "Why a REMOVED record went.",
          ...pure(),
          resolve: ({ later }) => tombstoneOf(later),
        }),
      };
    },
  });

export function defineCatalogueDiff(builder: Builder): void {
  const connection = countedConnectionType<DiffPage>(
    builder,
    { name: "RecordDiff", node: recordDiffType(builder), description: "A page of the records that differ." },
    { cost: countCost, parts: [] },
  );
  builder.objectField(connection, "counts", (t) =>
    t.field({
      type: diffCountsType(builder),
      description: "The records on all pages, by kind.",
      cost: countCost,
      parts: [],
      resolve: (page) => (page as DiffPage).counts(),
    }),
  );
  builder.queryField("catalogueDiff", (t) =>
    t.field({
      type: connection,
      description:
        "Each record that differs between two instants, once, in the order of its first change. " +
        "The filter keeps a record that matches it at either instant.",
      args: {
        ...subsetArguments(builder, t.arg),
        from: t.arg({ type: "DateTime", required: true, description: "The instant that gives `before`." }),
        to: t.arg({ type: "DateTime", description: "The instant that gives `after`. By default the first page's." }),
        kind: t.arg({ type: diffKindType(builder), description: "Only the records that differ in this way." }),
      },
      feature: "as_of",
      ...ROOT_PAGE,
      resolve: (_, args, context) =>
        loadPage(context, async () => {
          const page = await readCatalogueDiff(context, args);
          return { kind: RECORD_DIFFS, isScan: isScan(page.keys.length), ...page };
        }),
    }),
  );
}
