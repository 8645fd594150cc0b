import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { openDatabase } from "../../src/db/database.ts";
import { dump } from "../../src/dump/dump.ts";
import { connectionOf } from "../../src/dump/postgres-tools.ts";
import { readSettings } from "../../src/settings.ts";
import { track } from "../../src/tracking/track.ts";
import { runCli } from "../support/cli.ts";
import { createTestDatabase, hasPostgres, pgBin } from "../support/postgres.ts";
import { call } from "../support/tidemark.ts";
import { createRole, datedVotes, scratchFolder, startTracking, VOTES } from "./tracked.ts";

const open = { ...datedVotes, public: true };
const newPath = async () => join(await scratchFolder(), "dump");
const unzipped = async (folder: string, file: string) => String(gunzipSync(await readFile(join(folder, file))));
const linesOf = (text: string) => text.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));

test.skipIf(!hasPostgres)(
  "what a transaction commits after a dump is found from its watermark and its cursor",
  async () => {
    const t = await startTracking(VOTES, open);
    const slow = await t.session();
    await slow.query("BEGIN; INSERT INTO votes VALUES (3, 'late'); SELECT pg_sleep(0.01)");
    const dumpTime = await t.value("SELECT now()");
    const path = await newPath();
    const { watermark, cursor } = await dump(t.db, path);
    await slow.query("COMMIT");
    expect(linesOf(await unzipped(path, "public.votes.jsonl.gz")).map(({ id }) => id)).toEqual([
      "public.votes:1",
      "public.votes:2",
    ]);

    const changedSince = (at: string) => t.sql("SELECT id FROM votes WHERE updated_at >= $1 AND id = 3", [at]);
    expect(await changedSince(dumpTime)).toEqual([]);
    expect(await changedSince(watermark)).toEqual([{ id: 3 }]);
    for (const from of [`updatedSince: "${watermark}"`, `after: "${cursor}"`]) {
      const { sync } = await t.query(
        `{ sync(subject: "public.votes", ${from}) { nodes { ... on Version { subjectId } } } }`,
      );
      expect(sync.nodes).toContainEqual({ subjectId: "public.votes:3" });
    }
    expect(await t.feed("subjectId", { after: cursor })).toEqual([{ subjectId: "public.votes:3" }]);
  },
);

test("a dump holds what was written while no publisher ran", async () => {
  const database = await createTestDatabase();
  onTestFinished(database.drop);
  const db = await openDatabase(readSettings(database.env));
  onTestFinished(() => db.close());
  await db.query(VOTES);
  await track(db, [open]);
  await db.query("INSERT INTO votes VALUES (3), (4); DELETE FROM votes WHERE id = 1");
  expect((await dump(db, await newPath(), { subjects: ["votes"] })).subjects).toMatchObject([{ count: 3 }]);
});

test("a mirror starts from a dump, catches up and verifies", async () => {
  const t = await startTracking(`${VOTES} CREATE TABLE hidden (id int PRIMARY KEY)`, open, "hidden");
  await t.import([call("a")]);
  const path = await newPath();
  const manifest = JSON.parse((await t.cli("dump", path, "--json")).stdout);
  expect(manifest).toEqual(JSON.parse(await readFile(join(path, "manifest.json"), "utf8")));
  expect(manifest.subjects.map(({ subject, count }) => `${subject} ${count}`)).toEqual([
    "notice 0",
    "public.votes 2",
    "subsidy 1",
  ]);
  for (const { subject, file, sha256, digest } of manifest.subjects) {
    expect(sha256).toBe(hash("sha256", await readFile(join(path, file))));
    expect(digest).toBe((await t.query(`{ sync(subject: "${subject}") { digest } }`)).sync.digest);
  }
  expect((await dump(t.db, await newPath(), { subjects: ["hidden"] })).subjects).toMatchObject([
    { subject: "public.hidden" },
  ]);

  await t.sql("DELETE FROM votes WHERE id = 1; INSERT INTO votes VALUES (3, 'x')");
  const into = join(await scratchFolder(), "votes.jsonl");
  const mirrored = await runCli([
    "mirror",
    t.url,
    "--subject",
    "public.votes",
    "--into",
    into,
    "--from-dump",
    path,
    "--verify",
  ]);
  expect(mirrored).toMatchObject({ code: 0, stdout: expect.stringContaining("1 written, 1 removed. Verified") });
});

test("a dump that fails leaves nothing, and none replaces another", async () => {
  const t = await startTracking(VOTES, open);
  const parent = await scratchFolder();
  const path = join(parent, "dump");
  await expect(dump(t.db, path, { subjects: ["votes", "typo"] })).rejects.toThrow('no table "typo"');
  await expect(dump(t.db, path, { format: "pg_dump" })).rejects.toThrow("Name each one");
  await expect(dump(t.db, path, { signal: AbortSignal.abort() })).rejects.toThrow("aborted");
  expect(await readdir(parent)).toEqual([]);
  await dump(t.db, path);
  await expect(dump(t.db, path)).rejects.toThrow("is not empty");
});

test.skipIf(!hasPostgres)(
  "a role that cannot see other roles' transactions is refused, with the grant it needs",
  async () => {
    const t = await startTracking(VOTES, open);
    const role = await createRole(t);
    await t.sql(
      `GRANT USAGE ON SCHEMA tidemark TO ${role.name}; GRANT ALL ON ALL TABLES IN SCHEMA tidemark TO ${role.name}`,
    );
    const db = await openDatabase(readSettings({ DATABASE_URL: role.url }));
    onTestFinished(() => db.close());
    const { rows } = await (await t.session()).query("BEGIN; SELECT now()").then((results: any) => results[1]);
    await expect(dump(db, await newPath())).rejects.toThrow(`GRANT pg_read_all_stats TO ${role.name}`);
    await t.sql(`GRANT pg_read_all_stats TO ${role.name}`);
    expect((await dump(db, await newPath())).watermark <= rows[0].now).toBe(true);
  },
);

test.skipIf(!hasPostgres)("a pg_dump names its unserved columns, and restores without Tidemark", async () => {
  const t = await startTracking(
    `${VOTES} CREATE SCHEMA "Open"; CREATE TYPE mood AS ENUM ('calm'); CREATE TABLE other (id int PRIMARY KEY);
     CREATE TABLE "Open"."A*" (id serial PRIMARY KEY, mood mood, vote int REFERENCES votes, other int REFERENCES other) PARTITION BY LIST (id);
     CREATE TABLE "Open"."All" PARTITION OF "Open"."A*" DEFAULT; INSERT INTO "Open"."A*" VALUES (1, 'calm', 1);
     CREATE TABLE "Open"."Another" ()`,
    datedVotes,
    "Open.A*",
  );
  const path = await newPath();
  const command = ["dump", path, "--format", "pg_dump", "--subject", "votes,Open.A*,subsidy"];
  expect((await runCli(command, { ...t.env, PATH: "" })).stderr).toContain("pg_dump is not on the PATH");
  const { stdout, stderr } = await runCli(command, { DATABASE_URL: `${t.env.DATABASE_URL}?schema=public` });
  expect(stderr + stdout).toContain("does not serve: hash, created_at, updated_at");
  expect(await readdir(path)).toEqual(["manifest.json", "tables.sql.gz"]);
  const script = await unzipped(path, "tables.sql.gz");
  expect(script).not.toContain("Another");
  const copy = await createTestDatabase();
  onTestFinished(copy.drop);
  const input = `${script} SELECT mood, hash FROM "Open"."A*" JOIN public.votes v ON v.id = vote;`;
  expect(String(execFileSync(pgBin("psql"), ["-Atv", "ON_ERROR_STOP=1", copy.url], { input }))).toContain("calm|a");
});

test.skipIf(!hasPostgres)(
  "a pg_dump brings the sequences, types and functions that its tables need, and no others",
  async () => {
    const t = await startTracking(
      `CREATE SCHEMA kit; CREATE SEQUENCE kit.free START 41; CREATE SEQUENCE for_domain; CREATE SEQUENCE unneeded_sequence;
     CREATE TABLE unneeded_owner (id serial); CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('calm');
     CREATE FUNCTION kit."Rest"(n int) RETURNS int IMMUTABLE RETURN n % 2;
     CREATE FUNCTION kit.is_even(n int) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN KIT."Rest"(n) = pg_catalog.abs(0); END';
     CREATE FUNCTION unneeded() RETURNS int RETURN 1;
     CREATE DOMAIN even AS int DEFAULT 2 * nextval('for_domain') CHECK (kit.is_even(VALUE)); CREATE TYPE pair AS (n even, mood mood);
     CREATE TABLE film (id int PRIMARY KEY DEFAULT nextval('kit.free'), borrowed int DEFAULT nextval('unneeded_owner_id_seq'),
       own serial, counted int GENERATED ALWAYS AS IDENTITY, n even, pairs pair[], title citext);
     INSERT INTO film (pairs, title) VALUES (ARRAY[(2, 'calm')::pair], 'Invented')`,
      "film",
    );
    const path = await newPath();
    await dump(t.db, path, { format: "pg_dump", subjects: ["film"] });
    const script = await unzipped(path, "tables.sql.gz");
    expect(script).not.toMatch(/tidemark|unneeded(_sequence|_owner\b|\()/);
    const copy = await createTestDatabase();
    onTestFinished(copy.drop);
    const input = `${script} INSERT INTO public.film DEFAULT VALUES RETURNING id, borrowed, own, counted, n;`;
    expect(String(execFileSync(pgBin("psql"), ["-Atv", "ON_ERROR_STOP=1", copy.url], { input }))).toContain(
      "42|2|2|2|4",
    );
  },
);

test.each([
  "postgres://me:p%40ss@db:5432/app?sslmode=require&schema=x",
  "postgres://me@db:5432/app?password=p%40ss&sslmode=require",
])("the password of %s stays off pg_dump's command line", (url) =>
  expect(connectionOf(url)).toEqual({
    dbname: "postgres://me@db:5432/app?sslmode=require",
    env: { PGPASSWORD: "p@ss" },
  }),
);
