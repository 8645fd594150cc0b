import DataLoader from "dataloader";
import { LRUCache } from "lru-cache";
import type { StandingQueries, StandingQuery } from "../db/embedded/standing.ts";
import type { Sql } from "../db/sql.ts";
import { instantAt } from "../records/time.ts";
import { atMost } from "../runtime/lru.ts";
import type { Caller } from "./caller.ts";
import { endOfPeriod, Tally } from "./tally.ts";

export const SAVE_EVERY_MS = 1_000;
/** Each save brings the other nodes' counts back, so an account in steady use is never read. */
const STALE_AFTER_MS = SAVE_EVERY_MS * 1.5;
const PRUNE_EVERY_MS = 3_600_000;

const READ = `SELECT coalesce(usage.records, 0) AS records
  FROM unnest($1::text[], $2::timestamptz[]) WITH ORDINALITY wanted (account, resets_at, place)
  LEFT JOIN tidemark.usage USING (account, resets_at) ORDER BY place`;

/** One row, with the counts of all present periods by their end in milliseconds and their account. */
const READ_ALL = `SELECT json_object_agg(concat((extract(epoch FROM resets_at) * 1000)::bigint, ' ', account), records) AS counts
  FROM tidemark.usage WHERE resets_at > now()`;

// In the order of the key, so that two nodes cannot deadlock.
const ADD = `WITH added AS (
    SELECT * FROM unnest($1::text[], $2::timestamptz[], $3::bigint[]) WITH ORDINALITY a (account, resets_at, records, place)
  ), saved AS (
    INSERT INTO tidemark.usage
    SELECT account, resets_at, sum(records) FROM added GROUP BY 1, 2 ORDER BY 1, 2
    ON CONFLICT (account, resets_at) DO UPDATE SET records = usage.records + excluded.records RETURNING *)
  SELECT saved.records FROM added JOIN saved USING (account, resets_at) ORDER BY place`;

const PRUNE = `DELETE FROM tidemark.usage
  WHERE resets_at < now() - CASE WHEN account LIKE 'address:%' THEN interval '1 hour' ELSE interval '400 days' END`;

const keysOf = (tallies: readonly Tally[]) => [
  tallies.map(({ account }) => account),
  tallies.map(({ resetsAt }) => instantAt(resetsAt)),
];

/** Counts served records in memory, and adds them to the database's counts in batches. */
export class Quotas {
  readonly #db: Sql;
  readonly #readAll: StandingQuery<{ counts: Record<string, number> | null }> | undefined;
  readonly #tallies = new LRUCache<string, Tally>(atMost(100_000));
  readonly #unsaved = new Set<Tally>();
  readonly #reader = new DataLoader((tallies: readonly Tally[]) => this.#read(tallies), { cache: false });
  #prunedAt = -Infinity;

  constructor(db: Sql, standing?: StandingQueries) {
    this.#db = db;
    this.#readAll = standing?.add(READ_ALL, []);
  }

  /** Undefined for a caller with no quota. */
  tallyOf({ account, quota, quotaSeconds }: Caller): Tally | Promise<Tally> | undefined {
    if (quota === null) return undefined;
    const resetsAt = endOfPeriod(quotaSeconds, Date.now());
    let tally = this.#tallies.get(account);
    if (tally?.resetsAt !== resetsAt) {
      tally = new Tally(account, resetsAt);
      this.#tallies.set(account, tally);
    }
    return performance.now() - tally.storedAt < STALE_AFTER_MS ? tally : this.#reader.load(tally);
  }

  add(tally: Tally, records: number): void {
    tally.unsaved += records;
    this.#unsaved.add(tally);
  }

  /** One statement for all accounts. Counts that could not be saved wait for the next call. */
  async save(): Promise<void> {
    const tallies = [...this.#unsaved];
    if (!tallies.length) return;
    const added = tallies.map(({ unsaved }) => unsaved);
    for (const tally of tallies) tally.isSaving = true;
    try {
      const totals = await this.#db.query<{ records: number }>(ADD, [...keysOf(tallies), added]);
      for (const [index, tally] of tallies.entries()) {
        tally.stored = totals[index]?.records as number;
        tally.storedAt = performance.now();
        tally.unsaved -= added[index] as number;
        if (!tally.unsaved) this.#unsaved.delete(tally);
      }
    } finally {
      for (const tally of tallies) tally.isSaving = false;
    }
    if (performance.now() - this.#prunedAt < PRUNE_EVERY_MS) return;
    this.#prunedAt = performance.now();
    await this.#db.query(PRUNE);
  }

  async #read(wanted: readonly Tally[]): Promise<readonly Tally[]> {
    const tallies = [...new Set(wanted)];
    const askedAt = performance.now();
    const [all] = (await this.#readAll?.()) ?? [];
    const totals = all
      ? tallies.map(({ resetsAt, account }) => ({ records: all.counts?.[`${resetsAt} ${account}`] ?? 0 }))
      : await this.#db.query<{ records: number }>(READ, keysOf(tallies));
    for (const [index, tally] of tallies.entries()) {
      // A reading that overlaps a save may or may not hold what that adds.
      if (tally.isSaving || tally.storedAt > askedAt) continue;
      tally.stored = totals[index]?.records as number;
      tally.storedAt = askedAt;
    }
    return wanted;
  }
}
