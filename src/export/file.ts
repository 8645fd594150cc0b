import { randomBytes } from "node:crypto";
import { open, realpath, rename, rm, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { ignoring, invalid, messageOf } from "../errors.ts";

/** Writes a hidden file beside `path`, and renames it once all of it is on disk. An older file's permissions stay. */
export async function writeWholeFile(
  path: string,
  produce: () => Promise<AsyncIterable<Uint8Array>>,
  signal: AbortSignal,
) {
  let draft: string | undefined;
  try {
    const older = await stat(path).catch(ignoring("ENOENT"));
    if (older && !older.isFile()) throw invalid(`${path} is not a file. For standard output, use - and --format.`);
    const final = older ? await realpath(path) : path;
    const name = join(dirname(final), `.${basename(final).slice(0, 50)}.partial-${randomBytes(4).toString("hex")}`);
    const file = await open(name, "wx", older?.mode);
    draft = name;
    try {
      for await (const chunk of await produce()) {
        signal.throwIfAborted();
        await file.writeFile(chunk);
      }
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(draft, final);
  } catch (error) {
    if (draft) await rm(draft, { force: true });
    if (signal.aborted) throw invalid(`Stopped. ${path} was not written.`);
    const { path: failed, syscall } = error as NodeJS.ErrnoException;
    throw failed || syscall === "write" ? invalid(`Cannot write ${path}: ${messageOf(error)}.`) : error;
  }
}
