import { hash } from "node:crypto";
import { GraphQLError } from "graphql";
import type { GraphQLParams } from "graphql-yoga";
import { LRUCache } from "lru-cache";
import { LIMITS } from "../../access/limits.ts";
import { badRequest } from "./errors.ts";

const MOST_CHARACTERS = 8_000_000;
const ENTRY_OVERHEAD = 200;

/** Apollo's automatic persisted queries: a client sends a query's SHA-256, and its text only if that is unknown. */
export class PersistedQueries {
  readonly #queries = new LRUCache<string, string>({
    maxSize: MOST_CHARACTERS,
    maxEntrySize: LIMITS.queryLength + ENTRY_OVERHEAD,
    sizeCalculation: (query) => query.length + ENTRY_OVERHEAD,
  });

  /** The same parameters, with the text of their query if they lack it and it is known. */
  filled(params: GraphQLParams): GraphQLParams {
    const named = params?.extensions?.persistedQuery;
    const query = named?.version === 1 && params.query == null && this.#queries.get(named.sha256Hash);
    return query ? { ...params, query } : params;
  }

  /** Takes a request's parameters after `filled`. Stores its query, or throws the protocol's error. */
  register({ query, extensions }: GraphQLParams): void {
    const named = extensions?.persistedQuery;
    if (named == null) return;
    if (named.version !== 1 || typeof named.sha256Hash !== "string") {
      throw badRequest("extensions.persistedQuery takes version 1 and a sha256Hash.", { status: 400 });
    }
    if (query == null) {
      const extensions = { code: "PERSISTED_QUERY_NOT_FOUND", http: { status: 200 } };
      throw new GraphQLError("PersistedQueryNotFound", { extensions });
    }
    if (typeof query !== "string" || this.#queries.peek(named.sha256Hash) === query) return;
    // Half of a surrogate pair hashes as U+FFFD does, so such a text could take another's place.
    if (!query.isWellFormed() || hash("sha256", query) !== named.sha256Hash) {
      throw badRequest("sha256Hash is not the SHA-256 of this query, in lower-case hex.", { status: 400 });
    }
    this.#queries.set(named.sha256Hash, query);
  }
}
