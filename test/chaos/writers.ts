import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { runCli } from "../support/cli.ts";
import { runSql } from "../support/cluster.ts";
import type { Commit, Write } from "./checker.ts";
import { CREATE_NOTES, FIRST_TITLE, writeNotes } from "./notes.ts";
import type { Random } from "./random.ts";
import { ask, type Stage } from "./stage.ts";

/** Few enough that writers often wait for each other's rows. */
const KEYS_PER_SOURCE = 2_000;

const RETURNING = "id, titles ->> 'en' AS title, nextval('rank')::int AS rank";
const UPSERT = `INSERT INTO tidemark.subsidy (id, titles)
  SELECT id, jsonb_build_object('en', $2::text) FROM unnest($1::text[]) id
  ON CONFLICT (id) DO UPDATE SET titles = excluded.titles RETURNING ${RETURNING}, false AS removed`;
const DELETE = `DELETE FROM tidemark.subsidy WHERE id = ANY ($1) RETURNING ${RETURNING}, true AS removed`;

/** The writers, and their own account of what they did. */
export class Writers {
  readonly commits = new Map<string, Commit>();
  /** Writes that were acknowledged. */
  acknowledged = 0;
  readsAfterWrite = 0;
  /** Transactions on the tracked table that were acknowledged. */
  noteWrites = 0;
  readonly #stage: Stage;
  readonly #pool: pg.Pool;
  readonly #unansweredSql: string[] = [];
  #attempts = 0;

  constructor(stage: Stage) {
    this.#stage = stage;
    this.#pool = new pg.Pool({ connectionString: stage.primary.url, max: 12 });
    this.#pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  }

  async prepare(random: Random): Promise<void> {
    const { url } = this.#stage.primary;
    await runSql(url, `CREATE SEQUENCE rank; CREATE TABLE ledger (title text); ${CREATE_NOTES}`);
    const { code, stderr } = await runCli(["track", "notes"], { DATABASE_URL: url });
    if (code !== 0) throw new Error(stderr);
    await this.writeNotes(random, FIRST_TITLE);
  }

  /** One transaction on the tracked table. */
  async writeNotes(random: Random, title = `note ${++this.#attempts}`): Promise<void> {
    await this.#transact(title, (client) => writeNotes(client, this.noteWrites, title, random));
    if (this.commits.get(title)?.outcome === "committed") this.noteWrites++;
  }

  /** One transaction of plain SQL on the catalogue. */
  async writeSql(random: Random, holdMs = 0): Promise<void> {
    const title = `sql ${++this.#attempts}`;
    const source = random.pick(["north", "south"]);
    const count = random.pick([1, 1, 1, 1, 2, 5, 10, 50]);
    const ids = [...new Set(Array.from({ length: count }, () => `${source}:${random.below(KEYS_PER_SOURCE)}`))].sort();
    const [removes, rollsBack] = [random.below(8) === 0, random.below(12) === 0];
    const write = async (client: pg.ClientBase) =>
      (await (removes ? client.query(DELETE, [ids]) : client.query(UPSERT, [ids, title]))).rows;
    await this.#transact(title, write, rollsBack, holdMs);
  }

  /** One import of new records through a node, then a read of it through any node. */
  async writeApi(random: Random): Promise<void> {
    const stage = this.#stage;
    const number = ++this.#attempts;
    const title = `api ${number}`;
    const writeOf = (_: unknown, index: number): Write => ({
      id: `api:${number}-${index}`,
      title,
      removed: false,
      rank: 0,
    });
    const commit: Commit = { writes: Array.from({ length: 1 + random.below(5) }, writeOf), outcome: "unknown" };
    this.commits.set(title, commit);
    const records = commit.writes.map(({ id }) => ({ id, titles: { en: title } }));
    const mutation = `mutation ($records: [JSON!]!) { importRecords(source: "api", records: $records) { created } }`;
    if (!(await ask(stage, random.pick(stage.nodes).url, mutation, { records }))) return sleep(100);
    this.#acknowledge(commit);
    const reader = random.pick(stage.nodes);
    const read = await ask(stage, reader.url, "query ($id: ID!) { subsidy(id: $id) { title } }", {
      id: records[0]?.id,
    });
    if (!read) return;
    this.readsAfterWrite++;
    if (read.subsidy?.title !== title) stage.problems.push(`the ${reader.name} gave a stale read after ${title}`);
  }

  /** Settles what the ledger can. Gives the number of commits that got no answer. */
  async settle(): Promise<number> {
    const unanswered = [...this.commits.values()].filter(({ outcome }) => outcome === "unknown").length;
    const { rows } = await this.#pool.query("SELECT title FROM ledger");
    const ledger = new Set(rows.map(({ title }) => title));
    for (const title of this.#unansweredSql) {
      (this.commits.get(title) as Commit).outcome = ledger.has(title) ? "committed" : "aborted";
    }
    return unanswered;
  }

  /** Waits until no write is running or unpublished, and gives the last seq. */
  async finalSeq(): Promise<number> {
    for (const end = Date.now() + 120_000; Date.now() < end; await sleep(100)) {
      const { rows } = await this.#pool.query(`SELECT head_seq::int FROM tidemark.feed
        WHERE NOT EXISTS (SELECT FROM tidemark.pending) AND NOT EXISTS (SELECT FROM pg_stat_activity WHERE backend_xid IS NOT NULL)`);
      if (rows[0]) return rows[0].head_seq;
    }
    throw new Error("The publisher did not catch up in two minutes.");
  }

  close = () => this.#pool.end();

  /** Its row in the ledger settles a commit whose answer is lost. */
  async #transact(title: string, write: (client: pg.ClientBase) => Promise<Write[]>, rollsBack = false, holdMs = 0) {
    const commit: Commit = { writes: [], outcome: "aborted" };
    this.commits.set(title, commit);
    let client: pg.PoolClient | undefined;
    try {
      client = await this.#pool.connect();
      await client.query(`BEGIN; INSERT INTO ledger VALUES ('${title}')`);
      commit.writes = await write(client);
      await sleep(holdMs);
      if (!rollsBack) commit.outcome = "unknown";
      await client.query(rollsBack ? "ROLLBACK" : "COMMIT");
      if (!rollsBack) this.#acknowledge(commit);
      client.release();
    } catch {
      if (commit.outcome === "unknown") this.#unansweredSql.push(title);
      client?.release(true);
      await sleep(100);
    }
  }

  #acknowledge(commit: Commit): void {
    commit.outcome = "committed";
    this.acknowledged += commit.writes.length;
  }
}
