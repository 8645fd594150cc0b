import { expect, test } from "vitest";
import { seeded } from "../../bench/data/random.ts";
import { takeInInbox } from "../../src/history/inbox.ts";
import { reconcileAltered } from "../../src/tracking/reconcile.ts";
import { trackingStatus } from "../../src/tracking/status.ts";
import { track } from "../../src/tracking/track.ts";
import { startDatabase } from "../feed/publishing.ts";
import { RandomSql, SHARED_TYPES } from "./random-sql.ts";

const SEEDS = Array.from({ length: Number(process.env.TWIN_SEEDS ?? 5) }, (_, index) => index + 1);
const TRANSACTIONS = 60;
const AS_TEXT = { getTypeParser: () => String };

const SESSIONS = [
  "",
  "SET LOCAL TimeZone = 'Asia/Tokyo'; SET LOCAL DateStyle = 'SQL, DMY'; SET LOCAL extra_float_digits = -5",
  "SET LOCAL IntervalStyle = postgres_verbose; SET LOCAL bytea_output = escape",
];

test.each(SEEDS)(
  "a tracked table answers as its untracked twin does, and its history equals it: seed %i",
  async (seed) => {
    const { db, rows, session } = await startDatabase();
    const client = await session();
    const random = seeded(seed);
    const sql = new RandomSql(random);

    /** Runs one transaction, and gives each statement's rows or its error. */
    async function run(schema: string, statements: string[], level = "READ COMMITTED") {
      const answers: unknown[] = [];
      await client.query(`BEGIN ISOLATION LEVEL ${level}; SET LOCAL search_path = ${schema}`);
      try {
        for (const text of statements) {
          const results = [await client.query({ text, types: AS_TEXT })].flat();
          answers.push(results.map(({ rowCount, rows }) => ({ rowCount, rows })));
        }
        await client.query("COMMIT");
      } catch (error: any) {
        answers.push({ code: error.code, message: error.message });
        await client.query("ROLLBACK");
      }
      return answers as any[];
    }
    const contents = async () =>
      new Map<string, string>((await run("twin", [sql.contents]))[0][0].rows.map((row: any) => [row.id, row.content]));
    const versionCounts = async () =>
      new Map<string, number>(
        (await rows("SELECT substr(record_id, 9) AS id, count(*) FROM tidemark.version GROUP BY 1")).map(
          ({ id, count }) => [id, count],
        ),
      );
    const differing = <Value>(a: Map<string, Value>, b: Map<string, Value>) =>
      [...new Set([...a.keys(), ...b.keys()])].filter((id) => a.get(id) !== b.get(id)).sort();
    const expectWhole = async () =>
      expect((await trackingStatus(db, { verify: true })).filter(({ needsAttention }) => needsAttention)).toEqual([]);

    await rows(`${SHARED_TYPES}; CREATE SCHEMA tracked; CREATE SCHEMA twin`);
    for (const schema of ["tracked", "twin"])
      expect(await run(schema, [sql.schema])).not.toMatchObject([{ code: expect.any(String) }]);
    const ignore = sql.columns.filter(({ isServed }) => !isServed).map(({ name }) => name);
    await track(db, [{ table: "tracked.parent", ignore }, { table: "tracked.child" }]);

    let changes = 0;
    for (let step = 0; step < TRANSACTIONS; step++) {
      const writes = () => Array.from({ length: 1 + random.below(4) }, () => sql.write());
      const before = { contents: await contents(), versions: await versionCounts() };
      const migrates = random.below(7) === 0;
      // The notes of the first are still in the inbox when the table changes, and the last meets triggers compiled before.
      const transactions = migrates ? [writes(), [sql.migration()], writes()] : [[random.pick(SESSIONS), ...writes()]];
      const isTruncating = transactions.flat().some((statement) => statement.startsWith("TRUNCATE"));
      const level = isTruncating ? undefined : random.pick(["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"]);
      for (const statements of transactions) {
        expect(await run("tracked", statements, level), statements.join(";\n")).toEqual(
          await run("twin", statements, level),
        );
      }
      if (migrates) {
        expect(await reconcileAltered(db)).toEqual([]);
        await expectWhole();
        continue;
      }
      await takeInInbox(db);
      const [changed, versions] = [differing(before.contents, await contents()), await versionCounts()];
      expect(differing(before.versions, versions), transactions.flat().join(";\n")).toEqual(changed);
      for (const id of changed) expect(versions.get(id)).toBe((before.versions.get(id) ?? 0) + 1);
      changes += changed.length;
    }
    await expectWhole();
    expect(changes).toBeGreaterThan(10);
  },
);
