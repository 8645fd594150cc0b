import { createHash, type Hash } from "node:crypto";
import { type FileHandle, open, rm, truncate } from "node:fs/promises";
import { hashFile, statIfAny } from "./files.ts";
import type { Contents } from "./state.ts";

/** The next copy while it is being written. */
export class Draft {
  readonly #file: FileHandle;
  readonly #hash: Hash;
  #size: number;

  private constructor(file: FileHandle, hash: Hash, size: number) {
    this.#file = file;
    this.#hash = hash;
    this.#size = size;
  }

  /** `mode` is that of the copy to be replaced, so that a private one stays private. */
  static async start(path: string, mode?: number) {
    await rm(path, { force: true });
    const file = await open(path, "a");
    if (mode !== undefined) await file.chmod(mode);
    return new Draft(file, createHash("sha256"), 0);
  }

  /** Goes on with the draft of an interrupted run, if it still begins with these contents. */
  static async resume(path: string, { size, sha256 }: Contents) {
    if (!(await statIfAny(path))) return undefined;
    await truncate(path, size);
    const hash = await hashFile(path);
    return hash.copy().digest("hex") === sha256 ? new Draft(await open(path, "a"), hash, size) : undefined;
  }

  get contents(): Contents {
    return { size: this.#size, sha256: this.#hash.copy().digest("hex") };
  }

  async append(lines: string[]) {
    if (lines.length === 0) return;
    const bytes = Buffer.from(`${lines.join("\n")}\n`);
    this.#hash.update(bytes);
    this.#size += bytes.length;
    await this.#file.appendFile(bytes);
  }

  /** Puts it on disk, and returns its time of modification. */
  async finish() {
    await this.#file.sync();
    const { mtimeMs } = await this.#file.stat();
    await this.close();
    return mtimeMs;
  }

  close() {
    return this.#file.close();
  }
}
