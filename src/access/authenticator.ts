import type { IncomingMessage } from "node:http";
import { z } from "zod";
import type { MaybePromise } from "../cache/items.ts";
import { TidemarkError } from "../errors.ts";
import { unauthenticated } from "./caller.ts";
import { LIMITS } from "./limits.ts";
import { type User, userId } from "./user.ts";

/** An HTTP request, or the upgrade that opened a socket. */
export interface AuthRequest {
  /** On a socket, `connectionParams.authorization` counts as that header. */
  headers: Headers;
  /** Node's own request, with what middleware has put on it. Undefined for a page that is not trusted with cookies. */
  raw: IncomingMessage | undefined;
}

/** Says who sent a request. Null leaves it to keys and tokens, and then the caller is anonymous. A throw refuses it. */
export type Authenticate = (request: AuthRequest) => MaybePromise<User | null | undefined>;

const answerSchema = z
  .object({ id: userId, plan: z.string().optional(), claims: z.looseObject({}).optional() })
  .nullish();

/** Calls an application's `authenticate`, and checks what it gives. */
export class Authenticator {
  readonly #authenticate: Authenticate;
  readonly #reuseMs: number;
  readonly #onError: (error: unknown) => void;
  readonly #answers = new WeakMap<object, { askedAt: number; user: Promise<User | undefined> }>();

  constructor(authenticate: Authenticate, reuseMs: number, onError: (error: unknown) => void) {
    this.#authenticate = authenticate;
    this.#reuseMs = reuseMs;
    this.#onError = onError;
  }

  /** An open connection is reviewed every second with the same `readRequest`, and mostly gets the last answer again. */
  userOf(readRequest: () => AuthRequest): Promise<User | undefined> {
    const last = this.#answers.get(readRequest);
    if (last && performance.now() - last.askedAt < this.#reuseMs) return last.user;
    const user = this.#ask(readRequest());
    this.#answers.set(readRequest, { askedAt: performance.now(), user });
    return user;
  }

  async #ask(request: AuthRequest): Promise<User | undefined> {
    let timer: NodeJS.Timeout | undefined;
    const tooLate = new Promise<never>((_, reject) => {
      const fail = () => reject(new TidemarkError("UNAVAILABLE", "Authentication took too long. Try again shortly."));
      timer = setTimeout(fail, LIMITS.authenticationMs);
    });
    try {
      const { data, error } = answerSchema.safeParse(await Promise.race([this.#authenticate(request), tooLate]));
      if (error) throw new TypeError(`authenticate must give { id, plan, claims } or null. ${z.prettifyError(error)}`);
      return data ?? undefined;
    } catch (error) {
      if (error instanceof TidemarkError) throw error;
      this.#onError(error);
      throw unauthenticated("The application did not accept these credentials. The server's log has the cause.");
    } finally {
      clearTimeout(timer);
    }
  }
}
