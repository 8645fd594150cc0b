import { readFile } from "node:fs/promises";
import { emptySet, importFile } from "../data/data-sets.ts";
import { documentOf, idOf, TOPICS } from "../data/documents.ts";
import { JSON_LINES, writeListing } from "../data/listings.ts";
import { seeded } from "../data/random.ts";
import { Audience, type Variables, type Written } from "./audience.ts";
import type { Bench } from "./bench.ts";
import { connect, sql } from "./postgres.ts";
import type { Server } from "./processes.ts";

const RECORDS = 2_000;

/** Record 0 has every topic, so that a write to it reaches every subscriber. */
const documentAt = (record: number) => ({ ...documentOf(record, 1), ...(record ? {} : { topics: TOPICS }) });

export type Stage = Awaited<ReturnType<typeof stageOf>>;

/** A server of subscriptions, with a writer on its table. */
async function stageOf(bench: Bench, server: Server, databaseUrl: string, table: string) {
  const client = await connect(databaseUrl);
  bench.defer(() => client.end());
  const random = seeded(2);
  let writes = 0;

  /** Changes some records in one transaction. */
  async function write(count: number, first = 1 + random.below(RECORDS - count)) {
    const ids = Array.from({ length: count }, (_, step) => idOf(first + step));
    await client.query("BEGIN");
    const { rows: written } = await client.query<Written>(
      `UPDATE ${table} SET issuer = $1 WHERE id = ANY ($2) RETURNING id, issuer, titles ->> 'en' AS title, topics`,
      [`Agency number ${++writes}`, ids],
    );
    const committingAt = performance.now();
    await client.query("COMMIT");
    return { written, committingAt };
  }

  async function gather(variables: Variables[]) {
    const audience = new Audience(variables);
    bench.defer(() => audience.leave());
    await audience.join(server.url);
    await audience.awaitAttention(() => write(1, 0));
    return audience;
  }

  return { server, databaseUrl, write, gather };
}

export async function tidemarkStage(bench: Bench): Promise<Stage> {
  const url = await bench.database(await emptySet(bench));
  await importFile(bench, url, await writeListing(bench, JSON_LINES, RECORDS, documentAt), { created: RECORDS });
  await sql(url, "ANALYZE");
  return stageOf(bench, await bench.serve({ DATABASE_URL: url }), url, "tidemark.subsidy");
}

export async function peerStage(bench: Bench, file: string): Promise<Stage> {
  const url = await bench.database();
  await sql(url, await readFile(new URL("../peers/notify.sql", import.meta.url), "utf8"));
  const documents = JSON.stringify(Array.from({ length: RECORDS }, (_, record) => documentAt(record)));
  await sql(url, "INSERT INTO subsidy SELECT * FROM jsonb_populate_recordset(NULL::subsidy, $1)", [documents]);
  await sql(url, "ANALYZE");
  return stageOf(bench, await bench.peer(file, url), url, "subsidy");
}
