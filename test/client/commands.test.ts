import { hash } from "node:crypto";
import { existsSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { request } from "../../src/client/index.ts";
import { calls, serveCatalogue } from "./catalogue.ts";
import { tidemark } from "./program.ts";
import { scratchFolder } from "./scratch.ts";

const parseLines = (text: string) =>
  text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

function documentsIn(path: string) {
  const documents = parseLines(readFileSync(path, "utf8"));
  const byId = Object.fromEntries(documents.map((document) => [document.id, document]));
  expect(Object.keys(byId)).toHaveLength(documents.length);
  return byId;
}

async function catalogueOf(records: object[]) {
  const server = await serveCatalogue();
  await server.list("a", records);
  const file = join(scratchFolder(), "copy.jsonl");
  return { server, file, mirror: (...flags: string[]) => tidemark("mirror", server.url, "--into", file, ...flags) };
}

describe("tidemark mirror", () => {
  test("keeps the open records, and leaves the file alone when nothing changed", async () => {
    const { server, file, mirror } = await catalogueOf(calls(3));
    expect(await mirror("--status", "open").exited).toMatchObject({
      code: 0,
      stdout: `${file}: 3 written, 0 removed.\n`,
    });
    await server.list("a", calls(1, { status: "closed" }));
    const second = await mirror("--status", "OPEN", "--verify").exited;
    expect(second).toMatchObject({ code: 0, stdout: expect.stringContaining("0 written, 1 removed. Verified") });
    const { "a:0": _closed, ...open } = await server.documents();
    expect(documentsIn(file)).toEqual(open);

    const { ino, mtimeMs } = statSync(file);
    expect((await mirror("--status", "open").exited).code).toBe(0);
    expect(statSync(file)).toMatchObject({ ino, mtimeMs });
    expect(await mirror().exited).toMatchObject({ code: 1, stderr: expect.stringContaining("was made with") });
  });

  test("--verify fails on a change that neither size nor time gives away", async () => {
    const { file, mirror } = await catalogueOf(calls(3));
    await mirror().exited;
    utimesSync(file, 1, 1);
    expect((await mirror("--verify").exited).code).toBe(0);
    writeFileSync(file, readFileSync(file, "utf8").replace("Call 1", "Call 9"));
    utimesSync(file, 1, 1);
    expect(await mirror("--verify").exited).toMatchObject({ code: 1, stderr: expect.stringContaining("differs") });
  });

  test("copies again when its cursor is refused", async () => {
    const { server, file, mirror } = await catalogueOf(calls(3));
    await mirror().exited;
    await server.remove("a:1");
    await server.pruneFeed();
    const { stdout } = await mirror("--json", "--verify").exited;
    expect(JSON.parse(stdout)).toMatchObject({ upserted: 2, deleted: 1, resynced: true });
    expect(documentsIn(file)).toEqual(await server.documents());
  });

  test("a kill at any moment leaves the copy of one instant, and the next run is exact", async () => {
    const edition = (number: number) => calls(2500, { issuer: `Edition ${number}` });
    const { server, file, mirror } = await catalogueOf(edition(0));
    let kills = 0;
    for (const [number, afterMs] of [0, 10, 30, 60, 120, 240, 0, 20, 50, 100, 200].entries()) {
      const draft = `${file}.tidemark/draft`;
      const draftTime = () => statSync(draft, { throwIfNoEntry: false })?.mtimeMs;
      const before = draftTime();
      const run = mirror();
      while (run.child.exitCode === null && draftTime() === before) await delay(1);
      await delay(afterMs);
      run.child.kill("SIGKILL");
      const { code, stderr } = await run.exited;
      expect(stderr).toBe("");
      if (code === null) kills++;
      if (existsSync(file)) {
        const issuers = Object.values<any>(documentsIn(file)).map(({ issuer }) => issuer);
        expect(issuers).toEqual(Array(2500).fill(issuers[0]));
      }
      await server.list("a", edition(number + 1));
    }
    expect(kills).toBeGreaterThan(1);
    expect((await mirror("--verify").exited).code).toBe(0);
    expect(documentsIn(file)).toEqual(await server.documents());
  });

  test("--follow keeps up, keeps a second mirror out, and stops cleanly", async () => {
    const { server, file, mirror } = await catalogueOf(calls(2));
    const following = mirror("--follow", "--verify");
    await expect.poll(() => following.stdout).toContain("2 written");
    expect(await mirror().exited).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Another tidemark mirror"),
    });
    await server.remove("a:0");
    await expect.poll(() => following.stdout).toContain("1 removed");
    expect(documentsIn(file)).toEqual(await server.documents());
    following.child.kill("SIGTERM");
    expect(await following.exited).toMatchObject({ code: 0, stderr: "" });
  });

  test("--from-dump asks the server only for what changed since, and refuses a damaged dump", async () => {
    const { server, file, mirror } = await catalogueOf(calls(4));
    const dump = scratchFolder();
    const { changes } = await request<any>(server, "{ changes(last: 1) { latestCursor } }");
    const lines = Object.entries(await server.documents()).map(([id, document]) =>
      JSON.stringify({ id, version: 1, document }),
    );
    const bytes = gzipSync(`${lines.join("\n")}\n`);
    const subjects = [{ subject: "subsidy", file: "subsidy.jsonl.gz", count: 4, sha256: hash("sha256", bytes) }];
    writeFileSync(
      join(dump, "manifest.json"),
      JSON.stringify({ format: "jsonl", cursor: changes.latestCursor, subjects }),
    );
    await server.remove("a:0");

    writeFileSync(join(dump, "subsidy.jsonl.gz"), bytes.subarray(0, -10));
    expect(await mirror("--from-dump", dump).exited).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("checksum"),
    });
    expect(existsSync(file)).toBe(false);

    writeFileSync(join(dump, "subsidy.jsonl.gz"), bytes);
    const { stdout } = await mirror("--from-dump", dump, "--verify").exited;
    expect(stdout).toContain("0 written, 1 removed. Verified");
    expect(documentsIn(file)).toEqual(await server.documents());
  });

  test.each([
    [["--subject", "grants"], "grants"],
    [["--source", "nowhere"], "nowhere"],
    [["--status", "opne"], "--status must be one of"],
    [["--closes-after", "2026-02-30"], "--closes-after must be"],
    [["--key", "wrong"], "key"],
    [["--from-dump", "dump", "--status", "open"], "A dump holds every record"],
  ])("%j is refused in one line", async (flags, cause) => {
    const { file, mirror } = await catalogueOf(calls(1));
    const { code, stderr } = await mirror(...flags).exited;
    expect({ code, lines: stderr.trim().split("\n") }).toEqual({ code: 1, lines: [expect.stringContaining(cause)] });
    expect(existsSync(file)).toBe(false);
  });
});

describe("tidemark watch", () => {
  const HOSTILE = "\u001b]0;owned\u0007\u009b2J\r\n#2 forged\u202e end";

  test("prints a diff typed in SQL, with nothing that a terminal would obey", async () => {
    const { server } = await catalogueOf(calls(1));
    const watch = tidemark("watch", server.url);
    await expect.poll(() => watch.stderr).toContain("Watching");
    await server.sql("UPDATE tidemark.subsidy SET titles = $1", [{ en: HOSTILE }]);
    await expect.poll(() => watch.stdout).toContain('titles.en: "Call 0" → "\\u001b]0;owned');
    watch.child.kill("SIGINT");
    const { code, stdout } = await watch.exited;
    expect(code).toBe(0);
    expect(stdout).toMatch(/^#2 \S+ subsidy.updated a:0 v2 sql\n( {2}[ -~→]+\n){2}$/);
  });

  test("--json keeps every value, and --cursor-file goes on where the last run stopped", async () => {
    const { server } = await catalogueOf(calls(1));
    const flags = ["--json", "--since", "2000-01-01", "--cursor-file", join(scratchFolder(), "cursor")];
    async function firstEvents() {
      const watch = tidemark("watch", server.url, ...flags);
      await expect.poll(() => watch.stdout).toContain("\n");
      watch.child.kill("SIGTERM");
      const { stdout } = await watch.exited;
      expect(stdout).toMatch(/^[ -~\n]+$/);
      return parseLines(stdout);
    }
    expect(await firstEvents()).toMatchObject([{ seq: 1 }]);
    await server.list("a", calls(1, { issuer: HOSTILE }));
    expect(await firstEvents()).toMatchObject([{ seq: 2, changes: [{ field: "issuer", after: HOSTILE }] }]);
  });

  test("ends quietly when its reader does", async () => {
    const { server } = await catalogueOf(calls(1));
    const watch = tidemark("watch", server.url, "--since", "2000-01-01");
    watch.child.stdout.destroy();
    expect(await watch.exited).toMatchObject({ code: 0, stderr: `Watching ${server.url}\n` });
  });
});
