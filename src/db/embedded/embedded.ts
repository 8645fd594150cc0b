import { once } from "node:events";
import type { Socket } from "node:net";
import { messageOf, TidemarkError } from "../../errors.ts";
import type { Greeting } from "./host.ts";
import { startHost } from "./launch.ts";
import { type Layout, prepareLayout } from "./layout.ts";
import { reachHolder } from "./lock.ts";

/** An attempt is lost when it meets a host that is just leaving, or one that dies while starting. */
const ATTEMPTS = 10;

export interface Embedded {
  /** For `pg` and `psql`. It depends on the data directory alone. */
  url: string;
  /** Resolves when the socket is served, starting the database again if it has died. */
  ready(): Promise<void>;
  /** Leaves the database to its other users. The last one waits for it to shut down. */
  close(): Promise<void>;
}

/** Joins the database in `dataDir`, starting and creating it as needed. */
export async function openEmbedded(dataDir: string): Promise<Embedded> {
  let link: Socket | undefined;
  let joining: Promise<string> | undefined;
  let closed = false;

  async function join() {
    try {
      if (closed) throw new Error("it has been closed.");
      if (process.platform === "win32") throw new Error("it needs Unix sockets. Use WSL, or set DATABASE_URL.");
      // Each time, since a cleaner of /tmp may have removed the shortcut to a long path.
      const layout = await prepareLayout(dataDir);
      if (!link?.readable) link = await attach(layout);
      return layout.url;
    } catch (error) {
      throw new TidemarkError("UNAVAILABLE", `Cannot open the embedded database in ${dataDir}: ${messageOf(error)}`);
    }
  }

  return {
    url: await join(),
    async ready() {
      joining ??= join().finally(() => {
        joining = undefined;
      });
      await joining;
    },
    async close() {
      closed = true;
      await Promise.allSettled([joining]);
      if (link) await leave(link);
    },
  };
}

/** Returns a connection to the host, which keeps the database open for as long as it lasts. */
async function attach(layout: Layout): Promise<Socket> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const { link, greeting } = (await greet(layout)) ?? (await startAndGreet(layout)) ?? {};
    if (!link || !greeting) continue;
    if (!greeting.error) return link.unref();
    await leave(link);
    throw new Error(greeting.error);
  }
  throw new Error(`its process keeps stopping. See ${layout.log}.`);
}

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
