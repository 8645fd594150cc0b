import { setImmediate } from "node:timers/promises";
import { millisecondsSql } from "../../db/packed.ts";
import { onlyRow, type Sql } from "../../db/sql.ts";
import type { RecordFilter } from "../../records/filter.ts";
import { parseDuration } from "../../records/time.ts";
import { createMatcher, type Matcher } from "../../search/matcher.ts";

/** Reading this many holds the event loop for a few milliseconds. */
const SEARCHES_AT_ONCE = 50;

const IDS = `SELECT searches_nonce AS nonce, to_json(ARRAY(SELECT id FROM tidemark.saved_search)) AS ids FROM tidemark.matching`;
const SEARCHES = `SELECT id, ordinal, subject, q, filter, since_seq AS "sinceSeq", ${millisecondsSql("created_at")} AS "createdAt"
  FROM tidemark.saved_search WHERE id = ANY ($1)`;

interface SearchRow {
  id: string;
  ordinal: number;
  subject: string;
  q: string | null;
  filter: RecordFilter;
  sinceSeq: number;
  /** In milliseconds since 1970. */
  createdAt: number;
}

export interface IndexedSearch extends Omit<SearchRow, "q" | "filter"> {
  /** Tests all but `closesWithin`, and so gives the same answer at any time. */
  matcher: Matcher;
  /** `closesWithin`, in milliseconds. */
  windowMs: number | undefined;
  groups: string[][];
  /** The group that it is filed under. */
  filedUnder: string[];
}

/** The key of searches that any document of a subject may match. */
const ANY = "";

function indexed({ q, filter: { closesWithin, ...filter }, ...row }: SearchRow): IndexedSearch {
  const { id, ordinal, subject, sinceSeq, createdAt } = row;
  const matcher = createMatcher(subject, q, filter);
  const windowMs = closesWithin == null ? undefined : parseDuration(closesWithin, "closesWithin");
  return { id, ordinal, subject, sinceSeq, createdAt, matcher, windowMs, groups: [], filedUnder: [] };
}

/** All saved searches, filed by keys that a document needs, so that matching never looks at most of them. */
export class SearchIndex {
  readonly byId = new Map<string, IndexedSearch>();
  /** By subject, then by key. */
  readonly #filed = new Map<string, Map<string, Set<IndexedSearch>>>();
  /** Those met so far. Keys in every language would take ten times the time and memory. */
  #languages: string[] = [];
  #nonce: string | undefined;
  lastOrdinal = 0;
  subjects = new Set<string>();
  /** Each `closesWithin` that is in use, once. */
  windows: number[] = [];

  /** Reads what was saved or deleted, unless the database's `searches_nonce` shows that nothing was. */
  async refresh(db: Sql, knownNonce?: string): Promise<void> {
    if (knownNonce !== undefined && knownNonce === this.#nonce) return;
    const { nonce, ids } = await onlyRow(db.query<{ nonce: string; ids: string[] }>(IDS));
    const stored = new Set(ids);
    for (const search of this.byId.values()) {
      if (stored.has(search.id)) continue;
      this.byId.delete(search.id);
      this.#unfile(search);
    }
    const added = ids.filter((id) => !this.byId.has(id));
    for (const [index, row] of (added.length ? await db.query<SearchRow>(SEARCHES, [added]) : []).entries()) {
      if (index % SEARCHES_AT_ONCE === SEARCHES_AT_ONCE - 1) await setImmediate();
      const search = indexed(row);
      this.byId.set(search.id, search);
      this.#giveKeys(search);
    }
    const all = [...this.byId.values()];
    this.lastOrdinal = all.reduce((last, { ordinal }) => Math.max(last, ordinal), 0);
    this.subjects = new Set(all.map(({ subject }) => subject));
    this.windows = [...new Set(all.flatMap(({ windowMs }) => windowMs ?? []))];
    this.#nonce = nonce;
  }

  /** To be awaited before `candidates` is asked about documents with these languages. */
  async learn(languages: string[]): Promise<void> {
    if (languages.every((language) => this.#languages.includes(language))) return;
    this.#languages = [...new Set([...this.#languages, ...languages])];
    for (const [index, search] of [...this.byId.values()].entries()) {
      if (index % SEARCHES_AT_ONCE === SEARCHES_AT_ONCE - 1) await setImmediate();
      this.#giveKeys(search);
    }
  }

  /**
   * The searches that documents with these keys may match. One that they call up in vain is filed anew, under a group
   * that they lack. So each search ends up under its rarest word or label, without any statistics.
   */
  candidates(subject: string, keys: Set<string>): IndexedSearch[] {
    const filed = this.#filed.get(subject);
    const called = new Set(filed?.get(ANY));
    for (const key of keys) for (const search of filed?.get(key) ?? []) called.add(search);
    return [...called].filter((search) => {
      const lacking = search.groups.find((group) => group !== search.filedUnder && !group.some((key) => keys.has(key)));
      if (!lacking) return true;
      this.#unfile(search);
      search.filedUnder = lacking;
      this.#file(search);
      return false;
    });
  }

  #giveKeys(search: IndexedSearch): void {
    this.#unfile(search);
    search.groups = search.matcher.keyGroups(this.#languages);
    search.filedUnder = search.groups[0] ?? [ANY];
    this.#file(search);
  }

  #file(search: IndexedSearch): void {
    const filed = this.#filed.get(search.subject) ?? new Map<string, Set<IndexedSearch>>();
    this.#filed.set(search.subject, filed);
    for (const key of search.filedUnder) filed.set(key, (filed.get(key) ?? new Set()).add(search));
  }

  #unfile(search: IndexedSearch): void {
    const filed = this.#filed.get(search.subject);
    for (const key of search.filedUnder) {
      const searches = filed?.get(key);
      if (searches?.delete(search) && !searches.size) filed?.delete(key);
    }
  }
}
