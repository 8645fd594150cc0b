import { expect, test } from "vitest";
import { editLines } from "../../src/cli/import-output.ts";
import { addReport, type CatalogueReport, noteEdits } from "../../src/ingest/report.ts";

function reportOf(kept: string[], replaced: string[] = []) {
  const report: CatalogueReport = { created: 0, updated: 0, unchanged: 1, removed: 0, restored: 0 };
  noteEdits(report, "s:a", "kept", kept);
  noteEdits(report, "s:a", "replaced", replaced);
  return report;
}

test("over several listings an edit counts once, with its last outcome", () => {
  const total = reportOf([]);
  for (const report of [reportOf(["issuer", "url"]), reportOf([]), reportOf(["url"], ["issuer"])])
    addReport(total, report);
  expect(total).toMatchObject({ unchanged: 4, edits: { kept: 1, replaced: 1 } });
  expect(editLines(total)).toEqual(["kept the edit of url in s:a", "replaced the edit of issuer in s:a"]);
});

test("many kept edits do not crowd out a replaced one", () => {
  const report = reportOf(
    Array.from({ length: 1_500 }, (_, n) => `extra.k${n}`),
    ["url"],
  );
  expect(report.edits?.named).toHaveLength(1_001);
  expect(editLines(report).slice(20)).toEqual(["kept 1,480 more", "replaced the edit of url in s:a"]);
});
