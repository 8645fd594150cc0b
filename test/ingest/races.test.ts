import { describe, expect, test } from "vitest";
import { hasPostgres } from "../support/postgres.ts";
import { call, eventually, startTidemark, type Tidemark } from "../support/tidemark.ts";

/** Starts `waiter` while a transaction that ran `statement` is open, and commits that once it is waited for. */
async function behind<Result>(t: Tidemark, statement: string, waiter: () => Promise<Result>): Promise<Result> {
  const holder = await t.session();
  await holder.query(`BEGIN; ${statement}`);
  const waiting = waiter();
  const blocked = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
  await eventually(async () => expect(await t.db.query(blocked)).toHaveLength(1));
  await holder.query("COMMIT");
  return waiting;
}

describe.skipIf(!hasPostgres)("with a writer in mid-transaction", () => {
  test("restoreRecord keeps the newer content that another writer brings back meanwhile", async () => {
    const t = await startTidemark();
    await t.import([call("a")]);
    await t.sql("DELETE FROM tidemark.subsidy");
    const { restoreRecord } = await behind(
      t,
      `INSERT INTO tidemark.subsidy (id, titles) VALUES ('test:a', '{"en": "Newer"}')`,
      () => t.admin.query(`mutation { restoreRecord(id: "test:a") { version document } }`),
    );
    expect(restoreRecord).toMatchObject({ version: 3, document: { titles: { en: "Newer" } } });
  });

  test("a complete listing does not remove a record that is closed meanwhile", async () => {
    const t = await startTidemark();
    await t.import([call("a"), call("b")]);
    const report = await behind(t, "UPDATE tidemark.subsidy SET status = 'closed' WHERE id = 'test:b'", () =>
      t.import([call("a")], { complete: true }),
    );
    expect(report).toMatchObject({ removed: 0 });
    expect(await t.query(`{ subsidy(id: "test:b") { status removal { reason } } }`)).toEqual({
      subsidy: { status: "CLOSED", removal: null },
    });
  });
});
