import { expect, test } from "vitest";
import { publishBatch } from "../../src/feed/publish/publish.ts";
import { readUnpublished } from "../../src/feed/publish/unpublished.ts";
import { removeRecord, restoreRecord } from "../../src/ingest/removal.ts";
import { setSourceEnabled } from "../../src/ingest/source-switch.ts";
import { contentHash } from "../../src/records/hash.ts";
import { catalogueSubjects } from "../../src/records/subjects.ts";
import { summarise } from "../../src/records/summary.ts";
import { startDatabase } from "../feed/publishing.ts";
import { call, eventually, startTidemark, type Tidemark } from "../support/tidemark.ts";
import { EVENT, eraseIn, mirrorOf, SECRET, servedText, storedRows, tablesHolding } from "./erasing.ts";

const personal = (round: number) => ({
  issuer: `${SECRET} ${round}`,
  regions: [SECRET],
  descriptions: { en: `Ask ${SECRET}`, fr: "Ouvert" },
  provenance: { content_hash: `${SECRET}-hash`, fields: { issuer: `quoted ${SECRET}`, url: "page 2" } },
});
const PERSONAL = ["issuer", "regions", "descriptions.en"];
const listing = (round: number) => [call("a", { ...personal(round), url: `u${round}` }), call("b")];

async function startWithHistory() {
  const t = await startTidemark();
  for (const round of [1, 2]) await t.import(listing(round));
  return t;
}

const served = (t: Tidemark) => servedText(t.admin, "subsidy", ["test:a", "test:b"]);
const found = async (t: Tidemark) =>
  (await t.query(`{ subsidies(q: "${SECRET}") { totalCount } }`)).subsidies.totalCount;

test.each([
  ["a record", { id: "test:a" }],
  ["fields of a record", { id: "test:a", fields: PERSONAL }],
  ["fields everywhere", { subject: "subsidy", fields: PERSONAL }],
])("erasing %s leaves the value and its hashes nowhere, and an import does not bring it back", async (_, request) => {
  const t = await startWithHistory();
  const other = await startTidemark({ env: t.env });
  const hashes = await t.sql(`SELECT content_hash AS hash FROM tidemark.span WHERE record_id = 'test:a'
    UNION SELECT split_part(listed_hash, ' ', 1) FROM tidemark.subsidy WHERE id = 'test:a'`);
  // Twice, because a result is cached only once it has been asked for again.
  for (const node of [t, other, t, other]) expect(await served(node)).toContain(SECRET);
  expect(await found(other)).toBe(1);

  await eraseIn(t, request);
  for (const round of [0, 2, 3]) {
    if (round) await t.import(listing(round), { complete: true });
    const texts = [await served(other), await served(t), JSON.stringify(await storedRows(t))];
    for (const erased of [SECRET, ...hashes.map(({ hash }) => hash)]) {
      for (const text of texts) expect(text).not.toContain(erased);
    }
    expect(await found(other)).toBe(0);
  }
  expect(await t.import(listing(3))).toMatchObject({ unchanged: 2 });
});

test("erasing fields keeps the rest of each version and event, and adds one version", async () => {
  const t = await startWithHistory();
  expect(await eraseIn(t, { id: "test:a", fields: PERSONAL })).toMatchObject({ versions: 2 });
  const events = await t.admin.feed("type cause actor reason changes { field before after } snapshot { document }", {
    filter: { subjectIds: ["test:a"] },
  });
  expect(events.map(({ type, cause, changes }) => [type, cause, changes])).toEqual([
    ["subsidy.created", "import", []],
    ["subsidy.updated", "import", [{ field: "url", before: "u1", after: "u2" }]],
    ["subsidy.updated", "erased", []],
  ]);
  expect(events[2]).toMatchObject({ actor: "tester", reason: "request 1" });
  expect(events[0].snapshot.document).toEqual({
    ...call("a", { url: "u1", descriptions: { fr: "Ouvert" }, provenance: { fields: { url: "page 2" } } }),
    id: "test:a",
    status: "open",
  });
  expect(await t.feed("seq", { filter: { regions: [SECRET] } })).toEqual([]);
});

test.each(Object.values(catalogueSubjects))("each field of $plural can be erased from its summary", async (subject) => {
  const t = await startTidemark();
  const own =
    subject.name === "subsidy"
      ? { instrument_type: SECRET, funding: { amount_max: 5 }, eligibility: { rules: [{ id: SECRET }] } }
      : { notice_type: SECRET, estimated_value: { amount: 5, currency: "EUR" }, related_ids: [SECRET] };
  const shared = {
    titles: { fr: SECRET },
    topics: ["45210000"],
    url: SECRET,
    references: [SECRET],
    extra: { a: SECRET },
  };
  const full = call("a", { ...personal(1), ...shared, ...own, application_window: { closes_at: "2999-01-01" } });
  for (const document of [call("a"), full]) await t.import([document], { subject: subject.name });
  for (const field of subject.fields.filter((name) => !["id", "status", "application_window"].includes(name))) {
    await eraseIn(t, { id: "test:a", fields: [field] });
    const events = await t.sql(`SELECT summary, document, content_hash, until_seq FROM tidemark.event
      JOIN tidemark.version USING (record_id, version) JOIN tidemark.span USING (record_id, seq)`);
    for (const { summary, document, content_hash, until_seq } of events) {
      expect(summary).toEqual(summarise(document, "test"));
      expect(document[field]).toEqual(field === "titles" ? { en: "[erased]" } : undefined);
      if (!until_seq) expect(content_hash).toBe(contentHash(subject.name, document));
    }
  }
  for (const text of [SECRET, "=452"]) expect(await tablesHolding(t, text)).toEqual([]);
  expect(await t.import([full])).toMatchObject({ unchanged: 1 });
});

test("a follower that filters on labels learns that a record was erased", async () => {
  const t = await startWithHistory();
  await eraseIn(t, { id: "test:a" });
  for (const filter of [{ regions: [SECRET] }, { topics: ["any"], sources: ["test"] }]) {
    expect(await t.feed("subjectId removal { reason }", { filter })).toEqual([
      { subjectId: "test:a", removal: { reason: "ERASED" } },
    ]);
  }
  expect(await t.feed("seq", { filter: { regions: [SECRET], sources: ["other"] } })).toEqual([]);
});

test("cursors stay valid, and the feed neither skips nor repeats", async () => {
  const t = await startWithHistory();
  const before = await t.feed("seq cursor type subjectId version");
  const live = await t.subscribe(EVENT);
  await eraseIn(t, { id: "test:a" });
  await t.import([call("c")]);
  const after = await t.feed("seq cursor type subjectId version");
  expect(after.slice(0, 3)).toEqual(before);
  expect(after.slice(3)).toMatchObject([
    { seq: 4, type: "subsidy.removed", subjectId: "test:a", version: 3 },
    { seq: 5, subjectId: "test:c" },
  ]);
  for (const [index, { cursor }] of before.entries()) {
    expect(await t.feed("seq cursor type subjectId version", { after: cursor })).toEqual(after.slice(index + 1));
  }
  await eventually(() => expect(live.events).toMatchObject([{ seq: 4, removal: { reason: "ERASED" } }, { seq: 5 }]));
  expect(JSON.stringify(live.events)).not.toContain(SECRET);
});

test.each([undefined, PERSONAL])(
  "mirrors drop what was erased and verify, whatever their filter (%s)",
  async (fields) => {
    const t = await startWithHistory();
    const filters = [{}, { regions: [SECRET] }, { statuses: ["OPEN" as const], sources: ["test"] }];
    const mirrors = filters.map((filter) => mirrorOf(t, "subsidy", { filter }));
    for (const pass of mirrors) expect(JSON.stringify(await pass())).toContain(SECRET);
    await eraseIn(t, { id: "test:a", fields });
    const copies = await Promise.all(mirrors.map((pass) => pass()));
    expect(JSON.stringify(copies)).not.toContain(SECRET);
    const kept = fields ? ["test:a", "test:b"] : ["test:b"];
    expect(copies.map((copy) => Object.keys(copy).sort())).toEqual([kept, [], kept]);
  },
);

test("a pass that began before an erasure goes on without the value, and has no digest", async () => {
  const t = await startWithHistory();
  const page = (fields: string, after?: string) =>
    t.post(`query ($after: String) { sync(subject: "subsidy", first: 1, after: $after) { ${fields} } }`, { after });
  const { endCursor } = (await page("pageInfo { endCursor }")).data.sync.pageInfo;
  await eraseIn(t, { id: "test:a" });
  const rest = await page("nodes { ... on Version { document } ... on Tombstone { subjectId reason } }", endCursor);
  expect(rest.data.sync.nodes).toEqual([{ subjectId: "test:a", reason: "ERASED" }]);
  expect((await page("digest", endCursor)).errors[0].extensions.code).toBe("RESYNC_REQUIRED");
});

test("a removed record, and one of a disabled source, are erased too and come back without it", async () => {
  const t = await startWithHistory();
  await t.import([call("c", personal(1)), call("d", personal(1))]);
  await removeRecord(t.db, "test:c");
  await setSourceEnabled(t.db, "test", false);
  await eraseIn(t, { id: "test:d" });
  await eraseIn(t, { subject: "subsidy", fields: PERSONAL });
  await setSourceEnabled(t.db, "test", true);
  await restoreRecord(t.db, "test:c");
  await expect(restoreRecord(t.db, "test:d")).rejects.toThrow("was erased");
  expect(await tablesHolding(t)).toEqual([]);
  expect(Object.keys(await mirrorOf(t, "subsidy")()).sort()).toEqual(["test:a", "test:b", "test:c"]);
});

test("erasing a field does not undo a deadline that the clock has yet to see", async () => {
  const t = await startTidemark();
  const lapsed = call("a", { issuer: SECRET, application_window: { closes_at: "2020-02-01" } });
  await t.import([lapsed], { observedAt: "2020-01-01T00:00:00.000Z" });
  await eraseIn(t, { id: "test:a", fields: ["issuer"] });
  expect(await t.sql("SELECT cause, document ->> 'status' AS status FROM tidemark.version ORDER BY version")).toEqual([
    { cause: "import", status: "open" },
    { cause: "date_passed", status: "closed" },
    { cause: "erased", status: "closed" },
  ]);
  expect(await tablesHolding(t)).toEqual([]);
});

test("SQL that writes an erased value is refused until the erasure is lifted", async () => {
  const t = await startWithHistory();
  const [field, record] = [await eraseIn(t, { id: "test:a", fields: ["issuer"] }), await eraseIn(t, { id: "test:b" })];
  const update = "UPDATE tidemark.subsidy SET issuer = 'again' WHERE id = 'test:a'";
  const insert = `INSERT INTO tidemark.subsidy (id, titles) VALUES ('test:b', '{"en": "Again"}')`;
  await expect(t.sql(update)).rejects.toThrow(/issuer of test:a was erased.*tidemark erase --lift 1/);
  await expect(t.sql(insert)).rejects.toThrow("test:b was erased");
  await t.sql("UPDATE tidemark.subsidy SET url = 'other'");

  const lift = `mutation ($id: ID!) { liftErasure(id: $id, reason: "consent") { liftedBy liftReason } }`;
  for (const { id } of [field, record]) {
    expect((await t.admin.query(lift, { id })).liftErasure).toEqual({ liftedBy: "admin", liftReason: "consent" });
  }
  expect((await t.admin.failure(lift, { id: field.id })).message).toContain("in force");
  expect(await t.import(listing(2))).toMatchObject({ updated: 1, restored: 1 });
  expect((await mirrorOf(t, "subsidy")())["test:a"].issuer).toBe(`${SECRET} 2`);
});

test("a record whose id is the personal value loses that too, and mirrors that held it start again", async () => {
  const t = await startTidemark();
  const id = `test:${SECRET}`;
  await t.import([call(SECRET), call("copy"), call("b")]);
  await removeRecord(t.db, "test:copy", id);
  const [behind, prompt] = [mirrorOf(t, "subsidy"), mirrorOf(t, "subsidy")];
  await Promise.all([behind(), prompt()]);
  await eraseIn(t, { id });
  await prompt();
  await eraseIn(t, { id, forgetId: true });
  expect(await tablesHolding(t)).toEqual([]);
  expect(await served(t)).not.toContain(SECRET);
  for (const copy of [await behind({ resynced: true }), await prompt()]) expect(Object.keys(copy)).toEqual(["test:b"]);

  await t.import([call(`${SECRET}2`)]);
  await prompt();
  await eraseIn(t, { id: `${id}2`, forgetId: true });
  expect(await tablesHolding(t)).toEqual([]);
  expect(Object.keys(await prompt({ resynced: true }))).toEqual(["test:b"]);
  expect((await t.feed("seq")).map(({ seq }) => seq)).toEqual([1, 2, 3, 4, 5, 6, 7]);
});

test("the log keeps who, when and why, for admins only", async () => {
  const t = await startWithHistory();
  const FIELDS = "id actor reason erasedAt subject subjectId fields versions stillInTable liftedAt";
  const eraseRecord = `mutation { eraseRecord(id: "test:a", fields: ["issuer"], reason: "request 7") { ${FIELDS} } }`;
  const eraseFields = `mutation { eraseFields(subject: "subsidy", fields: ["regions"], reason: "audit") { ${FIELDS} } }`;
  const log = `query ($after: String) { erasures(first: 1, after: $after) {
    nodes { ${FIELDS} } pageInfo { hasNextPage endCursor } } }`;
  for (const operation of [eraseRecord, eraseFields, log])
    expect((await t.failure(operation)).code).toMatch(/FORB|UNAUTH/);

  const made = [(await t.admin.query(eraseRecord)).eraseRecord, (await t.admin.query(eraseFields)).eraseFields];
  expect(made).toMatchObject([
    { id: "1", actor: "admin", reason: "request 7", subjectId: "test:a", fields: ["issuer"], versions: 2 },
    { id: "2", subject: "subsidy", subjectId: null, stillInTable: false, liftedAt: null },
  ]);
  const first = (await t.admin.query(log)).erasures;
  const second = (await t.admin.query(log, { after: first.pageInfo.endCursor })).erasures;
  expect([...first.nodes, ...second.nodes]).toEqual(made);
  expect([first, second].map(({ pageInfo }) => pageInfo.hasNextPage)).toEqual([true, false]);
  for (const statement of [
    "DELETE FROM tidemark.erasure",
    "UPDATE tidemark.version SET size = 1",
    "DELETE FROM tidemark.event",
  ]) {
    await expect(t.sql(statement)).rejects.toThrow("`tidemark erase`");
  }
});

test("a request that is wrong, or fails at its last step, changes nothing", async () => {
  const t = await startWithHistory();
  const before = await storedRows(t);
  for (const [request, message] of [
    [{ id: "test:none" }, "There is no record"],
    [{ id: "test:a", fields: ["issuer", "isuer"] }, 'has the field "isuer"'],
    [{ id: "test:a", fields: ["descriptions.de"] }, 'has the field "descriptions.de"'],
    [{ id: "test:a", fields: [] }, "fields is empty"],
    [{ id: "test:a", fields: ["id"] }, "--forget-id"],
    [{ id: "test:a", fields: ["status"] }, "only with the whole record"],
    [{ id: "test:a", fields: ["url"], forgetId: true }, "only with its whole record"],
    [{ subject: "notice", fields: ["estimated_value.amount"] }, "Erase estimated_value."],
    [{ subject: "subsidy" }, "Name the fields"],
    [{ subject: "subsidies", fields: ["url"] }, "Unknown subject"],
    [{}, "either a record or a subject"],
  ] as const) {
    await expect(eraseIn(t, request as object)).rejects.toThrow(message);
  }
  const blank = await t.admin.failure(`mutation { eraseRecord(id: "test:a", reason: " ") { id } }`);
  expect(blank.message).toContain("Give a reason");
  await t.sql("ALTER TABLE tidemark.erasure ADD CHECK (false)");
  await expect(eraseIn(t, { id: "test:a", forgetId: true })).rejects.toThrow("check constraint");
  expect(await storedRows(t)).toEqual(before);
});

test("a publisher that read its batch before an erasure does not publish it", async () => {
  const { db, rows } = await startDatabase();
  await rows(`INSERT INTO tidemark.subsidy (id, titles) VALUES ('test:a', '{"en": "${SECRET}"}')`);
  const batch = await readUnpublished(db);
  // Without the publishing that `erase` does before and after.
  await rows(
    `SELECT tidemark.begin_redaction('subsidy'), tidemark.redact('subsidy', '{test:a}', '{titles}', 'erased')`,
  );
  expect(await publishBatch(db, batch!)).toBeUndefined();
  expect((await publishBatch(db, (await readUnpublished(db))!))?.events).toHaveLength(1);
  expect(await tablesHolding({ db })).toEqual(["subsidy"]);
});
