import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { call, startTidemark } from "../support/tidemark.ts";
import { editorOf } from "./editing.ts";

test("the command names edits, an export does not become the source's word, and --overwrite replaces them", async () => {
  const t = await startTidemark();
  const a = editorOf(t);
  const folder = mkdtempSync(join(tmpdir(), "edits-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [file, exported] = [join(folder, "calls.json"), join(folder, "export.csv")];
  const calls = [..."abcdefg"].map((id) => call(id, { issuer: "Theirs", url: "https://example.org/" }));
  writeFileSync(file, JSON.stringify(calls));
  const importing = async (...args: string[]) => (await t.cli("import", ...args, "--source", "test")).stdout;

  const shown = await importing(file, "--dry-run");
  expect(shown).toContain('created test:a\n  issuer: "Theirs"\n');
  expect(shown).toContain("created test:f\ncreated test:g\n");

  await t.import(calls);
  await a.correct({ issuer: "Mine", url: null, "extra.owner": "Ada" });
  await t.cli("export", exported, "--source", "test");
  expect(JSON.parse(await importing(exported, "--json"))).toMatchObject({ unchanged: 7, edits: { kept: 3 } });
  expect(await importing(file)).toContain("kept the edit of issuer in test:a\n");
  expect(await importing(file, "--overwrite")).toContain(
    "replaced the edit of url in test:a\n0 created, 1 updated, 6 unchanged, 0 removed, 0 restored; edits: 1 kept, 2 replaced",
  );
  expect(await a.document()).toMatchObject({ issuer: "Theirs", extra: { owner: "Ada" } });
});
