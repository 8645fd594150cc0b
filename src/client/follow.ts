import { invalid, type TidemarkError } from "../errors.ts";
import { type CursorStore, latestCursor } from "./cursor.ts";
import type { Endpoint } from "./endpoint.ts";
import {
  type ChangeFilter,
  FollowDocument,
  type FollowSubscription,
  type FollowSubscriptionVariables,
} from "./generated/graphql.ts";
import type { Operation } from "./request.ts";
import { Backoff, type RetryOptions, retrying } from "./retry.ts";
import { subscribeOnce } from "./socket.ts";

export type Change = FollowSubscription["changes"];

export type ConnectionState =
  { status: "connecting" | "live" } | { status: "waiting"; error: TidemarkError; waitMs: number };

export interface FollowOptions<Event = Change> extends Endpoint, Pick<RetryOptions, "retries"> {
  filter?: ChangeFilter;
  /** Starts just past this cursor, unless `store` holds one. */
  after?: string;
  /** Keeps events that occurred at or after this instant. With no `since` and no cursor, the feed starts now. */
  since?: string;
  /** An event's cursor is saved here when the loop asks for the next event. */
  store?: CursorStore;
  /** Selects other fields. It must pass `$filter`, `$since` and `$after` to `changes`, and select `cursor`. */
  subscription?: Operation<{ changes: Event }, FollowSubscriptionVariables>;
  onState?(state: ConnectionState): void;
  /** The time between pings, and the time that the server has to answer one. 10 s by default. */
  heartbeatMs?: number;
}

function subscriptionText({ subscription = FollowDocument, filter, since }: FollowOptions<unknown>) {
  const text = String(subscription);
  // A server ignores a variable that the operation does not declare, and events would then go missing in silence.
  const missing = ["$after", filter && "$filter", since && "$since"].find((name) => name && !text.includes(name));
  if (missing) throw invalid(`The subscription must declare ${missing} and pass it to changes.`);
  return text;
}

/** Yields each event of the feed once and in order, across lost connections. Aborting `signal` ends the loop. */
export async function* follow<Event extends { cursor: string } = Change>(
  options: FollowOptions<Event>,
): AsyncGenerator<Event, void> {
  const { filter, since, store, signal, retries, onState, heartbeatMs = 10_000 } = options;
  const query = subscriptionText(options);
  const retry: RetryOptions = {
    retries,
    signal,
    onRetry: (error, waitMs) => onState?.({ status: "waiting", error, waitMs }),
  };
  const backoff = new Backoff(retry);
  try {
    let after = (await store?.loadCursor()) || options.after;
    if (after === undefined && since === undefined) {
      // Fixing "now" first means that a drop before the first event loses nothing.
      after = await retrying(retry, () => latestCursor(options));
      await store?.saveCursor(after);
    }
    while (!signal?.aborted) {
      onState?.({ status: "connecting" });
      let liveSince = Infinity;
      const onConnected = () => {
        liveSince = Date.now();
        onState?.({ status: "live" });
      };
      const payload = { query, variables: { filter, since, after } };
      try {
        for await (const { changes } of subscribeOnce<{ changes: Event }>(options, payload, {
          heartbeatMs,
          onConnected,
        })) {
          const { cursor } = changes;
          if (!cursor) throw invalid("The subscription must select the cursor of changes.");
          backoff.reset();
          yield changes;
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
