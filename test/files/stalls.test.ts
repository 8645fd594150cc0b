import { once } from "node:events";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { runCli, spawnCli } from "../support/cli.ts";
import { type OpenTestDatabase, openTestDatabase } from "../support/database.ts";
import { fileWith, folderWith } from "./files.ts";

let database: OpenTestDatabase;
beforeAll(async () => {
  database = await openTestDatabase();
});
afterAll(() => database.close());

const line = (id: number, title = "A") => `${JSON.stringify({ id: `${id}`, titles: { en: title } })}\n`;

function start(args: string[], env = {}) {
  const child = spawnCli(args, { ...database.env, ...env });
  onTestFinished(() => void child.kill("SIGKILL"));
  const exited = once(child, "close").then(([code]) => code);
  // More than a pipe holds is written only once the command reads.
  const write = (text: string) => new Promise((written) => child.stdin.write(text, written));
  return { child, exited, write };
}

/** On the embedded database, an open transaction would hold up this statement. */
const openTransactions = () =>
  database.db.query(
    `SELECT query FROM pg_stat_activity WHERE datname = current_database() AND xact_start IS NOT NULL
     AND backend_type = 'client backend' AND pid <> pg_backend_pid()`,
  );

test("stalled standard input holds no transaction, and leaves no file when the command is killed", async () => {
  const folder = folderWith({});
  const { child, exited, write } = start(["import", "-", "--format", "jsonl", "--source", "killed"], {
    TMPDIR: folder,
  });
  await write(Array.from({ length: 100 }, (_, id) => line(id, "x".repeat(100_000))).join(""));
  expect(await openTransactions()).toEqual([]);
  child.kill("SIGKILL");
  await exited;
  expect(readdirSync(folder)).toEqual([]);
});

test("nor does that of a merge", async () => {
  await database.db.query("CREATE TABLE public.notes (id int PRIMARY KEY, text text)");
  expect((await runCli(["track", "notes"], database.env)).code).toBe(0);
  const { child, exited, write } = start(["merge", "notes", "-", "--format", "jsonl", "--key", "id"]);
  await write(Array.from({ length: 100 }, (_, id) => `{"id": ${id}, "text": "${"x".repeat(100_000)}"}\n`).join(""));
  expect(await openTransactions()).toEqual([]);
  child.stdin.end();
  expect(await exited).toBe(0);
  expect(await database.db.query("SELECT sum(length(text)) FROM public.notes")).toEqual([{ sum: 10_000_000 }]);
});

test("nor does a slow mapping in a replay", async () => {
  const signals = folderWith({});
  const [waiting, goOn] = [join(signals, "waiting"), join(signals, "go-on")];
  const mapping = `import fs from "node:fs";
    export default { record(record) {
      fs.writeFileSync(${JSON.stringify(waiting)}, "");
      while (!fs.existsSync(${JSON.stringify(goOn)}));
      return record;
    } }`;
  const folder = folderWith({ "2026-01-01.jsonl": line(1) });
  const { exited } = start(["import", folder, "--source", "slow", "--map", fileWith("m.mjs", mapping)]);
  await expect.poll(() => existsSync(waiting)).toBe(true);
  expect(await openTransactions()).toEqual([]);
  writeFileSync(goOn, "");
  expect(await exited).toBe(0);
});

test("an invalid record is refused before the source is locked", async () => {
  await runCli(["import", fileWith("c.jsonl", line(1)), "--source", "wrong"], database.env);
  const lastLocker = async () =>
    (await database.db.query<any>("SELECT xmax::text FROM tidemark.source WHERE id = 'wrong'"))[0];
  const before = await lastLocker();
  const args = ["import", "-", "--format", "jsonl", "--source", "wrong"];
  const { stderr } = await runCli(args, database.env, `${line(2)}{"id": "3"}`);
  expect(stderr).toContain("line 2 (wrong:3): titles: is required");
  expect(await lastLocker()).toEqual(before);
});

test("a replay imports the listings before one that is refused, and goes on when that is mended", async () => {
  const folder = folderWith({ "2026-01-01.jsonl": line(1), "2026-01-02.jsonl": "{", "2026-01-03.jsonl": line(3) });
  const mapping = fileWith("m.mjs", "export default {}");
  const replay = () => runCli(["import", folder, "--source", "mended", "--map", mapping], database.env);
  expect(await replay()).toMatchObject({ code: 1, stderr: expect.stringMatching(/01\.jsonl: 1 created.*02\.jsonl/s) });
  writeFileSync(join(folder, "2026-01-01.jsonl"), "no longer read");
  writeFileSync(join(folder, "2026-01-02.jsonl"), line(2));
  expect((await replay()).stdout).toContain("2 created");
});
