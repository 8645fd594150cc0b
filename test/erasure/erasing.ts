import { expect } from "vitest";
import { type MirrorOptions, mirror } from "../../src/client/index.ts";
import { erase } from "../../src/erasure/erase.ts";
import type { ErasureRequest } from "../../src/erasure/target.ts";
import { actingAs } from "../../src/history/writer.ts";
import { memoryStore } from "../client/memory-store.ts";
import { ADMIN_KEY, type Tidemark } from "../support/tidemark.ts";

/** Invented. In lower case and its own stem, so that it is spelt the same in the search index. */
export const SECRET = "zyxwv";

export const eraseIn = ({ db }: Pick<Tidemark, "db">, request: ErasureRequest) =>
  erase(actingAs(db, { actor: "tester", reason: "request 1" }), request);

/** Every row of every table in Tidemark's schema, as text, by table. */
export async function storedRows({ db }: Pick<Tidemark, "db">): Promise<Record<string, string[]>> {
  const tables = await db.query<{ name: string }>(
    "SELECT tablename AS name FROM pg_tables WHERE schemaname = 'tidemark'",
  );
  const rows: Record<string, string[]> = {};
  for (const { name } of tables) {
    const found = await db.query<{ text: string }>(`SELECT t::text AS text FROM tidemark.${name} t ORDER BY 1`);
    rows[name] = found.map(({ text }) => text);
  }
  return rows;
}

export const tablesHolding = async (t: Pick<Tidemark, "db">, text = SECRET) =>
  Object.entries(await storedRows(t)).flatMap(([name, rows]) => (rows.some((row) => row.includes(text)) ? name : []));

const VERSION = "version cause document contentHash changes { field before after }";
export const EVENT = `seq cursor type subjectId version changes { field before after } removal { reason canonicalId }
  summary { title { all } issuer regions topics url instrumentType closesAt status } snapshot { ${VERSION} }`;

/** All that the API tells of a subject, by every path that gives content. */
export async function servedText(api: Tidemark["admin"], subject: string, ids: string[]): Promise<string> {
  const history = `versions(first: 20) { nodes { ${VERSION} } } atVersion(version: 1) { document }`;
  const reply = await api.query(
    `query ($subject: String!, $ids: [ID!]!, $at: DateTime!) {
      nodes(ids: $ids) { ... on Subsidy { title issuer ${history} } ... on Row { document ${history} } }
      sync(subject: $subject) { nodes { ... on Version { document } } }
      catalogueAsOf(subject: $subject, at: $at) { nodes { document } }
      subsidies { nodes { title description issuer regions } } }`,
    { subject, ids, at: new Date(Date.now() + 1000).toISOString() },
  );
  return JSON.stringify([reply, await api.feed(EVENT, { first: 50 })]);
}

/** A mirror in memory. Each pass verifies, and gives the documents by id. */
export function mirrorOf({ url }: Tidemark, subject: string, options: Partial<MirrorOptions> = { key: ADMIN_KEY }) {
  const store = memoryStore();
  return async ({ resynced = false } = {}) => {
    expect(await mirror({ url, subject, store, verify: true, ...options })).toMatchObject({ resynced });
    return Object.fromEntries(store.records);
  };
}
