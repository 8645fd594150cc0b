/** Past this many characters of ids, the log starts again. */
const MOST_CHARACTERS = 4_000_000;

/** Stands in the log for the table of sources. No record has this id. */
export const SOURCES = "";

/**
 * Which records the node has heard of changing, by tick. What was read from the database after a tick, and is not
 * logged at a later one, is as fresh as the last read state.
 */
export class InvalidationLog {
  tick = 0;
  /** What was read before this tick may all be out of date. */
  #start = 0;
  #lists: string[][] = [];
  #characters = 0;
  readonly #changedAt = new Map<string, number>();

  /** Without ids, any record may have changed. */
  add(ids: string[] | undefined): void {
    if (ids?.length === 0) return;
    this.tick++;
    if (ids && this.#characters < MOST_CHARACTERS) {
      this.#lists.push(ids);
      for (const id of ids) {
        this.#changedAt.set(id, this.tick);
        this.#characters += id.length;
      }
      return;
    }
    this.#start = this.tick;
    this.#lists = [];
    this.#characters = 0;
    this.#changedAt.clear();
  }

  isUnchanged(id: string, since: number): boolean {
    return since >= this.#start && since >= (this.#changedAt.get(id) ?? 0);
  }

  /** Undefined if that is not known. */
  changedSince(tick: number): string[] | undefined {
    return tick < this.#start
      ? undefined
      : [...new Set(this.#lists.slice(tick - this.#start).flat())].filter((id) => id !== SOURCES);
  }
}
