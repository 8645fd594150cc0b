import { setTimeout as sleep } from "node:timers/promises";
import { runSql } from "../support/cluster.ts";
import type { Random } from "./random.ts";
import type { Stage } from "./stage.ts";
import type { Writers } from "./writers.ts";

export interface Scene extends Stage {
  node: Stage["nodes"][number];
  writers: Writers;
  random: Random;
  /** How long the fault lasts. */
  ms: number;
}

/** Two faults run at a time, and never two on one target. Each repairs what it broke. */
export const FAULTS: Record<string, { target: string; run(scene: Scene): Promise<unknown> | unknown }> = {
  "kill a node": { target: "node", run: ({ node }) => node.stop("SIGKILL").then(node.start) },
  "drain a node": { target: "node", run: ({ node }) => node.stop("SIGTERM").then(node.start) },
  "freeze a node": {
    target: "node",
    async run({ node, ms }) {
      node.signal("SIGSTOP");
      await sleep(ms);
      node.signal("SIGCONT");
    },
  },
  "cut a node's database links": { target: "node", run: ({ node }) => node.link.cut() },
  "silence a node's database links": {
    target: "node",
    async run({ node, ms }) {
      const silenced = node.link.silence();
      await sleep(4 * ms);
      // As the kernel would in the end. A writer's open transaction keeps its locks until then.
      for (const socket of silenced) socket.destroy();
    },
  },
  "crash Postgres": { target: "primary", run: ({ primary }) => primary.crash().then(primary.start) },
  "restart Postgres": { target: "primary", run: ({ primary }) => primary.stop().then(primary.start) },
  "crash the replica": { target: "replica", run: ({ replica }) => replica.crash().then(replica.start) },
  "pause the replica": {
    target: "replica",
    async run({ replica, ms }) {
      await runSql(replica.url, "SELECT pg_wal_replay_pause()");
      await sleep(ms);
      await runSql(replica.url, "SELECT pg_wal_replay_resume()");
    },
  },
  "cut the listeners": { target: "listeners", run: ({ listenerLink }) => listenerLink.cut() },
  "silence the listeners": { target: "listeners", run: ({ listenerLink }) => listenerLink.silence() },
  "cut the sockets": { target: "sockets", run: ({ balancer }) => balancer.cut() },
  "stall the sockets": {
    target: "sockets",
    run: ({ balancer, ms }) => sleep(2 * ms, balancer.stall()).then((go) => go()),
  },
  "hold a transaction open": { target: "writer", run: ({ writers, random, ms }) => writers.writeSql(random, ms) },
};

/** The queue loses one chunk in forty. The feed still counts without gaps, so only the writers' account shows it. */
export const PLANTED_FAULT = `
  CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
  CREATE TRIGGER lose BEFORE INSERT ON tidemark.pending FOR EACH ROW WHEN (NEW.id % 40 = 7) EXECUTE FUNCTION lose()`;
