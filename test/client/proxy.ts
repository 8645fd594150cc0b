import { onTestFinished } from "vitest";
import { startRelay } from "../support/relay.ts";

/** A relay in front of the server at `target`, closed when the test ends. */
export async function startProxy(target: string) {
  const relay = await startRelay(() => Number(new URL(target).port));
  onTestFinished(relay.close);
  return Object.assign(relay, { url: relay.via(target) });
}
