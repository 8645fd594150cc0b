import { hash } from "node:crypto";
import type { Parameters } from "../db/sql.ts";
import { subjectOfRow } from "../history/row-access.ts";
import { CATALOGUE_SUBJECTS, isCatalogueSubject } from "../records/document.ts";
import { aliasesWithin, codeOf, lineageOf, REGION_TREE } from "../records/facets.ts";
import { topicTreeOf } from "../records/subjects.ts";
import type { Instant } from "../records/time.ts";
import type { FeedEvent } from "./event.ts";
import { isOfHiddenSource, STUB_TYPE_SQL, type Stub } from "./read/stub.ts";
import { isOfTransactionsSql } from "./read/transactions.ts";
import type { RowCondition } from "./row-condition.ts";
import { hiddenSources, hiddenSourcesSince, hiddenSubjects, type Visibility } from "./state/read-state.ts";

const TAGGED = ["types", "subjects", "sources", "regions", "topics"] as const;

export type ChangeFilter = { [Name in (typeof TAGGED)[number] | "subjectIds" | "transactions"]?: string[] | null } & {
  /** A filter on the rows of the one subject, as JSON. */
  where?: unknown;
};

/** Bounds on when events occurred. `until` is exclusive. */
export interface Period {
  since?: Instant | null;
  until?: Instant | null;
}

// An index entry has a size limit, and a region or topic has none.
const tag = (name: string, value: string) =>
  `${name.slice(0, -1)}=${value.length > 200 ? hash("sha256", value) : value}`;

/** The prefixes that stand for a topic's own in tags. */
type Expand = (prefix: string) => string[];

/** An event is tagged with its topic's ancestors too, so that a filter on any of them matches it. */
const withAncestors: Expand = (prefix) => [...prefix].map((_, index) => prefix.slice(0, index + 1));

const treeTags = (topics: string[], subjects: readonly string[], expand: Expand) =>
  subjects.flatMap((subject) => {
    const tree = topicTreeOf(subject);
    if (!tree) return [];
    const prefixesOf = (codes: string[]) => codes.flatMap((code) => tree.prefixOf(code) ?? []);
    return prefixesOf(prefixesOf(topics).flatMap(expand)).map((prefix) => `${tree.tag}=${prefix}`);
  });

/** An erased record has lost its labels. Its removal passes any filter on them, so that a follower learns that it went. */
export const ERASED_TAG = "erased";

const LABELS = ["regions", "topics"];

/** An event is tagged with a NUTS code's ancestors. Another name for a region stays as it is, and filters list those. */
const storedRegions = (region: string) => (REGION_TREE.prefixOf(region) ? lineageOf(region, REGION_TREE) : [region]);

function wantedRegions(regions: string[]): string[] {
  const codes = regions.map((region) => codeOf(region, REGION_TREE));
  return [...codes, ...aliasesWithin(codes, REGION_TREE)];
}

/** In loops, because it runs for every event and `flatMap` is slow. */
export function eventTags(values: ChangeFilter): string[] {
  const tags = new Set<string>();
  for (const name of TAGGED) {
    for (const value of values[name] ?? []) {
      if (name === "regions") for (const region of storedRegions(value)) tags.add(tag(name, region));
      else tags.add(tag(name, value));
    }
  }
  for (const treeTag of treeTags(values.topics ?? [], values.subjects ?? [], withAncestors)) tags.add(treeTag);
  return [...tags];
}

/** For each field that a filter gives, the tags of which an event must have one. */
const wantedTags = (filter: ChangeFilter) =>
  TAGGED.flatMap((name) => {
    const values = filter[name];
    if (!values?.length) return [];
    return new Set([
      ...(name === "regions" ? wantedRegions(values) : values).map((value) => tag(name, value)),
      ...(name === "topics" ? treeTags(values, CATALOGUE_SUBJECTS, (prefix) => [prefix]) : []),
      ...(LABELS.includes(name) ? [ERASED_TAG] : []),
    ]);
  });

const allows = (wanted: string[] | null | undefined, value: string) => !wanted?.length || wanted.includes(value);

const allOf = (conditions: unknown[]) => conditions.filter(Boolean).join(" AND ") || "true";

/** Which events a caller wants. The same conditions are tested in memory or in SQL, and on a stub if it gets one. */
export class Selection {
  readonly #filter: ChangeFilter;
  readonly #tagGroups: Set<string>[];
  readonly #recordIds: Set<string> | undefined;
  #tablesOfIds: string[] | undefined;
  /** A stub has no labels. That of a removal passes all the same, so that a follower learns that its record went. */
  readonly #asksForLabels: boolean;
  readonly #until: Instant | undefined;
  readonly since: Instant | undefined;
  /** Only SQL can test these. */
  readonly transactions: string[] | undefined;
  /** Neither `matches` nor `sql` tests it. */
  readonly where: RowCondition | undefined;

  constructor(filter: ChangeFilter, { since, until }: Period, where?: RowCondition) {
    this.where = where;
    this.#filter = filter;
    this.#tagGroups = wantedTags(filter);
    this.#recordIds = filter.subjectIds?.length ? new Set(filter.subjectIds) : undefined;
    this.#asksForLabels = Boolean(filter.regions?.length || filter.topics?.length);
    this.#until = until ?? undefined;
    this.since = since ?? undefined;
    this.transactions = filter.transactions?.length ? filter.transactions : undefined;
  }

  /** Whether it takes every event that its caller may see. */
  get takesAll(): boolean {
    return !this.#tagGroups.length && !this.#recordIds && !this.since && !this.#until && !this.transactions;
  }

  /** Whether it names types, subjects or sources, and no labels, records or transactions. */
  get isByKindAlone(): boolean {
    return this.#tagGroups.length > 0 && !this.#asksForLabels && !this.#recordIds && !this.transactions;
  }

  /** False if it takes no event of a subject. */
  mayTake(subject: string): boolean {
    const { subjects, types, sources, subjectIds } = this.#filter;
    if (!allows(subjects, subject) || (types?.length && !types.some((type) => type.startsWith(`${subject}.`))))
      return false;
    if (isCatalogueSubject(subject)) return true;
    this.#tablesOfIds ??= [...new Set(subjectIds?.map(subjectOfRow))];
    return !this.#asksForLabels && allows(sources, subject) && allows(this.#tablesOfIds, subject);
  }

  /** Takes an event as it is served, and tests all but its transaction. */
  matches(event: FeedEvent, visibility: Visibility): boolean {
    return (
      (!this.#recordIds || this.#recordIds.has(event.recordId)) &&
      (!this.since || event.occurredAt >= this.since) &&
      this.#isInTime(event.occurredAt) &&
      !hiddenSubjects(visibility).includes(event.subject) &&
      (isOfHiddenSource(event)
        ? this.#matchesStub(event)
        : this.#tagGroups.every((wanted) => event.tags.some((tag) => wanted.has(tag))))
    );
  }

  sql(visibility: Visibility, parameters: Parameters): string {
    const hidden = hiddenSources(visibility);
    const unhidden = allOf([
      hidden.length && `split_part(record_id, ':', 1) <> ALL (${parameters.add(hidden)})`,
      this.since && `occurred_at >= ${parameters.add(this.since)}`,
      this.#until && `occurred_at < ${parameters.add(this.#until)}`,
      ...this.#tagGroups.map((wanted) => `tags && ${parameters.add([...wanted])}`),
    ]);
    return allOf([
      this.#recordIds && `record_id = ANY (${parameters.add([...this.#recordIds])})`,
      `subject <> ALL (${parameters.add(hiddenSubjects(visibility))})`,
      `(${unhidden} OR ${this.#stubsSql(visibility, parameters)})`,
      this.transactions && isOfTransactionsSql(parameters.add(this.transactions)),
    ]);
  }

  #isInTime(occurredAt: Instant): boolean {
    return !this.#until || occurredAt < this.#until;
  }

  #matchesStub({ categories, subject, hiddenSource, removal }: Stub): boolean {
    const { types, subjects, sources } = this.#filter;
    return (
      allows(sources, hiddenSource) &&
      allows(subjects, subject) &&
      allows(types, categories[0] as string) &&
      (!this.#asksForLabels || removal !== null)
    );
  }

  #stubsSql(visibility: Visibility, parameters: Parameters): string {
    const { types, subjects, sources } = this.#filter;
    const wanted = hiddenSourcesSince(visibility, this.since).filter(
      (source) => allows(sources, source) && this.#isInTime(visibility.readState.disabledAt[source] as Instant),
    );
    if (!wanted.length) return "false";
    return allOf([
      `tags && ${parameters.add(eventTags({ sources: wanted }))}`,
      subjects?.length && `subject = ANY (${parameters.add(subjects)})`,
      types?.length && `${STUB_TYPE_SQL} = ANY (${parameters.add(types)})`,
      this.#asksForLabels && `${STUB_TYPE_SQL} = subject || '.removed'`,
    ]);
  }
}
