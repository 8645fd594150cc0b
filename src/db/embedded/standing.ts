// A standing query is one that the host answers from memory until something is committed, and runs again before it
// lets a transaction begin. So its answer is exact, and does not wait for an open transaction. This is the user's side.
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { tryConnect } from "./lock.ts";

/**
 * Gives rows, as JSON spells them, that hold every commit from before the call. They may have been read with the
 * values of an earlier call, and an unchanged answer is the same array. Undefined if the host cannot answer.
 */
export type StandingQuery<Row> = (values?: Value[]) => Promise<Row[] | undefined>;

type Value = string | number | null | undefined;

export interface Statement {
  text: string;
  values: Value[];
}

export type Question = Statement & { query: number };

/** Replies come in the order of their query's questions. `rows` is absent if unchanged, and null if the query failed. */
interface Reply {
  query: number;
  rows?: unknown[] | null;
}

interface Query extends Statement {
  rows?: unknown[];
  waiting: ((rows: unknown[] | undefined) => void)[];
}

export class StandingQueries {
  readonly #path: string;
  readonly #queries: Query[] = [];
  #link: Promise<Socket | undefined> | undefined;
  #isClosed = false;

  constructor(path: string) {
    this.#path = path;
  }

  /** With `values`, the query stands from now on. Otherwise it does from its first call. */
  add<Row>(text: string, values?: Value[]): StandingQuery<Row> {
    const query: Query = { text, values: [], waiting: [] };
    this.#queries.push(query);
    if (values) void this.#ask(query, values);
    return (given = query.values) => this.#ask(query, given) as Promise<Row[] | undefined>;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    (await this.#link)?.destroy();
  }

  async #ask(query: Query, values: Value[]): Promise<unknown[] | undefined> {
    if (this.#isClosed) return undefined;
    query.values = values;
    this.#link ??= this.#connect();
    const link = await this.#link;
    if (!link || link.destroyed) return undefined;
    const question: Question = { query: this.#queries.indexOf(query), text: query.text, values };
    link.write(`${JSON.stringify(question)}\n`);
    return new Promise((resolve) => query.waiting.push(resolve));
  }

  async #connect(): Promise<Socket | undefined> {
    const link = await tryConnect(this.#path).catch(() => undefined);
    const lose = () => {
      this.#link = undefined;
      for (const { waiting } of this.#queries) for (const resolve of waiting.splice(0)) resolve(undefined);
    };
    if (!link) return void lose();
    // A broken link also closes.
    createInterface(link.on("close", lose))
      .on("error", () => {})
      .on("line", (line) => this.#receive(line, link));
    // A host that has started again knows none of them.
    for (const query of this.#queries) if (query.rows) void this.#ask(query, query.values);
    return link.on("error", () => {});
  }

  #receive(line: string, link: Socket): void {
    // The last line of a host that was killed may be cut short.
    if (link.readableEnded) return;
    const reply: Reply = JSON.parse(line);
    const query = this.#queries[reply.query] as Query;
    if (reply.rows !== undefined) query.rows = reply.rows ?? undefined;
    query.waiting.shift()?.(query.rows);
  }
}
