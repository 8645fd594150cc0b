// A job for each event and a queue for each endpoint. It posts with the HTTP client that Tidemark uses, and checks nothing.
import { createHmac } from "node:crypto";
import { createServer } from "node:http";
import { Logger, run } from "graphile-worker";
import { request } from "undici";
import { listenOnLoopback } from "../listen.ts";

const KEY = Buffer.alloc(32, 1);

async function deliver(payload: unknown): Promise<void> {
  const { url, id, message } = payload as { url: string; id: string; message: object };
  const body = JSON.stringify(message);
  const timestamp = String(Math.floor(Date.now() / 1000));
  const headers = {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${createHmac("sha256", KEY).update(`${id}.${timestamp}.${body}`).digest("base64")}`,
  };
  await (await request(url, { method: "POST", headers, body })).body.dump();
}

await run({
  connectionString: process.env.DATABASE_URL,
  taskList: { deliver },
  logger: new Logger(() => () => {}),
  // Fetching and completing in batches makes it several times as fast as its defaults. A fetch finds nothing while
  // every queue is locked, so the pause after one is short.
  preset: {
    worker: { concurrentJobs: 50, localQueue: { size: 100 }, completeJobBatchDelay: 0, pollInterval: 5 },
  },
});
await listenOnLoopback(createServer());
