import type { Duplex } from "node:stream";
import type { Credentials } from "../../access/identities.ts";
import { formatNumber, LIMITS } from "../../access/limits.ts";
import { TidemarkError } from "../../errors.ts";

/** The sockets that have not said who they are yet, and so count against no plan. */
export class PendingSocketLimiter {
  readonly #byAddress = new Map<string, Set<Duplex>>();

  /** Gives the function to call once the socket has authenticated. */
  enter(stream: Duplex, { address, isLocal }: Credentials): () => void {
    const waiting = this.#byAddress.get(address) ?? new Set();
    if (isLocal) return () => {};
    if (waiting.size >= LIMITS.unauthenticatedSockets) {
      const message = `An address has at most ${formatNumber(LIMITS.unauthenticatedSockets)} sockets that have not authenticated.`;
      throw new TidemarkError("RATE_LIMITED", message, { retryAfter: LIMITS.authenticationMs / 1000 });
    }
    this.#byAddress.set(address, waiting.add(stream));
    const leave = () => {
      if (waiting.delete(stream) && !waiting.size) this.#byAddress.delete(address);
    };
    stream.once("close", leave);
    return leave;
  }
}
