import { userInfo } from "node:os";
import { expect, test } from "vitest";
import { tick } from "../../src/ingest/clock.ts";
import { removeRecord, restoreRecord } from "../../src/ingest/removal.ts";
import { revertRecord } from "../../src/revert/revert.ts";
import { call } from "../support/tidemark.ts";
import { startTracking, VOTES } from "../tracking/tracked.ts";
import { reverting } from "./reverting.ts";

async function start() {
  const t = await startTracking(VOTES, "votes");
  const documents = "(SELECT tidemark.document(r), declared_status FROM tidemark.subsidy r)";
  return {
    ...t,
    ...reverting(t, [documents, "votes"]),
    lastTransaction: async (): Promise<string> =>
      (await t.admin.feed("transaction")).findLast(({ transaction }) => transaction).transaction,
    record: async (id: string) =>
      (await t.admin.query(`{ subsidy(id: "${id}") { status issuer removal { reason canonicalId } } }`)).subsidy,
  };
}

const calls = (count: number, fields: object) => Array.from({ length: count }, (_, n) => call(`c${n}`, fields));

test("an import is undone whole, with what it created, changed and removed", async () => {
  const t = await start();
  const rich = {
    funding: { amount_max: 0.1, currency: "EUR" },
    regions: ["be"],
    eligibility: { rules: [{ id: "a" }] },
  };
  await t.import([...calls(450, rich), call("gone", { status: "announced" })]);
  const before = await t.rows();
  await t.import([...calls(450, { issuer: "wrong" }), call("new")], { complete: true });
  const id = await t.lastTransaction();
  const after = await t.latestCursor();

  const revert = `mutation ($id: ID!) { revertTransaction(id: $id, reason: "bad file") {
    transaction restored updated removed unchanged notes records { subjectId action fields } } }`;
  expect(await t.failure(revert, { id })).toMatchObject({ code: "FORBIDDEN" });
  const { revertTransaction: report } = await t.admin.query(revert, { id });
  expect(report).toMatchObject({ restored: 1, updated: 450, removed: 1, unchanged: 0, notes: [] });
  expect(report.records[0]).toEqual({
    subjectId: "test:c0",
    action: "UPDATED",
    fields: ["eligibility", "funding", "issuer", "regions"],
  });
  expect(await t.rows()).toEqual(before);
  const author = { cause: "revert", actor: "admin", reason: "bad file", transaction: report.transaction };
  expect(await t.admin.feed("cause actor reason transaction", { after })).toEqual(Array(452).fill(author));
});

test("one transaction over the catalogue and a tracked table is undone together, or not at all", async () => {
  const t = await start();
  await t.import(calls(2, { status: "open" }));
  const both = "UPDATE tidemark.subsidy SET status = 'cancelled'; DELETE FROM votes WHERE id = 1";
  await t.roundTrip(both);
  const id = await t.write(both);
  await t.sql("UPDATE tidemark.subsidy SET issuer = 'later' WHERE id = 'test:c1'");
  expect((await t.refusal(id)).conflicts).toEqual(["CHANGED_SINCE test:c1"]);
  expect(await t.admin.failure(`mutation { revertTransaction(id: "${id}") { updated } }`)).toMatchObject({
    conflictCount: 1,
    conflicts: [{ subjectId: "test:c1", problem: "CHANGED_SINCE" }],
  });
});

test("a date that passed is no change since, and is not undone", async () => {
  const t = await start();
  const listed = (issuer: string) => [call("a", { issuer, application_window: { closes_at: "2020-03-01" } })];
  await t.import(listed("right"), { observedAt: "2020-01-01T00:00:00.000Z" });
  await t.import(listed("wrong"), { observedAt: "2020-02-01T00:00:00.000Z" });
  const id = await t.lastTransaction();
  await tick(t.db);
  expect((await t.revert(id)).records).toMatchObject([{ fields: ["issuer"] }]);
  expect(await t.record("test:a")).toMatchObject({ issuer: "right", status: "CLOSED" });

  await t.revert(await t.write("UPDATE tidemark.subsidy SET status = 'cancelled'"));
  await t.sql(`UPDATE tidemark.subsidy SET application_window = '{"closes_at": "2999-01-01"}'`);
  expect(await t.record("test:a")).toMatchObject({ status: "OPEN" });
});

test("a removal comes back with its reason", async () => {
  const t = await start();
  await t.import([call("a"), call("b")]);
  await removeRecord(t.db, "test:a");
  await removeRecord(t.db, "test:a", "test:b");
  await t.revert(await t.lastTransaction());
  expect((await t.record("test:a")).removal).toEqual({ reason: "DELETED", canonicalId: null });
  await restoreRecord(t.db, "test:a");
  await t.admin.query('mutation { revertRecord(id: "test:a", to: 3) { removed } }');
  expect((await t.record("test:a")).removal).toEqual({ reason: "DUPLICATE", canonicalId: "test:b" });

  await revertRecord(t.db, "test:a", 1);
  await removeRecord(t.db, "test:b", "test:a");
  await expect(revertRecord(t.db, "test:a", 3)).rejects.toThrow("duplicate of test:b, which is removed");

  await t.admin.query('mutation { setSourceEnabled(id: "test", enabled: false) { id } }');
  expect((await t.refusal(await t.lastTransaction())).message).toContain("tidemark source enable");
  await expect(revertRecord(t.db, "test:a", 1)).rejects.toThrow("Source test is disabled");
});

test("the command reverts in its user's name, and explains bad input", async () => {
  const t = await start();
  const id = await t.write("UPDATE votes SET position = 'x' WHERE id = 1; DELETE FROM votes WHERE id = 2");
  const listed =
    "updated public.votes:1: position\nrestored public.votes:2\n1 restored, 1 updated, 0 removed, 0 unchanged\n";
  expect(await t.cli("revert", "--transaction", id, "--dry-run")).toMatchObject({ code: 0, stdout: listed });
  const { stdout } = await t.cli("revert", "public.votes:1", "--to", "1", "--reason", "typo", "--json");
  expect((await t.admin.feed("actor reason transaction")).at(-1)).toEqual({
    actor: `cli:${userInfo().username}`,
    reason: "typo",
    transaction: JSON.parse(stdout).transaction,
  });
  expect(await t.cli("revert", "public.votes:1")).toMatchObject({ code: 1, stderr: expect.stringContaining("--to") });
  await expect(revertRecord(t.db, "public.votes:1", 4)).rejects.toThrow("has versions 1 to 3, and no version 4");
  await expect(revertRecord(t.db, "public.votes:9", 1)).rejects.toThrow("There is no record");
  await expect(t.revert("1-1")).rejects.toThrow("No version has the transaction 1-1");
  await expect(t.revert("one")).rejects.toThrow("is not a transaction id");
  await t.sql("DROP TABLE votes");
  await expect(t.revert(id)).rejects.toThrow("public.votes is no longer tracked");
});
