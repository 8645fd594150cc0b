import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder, startTracking, VOTES } from "./tracked.ts";

const UNTOUCHED = `SELECT NOT EXISTS (SELECT FROM tidemark.subject WHERE name LIKE 'public%')
  AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = 'votes'::regclass AND attname = 'updated_at')`;

test("a table that cannot be tracked is refused with the cause, and nothing changes", async () => {
  const t = await startTracking(`${VOTES} CREATE VIEW seen AS TABLE votes; CREATE TABLE heap (n int UNIQUE);
    CREATE TABLE late (n int PRIMARY KEY DEFERRABLE); CREATE TABLE dated (id int PRIMARY KEY, updated_at text);
    CREATE TABLE made (id int PRIMARY KEY, a int, b int GENERATED ALWAYS AS (a + 1) STORED);
    CREATE TABLE child (id int PRIMARY KEY, made int REFERENCES made); CREATE TABLE heir () INHERITS (child);
    CREATE TABLE link (id int PRIMARY KEY REFERENCES made);
    CREATE TABLE whole (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF whole DEFAULT`);
  for (const [declaration, cause] of [
    ["nowhere", 'no table "nowhere"'],
    ['a.b.c."', "no table"],
    ["seen", "it is a view"],
    ["heap", "has no key"],
    ["late", "has no key"],
    ["part", "it is a partition. Track whole"],
    ["child", "is inherited from"],
    [{ table: "dated", dates: true }, "must be a timestamp"],
    ["tidemark.subsidy", "not the application's"],
    [{ table: "made", ignore: ["typo"] }, 'no column "typo"'],
    [{ table: "made", ignore: ["id"] }, "part of the key"],
    [{ table: "made", ignore: ["a"] }, "Ignore b too"],
    [{ table: "made", key: ["a"] }, "no key on (a)"],
    [{ table: "made", datesParent: ["a"] }, "no foreign key"],
    [{ table: "link", datesParent: ["id"] }, "made is not tracked"],
  ] as const) {
    await expect(t.track({ table: "votes", dates: true }, declaration)).rejects.toThrow(cause);
  }
  expect(await t.value(UNTOUCHED)).toBe(true);
});

test("--dry-run prints the SQL that tracks, and runs none of it", async () => {
  const t = await startTracking(VOTES);
  const { code, stdout } = await t.cli("track", "votes", "--ignore", "hash", "--dates", "--dry-run");
  expect([code, await t.value(UNTOUCHED)]).toEqual([0, true]);
  await t.sql(stdout);
  await t.sql("UPDATE votes SET position = 'x'");
  expect((await t.documents("public.votes:1")).at(-1)).toEqual({ id: 1, position: "x" });
});

test("track, a config file and untrack on the command line", async () => {
  const t = await startTracking(VOTES);
  const config = join(await scratchFolder(), "tracking.json");
  await writeFile(config, '{"tables": {"votes": {"ignored": ["hash"]}}}');
  expect(await t.cli("track", "--config", config)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"ignored"'),
  });
  await writeFile(config, '\ufeff{"tables": {"votes": {"ignore": ["hash"]}}}');
  expect((await t.cli("track", "--config", config)).stdout).toBe(
    "public.votes is tracked and private: 2 new versions.\n  served: id, position\n  ignored: hash\n",
  );
  expect((await t.cli("track", "votes", "--public", "--including-history")).stdout).toContain("public: 0 new versions");
  expect(await t.query(`{ row(id: "public.votes:1") { document } }`)).toEqual({
    row: { document: { id: 1, position: "for" } },
  });
  expect(await t.cli("untrack", "votes", "--private")).toMatchObject({ code: 0 });
  expect(await t.query(`{ row(id: "public.votes:1") { document } }`)).toEqual({ row: null });
});
