// One connection. It has the session to itself from its first request until its transaction ends, as under
// PgBouncer's transaction pooling.
import type { Socket } from "node:net";
import { Channels } from "./channels.ts";
import { beginsTransaction } from "./commits.ts";
import { type Listener, type Session, SqlError } from "./session.ts";
import { mayOutlastTransaction, type Settings, settingsOf } from "./settings.ts";
import {
  ClientError,
  encode,
  fatal,
  isOpening,
  kindOfOpening,
  readMessages,
  stringsOf,
  tagsOf,
  typeOf,
} from "./wire.ts";

/**
 * PGlite cannot wait for COPY data, and dies of its absence. This CopyFail follows every statement: Postgres turns
 * it into an ordinary error if the statement wants data, and ignores it otherwise.
 */
const REFUSE_COPY = encode("f", "the embedded database cannot COPY FROM STDIN. Use INSERT, or set DATABASE_URL.\0");

export async function serveClient(socket: Socket, session: Session) {
  let client: Client | undefined;
  let requests: Buffer[] = [];
  socket.on("error", () => {});
  try {
    for await (const message of readMessages(socket.iterator({ destroyOnReturn: false }))) {
      const type = typeOf(message);
      if (!client && isOpening(message)) {
        const kind = kindOfOpening(message);
        if (kind === "cancel") break;
        if (kind === "startup") client = new Client(socket, session, settingsOf(message));
        socket.write(client ? session.welcome : "N");
      } else if (type === "X") {
        break;
      } else if (!client || !"QPBDECHSFdcf".includes(type)) {
        throw new ClientError("invalid message type");
      } else {
        requests.push(message);
        if ("QE".includes(type)) requests.push(REFUSE_COPY);
        // Only Query, Sync, Flush and FunctionCall expect an answer.
        if (!"QSHF".includes(type)) continue;
        await client.run(requests, type !== "H");
        requests = [];
      }
    }
  } catch (error) {
    if (error instanceof ClientError || error instanceof SqlError) socket.write(fatal(error.message));
    // Anything but a lost connection leaves Postgres in doubt. The host ends, and the next one recovers.
    else if (!(error instanceof Error && "code" in error && socket.destroyed)) throw error;
  }
  client?.leave();
  socket.destroySoon();
}

class Client {
  readonly #socket: Socket;
  readonly #session: Session;
  readonly #channels = new Channels();
  readonly #listener: Listener;
  #settings: Settings;
  #settingsChanged = false;
  #endTurn: (() => void) | undefined;

  constructor(socket: Socket, session: Session, settings: Settings) {
    this.#socket = socket;
    this.#session = session;
    this.#settings = settings;
    this.#listener = { channels: this.#channels.names, notify: (message) => socket.write(message) };
    session.listeners.add(this.#listener);
  }

  /** `complete` is false when the client has only flushed, and is still in the middle of a statement. */
  async run(requests: Buffer[], complete: boolean) {
    if (!this.#endTurn) {
      this.#endTurn = await this.#session.takeTurn(requests.some(beginsTransaction));
      this.#session.applySettings(this.#settings);
    }
    const replies = this.#session.exchange(Buffer.concat(requests));
    const ofType = (type: string) => replies.filter((reply) => typeOf(reply) === type);
    // A CopyInResponse would invite data for a COPY that has failed already.
    this.#socket.write(Buffer.concat(replies.filter((reply) => typeOf(reply) !== "G")));

    const tags = tagsOf(replies);
    this.#channels.observe(requests, tags);
    this.#settingsChanged ||= ofType("S").length > 0 || mayOutlastTransaction(requests, tags);
    const [ready] = ofType("Z").slice(-1);
    if (complete && !ready) throw new Error("Postgres stopped answering");
    if (ready && stringsOf(ready)[0] === "I") this.#finishTurn(ofType("E").length === 0 && tags.at(-1) !== "ROLLBACK");
  }

  leave() {
    this.#session.listeners.delete(this.#listener);
    if (!this.#endTurn) return;
    // A bare Sync would commit a statement that was only flushed. The failing Execute before it prevents that.
    this.#session.exchange(Buffer.concat([encode("E", "no such portal\0\0\0\0\0"), encode("S")]));
    this.#session.query("ROLLBACK");
    this.#finishTurn(false);
  }

  #finishTurn(committed: boolean) {
    if (this.#settingsChanged) this.#settings = this.#session.readSettings();
    this.#settingsChanged = false;
    if (this.#channels.settle(committed)) this.#session.listenForAll();
    this.#session.used = true;
    this.#endTurn?.();
    this.#endTurn = undefined;
  }
}
