import { readFile } from "node:fs/promises";
import type { Bench } from "../../harness/bench.ts";
import { sql } from "../../harness/postgres.ts";
import { installPeer } from "../install.ts";

const PEER = new URL(".", import.meta.url);

/** PostGraphile takes this long to reach its speed. */
export const WARM_UP_SECONDS = 6;

export const runPeerSql = async (databaseUrl: string, file: string) =>
  sql(databaseUrl, await readFile(new URL(file, PEER), "utf8"));

/** It serves the schema that `runPeerSql` has made. */
export async function startPostGraphile(bench: Bench, databaseUrl: string) {
  await installPeer("postgraphile");
  return bench.peer("postgraphile/server.ts", databaseUrl);
}
