import type { FeedEvent } from "../feed/event.ts";
import { cursorOf } from "../feed/page.ts";
import { isStub } from "../feed/stub.ts";
import { tombstoneOf } from "../history/version.ts";
import type { Summary } from "../records/summary.ts";
import { builder } from "./builder.ts";
import { loadVersion } from "./metering.ts";
import { TombstoneType } from "./tombstone.ts";
import { FieldChangeType, StatusType, TextsType } from "./values.ts";
import { VersionType } from "./version.ts";

const SummaryType = builder.objectRef<Summary>("Summary").implement({
  description: "A record in brief, enough to show an event without another query.",
  fields: (t) => ({
    title: t.expose("title", { type: TextsType, description: "The title by language." }),
    status: t.expose("status", { type: StatusType, description: "Where it stood." }),
    instrumentType: t.exposeString("instrumentType", { nullable: true, description: "A subsidy's kind of support." }),
    issuer: t.exposeString("issuer", { nullable: true, description: "The funder or the buyer." }),
    closesAt: t.expose("closesAt", { type: "DateTime", nullable: true, description: "Its deadline." }),
    regions: t.exposeStringList("regions", { description: "Where it applies." }),
    topics: t.exposeStringList("topics", { description: "Its topics or CPV codes." }),
    url: t.exposeString("url", { nullable: true, description: "Its page, as the source gave it." }),
    sourceId: t.exposeString("sourceId", { description: "Its source." }),
  }),
});

export const ChangeType = builder.objectRef<FeedEvent>("Change").implement({
  description:
    "One event of the feed. Without an admin key, that of a disabled source is a stub, which tells only whether " +
    "the record was created, updated, removed or restored.",
  interfaces: [builder.nodeInterfaceRef()],
  fields: (t) => ({
    id: t.id({ description: "For `node` and for client caches.", resolve: ({ seq }) => `change/${seq}` }),
    seq: t.expose("seq", { type: "SafeInt", description: "Its place in the feed: 1, 2, 3, without gaps." }),
    cursor: t.string({
      description: "Pass as `after`, to the query or the subscription, to resume just past this event.",
      resolve: cursorOf,
    }),
    type: t.string({
      description: "Its most important category, such as `subsidy.status_changed`.",
      resolve: ({ categories }) => categories[0] as string,
    }),
    categories: t.exposeStringList("categories", { description: "All that it touches, most important first." }),
    subject: t.exposeString("subject", { description: "`subsidy`, `notice` or a tracked table." }),
    subjectId: t.exposeID("recordId", { description: "The record's id." }),
    version: t.exposeInt("version", {
      description: "The record's version after the event; 0 on a stub.",
    }),
    cause: t.exposeString("cause", { description: "What wrote it; see `Version.cause`." }),
    changes: t.expose("changes", {
      type: [FieldChangeType],
      description: "Against the version before. Empty for `created`, `removed` and `closing_soon`.",
    }),
    summary: t.expose("summary", {
      type: SummaryType,
      nullable: true,
      description: "The record at this version, in brief. Null for tracked tables.",
    }),
    snapshot: t.field({
      type: VersionType,
      nullable: true,
      description: "The record at this version, whole.",
      resolve: (event, _, context) => (isStub(event) ? null : loadVersion(context, event)),
    }),
    removal: t.field({
      type: TombstoneType,
      nullable: true,
      description: "Set if it removed the record.",
      resolve: tombstoneOf,
    }),
    occurredAt: t.expose("occurredAt", {
      type: "DateTime",
      description:
        "Its version's `validFrom`, when `closing_soon` fired, or for a stub when its source was disabled. " +
        "It need not rise with `seq`.",
    }),
  }),
});
