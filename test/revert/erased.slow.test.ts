import { expect, test } from "vitest";
import { erase } from "../../src/erasure/erase.ts";
import { actingAs } from "../../src/history/writer.ts";
import { revertRecord } from "../../src/revert/revert.ts";
import { eraseIn } from "../erasure/erasing.ts";
import { hasPostgres } from "../support/postgres.ts";
import { call, eventually, startTidemark } from "../support/tidemark.ts";
import { startTracking } from "../tracking/tracked.ts";
import { reverting } from "./reverting.ts";

const PEOPLE = `CREATE TABLE people (id int PRIMARY KEY, name text, email text DEFAULT 'none');
  INSERT INTO people SELECT n, 'name' || n, 'mail' || n FROM generate_series(1, 4) n`;

async function start() {
  const t = await startTracking(PEOPLE, "people");
  const db = actingAs(t.db, { actor: "ada", reason: "asked for" });
  return {
    ...t,
    ...reverting(t, ["people", "(SELECT tidemark.document(r) FROM tidemark.subsidy r)"]),
    erase: (id: string, fields?: string[]) => erase(db, { id, fields }),
  };
}

test("an erased column or row is neither brought back nor filled in", async () => {
  const t = await start();
  const mixed = await t.write("UPDATE people SET name = 'x', email = 'new' WHERE id = 1");
  const onlyErased = await t.write("UPDATE people SET email = 'new' WHERE id = 2");
  const removals = await t.write("DELETE FROM people WHERE id > 2");
  for (const id of [1, 2, 3]) await t.erase(`public.people:${id}`, ["email"]);
  await t.erase("public.people:4");

  expect((await t.revert(mixed)).notes).toEqual([expect.stringContaining("keep their present email")]);
  expect(await t.rows()).toEqual(["people (1,name1,new)", "people (2,name2,new)"]);
  const allowLoss = true;
  expect((await t.refusal(onlyErased, { allowLoss })).conflicts).toEqual(["ERASED public.people:2"]);
  expect((await t.refusal(removals, { allowLoss })).conflicts).toEqual([
    "ERASED public.people:3",
    "ERASED public.people:4",
  ]);
  await expect(revertRecord(t.db, "public.people:4", 1)).rejects.toThrow("it was erased");
  const erasure = (await t.admin.feed("cause transaction")).find(({ cause }) => cause === "erased");
  expect((await t.refusal(erasure.transaction)).message).toContain("was an erasure");
});

test("a catalogue record does not come back under the title that stands for an erased one", async () => {
  const t = await start();
  await t.import([call("a", { issuer: "first" }), call("b")]);
  await t.sql("UPDATE tidemark.subsidy SET issuer = 'second' WHERE id = 'test:a'");
  const removal = await t.write("DELETE FROM tidemark.subsidy WHERE id = 'test:b'");
  for (const id of ["test:a", "test:b"]) await t.erase(id, ["titles"]);
  expect((await t.refusal(removal)).conflicts).toEqual(["ERASED test:b"]);
  expect((await revertRecord(t.db, "test:a", 1)).records).toMatchObject([{ fields: ["issuer"] }]);
  expect(`${await t.rows()}`).not.toContain("Call");
});

test.runIf(hasPostgres)("a revert waits for an erasure that is under way", async () => {
  const t = await start();
  const removal = await t.write("DELETE FROM people WHERE id = 1");
  await t.sql("SELECT");
  const eraser = await t.session();
  await eraser.query(`BEGIN; SELECT tidemark.begin_redaction('public.people');
    SELECT tidemark.redact('public.people', '{public.people:1}', NULL, 'erased')`);
  const reverted = t.revert(removal).catch((error) => error.extensions.conflicts);
  const waiting =
    "SELECT FROM pg_stat_activity WHERE query LIKE '%FOR SHARE' AND wait_event_type = 'Lock' AND datname = current_database()";
  await eventually(async () => expect(await t.db.query(waiting)).toHaveLength(1));
  await eraser.query("COMMIT");
  expect(await reverted).toMatchObject([{ problem: "ERASED" }]);
});

test.runIf(hasPostgres)("a revert and an erasure that wait for one source do not deadlock", async () => {
  const t = await startTidemark();
  await t.import([call("a"), call("b")]);
  await t.import([call("a", { issuer: "Later" }), call("b")]);
  const importer = await t.session();
  await importer.query("BEGIN; SELECT FROM tidemark.source FOR NO KEY UPDATE");
  const waiting = "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()";
  const erasing = eraseIn(t, { id: "test:b" });
  await eventually(async () => expect(await t.db.query(waiting)).toHaveLength(1));
  const reverting = revertRecord(t.db, "test:a", 1);
  await eventually(async () => expect(await t.db.query(waiting)).toHaveLength(2));
  await importer.query("COMMIT");
  expect(await Promise.all([erasing, reverting])).toMatchObject([{ versions: 1 }, { updated: 1 }]);
});
