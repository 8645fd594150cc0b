import { createHash } from "node:crypto";
import { createReadStream, type Stats } from "node:fs";
import { readFile, rename, stat, writeFile } from "node:fs/promises";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import split from "split2";
import { ignoring } from "../errors.ts";

export const statIfAny = (path: string): Promise<Stats | undefined> => stat(path).catch(ignoring("ENOENT"));

export const textIfAny = (path: string) => readFile(path, "utf8").catch(ignoring("ENOENT"));

/** A reader, or a run after a crash, finds the old text or the new. */
export async function replaceText(path: string, text: string) {
  await writeFile(`${path}.next`, text, { flush: true });
  await rename(`${path}.next`, path);
}

const read = (path: string) => createReadStream(path, { highWaterMark: 1 << 20 });

export async function hashFile(path: string) {
  const hash = createHash("sha256");
  for await (const chunk of read(path)) hash.update(chunk);
  return hash;
}

/** Errors reach the reader through the last stream. Not readline: newer ones also split at U+2028, which JSON allows. */
export const linesOf = (path: string, { gzipped = false } = {}) =>
  pipeline([read(path), ...(gzipped ? [createGunzip()] : []), split()], () => {}) as unknown as AsyncIterable<string>;
