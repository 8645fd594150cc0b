import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { type FileOptions, openListing } from "../../src/ingest/files/open.ts";
import { normalise } from "../../src/records/normalise.ts";
import { subsidy } from "../../src/records/subsidy.ts";

const shared = (path: string) => fileURLToPath(new URL(`../../../shared/data/${path}`, import.meta.url));
export const californiaCsv = shared("native/csv/california-grants-portal.csv");
export const euHistory = shared("eu-history");

export function folderWith(files: Record<string, string | Uint8Array>) {
  const folder = mkdtempSync(join(tmpdir(), "tidemark-files-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

export const fileWith = (name: string, content: string | Uint8Array) => join(folderWith({ [name]: content }), name);

export async function entriesOf(path: string, options: Partial<FileOptions> = {}) {
  const entries: any[] = [];
  for await (const batch of (await openListing(path, { subject: subsidy, ...options })).entries) entries.push(...batch);
  return entries;
}

/** The documents as the importer would store them. Throws the first problem. */
export async function documentsOf(path: string, options: Partial<FileOptions> = {}) {
  return (await entriesOf(path, options)).map(({ document, place, problem }): any => {
    if (problem) throw new Error(`${place}: ${problem}`);
    return normalise(options.subject ?? subsidy, "s", document);
  });
}
