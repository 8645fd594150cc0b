import { expect, test } from "vitest";
import { call, eventually, startTidemark } from "../support/tidemark.ts";

test("SQL cannot switch, rename or delete a source behind its records' back", async () => {
  const t = await startTidemark();
  await t.import([call("a")]);
  await t.import([], { source: "unused" });
  for (const [statement, message] of [
    ["UPDATE tidemark.source SET enabled = false", "tidemark source disable"],
    ["UPDATE tidemark.source SET id = 'other' WHERE id = 'test'", "id and subject"],
    ["UPDATE tidemark.source SET subject = 'notice'", "id and subject"],
    ["DELETE FROM tidemark.source", "has history"],
    ["TRUNCATE tidemark.source CASCADE", "tidemark source disable"],
  ]) {
    await expect(t.sql(statement!)).rejects.toThrow(message);
  }
  await t.sql("DELETE FROM tidemark.source WHERE id = 'unused'");
  expect(await t.query("{ sources { id enabled } }")).toEqual({ sources: [{ id: "test", enabled: true }] });
});

const INSERT = `INSERT INTO tidemark.subsidy (id, titles) VALUES ('unused:a', '{"en": "A"}')`;
const DELETE = "DELETE FROM tidemark.source WHERE id = 'unused'";

test.each([
  ["write", INSERT, DELETE, expect.stringContaining("has history")],
  ["deletion", DELETE, INSERT, "done"],
])(
  "a source's first write and its deletion leave no record without it, the %s first",
  async (_, first, second, outcome) => {
    const t = await startTidemark();
    await t.import([], { source: "unused" });
    const [early, late] = [await t.session(), await t.session()];
    await early.query(`BEGIN; ${first}`);
    const waiting = late.query(second).then(() => "done", String);
    await eventually(async () =>
      expect(
        await t.sql(`SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`),
      ).not.toEqual([]),
    );
    await early.query("COMMIT");
    expect(await waiting).toEqual(outcome);
    expect(await t.query(`{ subsidy(id: "unused:a") { source { id } } }`)).toEqual({
      subsidy: { source: { id: "unused" } },
    });
  },
);

test("a source is not deleted from a snapshot that may lack its first write", async () => {
  const t = await startTidemark();
  await t.import([], { source: "unused" });
  const session = await t.session();
  await session.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM tidemark.source");
  await t.sql(INSERT);
  await expect(session.query(DELETE)).rejects.toThrow("READ COMMITTED");
});
