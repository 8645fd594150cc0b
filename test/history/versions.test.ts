import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { hasPostgres } from "../support/postgres.ts";
import { call, openTidemark, startTidemark, type Tidemark } from "../support/tidemark.ts";

let t: Tidemark;
beforeAll(async () => {
  t = await openTidemark();
});
afterAll(() => t.close());

const HISTORY = `query ($id: ID!) { subsidy(id: $id) { version createdAt updatedAt removal { reason }
  versions { nodes { version cause validFrom validTo recordedAt document removal { reason } changes { field before after } } } } }`;
const record = async (id: string) => (await t.query(HISTORY, { id })).subsidy;
const versions = async (id: string) => (await record(id)).versions.nodes.reverse();
const asOf = async (id: string, at: string) =>
  (await t.query("query ($id: ID!, $at: DateTime!) { subsidy(id: $id) { asOf(at: $at) { version } } }", { id, at }))
    .subsidy.asOf?.version;
const events = (id: string) => t.feed("type version", { filter: { subjectIds: [id] } });
const setIssuer = (id: string, issuer: string) =>
  `UPDATE tidemark.subsidy SET issuer = '${issuer}' WHERE id = '${id}';`;

test("any writer's change is a version, and an identical rewrite is none", async () => {
  await t.sql(`INSERT INTO tidemark.subsidy (id, titles) VALUES ('hand:a', '{"en": "A"}')`);
  const raise = `UPDATE tidemark.subsidy SET funding = funding || '{"amount_max": 5000}' WHERE id = 'hand:a'`;
  await t.sql(raise);
  await t.sql(raise);
  expect(await versions("hand:a")).toMatchObject([
    { version: 1, cause: "sql", changes: [], document: { id: "hand:a", status: "open", titles: { en: "A" } } },
    { version: 2, cause: "sql", changes: [{ field: "funding.amount_max", before: null, after: 5000 }] },
  ]);
});

test("an import with keys shuffled, or as read from the API, writes not even a dead tuple", async () => {
  const rules = [{ id: "b", value: { y: 1, x: [2, null] } }, { id: "a" }];
  const window = { deadlines: ["2099-01-01T00:00:00+01:00", "2098-01-01"] };
  await t.import([call("same", { titles: { nl: "N", en: "E" }, eligibility: { rules }, application_window: window })]);
  const tuple = () => t.sql("SELECT ctid::text, xmin::text FROM tidemark.subsidy WHERE id = 'test:same'");
  const before = await tuple();
  const shuffled = {
    application_window: window,
    eligibility: { rules: rules.toReversed() },
    titles: { en: "E", nl: "N" },
    id: "same",
  };
  for (const document of [shuffled, (await versions("test:same"))[0].document]) {
    expect(await t.import([document])).toMatchObject({ updated: 0, unchanged: 1 });
  }
  expect(await tuple()).toEqual(before);
});

test("a bulk loader that turns ordinary triggers off still writes versions", async () => {
  await t.sql(`DO $$ BEGIN SET LOCAL session_replication_role = replica;
    INSERT INTO tidemark.subsidy (id, titles) VALUES ('loader:a', '{"en": "Loaded"}'); END $$`);
  expect((await t.query(`{ subsidies(q: "loaded") { nodes { id version } } }`)).subsidies.nodes).toEqual([
    { id: "loader:a", version: 1 },
  ]);
});

test("an import that overwrites undoes what SQL changed since the same listing", async () => {
  await t.import([call("undone")]);
  await t.sql(setIssuer("test:undone", "By hand"));
  expect(await t.import([call("undone")], { overwrite: true })).toMatchObject({ updated: 1 });
});

test("a transaction gives a record one version at most, and none if it ends where it began", async () => {
  await t.import([call("tx", { issuer: "first" })]);
  await t.sql(`DO $$ BEGIN ${setIssuer("test:tx", "second")} ${setIssuer("test:tx", "third")} END $$`);
  await t.sql(`DO $$ BEGIN ${setIssuer("test:tx", "fourth")} ${setIssuer("test:tx", "third")} END $$`);
  await t.sql(`DO $$ BEGIN INSERT INTO tidemark.subsidy (id, titles) VALUES ('test:brief', '{"en": "B"}');
    DELETE FROM tidemark.subsidy WHERE id = 'test:brief'; END $$`);
  await t.sql(`WITH gone AS (DELETE FROM tidemark.subsidy WHERE id = 'test:tx' RETURNING *)
    INSERT INTO tidemark.subsidy (id, titles, issuer) SELECT id, titles, issuer FROM gone`);
  await t.sql(`DO $$ BEGIN BEGIN ${setIssuer("test:tx", "lost")} RAISE 'undo'; EXCEPTION WHEN OTHERS THEN END; END $$`);
  expect((await versions("test:tx")).map(({ changes }) => changes)).toEqual([
    [],
    [{ field: "issuer", before: "first", after: "third" }],
  ]);
  expect(await events("test:tx")).toEqual([
    { type: "subsidy.created", version: 1 },
    { type: "subsidy.updated", version: 2 },
  ]);
  expect(await record("test:brief")).toBeNull();
});

test("versions count on across removal and return, and history cannot be rewritten", async () => {
  await t.import([call("back")]);
  await t.sql("DELETE FROM tidemark.subsidy WHERE id = 'test:back'");
  expect(await record("test:back")).toMatchObject({ version: 2, removal: { reason: "DELETED" } });
  await t.import([call("back")]);
  expect(await record("test:back")).toMatchObject({ version: 3, removal: null });
  for (const table of ["version", "event"]) {
    for (const rewrite of [
      `UPDATE tidemark.${table} SET cause = 'x'`,
      `DELETE FROM tidemark.${table}`,
      `TRUNCATE tidemark.${table}`,
    ]) {
      await expect(t.sql(rewrite)).rejects.toThrow("append-only");
    }
  }
  await expect(t.sql("TRUNCATE tidemark.subsidy")).rejects.toThrow("use DELETE");
});

test("intervals are half open and leave no hole, in a long history too", async () => {
  const observedAt = "2020-01-01T00:00:00.000Z";
  await t.import([call("a", { issuer: "0" })], { source: "long", observedAt });
  await t.import([call("a", { issuer: "1" })], { source: "long", observedAt });
  for (let step = 2; step < 24; step++) await t.sql(setIssuer("long:a", String(step)));
  const all = await versions("long:a");
  expect(all.slice(0, 2).map(({ validFrom }) => validFrom)).toEqual([observedAt, "2020-01-01T00:00:00.001Z"]);
  expect(all[0].recordedAt > "2025").toBe(true);
  for (const [index, { version, validFrom, validTo }] of all.entries()) {
    expect(validTo).toBe(all[index + 1]?.validFrom ?? null);
    expect(await asOf("long:a", validFrom)).toBe(version);
    expect(await asOf("long:a", new Date(Date.parse(validFrom) - 1).toISOString())).toBe(index || undefined);
  }
});

test("an observed time in the future, behind the last import or behind a version to follow is refused", async () => {
  const at = (observedAt: string, issuer: string) => t.import([call("a", { issuer })], { source: "dated", observedAt });
  await at("2021-01-01T00:00:00.000Z", "first");
  await expect(at("2999-01-01T00:00:00.000Z", "x")).rejects.toThrow("in the future");
  await expect(at("2020-01-01T00:00:00.000Z", "x")).rejects.toThrow("before the last import");
  await t.sql(setIssuer("dated:a", "now"));
  await expect(at("2022-01-01T00:00:00.000Z", "x")).rejects.toThrow("would change dated:a, which has a later version");
  expect(await at("2022-01-01T00:00:00.000Z", "now")).toMatchObject({ unchanged: 1 });
});

test("bookkeeping alone is a version with no event, and a new last check is nothing", async () => {
  const listed = (provenance: object, checked: string) =>
    call("kept", { provenance, eligibility: { rules: [{ id: "r", provenance: { checked } }] } });
  await t.import([listed({ last_checked_at: "2026-01-01" }, "a")]);
  const { updatedAt } = await record("test:kept");
  expect(await t.import([listed({ last_checked_at: "2026-01-02" }, "a")])).toMatchObject({ unchanged: 1 });
  await t.import([listed({ content_hash: "x" }, "a")]);
  await t.import([listed({ content_hash: "x" }, "b")]);
  expect(await record("test:kept")).toMatchObject({ version: 3, updatedAt });
  expect(await events("test:kept")).toHaveLength(1);
});

test("a version is readable with its changes as soon as it commits", async () => {
  const own = await startTidemark();
  await own.import([call("a")]);
  await own.query(HISTORY, { id: "test:a" });
  await own.server.node.stop();
  await own.db.query(setIssuer("test:a", "new"));
  expect((await own.query(HISTORY, { id: "test:a" })).subsidy.versions.nodes[0].changes).toEqual([
    { field: "issuer", before: null, after: "new" },
  ]);
  expect(await own.feed()).toHaveLength(1);
});

test("what SQL writes is spelt as the importer would", async () => {
  await t.sql(`INSERT INTO tidemark.subsidy (id, titles, regions, issuer, funding, application_window, eligibility)
    VALUES ('test:spelt', '{"en": " A ", "nl": null}', '{b,a,b,NULL}', '', NULL,
      '{"closes_at": "2099-03-04", "opens_at": "2020-01-01 01:00+01"}', '{"rules": [{"id": "z"}, {"id": "a", "value": []}]}')`);
  const { document } = (await versions("test:spelt"))[0];
  expect(document).toStrictEqual({
    id: "test:spelt",
    status: "open",
    titles: { en: "A" },
    regions: ["a", "b"],
    application_window: { opens_at: "2020-01-01T00:00:00.000Z", closes_at: "2099-03-04T23:59:59.000Z" },
    eligibility: { rules: [{ id: "a", value: [] }, { id: "z" }] },
  });
  expect(await t.import([document])).toMatchObject({ unchanged: 1 });
});

test.each([
  [`funding = '{"amount_max": "lots"}'`, "funding.amount_max: expected number"],
  [`funding = '{"budget_total": 1e400}'`, "too large"],
  [`funding = '[]'`, "funding: expected object"],
  [`funding = '{"colour": 1}'`, "funding.colour: is not a known field"],
  [`titles = '{}'`, "has_a_title"],
  [`titles = '{"en": 5}'`, "titles.en: expected string"],
  [`status = 'soon'`, "status_is_known"],
  [`regions = '{{a},{b}}'`, "regions[]: expected string"],
  [`application_window = '{"closes_at": "tomorrow"}'`, "closes_at: must be a date"],
  [`application_window = '{"deadlines": ["2026-02-30"]}'`, "out of range"],
  [`eligibility = '{"rules": [{"text": "no id"}]}'`, "needs"],
  [`eligibility = '{"rules": [{"id": "a"}, {"id": "a", "text": "b"}]}'`, "one id twice"],
  [`provenance = ('{"fields": ' || repeat('[', 99) || repeat(']', 99) || '}')::jsonb`, "nested"],
  [`issuer = repeat('x', 1100000)`, "at most 1 MB"],
  [`id = 'test:other'`, "stable for life"],
])("SQL cannot write what the API could not serve: %s", async (assignment, message) => {
  await t.import([call("guarded")]);
  await expect(t.sql(`UPDATE tidemark.subsidy SET ${assignment} WHERE id = 'test:guarded'`)).rejects.toThrow(message);
});

test("values too long for an index do not stall the publisher", async () => {
  const [{ region }] = await t.sql("SELECT string_agg(md5(n::text), '') AS region FROM generate_series(1, 500) n");
  await t.sql(`INSERT INTO tidemark.subsidy (id, titles, regions) VALUES ('test:wide', '{"en": "W"}', ARRAY[$1])`, [
    region,
  ]);
  expect(await t.feed("subjectId", { filter: { regions: [region] } })).toEqual([{ subjectId: "test:wide" }]);
});

describe.skipIf(!hasPostgres)("with two sessions", () => {
  test("a transaction that began before another's change follows it", async () => {
    await t.import([call("race")]);
    const a = await t.session();
    await a.query("BEGIN; SELECT pg_sleep(0.01)");
    await t.sql(setIssuer("test:race", "B"));
    await a.query(`${setIssuer("test:race", "A")} COMMIT`);
    const [, second, third] = await versions("test:race");
    expect(Date.parse(third.validFrom)).toBe(Date.parse(second.validFrom) + 1);
    expect([await asOf("test:race", second.validFrom), await asOf("test:race", third.validFrom)]).toEqual([2, 3]);
  });

  test("an old snapshot cannot bring a deleted record back without a version", async () => {
    await t.import([call("ghost")]);
    const a = await t.session();
    await a.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    await t.sql("DELETE FROM tidemark.subsidy WHERE id = 'test:ghost'");
    const insert = a.query(`INSERT INTO tidemark.subsidy (id, titles) VALUES ('test:ghost', '{"en": "Call ghost"}')`);
    await expect(insert).rejects.toMatchObject({ code: "40001" });
    await a.query("ROLLBACK");
  });

  test("times are right in a database whose zone is New York", async () => {
    const first = await startTidemark();
    await first.sql(
      `DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET timezone = ''America/New_York''', current_database()); END $$`,
    );
    const local = await startTidemark({ env: first.env });
    const observedAt = "2021-06-01T12:00:00.000Z";
    await local.import([call("a", { published_at: observedAt })], { subject: "notice", observedAt });
    const { rows } = await (await local.session()).query(
      "SELECT valid_from::text, (SELECT published_at::text FROM tidemark.notice) AS published FROM tidemark.version",
    );
    expect(rows).toEqual([{ valid_from: "2021-06-01 08:00:00-04", published: "2021-06-01 08:00:00-04" }]);
    expect(await local.query(`{ sources { lastImportAt } notice(id: "test:a") { publishedAt createdAt } }`)).toEqual({
      sources: [{ lastImportAt: observedAt }],
      notice: { publishedAt: observedAt, createdAt: observedAt },
    });
  });
});
