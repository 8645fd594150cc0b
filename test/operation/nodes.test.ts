import { describe, expect, test } from "vitest";
import { startTidemark } from "../support/tidemark.ts";
import { insertSql, lacksCluster, newDatabase, nodeProcess, rowsAt, sessionOn } from "./setup.ts";

const countTo = (last: number) => Array.from({ length: last }, (_, index) => index + 1);
const seqsOf = (events: any[]) => events.map(({ seq }) => Number(seq));

const overdueSql = (count: number) => `SET LOCAL tidemark.valid_from = '2019-01-01Z';
  INSERT INTO tidemark.subsidy (id, titles, application_window)
  SELECT 'test:due' || n, '{"en": "Due"}', '{"closes_at": "2020-01-01"}' FROM generate_series(1, ${count}) n`;

/** Holds up whoever writes to a table, in mid-statement, until the returned function is called. */
async function gate(url: string, table: string, when: string) {
  const keeper = await sessionOn(url);
  await keeper.query(`SELECT pg_advisory_lock(1);
    CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END';
    CREATE TRIGGER gate BEFORE UPDATE ON tidemark.${table} FOR EACH ROW WHEN (${when}) EXECUTE FUNCTION gate()`);
  const waiting = "SELECT FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database()";
  return {
    reached: () => expect.poll(() => rowsAt(url, waiting)).toHaveLength(1),
    open: () => keeper.query("SELECT pg_advisory_unlock(1)"),
  };
}

describe.skipIf(lacksCluster)("several nodes", () => {
  test("migrate once, publish each version once and move each record once", async () => {
    const url = await newDatabase();
    const nodes = await Promise.all([1, 2, 3].map(() => startTidemark({ env: { DATABASE_URL: url }, clock: true })));
    const subscriptions = await Promise.all(nodes.map((node) => node.subscribe("seq subjectId version")));
    const writers = await Promise.all([1, 2, 3].map(() => sessionOn(url)));
    await Promise.all([
      rowsAt(url, overdueSql(2_500)),
      ...writers.map(async (writer, index) => {
        for (const n of countTo(50)) await writer.query(insertSql(`${index}-${n}`));
      }),
    ]);
    for (const { events } of subscriptions) {
      await expect.poll(() => events.length, { timeout: 90_000 }).toBe(5_150);
      expect(seqsOf(events)).toEqual(countTo(5_150));
      expect(events).toEqual(subscriptions[0].events);
    }
    expect(await rowsAt(url, "SELECT cause, count(*)::int FROM tidemark.version GROUP BY 1 ORDER BY 1")).toEqual([
      { cause: "date_passed", count: 2_500 },
      { cause: "sql", count: 2_650 },
    ]);
  });

  test.each([
    ["publisher", "SIGKILL", "feed_state", "true"],
    ["publisher", "SIGSTOP", "feed_state", "true"],
    ["clock", "SIGKILL", "subsidy", "NEW.status = 'closed'"],
    ["clock", "SIGSTOP", "subsidy", "NEW.status = 'closed'"],
  ] as const)("take over from a %s that gets %s in mid-write", async (_, signal, table, when) => {
    const url = await newDatabase();
    const env = { DATABASE_URL: url, TIDEMARK_DATABASE_TIMEOUT: "2s" };
    const first = await nodeProcess(env);
    const { reached, open } = await gate(url, table, when);
    await rowsAt(url, overdueSql(3));
    await reached();
    first.child.kill(signal);
    await open();

    const second = await startTidemark({ env, clock: true });
    const story = async (node: Pick<typeof second, "feed">) =>
      (await node.feed()).map(({ seq, type }) => `${seq} ${type.replace("subsidy.", "")}`).join();
    const expected = "1 created,2 created,3 created,4 status_changed,5 status_changed,6 status_changed";
    await expect.poll(() => story(second)).toBe(expected);
    if (signal === "SIGKILL") return;

    first.child.kill("SIGCONT");
    await rowsAt(url, insertSql("later"));
    await expect.poll(() => story(first)).toBe(`${expected},7 created`);
  });
});
