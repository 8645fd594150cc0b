import { type PGlite, protocol } from "@electric-sql/pglite";
import pg from "pg";
import { CommitCounter } from "./commits.ts";
import type { Settings } from "./settings.ts";
import { encode, errorField, split, stringsOf, typeOf } from "./wire.ts";

export class SqlError extends Error {}

const DEFAULTS: Settings = "{}";

export interface Listener {
  channels: Set<string>;
  notify(message: Buffer): void;
}

/** PGlite's only session, which clients take in turns. */
export class Session {
  /** The answer to a startup packet, the same for every client. */
  readonly welcome: Buffer;
  readonly listeners = new Set<Listener>();
  /** Whether a client has had a turn since this was last cleared. */
  used = false;
  /** May use the session. */
  beforeTurn = (_mayBeLong: boolean) => {};
  readonly #postgres: PGlite;
  readonly #commits: CommitCounter;
  #lastTurn = Promise.resolve();
  #settings = DEFAULTS;

  constructor(postgres: PGlite, commits: BigInt64Array) {
    this.#postgres = postgres;
    this.#commits = new CommitCounter(postgres, commits);
    this.welcome = Buffer.concat(this.exchange(protocol.serialize.startup({ user: "postgres", database: "postgres" })));
  }

  /** Waits in line, and returns the function that ends the turn. */
  async takeTurn(mayBeLong: boolean) {
    const endTurn = await new Promise<() => void>((begin) => {
      this.#lastTurn = this.#lastTurn.then(() => new Promise<void>((end) => begin(end)));
    });
    this.beforeTurn(mayBeLong);
    return endTurn;
  }

  /** Runs `work` between two clients' turns, under the default settings. */
  async alone(work: () => void) {
    const endTurn = await this.takeTurn(true);
    this.applySettings();
    work();
    endTurn();
  }

  /** Passes messages to Postgres and returns its replies, less the notifications, which go to their listeners. */
  exchange(request: Uint8Array): Buffer[] {
    const chunks: Buffer[] = [];
    // The work is done when the call returns. Its promise is only for file systems that sync afterwards.
    void this.#postgres.execProtocolRawStream(request, {
      syncToFs: false,
      onRawData: (bytes) => chunks.push(Buffer.from(bytes)),
    });
    const replies: Buffer[] = [];
    const messages = split(Buffer.concat(chunks));
    this.#commits.observe(messages);
    for (const reply of messages) {
      if (typeOf(reply) === "E" && errorField(reply, "V") !== "ERROR") {
        throw new Error(`Postgres stopped: ${errorField(reply, "M")}`);
      }
      if (typeOf(reply) === "A") this.#deliver(reply);
      else replies.push(reply);
    }
    return replies;
  }

  /** Runs SQL of our own and returns the first column, which must be the only one and never null. */
  query(sql: string, values?: (string | null)[]): string[] {
    const { parse, bind, execute, sync } = protocol.serialize;
    const replies = this.exchange(
      values ? Buffer.concat([parse({ text: sql }), bind({ values }), execute(), sync()]) : encode("Q", `${sql}\0`),
    );
    const error = replies.find((reply) => typeOf(reply) === "E");
    if (error) throw new SqlError(errorField(error, "M"));
    return replies.filter((reply) => typeOf(reply) === "D").flatMap((row) => stringsOf(row, 6));
  }

  applySettings(settings = DEFAULTS) {
    if (settings === this.#settings) return;
    this.query(`RESET ROLE; RESET ALL;
      SELECT pg_catalog.set_config(key, value, false) FROM pg_catalog.json_each_text(${pg.escapeLiteral(settings)})`);
    this.#settings = settings;
  }

  /** What the client whose turn is ending has made of the settings. */
  readSettings(): Settings {
    const [settings = DEFAULTS] = this.query(`
      SELECT pg_catalog.json_object_agg(name, pg_catalog.current_setting(name)) FROM (
        SELECT name FROM pg_catalog.pg_settings WHERE source = 'session' AND name !~ '^transaction_'
        UNION ALL SELECT 'role') AS changed`);
    this.#settings = settings;
    return settings;
  }

  /** One client's UNLISTEN must not silence the others. */
  listenForAll() {
    const channels = new Set([...this.listeners].flatMap((listener) => [...listener.channels]));
    this.query(["UNLISTEN *", ...[...channels].map((name) => `LISTEN ${pg.escapeIdentifier(name)}`)].join(";"));
  }

  #deliver(notification: Buffer) {
    const [channel = ""] = stringsOf(notification, 4);
    for (const listener of this.listeners) if (listener.channels.has(channel)) listener.notify(notification);
  }
}
