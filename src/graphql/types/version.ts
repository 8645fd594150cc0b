import { tombstoneOf, type Version } from "../../history/version.ts";
import { perBuilder } from "../builder.ts";
import { contentHashOf, diffOf, documentOf } from "../documents.ts";
import { loadVersion } from "../metering.ts";
import { pure } from "../policy.ts";
import { authorshipField } from "./authorship.ts";
import { liveRecordType, RECORD_OF_VERSION } from "./live-record.ts";
import { tombstoneType } from "./tombstone.ts";
import { versionTypeName } from "./type-names.ts";
import { fieldChangeType } from "./values.ts";

const itself = (version: Version) => version;

export const versionType = perBuilder((builder) =>
  builder.interfaceRef<Version>("Version").implement({
    description: "A record as it stood for a time. Immutable but for `validTo`.",
    interfaces: [builder.nodeInterfaceRef()],
    resolveType: (version) => versionTypeName(builder, version),
    fields: (t) => ({
      id: t.id({
        description: "Differs from the record's id, so that client caches never merge two versions.",
        ...pure(),
        resolve: ({ version, recordId }) => `version/${version}/${recordId}`,
      }),
      subject: t.exposeString("subject", { description: "`subsidy`, `notice` or a tracked table." }),
      subjectId: t.exposeID("recordId", { description: "The record's id." }),
      version: t.exposeInt("version", { description: "Counts from 1 for each record." }),
      validFrom: t.expose("validFrom", { type: "DateTime", description: "When it came into force." }),
      validTo: t.field({
        type: "DateTime",
        nullable: true,
        description: "Exclusive; null while this version is in force.",
        cache: "record",
        parts: [],
        resolve: (current, _, context) => {
          const next = loadVersion(context, { recordId: current.recordId, version: current.version + 1 }, current);
          return next instanceof Promise ? next.then((found) => found?.validFrom) : next?.validFrom;
        },
      }),
      recordedAt: t.expose("recordedAt", {
        type: "DateTime",
        description: "When it was written; later than `validFrom` for replayed history.",
      }),
      cause: t.exposeString("cause", {
        description:
          "import, api, sql, date_passed, source_disabled, source_enabled, tracking_started, revert, " +
          "erased or column_ignored.",
      }),
      actor: t.string(authorshipField("actor", itself)),
      reason: t.string(authorshipField("reason", itself)),
      transaction: t.id(authorshipField("transaction", itself)),
      contentHash: t.string({
        description: "The SHA-256, in hex, of the document without its bookkeeping, as RFC 8785 JSON.",
        cache: "parent",
        resolve: (version, _, context) => contentHashOf(context, version),
      }),
      changes: t.field({
        type: [fieldChangeType(builder)],
        description: "Against the version before; empty for the first.",
        // `sync` and `asOf` serve versions without this feature, and this field tells of the version before.
        feature: "history",
        cache: "parent",
        resolve: (current, _, context) =>
          current.version === 1 ? [] : diffOf(context, current, current.version - 1, current.version),
      }),
      record: t.field({ type: liveRecordType(builder), ...RECORD_OF_VERSION }),
      document: t.field({
        type: "JSON",
        description: "The canonical document.",
        cache: "parent",
        resolve: (version, _, context) => documentOf(context, version),
      }),
      removal: t.field({
        type: tombstoneType(builder),
        nullable: true,
        description: "Set on a version that removed the record.",
        ...pure(),
        resolve: tombstoneOf,
      }),
    }),
  }),
);
