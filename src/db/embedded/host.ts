// The process that owns a data directory. It belongs to none of the commands that use the database, so any of them
// can end, or be killed, without disturbing the others. It ends with the last of them. Postgres runs in a thread,
// which leaves this one free to notice that even in the middle of an endless query.
import { once } from "node:events";
import { createServer, type Socket } from "node:net";
import { setFlagsFromString } from "node:v8";
import { MessageChannel } from "node:worker_threads";
import { messageOf } from "../../errors.ts";
import { startEngine } from "./launch.ts";
import type { Layout } from "./layout.ts";
import { claimLock } from "./lock.ts";
import { serveStandingQueries } from "./standing-answers.ts";

/** Sent as one line to each user once the database serves, or has failed to start. */
export interface Greeting {
  error?: string;
}

/** After this long a shutdown is cut short, and the next start recovers from the log instead. */
const SHUTDOWN_MS = 10_000;

const layout: Layout = JSON.parse(process.argv[1] ?? "");
const users = new Set<Socket>();
let stopping = false;

process.title = "tidemark-db";
// A service manager signals every process at once, and the users need the database to finish their work.
process.on("SIGTERM", () => {});

// V8's default spends the start optimising code that runs only then.
setFlagsFromString("--wasm-tiering-budget=50000000");

const lock = createServer();
const claimed = claimLock(layout.socketDir, lock);
const started = claimed.then(async (won) => {
  if (!won) process.exit();
  process.send?.("claimed", () => {});
  const { port1, port2 } = new MessageChannel();
  const commits = new BigInt64Array(new SharedArrayBuffer(BigInt64Array.BYTES_PER_ELEMENT));
  await serveStandingQueries(layout.standingSocket, { port: port1, commits });
  const engine = startEngine(layout, { port: port2, commits });
  const greeting: Greeting = await once(engine, "message").then(
    () => ({}),
    (error) => ({ error: messageOf(error) }),
  );
  if (!greeting.error) engine.on("exit", (code) => process.exit(code));
  return { engine, greeting };
});

/** Nobody is left to wait for a shutdown, and whatever was committed is on disk. */
function exitIfAbandoned() {
  if (users.size === 0 && !process.connected) process.exit();
}

async function stop() {
  stopping = true;
  const { engine, greeting } = await started;
  if (greeting.error) process.exit(1);
  engine.postMessage("stop");
  setTimeout(() => process.exit(1), SHUTDOWN_MS);
}

lock.on("connection", (user) => {
  user.on("error", () => {});
  // A latecomer is let go by our exit, and then starts the next host.
  if (stopping) return;
  users.add(user);
  void started.then(({ greeting }) => user.write(`${JSON.stringify(greeting)}\n`));
  // All that a user ever says is goodbye.
  user.once("data", () => {
    if (users.size === 1) return void stop();
    users.delete(user);
    user.destroy();
  });
  user.on("close", () => {
    users.delete(user);
    exitIfAbandoned();
  });
});
process.on("disconnect", exitIfAbandoned);
exitIfAbandoned();
