import { randomUUID } from "node:crypto";
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { invalid, messageOf } from "../../errors.ts";

/** Most inputs are smaller, and need no disk. */
const BYTES_IN_MEMORY = 8_000_000;

const abandoned = new FinalizationRegistry(closeSync);

/** Holds pieces of input until they are needed. Its file has no name, so it is gone however the process ends. */
export class Spool {
  #file: number | undefined;
  #fileBytes = 0;
  #totalBytes = 0;

  /** Gives the function that reads the piece back. */
  add(piece: string | Buffer): () => Buffer {
    const bytes = typeof piece === "string" ? Buffer.from(piece) : piece;
    this.#totalBytes += bytes.length;
    return this.#totalBytes <= BYTES_IN_MEMORY ? () => bytes : this.#reader(this.#write(bytes), bytes.length);
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
    abandoned.unregister(this);
  }

  #write(bytes: Buffer): number {
    try {
      if (this.#file === undefined) {
        const path = join(tmpdir(), `tidemark-${randomUUID()}`);
        this.#file = openSync(path, "wx+", 0o600);
        abandoned.register(this, this.#file, this);
        unlinkSync(path);
      }
      writeFileSync(this.#file, bytes);
    } catch (error) {
      throw invalid(`Cannot hold the input in ${tmpdir()} (${messageOf(error)}). Set TMPDIR to a folder with room.`);
    }
    this.#fileBytes += bytes.length;
    return this.#fileBytes - bytes.length;
  }

  #reader(position: number, length: number) {
    return () => {
      const bytes = Buffer.alloc(length);
      readSync(this.#file as number, bytes, 0, length, position);
      return bytes;
    };
  }
}

export async function withSpool<Result>(work: (spool: Spool) => Promise<Result>): Promise<Result> {
  const spool = new Spool();
  try {
    return await work(spool);
  } finally {
    spool.close();
  }
}
