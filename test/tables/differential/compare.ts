import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";
import { type Random, seeded } from "../../../bench/data/random.ts";
import { sqlStateOf } from "../../../src/db/failures.ts";
import { databaseTime, type Sql } from "../../../src/db/sql.ts";
import type { startTracking } from "../../tracking/tracked.ts";
import { randomQuery } from "./queries.ts";
import { type Declared, readShape, type Table } from "./shape.ts";

type Server = Awaited<ReturnType<typeof startTracking>>;

/** Another seed, or more queries, for a longer search. */
const SEED = Number(process.env.SEED ?? 1);
const TIMES = Number(process.env.TIMES ?? 1);
const PAGES = 3;
/** Instants are in milliseconds, so each copy keeps this far from the writes around it. */
const GAP_MS = 5;

/** An order of a table's rows that depends only on the seed and their keys. */
const shuffled = (random: Random, { key }: Table) =>
  `ORDER BY md5(concat(${key.map(({ sql }) => sql)}, ${random.below(1e9)}))`;

const someRows = (random: Random, table: Table, most: number) =>
  `ctid = ANY (ARRAY(SELECT ctid FROM ${table.sql} ${shuffled(random, table)} LIMIT ${1 + random.below(most)}))`;

/** Changes values, moves rows to other parents, deletes rows, or brings in rows of the schema `stock`. */
function randomWrite(random: Random, table: Table): string {
  const { sql, key, columns, parents } = table;
  const kind = random.pick(["change", "change", "move", "delete", "insert", "insert"]);
  const plain = columns.filter(
    (column) => !key.includes(column) && !parents.some(({ from }) => from.includes(column.sql)),
  );
  if (kind === "change" && plain.length) {
    const column = random.pick(plain).sql;
    const value = `SELECT ${column} FROM stock.${sql} ${shuffled(random, table)} LIMIT 1`;
    return `UPDATE ${sql} SET ${column} = (${value}) WHERE ${someRows(random, table, 12)}`;
  }
  if (kind === "move" && parents.length) {
    const { from, parent, to } = random.pick(parents);
    const value = `SELECT ${to} FROM ${parent.sql} ${shuffled(random, parent)} LIMIT 1`;
    return `UPDATE ${sql} SET (${from}) = (${value}) WHERE ${someRows(random, table, 3)}`;
  }
  if (kind === "delete") return `DELETE FROM ${sql} WHERE ${someRows(random, table, 2)}`;
  const keyOf = `(${key.map((column) => column.sql)})`;
  const haveParents = parents.map(
    ({ from, parent, to }) => `AND (num_nulls(${from}) > 0 OR (${from}) IN (SELECT ${to} FROM ${parent.sql}))`,
  );
  return `INSERT INTO ${sql} OVERRIDING SYSTEM VALUE SELECT * FROM stock.${sql}
    WHERE ${keyOf} NOT IN (SELECT ${keyOf.slice(1, -1)} FROM ${sql}) ${haveParents.join(" ")}
    ${shuffled(random, table)} LIMIT 15 ON CONFLICT DO NOTHING`;
}

async function writeSome(tx: Sql, random: Random, tables: Table[], count: number) {
  for (let written = 0; written < count; written++) {
    await tx.query(`SAVEPOINT write; ${randomWrite(random, random.pick(tables))}`).catch((error) => {
      // A random write may break a constraint.
      if (!sqlStateOf(error).startsWith("23")) throw error;
      return tx.query("ROLLBACK TO write");
    });
  }
}

function copyTo(db: Sql, schema: string, tables: Table[]) {
  const copies = tables.flatMap(({ sql, key, parents }) => [
    `CREATE TABLE ${schema}.${sql} AS TABLE ${sql}`,
    ...[key.map((column) => column.sql), ...parents.map(({ from }) => from)].map(
      (columns) => `CREATE INDEX ON ${schema}.${sql} (${columns})`,
    ),
    `ANALYZE ${schema}.${sql}`,
  ]);
  return db.query([`CREATE SCHEMA ${schema}`, ...copies].join(";"));
}

/**
 * Writes to filled, tracked tables at random, with a copy after each round. Then random queries, now and at the
 * instant of each copy, must give what plain SQL gives there.
 */
export async function compareWithSql(
  t: Server,
  declared: Declared,
  { rounds, queries }: { rounds: number; queries: number },
) {
  const random = seeded(SEED);
  const tables = await readShape(t.db, declared);
  await copyTo(t.db, "stock", tables);
  const copies: { schema: string; at?: string }[] = [];
  for (let round = 0; round < rounds; round++) {
    await sleep(GAP_MS);
    const from = Date.parse(await databaseTime(t.db));
    await copyTo(t.db, `copy_${round}`, tables);
    const at = from + random.fraction() * (Date.parse(await databaseTime(t.db)) - from);
    copies.push({ schema: `copy_${round}`, at: new Date(at).toISOString() });
    await sleep(GAP_MS);
    for (const dryRun of [false, true, false, false]) {
      await t.db.transaction((tx) => writeSome(tx, random, tables, tables.length), { dryRun });
    }
  }

  const seen = { pages: 0, withRows: 0, unlikeNow: 0 };
  const inSql = async (sql: string) => (await t.db.query<{ value: any }>(`SELECT ${sql} AS value`))[0]?.value;
  for (let number = 0; number < queries * TIMES; number++) {
    const query = randomQuery(random, tables);
    const now: unknown[] = [];
    for (const { schema, at } of [{ schema: "public" }, random.pick(copies)]) {
      for (let page = 0, cursor = null; page < PAGES; page++) {
        const text = `{ tables${at ? `(at: "${at}")` : ""} { found: ${query.graphql(cursor)} } }`;
        const [{ data, errors }, expected] = await Promise.all([t.admin.post(text), inSql(query.sql(schema, page))]);
        const { next, ...found } = data?.tables?.found ?? {};
        const place = `SEED=${SEED}, query ${number}, page ${page} of ${schema}: ${text}`;
        expect.soft(errors ?? (data.tables.found && found), place).toEqual(expected);
        seen.pages++;
        if (expected && expected.nodes?.length !== 0) seen.withRows++;
        if (!at) now.push(expected);
        else if (!isDeepStrictEqual(now[page], expected)) seen.unlikeNow++;
        if (!next || !expected?.pageInfo?.more) break;
        cursor = next.cursor;
      }
    }
  }
  // Otherwise a server that answered with nothing, or with the present, would pass.
  expect(seen.withRows).toBeGreaterThan(seen.pages / 2);
  expect(seen.unlikeNow).toBeGreaterThan(seen.pages / 20);
}
