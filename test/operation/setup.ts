import pg from "pg";
import { onTestFinished } from "vitest";
import { ADMIN_KEY, apiAt } from "../support/api.ts";
import { serveCli } from "../support/cli.ts";
import { hasPgBouncer } from "../support/pgbouncer.ts";
import { canStartCluster, createTestDatabase, startCluster } from "../support/postgres.ts";
import { startRelay } from "../support/relay.ts";

/** In CI nothing is skipped, so a test fails without its programs. */
const isCi = process.env.CI === "true";
export const lacksCluster = !canStartCluster && !isCi;
export const lacksPgBouncer = lacksCluster || (!hasPgBouncer && !isCi);

// Each of these ends with the current test.

export async function newDatabase(): Promise<string> {
  const { url, drop } = await createTestDatabase();
  onTestFinished(drop);
  return url as string;
}

export async function ownCluster(options?: Parameters<typeof startCluster>[0]) {
  const cluster = await startCluster({ ...options, settings: { fsync: "off", ...options?.settings } });
  onTestFinished(cluster.destroy);
  return cluster;
}

export async function relayTo(url: string) {
  const relay = await startRelay(() => Number(new URL(url).port || 5432));
  onTestFinished(relay.close);
  return relay;
}

/** A node in a process of its own. */
export async function nodeProcess(env: Record<string, string>) {
  const node = await serveCli({ TIDEMARK_ADMIN_KEY: ADMIN_KEY, ...env });
  onTestFinished(async () => void (await node.stop("SIGKILL")));
  const logged = () => [...node.output().matchAll(/^\{.*/gm)].map(([line]) => JSON.parse(line));
  return { ...node, ...apiAt(node.url, ADMIN_KEY), logged };
}

export async function sessionOn(url: string) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

/** Runs SQL on a connection of its own, and leaves the publishing to the nodes. */
export async function rowsAt(url: string, text: string): Promise<any[]> {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

export const LISTENERS =
  "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND query ~ '^(LISTEN|SELECT$)'";

export const insertSql = (key: string | number) =>
  `INSERT INTO tidemark.subsidy (id, titles) VALUES ('test:${key}', '{"en": "Call ${key}"}')`;

export const idsOf = (events: any[]) => events.map(({ subjectId }) => subjectId.replace("test:", ""));

export async function get(apiUrl: string, path: string, key?: string) {
  const response = await fetch(new URL(path, apiUrl), { headers: key ? { authorization: `Bearer ${key}` } : {} });
  return { status: response.status, text: (await response.text()).trim() };
}

/** Each series of /metrics, by its name and labels. */
export async function metricsOf(apiUrl: string): Promise<Record<string, number>> {
  const { text } = await get(apiUrl, "/metrics", ADMIN_KEY);
  return Object.fromEntries([...text.matchAll(/^([a-z].*) (\S+)$/gm)].map(([, name, value]) => [name, Number(value)]));
}
