import { setTimeout as sleep } from "node:timers/promises";
import { connect, type Endpoint } from "./connections.ts";
import { withDeadline } from "./statement-time.ts";

const PING_EVERY_MS = 5_000;
const RECONNECT_AFTER_MS = 500;

async function listenUntilLost(endpoint: Endpoint, handlers: Record<string, () => void>, signal: AbortSignal) {
  const client = await connect(endpoint);
  const lost = new AbortController();
  const stop = () => lost.abort();
  signal.addEventListener("abort", stop);
  const run = (text: string) => client.query(withDeadline({ text }, PING_EVERY_MS));
  try {
    client.on("end", stop).on("notification", ({ channel }) => handlers[channel]?.());
    for (const channel of Object.keys(handlers)) await run(`LISTEN ${channel}`);
    // Stands in for the notifications missed while there was no link.
    for (const handler of Object.values(handlers)) handler();
    while (!signal.aborted) {
      await sleep(PING_EVERY_MS, undefined, { signal: lost.signal });
      await run("SELECT");
    }
  } finally {
    signal.removeEventListener("abort", stop);
    void client.end();
    client.connection.stream.destroy();
  }
}

/** Calls a channel's handler on each NOTIFY, reconnecting as needed, until the signal aborts. */
export async function listen(endpoint: Endpoint, handlers: Record<string, () => void>, signal: AbortSignal) {
  while (!signal.aborted) {
    // Polling covers for a lost link, and reports a database that is really gone.
    await listenUntilLost(endpoint, handlers, signal).catch(() => {});
    await sleep(RECONNECT_AFTER_MS, undefined, { signal }).catch(() => {});
  }
}
