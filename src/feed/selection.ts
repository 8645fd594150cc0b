import { hash } from "node:crypto";
import type { Parameters } from "../db/sql.ts";
import { cpvLineage, cpvPrefix } from "../records/cpv.ts";
import type { Instant } from "../records/time.ts";
import type { FeedEvent } from "./event.ts";

const TAGGED = ["types", "subjects", "sources", "regions", "topics"] as const;

export type ChangeFilter = { [Name in (typeof TAGGED)[number] | "subjectIds"]?: string[] | null };

// An index entry has a size limit, and a region or topic has none.
const tag = (name: string, value: string) =>
  `${name.slice(0, -1)}=${value.length > 200 ? hash("sha256", value) : value}`;

/** The tags of an event, or the alternatives that a filter accepts, by filter field. */
const tagGroups = (values: ChangeFilter, cpvPrefixes: (topic: string) => string[] | string) =>
  TAGGED.map((name) => [
    ...(values[name] ?? []).map((value) => tag(name, value)),
    ...(name === "topics" ? (values.topics ?? []).flatMap(cpvPrefixes).map((prefix) => `cpv=${prefix}`) : []),
  ]).filter((tags) => tags.length);

export const eventTags = (values: ChangeFilter) => [
  ...new Set(tagGroups(values, values.subjects?.includes("notice") ? cpvLineage : () => []).flat()),
];

/** Which events a reader wants. The same four conditions are tested in memory or in SQL. */
export class Selection {
  readonly #tagGroups: Set<string>[];
  readonly #recordIds: Set<string> | undefined;
  readonly since: Instant | undefined;

  constructor(filter: ChangeFilter, since?: Instant) {
    this.#tagGroups = tagGroups(filter, (topic) => cpvPrefix(topic) ?? []).map((tags) => new Set(tags));
    this.#recordIds = filter.subjectIds?.length ? new Set(filter.subjectIds) : undefined;
    this.since = since;
  }

  takesAll(hiddenSubjects: string[]): boolean {
    return !this.#tagGroups.length && !this.#recordIds && !this.since && !hiddenSubjects.length;
  }

  matches(event: FeedEvent, hiddenSubjects: string[]): boolean {
    return (
      (!this.#recordIds || this.#recordIds.has(event.recordId)) &&
      (!this.since || event.occurredAt >= this.since) &&
      !hiddenSubjects.includes(event.subject) &&
      this.#tagGroups.every((wanted) => event.tags.some((tag) => wanted.has(tag)))
    );
  }

  sql(hiddenSubjects: string[], parameters: Parameters): string {
    return [
      this.#recordIds && `record_id = ANY (${parameters.add([...this.#recordIds])})`,
      this.since && `occurred_at >= ${parameters.add(this.since)}`,
      `subject <> ALL (${parameters.add(hiddenSubjects)})`,
      ...this.#tagGroups.map((wanted) => `tags && ${parameters.add([...wanted])}`),
    ]
      .filter(Boolean)
      .join(" AND ");
  }
}
