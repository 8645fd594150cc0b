import { expect, test } from "vitest";
import { editLines } from "../../src/cli/import-output.ts";
import { importListing } from "../../src/ingest/import.ts";
import { revertRecord } from "../../src/revert/revert.ts";
import { eraseIn, SECRET, tablesHolding } from "../erasure/erasing.ts";
import { hasPostgres } from "../support/postgres.ts";
import { call, eventually, startTidemark } from "../support/tidemark.ts";
import { editorOf } from "./editing.ts";

const day = (offset: number) => new Date(Math.floor(Date.now() / 864e5 + offset) * 864e5).toISOString();
const funded = (amount: number, more = {}) => call("a", { funding: { amount_max: amount, currency: "EUR" }, ...more });
const named = (outcome: string, field: string) => ({ id: "test:a", field, outcome });
const SET_AMOUNT = `funding = funding || '{"amount_max": 9}'`;

async function start(first: object, subject = "subsidy") {
  const t = await startTidemark();
  await t.import([first], { subject });
  return { t, a: editorOf(t, "test:a", subject) };
}

test("an edit stands until the source changes that field, and the report names it", async () => {
  const { t, a } = await start(funded(1));
  await a.update(SET_AMOUNT);
  const kept = { kept: 1, replaced: 0, named: [named("kept", "funding.amount_max")] };
  expect(await t.import([funded(1)])).toMatchObject({ unchanged: 1, edits: kept });
  expect(await t.import([funded(1)])).toMatchObject({ unchanged: 1, edits: kept });
  expect(await t.import([funded(1, { issuer: "New" })])).toMatchObject({ updated: 1, edits: kept });
  expect(await a.edits()).toEqual([{ field: "funding.amount_max", value: 9, sourceValue: 1, pinned: false }]);
  expect(await t.failure('{ subsidy(id: "test:a") { corrections { field } } }')).toMatchObject({ code: "FORBIDDEN" });
  const { importRecords } = await t.admin.query(
    `mutation ($records: [JSON!]!) { importRecords(source: "test", records: $records) {
      keptEditCount replacedEdits { subjectId field } } }`,
    { records: [funded(2)] },
  );
  expect(importRecords).toEqual({
    keptEditCount: 0,
    replacedEdits: [{ subjectId: "test:a", field: "funding.amount_max" }],
  });
  expect(await a.document()).toMatchObject(funded(2, { id: "test:a" }));
  expect(await t.sql("TABLE tidemark.edited_record")).toEqual([]);
});

test("a status that the clock set is no edit, and one that an editor declared is", async () => {
  const listed = (offset: number) => call("a", { status: "open", application_window: { closes_at: day(offset) } });
  const { t, a } = await start(listed(-2));
  await a.correct({ "application_window.closes_at": day(5) });
  expect((await t.import([listed(-2)])).edits?.named).toEqual([named("kept", "application_window.closes_at")]);
  expect((await a.document()).status).toBe("open");
  await t.import([listed(-1)]);
  // It is served as closed already, so this makes no version.
  await a.update("status = 'closed'");
  await t.import([listed(9)]);
  expect(await a.document()).toMatchObject({ status: "closed", application_window: { closes_at: day(9) } });
  await a.release();
  expect((await a.document()).status).toBe("open");
});

test("closes_at and deadlines are one field", async () => {
  const listed = (offset: number) => call("a", { application_window: { closes_at: day(offset) } });
  const { t, a } = await start(listed(2));
  await a.correct({ application_window: { deadlines: [day(-1), day(3)] } });
  expect(await a.refusal({ "application_window.closes_at": day(4) })).toContain("follows from the record's deadlines");
  expect((await t.import([listed(2)])).edits?.named).toEqual([named("kept", "application_window.deadlines")]);
  await t.import([listed(7)]);
  expect((await a.document()).application_window).toEqual({ closes_at: day(7) });
});

test("SQL cannot set a closes_at that the deadlines would undo", async () => {
  const { a } = await start(call("a", { application_window: { deadlines: [day(-1), day(3)] } }));
  const closing = (time: string) => a.update(`application_window = application_window || '{"closes_at": "${time}"}'`);
  await expect(closing(day(9))).rejects.toThrow("follows from the record's deadlines");
  // As a writer does that read the record before the phase passed.
  await closing(day(-1).replace(".000Z", "+00:00"));
  expect((await a.document()).application_window.closes_at).toBe(day(3));
});

test("a source that adopts an edit and then goes back is followed, even after a copy has repeated the edit", async () => {
  const listed = (status: string, offset: number, id = "a") =>
    call("a", { id, status, application_window: { closes_at: day(offset) } });
  const { t, a } = await start(listed("open", 2));
  await a.correct({ status: "closed", "application_window.closes_at": day(5) });
  expect(await t.import([listed("closed", 5, "test:a")])).toMatchObject({ edits: { kept: 2 } });
  expect((await t.import([listed("closed", 5)])).edits).toBeUndefined();
  await t.import([listed("open", 2)]);
  expect(await a.document()).toMatchObject({ status: "open", application_window: { closes_at: day(2) } });
});

test("a source that declares the closing that its deadline had made replaces no status", async () => {
  const listed = (status?: string) => call("a", { status, application_window: { closes_at: day(-2) } });
  const { t, a } = await start(listed());
  await a.update("status = 'cancelled'");
  expect((await t.import([listed("closed")])).edits?.named).toEqual([named("kept", "status")]);
});

test("the report says when a pin keeps out a change by the source", async () => {
  const { t, a } = await start(funded(1));
  await a.correct({ "funding.amount_max": 9 }, true);
  const kept = named("kept", "funding.amount_max");
  expect((await t.import([funded(1)])).edits?.named).toEqual([kept]);
  const report = await t.import([funded(2)]);
  expect(report.edits?.named).toEqual([{ ...kept, sourceChanged: true }]);
  expect(editLines(report)[0]).toContain("though the source changed it");
  expect((await t.import([funded(2)])).edits?.named).toEqual([kept]);
});

test("rules are edited one by one", async () => {
  const listed = (text: string) =>
    call("a", {
      eligibility: {
        rules: [
          { id: "r.1", text },
          { id: "s", text: "S" },
        ],
      },
    });
  const { t, a } = await start(listed("R"));
  await a.correct({ "eligibility.rules[s]": null, "eligibility.rules[b]": { text: "B" } });
  await t.import([listed("R2")]);
  expect((await a.document()).eligibility.rules).toEqual([
    { id: "b", text: "B" },
    { id: "r.1", text: "R2" },
  ]);
});

test("a group that an edit and a listing would leave invalid is the source's, unless it is pinned", async () => {
  const listed = (amount: number) => call("a", { estimated_value: { amount, currency: "EUR" } });
  const { t, a } = await start(listed(1), "notice");
  await a.correct({ estimated_value: null });
  await t.import([listed(2)]);
  expect((await a.document()).estimated_value).toEqual({ amount: 2, currency: "EUR" });
  await a.correct({ "estimated_value.amount": 5 }, true);
  await t.import([call("a")]);
  expect((await a.document()).estimated_value).toEqual({ amount: 5, currency: "EUR" });
});

test("a pinned group keeps out new members until it is released", async () => {
  const { t, a } = await start(funded(1));
  await a.correct({ funding: null }, true);
  const funding = { amount_max: 2, currency: "EUR", rate_max: 0.5 };
  await t.import([call("a", { funding })], { overwrite: true });
  expect((await a.document()).funding).toBeUndefined();
  await expect(a.release(["funding.rate_max"])).rejects.toThrow("pinned with all of funding");
  await expect(a.release(["isuer"])).rejects.toThrow("has no edit of isuer");
  await a.release(["funding"]);
  expect((await a.document()).funding).toEqual(funding);
});

test("a bad correction names its cause and writes nothing", async () => {
  const { t, a } = await start(funded(1));
  for (const [set, cause] of [
    [{ "funding.amount_mux": 1 }, "funding.amount_mux: is not a known field"],
    [{ colour: null }, "colour: is not a known field"],
    [{ issuer: "fine", "funding.amount_max": "many" }, "funding.amount_max: expected number"],
    [{ "titles.en": null }, "needs a title"],
    [{ id: "b" }, "id: cannot be corrected"],
    [{ "extra.a.b": 1 }, "Set extra.a as a whole"],
    [{ issuer: "x".repeat(900_000), "url.x": 1 }, "url: expected string"],
    [{}, "set must be an object"],
    [[1], "set must be an object"],
  ] as const) {
    expect(await a.refusal(set)).toContain(cause);
  }
  expect(await t.sql("SELECT version FROM tidemark.version")).toHaveLength(1);
  expect(await a.correct({ "titles.EN": " Mine " })).toEqual({ correctRecord: { version: 2, reason: "checked" } });
});

test("a partial entry is laid over what the source said", async () => {
  const { t, a } = await start(funded(1));
  await a.update(SET_AMOUNT);
  const entries = [[{ document: { id: "a", funding: { rate_max: 0.5 } }, place: "", partial: true }]];
  await importListing(t.db, { entries }, { source: "test" });
  expect((await a.document()).funding).toEqual({ amount_max: 9, currency: "EUR", rate_max: 0.5 });
  expect(await a.edits()).toMatchObject([{ sourceValue: 1 }]);
});

test("a record that SQL made keeps what its first listing lacks", async () => {
  const t = await startTidemark();
  await t.sql(
    `INSERT INTO tidemark.subsidy (id, titles, issuer, url) VALUES ('test:a', '{"en": "Call a"}', 'Mine', 'u')`,
  );
  expect(await editorOf(t).edits()).toEqual([]);
  expect((await t.import([call("a", { url: "v" })])).edits?.named).toEqual([
    named("replaced", "url"),
    named("kept", "issuer"),
  ]);
});

test("a revert is an edit", async () => {
  const { t, a } = await start(funded(1));
  await t.import([funded(2, { status: "cancelled" })]);
  await revertRecord(t.db, "test:a", 1);
  expect(await t.import([funded(2, { status: "cancelled" })])).toMatchObject({ unchanged: 1, edits: { kept: 2 } });
  expect(await a.document()).toMatchObject({ status: "open", funding: { amount_max: 1 } });
});

test("a back-dated listing passes an edit that it leaves standing", async () => {
  const t = await startTidemark();
  await t.import([funded(1)], { observedAt: day(-9) });
  await editorOf(t).update(SET_AMOUNT);
  expect(await t.import([funded(1)], { observedAt: day(-8) })).toMatchObject({ unchanged: 1, edits: { kept: 1 } });
  await expect(t.import([funded(2)], { observedAt: day(-7) })).rejects.toThrow("has a later version");
});

test.skipIf(!hasPostgres)("an import waits for an edit that is under way, and keeps it", async () => {
  const { t, a } = await start(funded(1));
  const editor = await t.session();
  await editor.query(`BEGIN; UPDATE tidemark.subsidy SET ${SET_AMOUNT}, status = 'cancelled'`);
  const importing = t.import([funded(1, { issuer: "New" })]);
  const WAITING = "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()";
  await eventually(async () => expect(await t.db.query(WAITING)).not.toEqual([]));
  await editor.query("COMMIT");
  expect(await importing).toMatchObject({ updated: 1, edits: { kept: 2 } });
  expect(await a.document()).toMatchObject({ issuer: "New", status: "cancelled", funding: { amount_max: 9 } });
});

test.each([
  { id: "test:a", fields: ["issuer"] },
  { subject: "subsidy", fields: ["issuer"] },
  { id: "test:a", forgetId: true },
])("erasure reaches what only the source said: %j", async (request) => {
  const { t, a } = await start(call("a", { issuer: "First" }));
  await a.correct({ issuer: "Mine" }, true);
  await t.import([call("a", { issuer: SECRET })]);
  expect(await tablesHolding(t)).toEqual(["edited_record"]);
  const [{ listed_hash: hash }] = await t.sql("TABLE tidemark.edited_record");
  await eraseIn(t, request);
  expect([await tablesHolding(t), await tablesHolding(t, hash)]).toEqual([[], []]);
  if (request.forgetId) expect(await tablesHolding(t, "test:a")).toEqual([]);
  else expect((await t.import([call("a", { issuer: SECRET })])).edits).toBeUndefined();
});

test("a source that replaces its only title by an editor's still has one", async () => {
  const { t, a } = await start(call("a"));
  await a.correct({ "titles.fr": "Appel" });
  await t.import([{ id: "a", titles: { fr: "Appel" } }]);
  await a.release();
  expect((await a.document()).titles).toEqual({ fr: "Appel" });
});

test("an erasure gives no source to a record that has none", async () => {
  const t = await startTidemark();
  const a = editorOf(t);
  await t.sql(`INSERT INTO tidemark.subsidy (id, titles, issuer) VALUES ('test:a', '{"en": "Mine"}', 'Ada')`);
  await a.correct({ url: "u" });
  await eraseIn(t, { id: "test:a", fields: ["issuer"] });
  expect(await a.edits()).toEqual([]);
});
