import { once } from "node:events";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, TidemarkError } from "../../errors.ts";
import type { Greeting } from "./host.ts";
import { startHost } from "./launch.ts";
import { type Layout, prepareLayout } from "./layout.ts";
import { reachHolder, tryConnect } from "./lock.ts";
import { StandingQueries } from "./standing.ts";

/** An attempt is lost when it meets a host that is just leaving, or one that dies while starting. */
const ATTEMPTS = 10;
const RETRY_MS = 50;

export interface Embedded {
  /** For `pg` and `psql`. It depends on the data directory alone. */
  url: string;
  standing: StandingQueries;
  /** Resolves when the socket is served, starting the database again if it has died. */
  ready(): Promise<void>;
  /** Leaves the database to its other users. The last one waits for it to shut down. */
  close(): Promise<void>;
}

/** Joins the database in `dataDir`, starting and creating it as needed. */
export async function openEmbedded(dataDir: string): Promise<Embedded> {
  let link: Socket | undefined;
  let joining: Promise<Layout> | undefined;
  let closed = false;

  async function join() {
    try {
      if (closed) throw new Error("it has been closed.");
      if (process.platform === "win32") throw new Error("it needs Unix sockets. Use WSL, or set DATABASE_URL.");
      // Each time, since a cleaner of /tmp may have removed the shortcut to a long path.
      const layout = await prepareLayout(dataDir);
      for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
        // A new link each time: the old one may not have noticed yet that its host was killed.
        const previous = link;
        link = await attach(layout);
        previous?.destroy();
        // A dying host drops its socket a moment before its links.
        if (link && (await answers(layout.socket))) return layout;
        await sleep(attempt * RETRY_MS);
      }
      link?.destroy();
      throw new Error(`its process does not answer. See ${layout.log}.`);
    } catch (error) {
      throw new TidemarkError("UNAVAILABLE", `Cannot open the embedded database in ${dataDir}: ${messageOf(error)}`);
    }
  }

  const { url, standingSocket } = await join();
  const standing = new StandingQueries(standingSocket);
  return {
    url,
    standing,
    async ready() {
      joining ??= join().finally(() => {
        joining = undefined;
      });
      await joining;
    },
    async close() {
      closed = true;
      await Promise.allSettled([joining, standing.close()]);
      if (link) await leave(link);
    },
  };
}

/** Returns a connection to the host, which keeps the database open for as long as it lasts. */
async function attach(layout: Layout): Promise<Socket | undefined> {
  const { link, greeting } = (await greet(layout)) ?? (await startAndGreet(layout)) ?? {};
  if (!link || !greeting) return undefined;
  if (!greeting.error) return link.unref();
  await leave(link);
  throw new Error(greeting.error);
}

/** A full backlog (EAGAIN) means that Postgres is busy with a long statement, not gone. */
const answers = (path: string) =>
  tryConnect(path).then(
    (socket) => !!socket?.destroy(),
    (error) => error.code === "EAGAIN",
  );

async function greet(layout: Layout) {
  const link = await reachHolder(layout.socketDir);
  return link && { link, greeting: await greetingOn(link) };
}

async function startAndGreet(layout: Layout) {
  const host = startHost(layout);
  try {
    await Promise.race([once(host, "message"), once(host, "exit")]);
    return await greet(layout);
  } finally {
    // Until now the channel stood in for the link.
    if (host.connected) host.disconnect();
    host.unref();
  }
}

function greetingOn(link: Socket) {
  return new Promise<Greeting | undefined>((resolve) => {
    link.on("close", () => resolve(undefined));
    // A broken link also closes, which is all we need to know.
    link.on("error", () => {}).setEncoding("utf8");
    let text = "";
    link.on("data", (chunk) => {
      text += chunk;
      if (text.endsWith("\n")) resolve(JSON.parse(text));
    });
  });
}

async function leave(link: Socket) {
  if (link.destroyed) return;
  await new Promise((closed) => link.ref().once("close", closed).write("\n"));
}
