import { CloseCode } from "graphql-ws";
import type { WebSocket } from "ws";
import type { Caller } from "../access/caller.ts";
import type { Credentials, Identities } from "../access/identities.ts";
import { TidemarkError } from "../errors.ts";

const TRY_AGAIN_LATER = 1013;
const LONGEST_REASON = 123;

/** Closes a socket with a reason that starts with one of Tidemark's codes, which the client reads. */
export function closeWith(socket: WebSocket, { code, message }: { code: unknown; message: string }): void {
  const isFinal = code === "UNAUTHENTICATED" || code === "FORBIDDEN";
  socket.close(isFinal ? CloseCode.Forbidden : TRY_AGAIN_LATER, `${code}: ${message}`.slice(0, LONGEST_REASON));
}

/** One account's sockets, and its rights as they were last read. */
export interface Session {
  credentials: Credentials;
  caller: Caller;
  sockets: Set<WebSocket>;
}

/** The authenticated sockets of a node, by account. */
export class Sessions {
  readonly #identities: Identities;
  readonly #byAccount = new Map<string, Session>();

  constructor(identities: Identities) {
    this.#identities = identities;
  }

  async join(socket: WebSocket, credentials: Credentials): Promise<Session> {
    const caller = await this.#identities.identify(credentials);
    const session = this.#byAccount.get(caller.account) ?? { credentials, caller, sockets: new Set() };
    this.#update(session, caller);
    if (caller.sockets !== null && session.sockets.size >= caller.sockets) {
      throw new TidemarkError(
        "RATE_LIMITED",
        `The plan ${caller.plan} allows ${caller.sockets} sockets. Close one first.`,
      );
    }
    if (socket.readyState !== socket.OPEN) return session;
    this.#byAccount.set(caller.account, session);
    session.sockets.add(socket);
    socket.once("close", () => {
      session.sockets.delete(socket);
      if (!session.sockets.size) this.#byAccount.delete(caller.account);
    });
    return session;
  }

  /** Reads every account's rights again. While the database is away the sockets stay, and get no data either. */
  async review(): Promise<void> {
    const reviews = [...this.#byAccount.values()].map(async (session) => {
      try {
        this.#update(session, await this.#identities.identify(session.credentials));
      } catch (error) {
        if (!(error instanceof TidemarkError) || error.code === "UNAVAILABLE") throw error;
        for (const socket of session.sockets) closeWith(socket, error);
      }
    });
    await Promise.all(reviews);
  }

  #update(session: Session, caller: Caller): void {
    const before = session.caller;
    session.caller = caller;
    if (before.isAdmin === caller.isAdmin && before.features.every((feature) => caller.features.includes(feature)))
      return;
    for (const socket of session.sockets) {
      closeWith(socket, {
        code: "UNAVAILABLE",
        message: "The plan has changed. Connect again, and go on from your cursor.",
      });
    }
  }
}
