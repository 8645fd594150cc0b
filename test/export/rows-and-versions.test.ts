import { expect, test } from "vitest";
import { prepareExport } from "../../src/export/export.ts";
import { localCaller } from "../../src/export/local-caller.ts";
import { readExportRequest } from "../../src/export/request.ts";
import { addMs } from "../../src/records/time.ts";
import { track } from "../../src/tracking/track.ts";
import { keyOn } from "../access/callers.ts";
import { ADMIN_KEY, call, startTidemark } from "../support/tidemark.ts";
import { instantOf } from "../tables/library.ts";
import { startTracking } from "../tracking/tracked.ts";
import { download } from "./exports.ts";

const ADMIN = { authorization: `Bearer ${ADMIN_KEY}` };

// Invented.
const SCHEMA = [
  "CREATE TABLE client (id int PRIMARY KEY)",
  "CREATE TABLE bid (id int PRIMARY KEY, client_id int REFERENCES client, amount int, secret text)",
  "CREATE TABLE tag (id int PRIMARY KEY)",
  'CREATE TABLE "_BidToTag" ("A" int REFERENCES bid, "B" int REFERENCES tag, PRIMARY KEY ("A", "B"))',
  'CREATE TABLE "_ClientToTag" ("A" int REFERENCES client, "B" int REFERENCES tag, PRIMARY KEY ("A", "B"))',
  "INSERT INTO client VALUES (1), (2)",
  "INSERT INTO tag VALUES (1), (2)",
  "INSERT INTO bid VALUES (1, 1, 10, 'x'), (2, 1, 20, 'x'), (3, 2, 30, 'x'), (4, NULL, 40, 'x')",
  'INSERT INTO "_BidToTag" VALUES (1, 1), (3, 1)',
];

test("a table's export takes a filter and a relation, now or in the past, and shows nothing that is hidden", async () => {
  const t = await startTidemark();
  for (const statement of SCHEMA) await t.sql(statement);
  const tables = ["client", "tag", '"_BidToTag"'].map((table) => ({ table, public: true }));
  await track(t.db, [...tables, { table: "bid", public: true, ignore: ["secret"] }, { table: '"_ClientToTag"' }]);
  await t.reload();
  await t.sql(`WITH author AS (SELECT set_config('tidemark.actor', 'grace', true))
    UPDATE bid SET client_id = 2, amount = 25 FROM author WHERE id = 2`);
  const history = await download(t, "subject=public.bid&versionsOf=public.bid:2");
  expect(history.text).not.toMatch(/actor|grace|secret/);
  expect((await download(t, "subject=public.bid&versionsOf=public.bid:2", ADMIN)).rows[1].actor).toBe("grace");
  const before = addMs(history.rows[1].valid_from, -1);

  const ids = async (query: string) => (await download(t, `subject=public.bid&${query}`)).rows.map(({ id }) => +id);
  const dear = 'where={"amount":{"gt":20}}';
  const ofClient = "relatedTo=public.client:2&relation=bidCollection";
  expect(await ids(dear)).toEqual([2, 3, 4]);
  expect(await ids(`${dear}&at=${before}`)).toEqual([3, 4]);
  expect(await ids(ofClient)).toEqual([2, 3]);
  expect(await ids(`${ofClient}&at=${before}`)).toEqual([3]);
  expect(await ids("relatedTo=public.tag:1&relation=bidCollection")).toEqual([1, 3]);
  expect(await ids(`relatedTo=public.tag:1&relation=bidCollection&${dear}`)).toEqual([3]);
  expect(await ids("relatedTo=public.tag:2&relation=bidCollection")).toEqual([]);
  const request = readExportRequest({ subject: "public.bid", where: '{"clientId":{"is":"NULL"}}' }, {});
  expect((await prepareExport(request, localCaller(t.db))).rows).toBe(1);

  for (const [query, message] of Object.entries({
    "subject=public.bid&where=1": "where must be a JSON object",
    'subject=public.bid&where={"secret":{"eq":"x"}}': 'has no column "secret"',
    [dear]: "where applies to tracked tables",
    [`subject=public.bid&${dear}&from=${before}`]: "A difference is of a whole table",
    "subject=public.bid&relation=bidCollection": "Give relatedTo and relation together",
    "subject=public.bid&relatedTo=public.client:9&relation=bidCollection": "There is no record",
    [`subject=public.bid&${ofClient}&at=2020-01-01`]: "did not exist at",
    "subject=public.tag&relatedTo=public.client:1&relation=tagCollection": "There are: none",
    "versionsOf=public.bid:1": "Give the subject public.bid",
    "versionsOf=public.bid:1&statuses=open": "Leave out filters",
  })) {
    expect((await download(t, query)).error?.message, query).toContain(message);
  }
});

test("a record's versions are exported with what each changed, to a plan with history", async () => {
  const t = await startTidemark();
  const solar = (issuer: string) => [call("solar", { issuer }), call("other")];
  const days = [solar("A"), solar("B"), [call("other")], solar("C")];
  for (const [index, records] of days.entries()) {
    await t.import(records, { observedAt: `2026-04-0${index + 1}T00:00:00.000Z`, complete: true });
  }
  const { rows, headers } = await download(t, "versionsOf=test:solar");
  expect(headers.get("content-disposition")).toContain("test_solar-versions.csv");
  expect(rows.map(({ cause, valid_from, ...row }) => row)).toEqual([
    { version: "1", kind: "added" },
    { version: "2", kind: "changed", field: "issuer", before: "A", after: "B" },
    { version: "3", kind: "removed" },
    { version: "4", kind: "restored", field: "issuer", before: "B", after: "C" },
  ]);
  expect(rows[1].valid_from).toBe("2026-04-02T00:00:00.000Z");
  const { key } = await keyOn(t, "developer");
  const { error } = await download(t, "versionsOf=test:solar", { authorization: `Bearer ${key}` });
  expect(error).toMatchObject({ code: "FORBIDDEN", feature: "history" });
});

test("an export of the past gives each column its own values, whichever had its name", async () => {
  const t = await startTracking(
    `CREATE TABLE city (id int PRIMARY KEY); INSERT INTO city VALUES (1), (2);
     CREATE TABLE trip (id int PRIMARY KEY, goal int REFERENCES city, origin int REFERENCES city, cost int, code text);
     INSERT INTO trip VALUES (1, 1, 2, 5, 'p'), (2, 2, 1, 6, 'q')`,
    ...["city", "trip"].map((table) => ({ table, public: true })),
  );
  const at = await instantOf(t);
  const renames = ["goal TO other", "origin TO goal", "other TO origin", "cost TO price"];
  await t.sql(`${renames.map((names) => `ALTER TABLE trip RENAME ${names}`).join(";")};
    ALTER TABLE trip DROP code, ADD code text`);
  await t.track({ table: "trip", serve: ["code"] });
  for (const selection of ['where={"origin":{"eq":1}}', "relatedTo=public.city:2&relation=tripCollectionByGoal"]) {
    const { text } = await download(t, `subject=public.trip&at=${at}&${selection}`);
    expect(text.trim().split("\r\n")).toEqual(["id,origin,goal,price,code,code (former)", "1,1,2,5,,p"]);
  }
});

test("a JSON column is exported as JSON, so that a string is not taken for another value", async () => {
  const values = ['"dark"', '"42"', "42", '""', "true", "1.234", '{"a":1}'];
  const t = await startTracking(
    `CREATE DOMAIN choice AS json; CREATE TABLE setting (id int PRIMARY KEY, plain jsonb, wrapped choice);
     INSERT INTO setting VALUES ${values.map((value, id) => `(${id}, '${value}', '${value}')`)}, (9, NULL, NULL)`,
    { table: "setting", public: true },
  );
  const { rows } = await download(t, "subject=public.setting");
  for (const column of ["plain", "wrapped"]) {
    expect(rows.map((row) => row[column]?.trim())).toEqual([...values, undefined]);
  }
});
