import { andThen } from "../../cache/items.ts";
import { tombstoneOf, type Version, type VersionKey } from "../../history/version.ts";
import { perBuilder } from "../builder.ts";
import type { Context } from "../context.ts";
import { RECORD_COST } from "../costs.ts";
import { findVisible, served } from "../metering.ts";
import { pure } from "../policy.ts";
import { tombstoneType } from "./tombstone.ts";
import { objectTypeName } from "./type-names.ts";

export const liveRecordType = perBuilder((builder) =>
  builder.interfaceRef<Version>("LiveRecord").implement({
    description: "A subsidy, notice or row as it stands now.",
    interfaces: [builder.nodeInterfaceRef()],
    resolveType: ({ subject }) => objectTypeName(builder, subject),
    fields: (t) => ({
      id: t.exposeID("recordId", { description: "The record's id." }),
      version: t.exposeInt("version", { description: "The number of its last version." }),
      createdAt: t.expose("createdAt", { type: "DateTime", description: "When its first version came into force." }),
      updatedAt: t.expose("updatedAt", { type: "DateTime", description: "When its content last changed." }),
      removal: t.field({
        type: tombstoneType(builder),
        nullable: true,
        description: "Set while it is removed.",
        ...pure(),
        resolve: tombstoneOf,
      }),
    }),
  }),
);

/** The policy of a field that leads to the live record. It needs what a look-up by id needs. */
export const LIVE_RECORD = { feature: "search", cost: RECORD_COST, cache: "record", parts: [] } as const;

/** The last version of the record of an event or a version, if the caller may see it. It counts towards the quota. */
export function findLiveRecord(context: Context, key: VersionKey, sibling?: Version) {
  const found = andThen(findVisible(context, { recordId: key.recordId }, sibling), (last) =>
    // A version can be read from the database before this node has heard that its cached record is out of date.
    last && last.version < key.version ? findVisible(context, key, sibling) : last,
  );
  return served(context, found);
}

/** The options of `Version.record`, but for its type, which each subject's versions narrow. */
export const RECORD_OF_VERSION = {
  nullable: true,
  description: "The record as it stands now, never older than this version.",
  ...LIVE_RECORD,
  resolve: (version: Version, _: unknown, context: Context) => findLiveRecord(context, version, version),
} as const;
