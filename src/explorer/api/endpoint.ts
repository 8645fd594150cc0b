import type { Endpoint, TidemarkError } from "../../client/index.ts";
import { savedKey } from "../key/key.ts";
import { forgetAllValues } from "../navigation/history-entry.ts";
import { createStore } from "../store.ts";

export const endpoint = (signal?: AbortSignal): Endpoint => ({ url: "graphql", key: savedKey(), signal });

/** The language that records' texts are asked for in. */
export const language = navigator.language.split("-")[0] ?? "en";

export const attempts = createStore(0);
/** Asks again for all that failed, since one outage fails several requests. */
export const retry = () => attempts.set(attempts.get() + 1);

export const refreshes = createStore(0);
/** Asks again for all that is shown. Call it after a mutation. */
export function refresh() {
  forgetAllValues();
  refreshes.set(refreshes.get() + 1);
}

/** The last key that the server refused, in any request. */
export const refusedKey = createStore<string | undefined>(undefined);

export type Outcome<Data> = { data?: Data; error?: TidemarkError };

/** Runs a task against the server, and hands over how it ended unless `signal` was aborted first. */
export async function settle<Data>(
  task: (from: Endpoint) => Promise<Data>,
  signal: AbortSignal,
  onOutcome: (outcome: Outcome<Data>) => void,
) {
  const from = endpoint(signal);
  const outcome: Outcome<Data> = await task(from).then(
    (data) => ({ data }),
    (error) => ({ error }),
  );
  if (signal.aborted) return;
  if (outcome.error?.code === "UNAUTHENTICATED") refusedKey.set(from.key);
  onOutcome(outcome);
}
