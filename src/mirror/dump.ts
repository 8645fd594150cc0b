import { readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { z } from "zod";
import type { MirrorRecord, MirrorStore } from "../client/index.ts";
import { invalid, messageOf } from "../errors.ts";
import { hashFile, linesOf } from "./files.ts";

const RECORDS_PER_BATCH = 1000;

const manifestSchema = z.object({
  format: z.literal("jsonl", "must be jsonl: a mirror cannot start from another format"),
  cursor: z.string().min(1),
  subjects: z.array(z.object({ subject: z.string(), file: z.string(), count: z.int(), sha256: z.string() })),
});

async function readManifest(path: string) {
  try {
    return manifestSchema.parse(JSON.parse(await readFile(path, "utf8")));
  } catch (error) {
    const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
    const cause = issue ? `${issue.path.join(".")}: ${issue.message}` : messageOf(error);
    throw invalid(`${path} is not the manifest of a dump (${cause}).`);
  }
}

/** Fills an empty store from the folder that `tidemark dump` wrote, and returns the number of records. */
export async function loadDump(folder: string, subject: string, store: MirrorStore): Promise<number> {
  const { cursor, subjects } = await readManifest(join(folder, "manifest.json"));
  const entry = subjects.find((candidate) => candidate.subject === subject);
  if (!entry) {
    throw invalid(`The dump in ${folder} lacks ${subject}. It holds: ${subjects.map((it) => it.subject).join(", ")}.`);
  }
  const path = join(folder, basename(entry.file));
  const damaged = (cause: string) => invalid(`${path} ${cause}. Fetch the dump again.`);
  const hash = await hashFile(path).catch((error) => Promise.reject(damaged(`cannot be read (${error.code})`)));
  if (hash.digest("hex") !== entry.sha256) throw damaged("does not have the checksum that the manifest gives");

  const batch: MirrorRecord[] = [];
  let count = 0;
  for await (const line of linesOf(path, { gzipped: true })) {
    batch.push(JSON.parse(line));
    if (++count % RECORDS_PER_BATCH === 0) await store.upsert(batch.splice(0));
  }
  if (count !== entry.count) throw damaged(`holds ${count} records, and the manifest says ${entry.count}`);
  await store.upsert(batch);
  await store.saveCursor(cursor, true);
  return count;
}
