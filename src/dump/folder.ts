import { createHash, randomBytes } from "node:crypto";
import { createWriteStream } from "node:fs";
import { mkdir, open, readdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { invalid, messageOf } from "../errors.ts";

/** Level 4 takes a third less time than the default, for about 5% more bytes. */
const GZIP = { level: 4, chunkSize: 1 << 20 };

async function syncFolder(path: string): Promise<void> {
  const folder = await open(path);
  await folder.sync().finally(() => folder.close());
}

/** Fills a hidden folder beside `path`, and renames it once all of it is on disk. */
export async function writeWhole<Result>(path: string, fill: (folder: string) => Promise<Result>): Promise<Result> {
  const final = resolve(path);
  const draft = join(dirname(final), `.${basename(final)}.partial-${randomBytes(4).toString("hex")}`);
  try {
    const held = await readdir(final).catch((error) => (error.code === "ENOENT" ? [] : Promise.reject(error)));
    if (held.length) throw invalid(`${path} is not empty. Give each dump a folder of its own.`);
    await mkdir(draft, { recursive: true });
    const result = await fill(draft);
    await syncFolder(draft);
    await rename(draft, final);
    await syncFolder(dirname(final));
    return result;
  } catch (error) {
    await rm(draft, { recursive: true, force: true }).catch(() => {});
    throw (error as NodeJS.ErrnoException).path ? invalid(`Cannot write ${path}: ${messageOf(error)}.`) : error;
  }
}

/** Gives the SHA-256 of the file as written. */
export async function writeGzipped(path: string, content: AsyncIterable<string | Buffer>, signal?: AbortSignal) {
  const hash = createHash("sha256");
  async function* hashed(chunks: AsyncIterable<Buffer>) {
    for await (const chunk of chunks) {
      hash.update(chunk);
      yield chunk;
    }
  }
  await pipeline(content, createGzip(GZIP), hashed, createWriteStream(path, { flags: "wx", flush: true }), { signal });
  return hash.digest("hex");
}
