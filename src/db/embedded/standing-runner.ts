// Runs standing queries in Postgres's thread, between two clients' turns.
import { type MessagePort, receiveMessageOnPort } from "node:worker_threads";
import { type Session, SqlError } from "./session.ts";
import type { Statement } from "./standing.ts";

/** What the host's two threads share. */
export interface EngineLink {
  port: MessagePort;
  /** One counter, which rises before anybody can learn of a commit. */
  commits: BigInt64Array;
}

/** Without a statement, the query ends. */
export interface Order {
  name: string;
  statement?: Statement;
  isAwaited?: boolean;
}

export interface Answer {
  name: string;
  commits: bigint;
  /** The rows, or `null` if the statement failed. */
  json: string;
}

/** Among single statements that write, queries that nobody waits for get one part in so many of the time. */
const TIME_SHARE = 50;

export class StandingRunner {
  readonly #session: Session;
  readonly #link: EngineLink;
  readonly #queries = new Map<string, { statement: Statement; isAwaited: boolean; commits?: bigint }>();
  #restUntil = 0;

  constructor(session: Session, link: EngineLink) {
    this.#session = session;
    this.#link = link;
    link.port.on("message", (order: Order) => this.#take(order));
  }

  /** Brings answers up to date: all of them before a turn that may be long. */
  refresh(mayBeLong: boolean): void {
    const { port } = this.#link;
    for (let next = receiveMessageOnPort(port); next; next = receiveMessageOnPort(port)) this.#take(next.message);
    const commits = Atomics.load(this.#link.commits, 0);
    const start = performance.now();
    const wantsAll = mayBeLong || start >= this.#restUntil;
    const due = [...this.#queries].filter(([, query]) => query.commits !== commits && (wantsAll || query.isAwaited));
    for (const [name, query] of due) {
      port.postMessage({ name, commits, json: this.#run(query.statement) } satisfies Answer);
      Object.assign(query, { commits, isAwaited: false });
    }
    if (wantsAll && due.length) this.#restUntil = start + (performance.now() - start) * TIME_SHARE;
  }

  #take({ name, statement, isAwaited = false }: Order): void {
    if (!statement) return void this.#queries.delete(name);
    const known = this.#queries.get(name);
    // The answer may be on its way already.
    const isDue = isAwaited && known?.commits !== Atomics.load(this.#link.commits, 0);
    this.#queries.set(name, { ...known, statement, isAwaited: isDue });
    // Every turn starts with a refresh.
    if (isDue && !known?.isAwaited) void this.#session.takeTurn(false).then((endTurn) => endTurn());
  }

  #run({ text, values }: Statement): string {
    try {
      this.#session.applySettings();
      const sql = `SELECT coalesce(json_agg(answer), '[]') FROM (${text}) answer`;
      const [json = ""] = this.#session.query(
        sql,
        values.map((value) => value?.toString() ?? null),
      );
      // Postgres puts line breaks between rows, and a reply is one line.
      return json.replaceAll("\n", "");
    } catch (error) {
      if (error instanceof SqlError) return "null";
      throw error;
    }
  }
}
