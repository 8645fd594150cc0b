import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { merge } from "../../src/index.ts";
import { hasPostgres } from "../support/postgres.ts";
import { scratchFolder, startTracking } from "./tracked.ts";

const TABLE = `CREATE DOMAIN code AS varchar(4) NOT NULL;
  CREATE TABLE votes (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, ballot code, member text NOT NULL, seat int DEFAULT 7 CHECK (seat > 0),
    amount numeric, big bigint, proxy bool, day date, at timestamptz, tags text[], extra jsonb, hash text)`;
const key = ["ballot", "member"];
const NONE = { created: 0, updated: 0, unchanged: 0, removed: 0, restored: 0 };

async function start() {
  const t = await startTracking(TABLE, { table: "votes", ignore: ["hash"], dates: true });
  const folder = await scratchFolder();
  const write = async (name: string, content: string) => {
    await writeFile(join(folder, name), content);
    return join(folder, name);
  };
  return {
    ...t,
    write,
    merge: (records: object[], options = {}) => merge(t.db, "votes", records, { key, ...options }),
    mergeFile: async (name: string, content: string, options = {}) =>
      merge(t.db, "votes", await write(name, content), { key, ...options }),
  };
}

const vote = (member: string | number, more = {}) => ({ ballot: "V1", member: String(member), ...more });

test("merge updates in place, inserts what is new and deletes only what a complete source dropped", async () => {
  const t = await start();
  expect(await t.merge([vote("a", { seat: 1 }), vote("b"), vote("c")])).toEqual({ ...NONE, created: 3 });
  const next = [vote("d"), vote("b", { seat: null }), vote("a", { hash: "new" })];
  const report = { ...NONE, created: 1, updated: 1, unchanged: 1 };
  expect(await t.eventsOf(async () => expect(await t.merge(next)).toEqual(report))).toEqual([
    "created public.votes:4",
    "updated public.votes:2",
  ]);
  expect(await t.merge(next, { complete: true, dryRun: true })).toEqual({ ...NONE, unchanged: 3, removed: 1 });
  expect(await t.eventsOf(() => t.merge(next, { complete: true }))).toEqual(["removed public.votes:3"]);
  expect(await t.sql("SELECT id, member, seat, hash FROM votes ORDER BY id")).toEqual([
    { id: 1, member: "a", seat: 1, hash: "new" },
    { id: 2, member: "b", seat: null, hash: null },
    { id: 4, member: "d", seat: 7, hash: null },
  ]);
  expect(await t.merge([vote("c", { id: 3 })])).toEqual({ ...NONE, restored: 1 });
  expect((await t.versions("public.votes:3")).map(({ cause }) => cause)).toEqual(["import", "import", "import"]);
});

test("a long number inside a JSON column stays a number, and a text of digits a text", async () => {
  const t = await start();
  const extra = `{"lon": 2.3522219000000002000001, "code": "12345678901234567890"}`;
  await t.mergeFile("a.json", `[{"ballot": "V1", "member": "m", "extra": ${extra}}]`);
  expect(await t.value("SELECT extra::jsonb::text FROM votes")).toBe(extra);
});

test("a spreadsheet, JSON and a program's objects give the same row, with every digit", async () => {
  const t = await start();
  const json = `{"ballot": "V1", "member": "é", "amount": 1234.567890123456789012, "big": 9007199254740993, "proxy": true,
    "day": "2026-02-01", "at": "2026-02-01T10:00:00.123456+01:00", "tags": ["a", "b c"], "extra": {"n": [1]}}`;
  await t.mergeFile("a.json", `[${json}]`);
  expect(await t.documents("public.votes:1")).toMatchObject([
    {
      amount: "1234.567890123456789012",
      big: "9007199254740993",
      at: "2026-02-01T09:00:00.123456Z",
      extra: { n: [1] },
    },
  ]);
  const same = { ...NONE, unchanged: 1 };
  const stamp = await t.value("SELECT xmin::text FROM votes");
  expect(await t.mergeFile("a.jsonl", json.replace("\n", ""))).toEqual(same);
  const csv =
    "\ufeffBallot;Member;Amount;Big;Proxy;Day;At;Tags;Extra\r\n" +
    'V1; é ;1 234,567890123456789012;9007199254740993;oui;01/02/2026;2026-02-01 10:00:00.123456;a|b c;"{""n"":[1]}"\r\n';
  expect(await t.mergeFile("a.csv", csv, { dateOrder: "dmy", timezone: "Europe/Paris" })).toEqual(same);
  expect(await t.merge([vote("é", { big: 9007199254740993n, day: new Date("2026-02-01") })])).toEqual(same);
  expect(await t.value("SELECT xmin::text FROM votes")).toBe(stamp);
});

test("the items of an array are read as single values are", async () => {
  const t = await startTracking(
    "CREATE TABLE lists (id int PRIMARY KEY, f float8[], b bytea[], at timestamptz[])",
    "lists",
  );
  const mergeOne = (record: object) => merge(t.db, "lists", [{ id: 1, ...record }], { key: ["id"] });
  await mergeOne({ f: [1.5, Number.NaN, -Infinity, null], b: [Buffer.from("a")], at: [new Date(0)] });
  expect(await t.documents("public.lists:1")).toEqual([
    { id: 1, f: [1.5, "NaN", "-Infinity", null], b: ["\\x61"], at: ["1970-01-01T00:00:00.000Z"] },
  ]);
  await expect(mergeOne({ at: [new Date("never")] })).rejects.toThrow("record 1: at: Invalid time value");
});

test("bad input is refused with its place and cause, and nothing is written", async () => {
  const t = await start();
  await t.merge([vote("kept"), vote("twice"), { ...vote("twice"), ballot: "V2" }]);
  const before = await t.sql("TABLE votes");
  const many = Array.from({ length: 3000 }, (_, n) => vote(n, { seat: n === 2500 ? "x" : 1 }));
  for (const [attempt, message] of [
    [() => t.mergeFile("a.csv", "ballot,member\nV1,a\nV1,b\nV1,a"), /row 4: repeats the key \(V1, a\) of .*row 2/],
    [() => t.mergeFile("a.csv", "ballot,member\nV1,"), "row 2: member: is required"],
    [() => t.mergeFile("a.csv", "ballot,member,typo\nV1,a,1"), '"typo" is not a column'],
    [() => t.mergeFile("a.csv", "ballot,member,day\nV1,a,01/02/2026"), /row 2: day: .* ambiguous/],
    [() => t.mergeFile("a.csv", "ballot,member,big\nV1,a,9.00719E+15"), "has rounded"],
    [() => t.mergeFile("a.jsonl", '{"ballot": "V1", "member": "a"}\n{"ballot'), "line 2: is not valid JSON"],
    [() => t.merge(many), 'record 2501: seat: invalid input syntax for type integer: "x"'],
    [() => t.merge([{ ballot: "too long", member: "a" }]), "record 1: ballot: value too long"],
    [() => t.merge([vote("a\0")]), "record 1: member: holds a NUL"],
    [() => t.merge([vote("a", { hash: {} })]), "record 1: hash: holds a list or an object"],
    [() => t.merge([vote("a", { updated_at: "2020-01-01" })]), "is set by the database"],
    [() => t.merge([vote("kept", { seat: 2 }), vote("a", { seat: 0 })]), "votes_seat_check"],
    [() => t.merge([vote("kept", { id: 9 })]), "would change an id"],
    [() => t.merge([vote("twice")], { key: ["member"] }), "matches 2 rows"],
    [() => t.merge([], { key: ["typo"] }), 'no column "typo"'],
    [() => t.merge([], { complete: true }), "is empty"],
    [() => merge(t.db, "pg_class", [], { key }), "is not tracked"],
  ] as const) {
    await expect(attempt()).rejects.toThrow(message);
  }
  expect(await t.sql("TABLE votes")).toEqual(before);
});

test("a complete file that looks cut short needs --allow-mass-removal", async () => {
  const t = await start();
  await t.merge(Array.from({ length: 30 }, (_, n) => vote(n)));
  const command = [
    "merge",
    "votes",
    await t.write("a.csv", "ballot,member\nV1,0"),
    "--key",
    "ballot,member",
    "--complete",
  ];
  expect(await t.cli(...command)).toMatchObject({ code: 1, stderr: expect.stringContaining("lacks 29 of 30") });
  const { stdout } = await t.cli(...command, "--allow-mass-removal", "--json");
  expect(JSON.parse(stdout)).toEqual({ ...NONE, unchanged: 1, removed: 29 });
});

test.skipIf(!hasPostgres)("a merge that waits for an open transaction gives up, and merges take turns", async () => {
  const t = await start();
  const holder = await t.session();
  await holder.query("BEGIN; INSERT INTO votes (ballot, member) VALUES ('V0', 'held')");
  await expect(t.merge([vote("a")])).rejects.toThrow("keeps the table locked");
  await holder.query("COMMIT");
  expect(await Promise.all([t.merge([vote("a")]), t.merge([vote("b")])])).toMatchObject([
    { created: 1 },
    { created: 1 },
  ]);
});
