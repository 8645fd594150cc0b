import type { PGlite } from "@electric-sql/pglite";
import { COMMENTS, sqlOf, stringsOf, tagsOf, typeOf } from "./wire.ts";

const BEGIN = new RegExp(String.raw`^${COMMENTS}(begin|start)\b`, "i");

export const beginsTransaction = (request: Buffer) => BEGIN.test(sqlOf(request));

/** False only where the replies show that one transaction was open from their start to their end. */
function mayHaveCommitted(replies: Buffer[]): boolean {
  const ready = replies.findLast((reply) => typeOf(reply) === "Z");
  if (!ready || stringsOf(ready)[0] === "I") return true;
  return tagsOf(replies).some((tag, index) => tag === "COMMIT" || (index > 0 && /^(BEGIN|START)/.test(tag)));
}

/** Counts the times that a write may have been committed. Every transaction that writes takes an id. */
export class CommitCounter {
  readonly #nextTransactionId: () => bigint;
  readonly #count: BigInt64Array;
  #counted: bigint | undefined;

  constructor({ Module: runtime }: PGlite, count: BigInt64Array) {
    // Asking in SQL would cost every turn a statement.
    this.#nextTransactionId = (
      runtime as unknown as { _ReadNextFullTransactionId(): bigint }
    )._ReadNextFullTransactionId;
    this.#count = count;
  }

  /** Must see Postgres's replies before any client does. */
  observe(replies: Buffer[]): void {
    const next = this.#nextTransactionId();
    if (next === this.#counted || !mayHaveCommitted(replies)) return;
    this.#counted = next;
    Atomics.add(this.#count, 0, 1n);
  }
}
