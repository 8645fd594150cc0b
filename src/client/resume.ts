import { invalid, type TidemarkError } from "../errors.ts";
import type { CursorStore } from "./cursor.ts";
import type { Endpoint } from "./endpoint.ts";
import { Backoff, type RetryOptions, retrying } from "./retry.ts";
import { subscribeOnce } from "./socket.ts";

export type ConnectionState =
  { status: "connecting" | "live" } | { status: "waiting"; error: TidemarkError; waitMs: number };

export interface ResumeOptions extends Endpoint, Pick<RetryOptions, "retries"> {
  /** Starts just past this cursor, unless `store` holds one. */
  after?: string;
  /** An item's cursor is saved here when the loop asks for the next item. */
  store?: CursorStore;
  onState?(state: ConnectionState): void;
  /** The time between pings, and the time that the server has to answer one. 10 s by default. */
  heartbeatMs?: number;
}

/** A subscription that takes `$after`, and whose items have cursors. */
interface Stream {
  field: string;
  query: string;
  variables: Record<string, unknown>;
  /** Whether the variables say where to start, so that it needs no cursor. */
  hasStart?: boolean;
  latestCursor(): Promise<string>;
}

/** Yields each item once and in order, across lost connections. Aborting `signal` ends the loop. */
export async function* resume<Item extends { cursor: string }>(
  options: ResumeOptions,
  { field, query, variables, hasStart, latestCursor }: Stream,
): AsyncGenerator<Item, void> {
  const { store, signal, retries, onState, heartbeatMs = 10_000 } = options;
  // A server ignores a variable that the operation does not declare, and items would then go missing in silence.
  const given = ["after", ...Object.keys(variables).filter((name) => variables[name])];
  const missing = given.find((name) => !query.includes(`$${name}`));
  if (missing) throw invalid(`The subscription must declare $${missing} and pass it to ${field}.`);
  const retry: RetryOptions = {
    retries,
    signal,
    onRetry: (error, waitMs) => onState?.({ status: "waiting", error, waitMs }),
  };
  const backoff = new Backoff(retry);
  try {
    let after = (await store?.loadCursor()) || options.after;
    if (after === undefined && !hasStart) {
      // Fixing "now" first means that a drop before the first item loses nothing.
      after = await retrying(retry, latestCursor);
      await store?.saveCursor(after);
    }
    while (!signal?.aborted) {
      onState?.({ status: "connecting" });
      let liveSince = Infinity;
      const onConnected = () => {
        liveSince = Date.now();
        onState?.({ status: "live" });
      };
      const payload = { query, variables: { ...variables, after } };
      const hooks = { heartbeatMs, onConnected, probe: latestCursor };
      try {
        for await (const data of subscribeOnce<Record<string, Item>>(options, payload, hooks)) {
          const item = data[field] as Item;
          const { cursor } = item;
          if (!cursor) throw invalid(`The subscription must select the cursor of ${field}.`);
          backoff.reset();
          yield item;
          after = cursor;
          await store?.saveCursor(cursor);
        }
      } catch (error) {
        if (Date.now() - liveSince > heartbeatMs) backoff.reset();
        await backoff.after(error);
      }
    }
  } catch (error) {
    if (!signal?.aborted || error !== signal.reason) throw error;
  }
}
