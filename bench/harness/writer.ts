import { setTimeout as sleep } from "node:timers/promises";
import { idOf } from "../data/documents.ts";
import { seeded } from "../data/random.ts";
import { connect } from "./postgres.ts";

const WRITES_PER_SECOND = 20;

/** Runs `work` while a writer changes random records by SQL, a transaction each. */
export async function whileWriting<Result>(url: string, records: number, work: () => Promise<Result>) {
  const client = await connect(url);
  const random = seeded(1);
  let isDone = false;
  async function write() {
    for (let due = performance.now(); !isDone; due += 1000 / WRITES_PER_SECOND) {
      await sleep(Math.max(0, due - performance.now()));
      await client.query(
        `UPDATE tidemark.subsidy
         SET funding = funding || jsonb_build_object('amount_max', (funding -> 'amount_max')::numeric + 1) WHERE id = $1`,
        [idOf(random.below(records))],
      );
    }
  }
  try {
    const working = work().finally(() => {
      isDone = true;
    });
    return (await Promise.all([working, write()]))[0];
  } finally {
    await client.end();
  }
}
