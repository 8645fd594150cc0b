import type { Sql } from "../../db/sql.ts";
import { scriptFor } from "../../runtime/script.ts";
import { TaskThread } from "../../runtime/task-thread.ts";
import { type Chunk, readEntries, type StoredEntry } from "./entries.ts";
import { FULL_WEIGHT, weightOf } from "./memory-segment.ts";
import type { BuiltSegment, SegmentOrder } from "./segment-worker.ts";

const SAMPLE_SIZE = 32;

const INSERT = `WITH segment AS (
    INSERT INTO tidemark.search_segment (subject, weight, record_ids, versions, sample, header, numbers)
    VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING id)
  INSERT INTO tidemark.search_block
  SELECT id, number - 1, terms, places FROM segment, unnest($8::text[], $9::bytea[]) WITH ORDINALITY b (terms, places, number)`;

/** A full segment takes seconds, which would hold up a node's requests or an import's writes. */
const thread = new TaskThread<SegmentOrder, BuiltSegment>(scriptFor("segment-worker", import.meta.url));

/** Stores segments in one transaction. Another thread builds each while the caller goes on. */
export class SegmentWriter {
  readonly #tx: Sql;
  readonly #subject: string;
  #last: { built: Promise<BuiltSegment>; versions: number[]; weight: number; isBuilt: boolean } | undefined;

  constructor(tx: Sql, subject: string) {
    this.#tx = tx;
    this.#subject = subject;
  }

  get isBusy(): boolean {
    return this.#last?.isBuilt === false;
  }

  /** Reads the chunks' records now. The last of their segments is stored by a later call, or by `flush`. */
  async add(chunks: Chunk[]): Promise<void> {
    const wanted = chunks.flatMap(({ ids, versions }) => ids.map((id, at) => [id, versions[at] as number] as const));
    let entries: StoredEntry[] = [];
    let weight = 0;
    for await (const entry of readEntries(this.#tx.query, this.#subject, "among", wanted)) {
      if (weight >= FULL_WEIGHT) {
        await this.#build(entries, weight);
        [entries, weight] = [[], 0];
      }
      entries.push(entry);
      weight += weightOf(entry.text?.length);
    }
    if (entries.length) await this.#build(entries, weight);
  }

  async flush(): Promise<void> {
    const last = this.#last;
    if (!last) return;
    this.#last = undefined;
    const { versions, weight } = last;
    const { ids, header, numbers, blocks } = await last.built;
    const step = Math.ceil(ids.length / SAMPLE_SIZE);
    const sample = Object.fromEntries(ids.flatMap((id, slot) => (slot % step ? [] : [[id, versions[slot]]])));
    const contents = [header, numbers, blocks.map(({ terms }) => terms), blocks.map(({ places }) => places)];
    await this.#tx.query(INSERT, [this.#subject, weight, ids, versions, sample, ...contents]);
  }

  async #build(entries: StoredEntry[], weight: number): Promise<void> {
    const built = thread.run({ subject: this.#subject, entries });
    const next = { built, versions: entries.map(({ version }) => version), weight, isBuilt: false };
    // A failure is met when it is stored.
    void built.catch(() => {}).then(() => Object.assign(next, { isBuilt: true }));
    await this.flush();
    this.#last = next;
  }
}
