import { TidemarkError } from "../errors.ts";
import { asListed } from "./edits/keep.ts";
import { readEditStates } from "./edits/store.ts";
import { noteExported } from "./exported-version.ts";
import { type ImportRun, reject } from "./import-run.ts";
import { idOfEntry, type Listed, readEntry } from "./listed.ts";
import type { Entry, Listing } from "./listing.ts";
import { overlay } from "./overlay.ts";
import { lockStored } from "./rows.ts";
import { writeBatch } from "./write-batch.ts";

const BATCH_RECORDS = 1_000;
const BATCH_BYTES = 4_000_000;

/** May run statements of its own. */
type AfterBatch = () => Promise<void> | undefined;

/** Checks entries and writes them in batches. One batch is written while the next is read. */
class Batcher {
  readonly #run: ImportRun;
  readonly #afterBatch: AfterBatch;
  #batch: Listed[] = [];
  #bytes = 0;
  #writing: Promise<void> = Promise.resolve();

  constructor(run: ImportRun, afterBatch: AfterBatch) {
    this.#afterBatch = afterBatch;
    this.#run = run;
  }

  /** Gives a promise when the caller has to wait for room. */
  add(entry: Entry): Promise<void> | undefined {
    const { subject, options } = this.#run;
    if (entry.isExported) noteExported(this.#run, entry);
    try {
      const listed = readEntry(subject, options.source, entry);
      this.#batch.push(listed);
      this.#bytes += listed.bytes;
    } catch (error) {
      if (!(error instanceof TidemarkError)) throw error;
      reject(this.#run, entry.place, idOfEntry(options.source, entry), error.message);
    }
    return this.#batch.length >= BATCH_RECORDS || this.#bytes >= BATCH_BYTES ? this.#startWriting() : undefined;
  }

  async flush(): Promise<void> {
    await this.#startWriting();
    await this.#writing;
  }

  /** No statement may follow the transaction's rollback. */
  settle(): Promise<void> {
    return this.#writing.catch(() => {});
  }

  async #startWriting(): Promise<void> {
    await this.#writing;
    if (!this.#batch.length) return;
    this.#writing = writeBatch(this.#run, this.#batch).then(this.#afterBatch);
    // Its failure is met at the next await.
    void this.settle();
    this.#batch = [];
    this.#bytes = 0;
  }
}

/** Writes a listing's entries. Gives their number. */
export async function writeEntries(
  run: ImportRun,
  entries: Listing["entries"],
  afterBatch: AfterBatch,
): Promise<number> {
  const batcher = new Batcher(run, afterBatch);
  const partials = new Map<string, Entry[]>();
  let read = 0;
  try {
    for await (const batch of entries) {
      for (const entry of batch) {
        const partialId = entry.partial && !entry.problem && idOfEntry(run.options.source, entry);
        if (partialId) partials.set(partialId, [...(partials.get(partialId) ?? []), entry]);
        const full = partialId ? undefined : batcher.add(entry);
        if (full) await full;
      }
      read += batch.length;
      run.options.onProgress?.(read);
    }
    await batcher.flush();

    const storedById = await lockStored(run.tx, run.subject, [...partials.keys()]);
    const states = await readEditStates(run.tx, [...storedById.values()]);
    for (const [id, ofRecord] of partials) {
      const stored = storedById.get(id);
      await batcher.add(overlay(stored && asListed(stored, states.get(id)), ofRecord));
    }
    await batcher.flush();
    return read;
  } finally {
    await batcher.settle();
  }
}
