// The statements that load events, and the events that their rows stand for.
import { millisecondsSql, packedRowsSql, textsSql } from "../../db/packed.ts";
import { type Removal, type Version, versionSql } from "../../history/version.ts";
import { DEFAULT_PAGE_SIZE, MAX_PAGE_BYTES } from "../../paging/page-size.ts";
import { type Instant, instantAt } from "../../records/time.ts";
import { EVENT_PARTS, type EventOutline, type EventPart, type FeedEvent } from "../event.ts";
import { BOUNDED_CHANGES_SQL } from "./bounded-changes-sql.ts";
import { attachSnapshots, joinSnapshotSql, SNAPSHOTS_SQL } from "./snapshots.ts";

/** Enough for a page and the look past its end. */
export const EVENTS_AT_ONCE = DEFAULT_PAGE_SIZE + 1;
/** A larger event first comes as an outline, so that a load of events of unknown size is no larger than a page. */
const SMALL_BYTES = Math.floor(MAX_PAGE_BYTES / EVENTS_AT_ONCE);

// An event that was stored without its size is measured, unless unpacking it would take long. Then it is taken to
// fill a page.
const SIZE = `coalesce(size, CASE WHEN pg_column_size(changes) > 200000 THEN ${MAX_PAGE_BYTES}
  ELSE octet_length(concat(changes, summary, tags)) END)`;

const VERSION_SIZE = `coalesce((SELECT size FROM ${versionSql("event.record_id", "event.version")} v), 0)`;

const contentsSql = (parts: readonly EventPart[], changes: string) => {
  const values = { changes, summary: "coalesce(summary, 'null')", tags: "array_to_json(tags)" };
  return parts.length
    ? `concat('{', ${parts.map((part) => `'"${part}":', ${values[part]}`).join(", ',', ")}, '}')`
    : "'{}'";
};

const factsSql = (size: string, contents: string, ...more: string[]) =>
  packedRowsSql(
    "seq",
    "version",
    millisecondsSql("published_at"),
    textsSql("record_id", "nonce", "subject", "cause", "removal", "canonical_id", "tidemark.iso(occurred_at)"),
    "array_to_json(categories)",
    size,
    contents,
    ...more,
  );

/** What is loaded of each event's version. */
export type OfVersions = "nothing" | "size" | "snapshot";

/** An `EventsRow`. `leftOut` is the parameter with the fields that snapshots lack. */
export function eventsSql(
  condition: string,
  leftOut: string,
  parts: readonly EventPart[],
  ofVersions: OfVersions,
): string {
  const contents = contentsSql(parts, "changes");
  const ifSmall = parts.length ? `CASE WHEN bytes <= ${SMALL_BYTES} THEN ${contents} ELSE 'null' END` : contents;
  const events = `(SELECT *, ${SIZE} AS bytes FROM tidemark.event WHERE ${condition} OFFSET 0) event`;
  const facts = (...more: string[]) => `${factsSql("bytes", ifSmall, ...more)} AS facts`;
  if (ofVersions === "nothing") return `SELECT ${facts()} FROM ${events}`;
  if (ofVersions === "size") return `SELECT ${facts(VERSION_SIZE)} FROM ${events}`;
  return `SELECT ${facts("coalesce(snapshot.size, 0)")}, ${SNAPSHOTS_SQL} AS snapshots
    FROM ${events} ${joinSnapshotSql(leftOut)}`;
}

/** An `EventsRow` of the whole events whose positions are in $1, however large they are. */
export const LARGE_EVENTS_SQL = `SELECT ${factsSql("coalesce(size, octet_length(contents))", "contents")} AS facts
  FROM (SELECT *, ${contentsSql(EVENT_PARTS, BOUNDED_CHANGES_SQL)} AS contents FROM tidemark.event
    WHERE seq = ANY ($1) OFFSET 0) event`;

export interface EventsRow {
  facts: string;
  snapshots?: string | null;
}

type Texts = [string, string, string, string, Removal | null, string | null, Instant];
type Contents = Pick<FeedEvent, EventPart>;
type Facts = [number, number, number, Texts, string[], number, Contents | null, number?];

class StoredOutline implements EventOutline {
  readonly seq: number;
  readonly version: number;
  readonly recordId: string;
  readonly nonce: string;
  readonly subject: string;
  readonly cause: string;
  readonly removal: Removal | null;
  readonly canonicalId: string | null;
  readonly categories: string[];
  readonly occurredAt: Instant;
  readonly size: number;
  readonly versionSize: number | undefined;
  snapshot: Version | undefined;
  isUncached = false;
  private readonly publishedAtMs: number;

  constructor(facts: Facts) {
    const texts = facts[3];
    this.seq = facts[0];
    this.version = facts[1];
    this.publishedAtMs = facts[2];
    this.recordId = texts[0];
    this.nonce = texts[1];
    this.subject = texts[2];
    this.cause = texts[3];
    this.removal = texts[4];
    this.canonicalId = texts[5];
    this.occurredAt = texts[6];
    this.categories = facts[4];
    this.size = facts[5];
    this.versionSize = facts[7];
  }

  get publishedAt(): Instant {
    return instantAt(this.publishedAtMs);
  }
}

/** A part that was not asked for is undefined. */
class StoredEvent extends StoredOutline implements FeedEvent {
  readonly changes: FeedEvent["changes"];
  readonly summary: FeedEvent["summary"];
  readonly tags: string[];

  constructor(facts: Facts, { changes, summary, tags }: Contents) {
    super(facts);
    this.changes = changes;
    this.summary = summary;
    this.tags = tags;
  }
}

export function eventsOf(row: EventsRow): EventOutline[] {
  const events = (JSON.parse(row.facts) as Facts[]).map((facts) =>
    facts[6] ? new StoredEvent(facts, facts[6]) : new StoredOutline(facts),
  );
  if (row.snapshots) attachSnapshots(events, row.snapshots);
  return events;
}
