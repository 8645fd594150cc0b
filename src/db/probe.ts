import { invalid, messageOf, TidemarkError } from "../errors.ts";
import { connect, type Endpoint } from "./connections.ts";
import { sqlStateOf } from "./failures.ts";
import { withDeadline } from "./statement-time.ts";
import { tlsAdvice } from "./tls.ts";

const DESCRIBE = `SELECT pg_backend_pid() AS pid, current_setting('server_version_num')::int / 10000 AS major,
  current_setting('server_encoding') AS encoding, pg_is_in_recovery() AS "isReplica"`;

function nameOf(url: string): string {
  const { host, pathname, searchParams } = URL.canParse(url) ? new URL(url) : ({} as Partial<URL>);
  return host === undefined ? "" : ` at ${host || searchParams?.get("host") || "localhost"}${pathname}`;
}

/** Checks that Tidemark can run on a server, and finds out whether each connection has a session of its own. */
export async function probe(endpoint: Endpoint): Promise<{ ownsSessions: boolean; isReplica: boolean }> {
  if (!/^(postgres(ql)?|socket):|^\//.test(endpoint.url)) {
    throw invalid("The database URL must look like postgres://user:password@host:5432/database.");
  }
  const client = await connect(endpoint).catch((error) => {
    const cause = messageOf(error) || sqlStateOf(error);
    const sentences = [`Cannot reach the database${nameOf(endpoint.url)}: ${cause}.`, tlsAdvice(error)];
    throw new TidemarkError("UNAVAILABLE", sentences.join(" ").trim());
  });
  try {
    const { rows } = await client.query(withDeadline({ text: DESCRIBE }, 30_000));
    const { pid, major, encoding, isReplica } = rows[0];
    if (major < 15) throw invalid(`Tidemark needs Postgres 15 or later; this is Postgres ${major}.`);
    if (encoding !== "UTF8") throw invalid(`Tidemark needs a database with encoding UTF8; this one has ${encoding}.`);
    // A pooler greets its clients with a process id of its own making.
    return { ownsSessions: pid === (client as unknown as { processID: number }).processID, isReplica };
  } finally {
    await client.end();
  }
}
