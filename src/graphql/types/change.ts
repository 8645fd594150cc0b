import { cursorFor } from "../../feed/binding.ts";
import type { FeedEvent } from "../../feed/event.ts";
import { isStub } from "../../feed/read/stub.ts";
import { tombstoneOf } from "../../history/version.ts";
import type { Summary } from "../../records/summary.ts";
import { perBuilder } from "../builder.ts";
import { RECORD_COST } from "../costs.ts";
import { preloads } from "../items.ts";
import { loadVersion, preloadRecords, preloadVersions } from "../metering.ts";
import { pure } from "../policy.ts";
import { authorshipField } from "./authorship.ts";
import { findLiveRecord, LIVE_RECORD, liveRecordType } from "./live-record.ts";
import { tombstoneType } from "./tombstone.ts";
import { fieldChangeType, statusType, textsType } from "./values.ts";
import { versionType } from "./version.ts";

const summaryType = perBuilder((builder) =>
  builder.objectRef<Summary>("Summary").implement({
    description: "A record in brief, enough to show an event without another query.",
    fields: (t) => ({
      title: t.expose("title", { type: textsType(builder), description: "The title by language." }),
      status: t.expose("status", { type: statusType(builder), description: "Where it stood." }),
      instrumentType: t.exposeString("instrumentType", { nullable: true, description: "A subsidy's kind of support." }),
      issuer: t.exposeString("issuer", { nullable: true, description: "The funder or the buyer." }),
      closesAt: t.expose("closesAt", { type: "DateTime", nullable: true, description: "Its deadline." }),
      mayHaveMoved: t.boolean({
        description: "Its deadline may be out of date.",
        ...pure(),
        resolve: (summary) => summary.mayHaveMoved ?? false,
      }),
      regions: t.exposeStringList("regions", { description: "Where it applies." }),
      topics: t.exposeStringList("topics", { description: "Its topics or CPV codes." }),
      url: t.exposeString("url", { nullable: true, description: "Its page, as the source gave it." }),
      sourceId: t.exposeString("sourceId", { description: "Its source." }),
    }),
  }),
);

/** A `closing_soon` names a version that someone wrote earlier. */
const versionMade = (event: FeedEvent) => (event.categories[0] === `${event.subject}.closing_soon` ? null : event);

/** For a field that needs neither the changes nor the summary. */
const OF_OUTLINE = { eventParts: [] };

export const changeType = perBuilder((builder) =>
  builder.objectRef<FeedEvent>("Change").implement({
    description:
      "One event of the feed. Without an admin key, that of a disabled source is a stub, which tells only whether " +
      "the record was created, updated, removed or restored.",
    interfaces: [builder.nodeInterfaceRef()],
    fields: (t) => ({
      id: t.id({
        description: "For `node` and for client caches.",
        ...pure(),
        ...OF_OUTLINE,
        resolve: ({ seq }) => `change/${seq}`,
      }),
      seq: t.expose("seq", { type: "SafeInt", description: "Its place in the feed: 1, 2, 3, without gaps." }),
      cursor: t.string({
        description: "Pass as `after`, to the query or the subscription, to resume just past this event.",
        cache: "tenant",
        parts: [],
        ...OF_OUTLINE,
        resolve: (event, _, context) => cursorFor(context, event),
      }),
      type: t.string({
        description: "Its most important category, such as `subsidy.status_changed`.",
        ...pure(),
        ...OF_OUTLINE,
        resolve: ({ categories }) => categories[0] as string,
      }),
      categories: t.exposeStringList("categories", { description: "All that it touches, most important first." }),
      subject: t.exposeString("subject", { description: "`subsidy`, `notice` or a tracked table." }),
      subjectId: t.exposeID("recordId", { description: "The record's id." }),
      version: t.exposeInt("version", {
        description: "The record's version after the event; 0 on a stub.",
      }),
      cause: t.exposeString("cause", { description: "What wrote it; see `Version.cause`." }),
      actor: t.string({ ...authorshipField("actor", versionMade), ...OF_OUTLINE }),
      reason: t.string({ ...authorshipField("reason", versionMade), ...OF_OUTLINE }),
      transaction: t.id({ ...authorshipField("transaction", versionMade), ...OF_OUTLINE }),
      changes: t.expose("changes", {
        type: [fieldChangeType(builder)],
        description: "Against the version before. Empty for `created`, `removed` and `closing_soon`.",
      }),
      summary: t.expose("summary", {
        type: summaryType(builder),
        nullable: true,
        description: "The record at this version, in brief. Null for tracked tables.",
      }),
      snapshot: t.field({
        type: versionType(builder),
        nullable: true,
        description: "The record at this version, whole.",
        feature: "history",
        cost: RECORD_COST,
        loadsVersion: true,
        ...pure(),
        ...OF_OUTLINE,
        ...preloads<FeedEvent>((context, events, options) =>
          preloadVersions(
            context,
            events.filter((event) => !isStub(event)).map((event) => event.snapshot ?? event),
            options,
          ),
        ),
        resolve: (event, _, context) => (isStub(event) ? null : loadVersion(context, event)),
      }),
      record: t.field({
        type: liveRecordType(builder),
        nullable: true,
        description: "The record as it stands now, never older than this event. Null on a stub.",
        ...LIVE_RECORD,
        ...OF_OUTLINE,
        loadsVersion: true,
        ...preloads<FeedEvent>((context, events) =>
          preloadRecords(
            context,
            events.filter((event) => !isStub(event)).map(({ recordId }) => recordId),
          ),
        ),
        resolve: (event, _, context) => (isStub(event) ? null : findLiveRecord(context, event)),
      }),
      removal: t.field({
        type: tombstoneType(builder),
        nullable: true,
        description: "Set if it removed the record.",
        ...pure(),
        ...OF_OUTLINE,
        resolve: tombstoneOf,
      }),
      occurredAt: t.expose("occurredAt", {
        type: "DateTime",
        description:
          "Its version's `validFrom`, when `closing_soon` fired, or for a stub when its source was disabled. " +
          "It need not rise with `seq`.",
      }),
    }),
  }),
);
