import { setTimeout as sleep } from "node:timers/promises";
import { serveCli } from "../support/cli.ts";
import { freePort, startCluster } from "../support/cluster.ts";
import { startPgBouncer } from "../support/pgbouncer.ts";
import { startRelay } from "../support/relay.ts";
import type { Random } from "./random.ts";

export const KEY = "the-admin-key-of-the-chaos-run";

export type Stage = Awaited<ReturnType<typeof setStage>>;
type Defer = (cleanUp: () => unknown) => void;

/** A `tidemark serve` that keeps its port across restarts, and reaches its database through a relay. */
async function startNode(name: string, databaseUrl: string, more: object, problems: string[], defer: Defer) {
  const link = await startRelay(() => Number(new URL(databaseUrl).port));
  defer(link.close);
  const port = await freePort();
  const settings = { PORT: `${port}`, TIDEMARK_ADMIN_KEY: KEY, TIDEMARK_DATABASE_TIMEOUT: "2s" };
  const env = { ...settings, TIDEMARK_WEBHOOK_ALLOW: "127.0.0.1", DATABASE_URL: link.via(databaseUrl), ...more };
  let running: Awaited<ReturnType<typeof serveCli>> | undefined;
  let starting: Promise<void> | undefined;
  let isOver = false;
  const node = {
    name,
    port,
    link,
    url: `http://127.0.0.1:${port}/graphql`,
    async start() {
      for (let attempt = 1; !running && !isOver; attempt++) {
        const isPostgresDown = ({ message }: Error) => /database is unavailable|Cannot reach|terminat/.test(message);
        starting = serveCli(env).then((started) => {
          running = started;
          started.child.on("exit", () => running === started && problems.push(`${name} died: ${started.output()}`));
        });
        await starting.catch((error) => (attempt < 20 && isPostgresDown(error) ? sleep(250) : Promise.reject(error)));
      }
    },
    async stop(signal: NodeJS.Signals) {
      const stopping = running;
      running = undefined;
      const code = await stopping?.stop(signal);
      if (signal === "SIGTERM" && code !== 0) problems.push(`${name} did not drain: ${stopping?.output()}`);
      const errors = stopping?.output().match(/^\{"level":"error".*/gm) ?? [];
      problems.push(...errors.map((line) => `${name} logged ${line.slice(0, 600)}`));
    },
    signal: (signal: NodeJS.Signals) => running?.child.kill(signal),
  };
  defer(async () => {
    isOver = true;
    await Promise.allSettled([starting]);
    await node.stop("SIGKILL");
  });
  await node.start();
  return node;
}

/** Postgres with a replica and PgBouncer, three nodes, and a load balancer for the sockets. */
export async function setStage(random: Random, defer: Defer) {
  /** Whatever went wrong that the checker cannot see. */
  const problems: string[] = [];
  const primary = await startCluster({ settings: { max_connections: "200", wal_keep_size: "1GB" } });
  defer(primary.destroy);
  const replica = await startCluster({ replicaOf: primary, settings: { wal_retrieve_retry_interval: "200ms" } });
  defer(replica.destroy);
  const pooler = await startPgBouncer(primary.url, 8);
  defer(pooler.stop);
  const listenerLink = await startRelay(() => primary.port);
  defer(listenerLink.close);
  const listening = { DATABASE_DIRECT_URL: listenerLink.via(primary.url) };
  const starting = [
    startNode("direct node", primary.url, listening, problems, defer),
    startNode("replica node", primary.url, { ...listening, DATABASE_REPLICA_URL: replica.url }, problems, defer),
    startNode("pooled node", pooler.url, {}, problems, defer),
  ];
  // None may still be starting when the failure of another ends the run.
  await Promise.allSettled(starting);
  const nodes = await Promise.all(starting);
  const balancer = await startRelay(() => random.pick(nodes).port);
  defer(balancer.close);
  return { primary, replica, listenerLink, nodes, balancer, problems };
}

/** The data of a reply, or undefined after a failure that a client should retry. Any other failure is a problem. */
export async function ask(stage: Stage, url: string, query: string, variables?: object): Promise<any> {
  const reply = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", authorization: `Bearer ${KEY}` },
    body: JSON.stringify({ query, variables }),
    signal: AbortSignal.timeout(15_000),
  })
    .then((response) => response.json())
    .catch(() => ({}));
  const unexpected = reply.errors?.find((error: any) => error.extensions?.code !== "UNAVAILABLE");
  if (unexpected) stage.problems.push(`a request got ${JSON.stringify(unexpected)}`);
  return reply.errors ? undefined : reply.data;
}
