import { invalid } from "../errors.ts";
import type { Connections } from "./connections.ts";
import { onlyRow, type Sql } from "./sql.ts";

const ROWS_PER_BATCH = 200;
/** A larger row travels alone, so that a batch fits in memory. */
const MAX_BATCHED_BYTES = 100_000;
/** Migrations fill these, so they have rows in a database that nobody has used. */
const SEEDED = ["tidemark.feed_state", "tidemark.subject", "tidemark.plan", "tidemark.matching"];

interface Table {
  name: string;
  columns: string;
  /** Each with the words that enable it again. */
  triggers: [name: string, enable: string][];
  references: string[];
}

const nameSql = (oid: string) => `(SELECT format('tidemark.%I', relname) FROM pg_class WHERE oid = ${oid})`;

const TABLES = `SELECT ${nameSql("t.oid")} AS name,
    (SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
     WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '') AS columns,
    ARRAY(SELECT json_build_array(quote_ident(tgname), CASE tgenabled WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE' END)
      FROM pg_trigger
      WHERE tgrelid = t.oid AND NOT tgisinternal) AS triggers,
    ARRAY(SELECT ${nameSql("confrelid")} FROM pg_constraint
      WHERE conrelid = t.oid AND contype = 'f' AND confrelid <> t.oid) AS references
  FROM pg_class t WHERE relnamespace = 'tidemark'::regnamespace AND relkind = 'r' AND relname <> 'migration' ORDER BY 1`;

const TRACKED = `SELECT DISTINCT format('%s.%I', t.relnamespace::regnamespace, t.relname) AS name
  FROM pg_trigger JOIN pg_proc f ON f.oid = tgfoid JOIN pg_class t ON t.oid = tgrelid
  WHERE f.pronamespace = 'tidemark'::regnamespace AND t.relnamespace <> f.pronamespace AND NOT t.relispartition ORDER BY 1`;

/** Each table after those that it refers to. */
function inOrder(tables: Table[]): Table[] {
  const withParents = (table: Table): Table[] => [
    ...tables.filter(({ name }) => table.references.includes(name)).flatMap(withParents),
    table,
  ];
  return [...new Set(tables.flatMap(withParents))];
}

async function refuseTracked(source: Sql): Promise<void> {
  const tracked = await source.query<{ name: string }>(TRACKED);
  if (!tracked.length) return;
  throw invalid(
    `Transfer does not move your own tables, and these are tracked: ${tracked.map(({ name }) => name).join(", ")}. ` +
      "Untrack them, transfer, load them into the new database and track them there. Their history is kept.",
  );
}

async function refuseUsed(target: Sql, tables: Table[]): Promise<void> {
  for (const { name } of tables) {
    if (SEEDED.includes(name) || !(await target.query(`SELECT FROM ${name} LIMIT 1`)).length) continue;
    throw invalid(`The database at DATABASE_URL is in use (${name} has rows). Transfer into a new one.`);
  }
}

/** Rows travel as text, which keeps every value exactly. The embedded database would hold a whole COPY in memory. */
async function copyRows(source: Sql, target: Sql, { name, columns }: Table): Promise<number> {
  const insert = `INSERT INTO ${name} (${columns}) OVERRIDING SYSTEM VALUE SELECT ${columns} FROM unnest($1::${name}[])`;
  const fetchBatch = () => source.query<{ place: string; row: string | null }>(`FETCH ${ROWS_PER_BATCH} FROM copied`);
  await source.query(`DECLARE copied NO SCROLL CURSOR FOR
    SELECT place, CASE WHEN octet_length(spelt) <= ${MAX_BATCHED_BYTES} THEN spelt END AS row
    FROM (SELECT ctid AS place, (whole.*)::text AS spelt FROM ${name} whole OFFSET 0) rows`);
  const oneRow = `SELECT (whole.*)::text AS row FROM ${name} whole WHERE ctid = $1`;
  let count = 0;
  for (let batch = await fetchBatch(); batch.length; ) {
    count += batch.length;
    for (const { place } of batch.filter(({ row }) => row === null)) {
      const { row } = await onlyRow(source.query<{ row: string }>(oneRow, [place]));
      await target.query(insert, [[row]]);
    }
    [batch] = await Promise.all([fetchBatch(), target.query(insert, [batch.flatMap(({ row }) => row ?? [])])]);
  }
  await source.query("CLOSE copied");
  return count;
}

async function copySchema(source: Sql, target: Sql): Promise<Record<string, number>> {
  await refuseTracked(source);
  const tables = inOrder(await target.query<Table>(TABLES));
  const setTriggers = async (enabled: boolean) => {
    for (const { name, triggers } of tables) {
      for (const [trigger, enable] of triggers) {
        await target.query(`ALTER TABLE ${name} ${enabled ? enable : "DISABLE"} TRIGGER ${trigger}`);
      }
    }
  };
  await target.query(`LOCK ${tables.map(({ name }) => name)}`);
  await refuseUsed(target, tables);
  await setTriggers(false);
  for (const { name } of tables.toReversed()) await target.query(`DELETE FROM ${name}`);
  const counts: Record<string, number> = {};
  for (const table of tables) counts[table.name] = await copyRows(source, target, table);
  const sequences = await source.query<{ name: string; value: number }>(
    `SELECT format('tidemark.%I', sequencename) AS name, last_value AS value FROM pg_sequences
     WHERE schemaname = 'tidemark' AND last_value IS NOT NULL`,
  );
  for (const { name, value } of sequences) await target.query("SELECT setval($1, $2)", [name, value]);
  await setTriggers(true);
  await target.query(`ANALYZE ${tables.map(({ name }) => name)}`);
  return counts;
}

/** Copies one snapshot of all that Tidemark keeps into an unused database, all or nothing. Gives the rows by table. */
export async function transfer(from: Connections, to: Connections): Promise<Record<string, number>> {
  let counts: Record<string, number> | undefined;
  async function copy(source: Sql) {
    counts = await to.transaction((target) => copySchema(source, target));
    return counts;
  }
  // Once the target has committed, losing the source takes nothing from the copy.
  return from
    .transaction(copy, { mode: "ISOLATION LEVEL REPEATABLE READ READ ONLY" })
    .catch((error) => counts ?? Promise.reject(error));
}
