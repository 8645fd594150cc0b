import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Endpoint, TidemarkError } from "../../client/index.ts";
import { settle } from "./endpoint.ts";

/** For what the reader starts: a mutation, a download. One runs at a time, and it is dropped when its component goes. */
export function useAction() {
  const [state, setState] = useState<{ isRunning?: boolean; error?: TidemarkError }>({});
  const controller = useMemo(() => new AbortController(), []);
  useLayoutEffect(() => () => controller.abort(), []);
  function run(task: (from: Endpoint) => Promise<unknown>) {
    if (state.isRunning) return;
    setState({ isRunning: true });
    void settle(task, controller.signal, ({ error }) => setState({ error }));
  }
  return { ...state, run };
}
