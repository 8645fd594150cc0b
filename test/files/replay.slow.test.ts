import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type PathOptions, prepareImport } from "../../src/ingest/files/import-path.ts";
import { runCli } from "../support/cli.ts";
import { type OpenTestDatabase, openTestDatabase } from "../support/database.ts";
import { fileWith, folderWith } from "./files.ts";

let database: OpenTestDatabase;
beforeAll(async () => {
  database = await openTestDatabase();
});
afterAll(() => database.close());

const run = async (path: string, options: PathOptions) => (await prepareImport(path, options))(database.db);
const listing = (title: string, more = {}) => JSON.stringify([{ id: "a", titles: { en: title }, ...more }]);

async function history(source: string) {
  const versions = await database.db.query<any>(
    "SELECT valid_from, document FROM tidemark.version WHERE record_id = $1 ORDER BY version",
    [`${source}:a`],
  );
  return versions.map(
    ({ valid_from, document }) => `${valid_from.slice(5, 23).replace("T00:00:00", "")} ${document.titles.en}`,
  );
}

describe("a folder with a bad listing", () => {
  test.each([
    ["empty", "[]", "The complete listing is empty"],
    ["broken", "<html>503</html>", "is not valid JSON"],
    ["invalid", '[{"id": "a"}]', "titles"],
  ])("names one that is %s, and can pass over it", async (source, content, cause) => {
    const folder = folderWith({
      "2026-06-01.json": listing("One"),
      "2026-06-02.json": content,
      "2026-06-03.json": listing("Two"),
    });
    const skipped: string[] = [];
    const options = { source, complete: true, graceMs: 1e9, onSkipped: (message: string) => skipped.push(message) };
    expect(await run(folder, { ...options, skipInvalid: true, dryRun: true })).toMatchObject({
      created: 1,
      updated: 1,
    });
    await expect(run(folder, options)).rejects.toThrow(new RegExp(`2026-06-02.json.*${cause}.*--skip-invalid`));
    expect(await run(folder, { ...options, skipInvalid: true })).toMatchObject({ updated: 1, removed: 0 });
    expect(skipped.at(-1)).toContain("2026-06-02.json");
    expect(await history(source)).toEqual(["06-01.000 One", "06-03.000 Two"]);
  });

  test("fails if all is skipped, as a file does", async () => {
    const options = { source: "none", skipInvalid: true };
    await expect(run(folderWith({ "2026-06-01.json": "{" }), options)).rejects.toThrow("Every new listing was skipped");
    await expect(run(fileWith("c.csv", "id,titles.en\n1,"), options)).rejects.toThrow("Every record was skipped");
  });
});

describe("saved options", () => {
  const stored = async (id: string) =>
    (await database.db.query<any>("SELECT * FROM tidemark.subsidy WHERE id = $1", [id]))[0];
  const file = (status: string) => fileWith("c.csv", `Ref,Name,State,Due\na,Fund,${status},01/02/2090`);
  const first = {
    column: ["Ref=id", "Name=titles.en", "State=status", "Due=closes_at"],
    translate: ["status:live=open"],
    timezone: "Asia/Tokyo",
    dateOrder: "dmy" as const,
  };

  test("serve the next import, take a further word, and can be forgotten", async () => {
    const source = "saved";
    await run(file("live"), { source, ...first, dryRun: true });
    await expect(run(file("live"), { source })).rejects.toThrow("no header row");
    await run(file("live"), { source, ...first });
    expect(await run(file("live"), { source })).toMatchObject({ unchanged: 1 });
    await expect(run(file("off"), { source, timezone: "UTC" })).rejects.toThrow("--translate");
    await run(file("off"), { source, translate: ["status:off=cancelled"] });
    expect(await stored("saved:a")).toMatchObject({ status: "cancelled", closes_at: "2090-02-01T14:59:59.000Z" });
    expect(await run(file("live"), { source })).toMatchObject({ updated: 1 });
    await run(fileWith("c.json", listing("Fund")), { source, forgetOptions: true });
    await expect(run(file("live"), { source })).rejects.toThrow("no header row");
  });

  test("leave out the encoding, so that a later file in UTF-8 is not garbled", async () => {
    const source = "encoded";
    const saved = (title: string, as: BufferEncoding) => fileWith("c.csv", Buffer.from(`Ref,Name\na,${title}`, as));
    await run(saved("Café", "latin1"), { source, column: ["Ref=id", "Name=titles.en"], encoding: "windows-1252" });
    expect(await run(saved("Café", "utf8"), { source })).toMatchObject({ unchanged: 1 });
    await expect(run(saved("Thé", "latin1"), { source })).rejects.toThrow("--encoding windows-1252");
  });

  test("give way to a file in Tidemark's own shape, and stay saved", async () => {
    const source = "own";
    await run(file("live"), { source, ...first, set: ["issuer=Us"] });
    await run(fileWith("c.csv", "id,titles.en\nb,B"), { source });
    await run(fileWith("c.jsonl", '{"id": "c", "titles": {"en": "C"}}'), { source });
    expect([await stored("own:b"), await stored("own:c")]).toMatchObject([{ issuer: null }, { issuer: null }]);
    await expect(run(fileWith("c.csv", "Ref,Name,State\na,A,live"), { source })).rejects.toThrow('no column "Due"');
    expect(await run(file("live"), { source })).toMatchObject({ unchanged: 1 });
  });
});

describe("--git", () => {
  function repository() {
    const folder = folderWith({});
    const git = (args: string[], day = "06-01") => {
      const date = `${day.length > 5 ? "" : "2026-"}${day}T00:00:00Z`;
      const env = { PATH: process.env.PATH, GIT_AUTHOR_DATE: date };
      execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.org", ...args], {
        cwd: folder,
        env,
        stdio: "pipe",
      });
    };
    git(["init", "-b", "main"]);
    function commit(day: string, files: Record<string, string> = {}, ...flags: string[]) {
      for (const [name, content] of Object.entries(files)) {
        mkdirSync(dirname(join(folder, name)), { recursive: true });
        writeFileSync(join(folder, name), content);
      }
      git(["add", "-A"]);
      git(["commit", "-m", "Update", ...flags], day);
    }
    const replay = (source: string, options = {}, name = "c.json") =>
      run(join(folder, name), { source, git: true, ...options });
    return { folder, git, commit, replay };
  }

  test("follows renames to any name, passes over a deletion, and goes on from its last commit", async () => {
    const { git, commit, replay } = repository();
    const name = "-d ir/:(top)* $(x) é\n.json";
    commit("06-01", { "c.json": listing("One"), "-d ir/other.json": "[]" });
    commit("06-02", { "c.json": listing("Two") });
    git(["--literal-pathspecs", "mv", "--", "c.json", name]);
    commit("06-03");
    git(["rm", "-r", "--", "-d ir"]);
    commit("06-04");
    const warnings: string[] = [];
    const options = { complete: true, onWarning: (message: string) => warnings.push(message) };
    expect(await replay("moved", options, name)).toMatchObject({ created: 1, updated: 1, unchanged: 1, removed: 0 });
    expect(warnings).toEqual([expect.stringContaining("deletes the file")]);
    commit("06-05", { [name]: listing("Three") });
    expect(await replay("moved", options, name)).toMatchObject({ updated: 1, unchanged: 0 });
    expect(await replay("moved", options, name)).toMatchObject({ updated: 0, unchanged: 0 });
    expect(await history("moved")).toEqual(["06-01.000 One", "06-02.000 Two", "06-05.000 Three"]);
  });

  test("keeps the commits' order when their times are equal, earlier or in the future", async () => {
    const { commit, replay } = repository();
    for (const [day, title] of [
      ["06-02", "A"],
      ["06-02", "B"],
      ["06-01", "C"],
      ["2090-01-01", "D"],
      ["06-03", "E"],
    ]) {
      commit(day as string, { "c.json": listing(title as string) });
    }
    await replay("times");
    commit("05-01", { "c.json": listing("F") });
    await replay("times");
    expect(await history("times")).toEqual([
      "06-02.000 A",
      "06-02.001 B",
      "06-02.002 C",
      "06-03.000 D",
      "06-03.001 E",
      "06-03.002 F",
    ]);
  });

  test("takes a merge as one change, and does not go back when the last commit is on its side", async () => {
    const { git, commit, replay } = repository();
    commit("06-01", { "c.json": listing("One") });
    git(["branch", "local"]);
    git(["checkout", "-b", "draft"]);
    commit("06-02", { "c.json": listing("Draft") });
    commit("06-03", { "c.json": listing("Two") });
    git(["checkout", "main"]);
    git(["merge", "--no-ff", "draft", "-m", "Merge"], "06-04");
    await replay("merged");
    git(["checkout", "local"]);
    commit("06-05", { "c.json": listing("Stale") });
    git(["merge", "-X", "theirs", "main", "-m", "Merge"], "06-06");
    await replay("merged");
    expect(await history("merged")).toEqual(["06-01.000 One", "06-04.000 Two"]);
  });

  test("takes an amended commit, and one from before the clock closed its record", async () => {
    const { commit, replay } = repository();
    const closing = (day: string) => ({ application_window: { closes_at: `2026-${day}T00:00:00Z` } });
    commit("06-01", { "c.json": listing("One") });
    await replay("late");
    commit("06-01", { "c.json": listing("Two", closing("06-10")) }, "--amend");
    await replay("late");
    commit("06-02", { "c.json": listing("Three", closing("06-09")) });
    await replay("late");
    expect(await history("late")).toEqual(["06-01.000 One", "06-01.001 Two", "06-10.000 Two", "06-10.001 Three"]);
  });

  test("names a bad commit, and leaves the history of a copied file alone", async () => {
    const { commit, replay } = repository();
    commit("05-01", { "old.json": listing("One") });
    commit("06-01", { "c.json": listing("One") });
    commit("06-02", { "c.json": "<html>" });
    commit("06-03", { "c.json": listing("Two") });
    await expect(replay("bad")).rejects.toThrow(/^c\.json at [\da-f]{8}.*not valid JSON/);
    await replay("bad", { skipInvalid: true });
    expect(await history("bad")).toEqual(["06-01.000 One", "06-03.000 Two"]);
  });

  test("ends when it gives up on a large commit, and goes on later with the saved columns", async () => {
    const { folder, commit } = repository();
    commit("06-01", { "c.csv": `Ref,Label\n${"a,One\n".repeat(500_000)}` });
    commit("06-02", { "c.csv": "Ref,Name\na,Two" });
    const args = ["import", join(folder, "c.csv"), "--git", "--source", "cli"];
    const first = await runCli(
      [...args, "--column", "Ref=id", "--column", "Name=titles.en", "--skip-invalid"],
      database.env,
    );
    expect(first).toMatchObject({ code: 0, stderr: expect.stringContaining('has no column "Name"') });
    commit("06-03", { "c.csv": "Ref,Name\na,Three" });
    expect((await runCli(args, database.env)).stdout).toMatch(/Passed over 2 of the commits.*0 created, 1 updated/s);
  });

  test("refuses what has no commits", async () => {
    const { folder, commit, replay } = repository();
    commit("06-01", { "c.json": "[]" });
    await expect(replay("no", {}, "*.json")).rejects.toThrow("is in no commit");
    await expect(run(folder, { source: "no", git: true })).rejects.toThrow("name a file");
    await expect(run(fileWith("c.json", "[]"), { source: "no", git: true })).rejects.toThrow("Cannot read the commits");
  });
});
