// The thread that runs Postgres and serves its socket.
import { once } from "node:events";
import { rm } from "node:fs/promises";
import { createServer, type Socket } from "node:net";
import { parentPort, workerData } from "node:worker_threads";
import { serveClient } from "./client.ts";
import { exitOnCrash, openCluster } from "./cluster.ts";
import type { Layout } from "./layout.ts";
import { maintain } from "./maintenance.ts";
import { Session } from "./session.ts";
import { type EngineLink, StandingRunner } from "./standing-runner.ts";

const MAINTENANCE_MS = 1000;

const { layout, link }: { layout: Layout; link: EngineLink } = workerData;
const postgres = await openCluster(layout.cluster);
exitOnCrash(postgres);
const session = new Session(postgres, link.commits);
const standing = new StandingRunner(session, link);
session.beforeTurn = (mayBeLong) => standing.refresh(mayBeLong);

const sockets = new Set<Socket>();
const server = createServer((socket) => {
  sockets.add(socket);
  void serveClient(socket, session).then(() => sockets.delete(socket));
});
await rm(layout.socket, { force: true });
await once(server.listen(layout.socket), "listening");

const maintenance = setInterval(async () => {
  if (!session.used) return;
  session.used = false;
  await session.alone(() => maintain(session));
}, MAINTENANCE_MS);

parentPort?.once("message", async () => {
  clearInterval(maintenance);
  server.close();
  for (const socket of sockets) socket.destroy();
  // A short import never meets the timer, and the next command needs its statistics.
  await session.alone(() => maintain(session));
  await postgres.close();
  process.exit(0);
});
parentPort?.postMessage("serving");
