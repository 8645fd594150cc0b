// What the differential test knows of a schema. It shares no code with src/tables, and its names are written out by hand.
import pg from "pg";
import type { Sql } from "../../../src/db/sql.ts";

const quoted = pg.escapeIdentifier;

export interface Declared {
  /** By table: its field of `tables`, and its key. */
  tables: Record<string, [field: string, ...key: string[]]>;
  /** As `child(a,b) parent(c,d) toParent toChildren`. A name without `Collection` gives one row. */
  links: string[];
  /** Prisma's join tables, as `table a(key) b(key) fromA fromB`. */
  joins?: string[];
  unserved?: string[];
}

export interface Column {
  sql: string;
  name: string;
  /** Postgres's name for the type under a domain, or `enum`. */
  type: string;
  /** Some of its values, as the API spells them and as Postgres does. */
  samples: { json: unknown; text: string }[];
}

interface Relation {
  name: string;
  target: Table;
  /** The condition on a row of the target, given the aliases of both and the schema that holds them. */
  on(own: string, other: string, schema: string): string;
}

export interface Table {
  name: string;
  sql: string;
  field: string;
  key: Column[];
  columns: Column[];
  relations: Relation[];
  parents: { from: string[]; parent: Table; to: string[] }[];
}

const camel = (name: string) =>
  name.replace(/_(.)/g, (_, letter) => letter.toUpperCase()).replace(/^./, (letter) => letter.toLowerCase());

/** A column's value as the API should give it, in `jsonb`. */
export function spelled({ sql, type }: Pick<Column, "sql" | "type">, alias: string): string {
  const value = `${alias}.${sql}`;
  if (type === "int8" || type === "numeric" || type === "bpchar") return `to_jsonb(${value}::text)`;
  if (type === "enum") return `to_jsonb(regexp_replace(${value}::text, '\\W', '_', 'g'))`;
  if (type !== "timestamptz") return `to_jsonb(${value})`;
  return `to_jsonb(regexp_replace(to_char(${value} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US'), '000$', '') || 'Z')`;
}

async function readTable(db: Sql, name: string, [field, ...key]: Declared["tables"][string], unserved: string[]) {
  const found = await db.query<{ column: string; type: string }>(
    `SELECT column_name AS column, CASE data_type WHEN 'USER-DEFINED' THEN 'enum' ELSE udt_name END AS type
     FROM information_schema.columns WHERE (table_schema, table_name) = ('public', $1) AND column_name <> ALL ($2)
     ORDER BY ordinal_position`,
    [name, unserved],
  );
  const columns: Column[] = [];
  for (const { column, type } of found) {
    const sql = quoted(column);
    const samples = await db.query<Column["samples"][number]>(
      `SELECT ${spelled({ sql, type }, "r")} AS json, ${sql}::text AS text
       FROM (SELECT DISTINCT ${sql} FROM ${quoted(name)} WHERE length(${sql}::text) < 500) r ORDER BY md5(${sql}::text) LIMIT 100`,
    );
    columns.push({ sql, type, samples, name: column === "id" ? "rowId" : camel(column) });
  }
  const keyColumns = key.map((part) => columns.find(({ sql }) => sql === quoted(part)) as Column);
  return { name, sql: quoted(name), field, key: keyColumns, columns, relations: [], parents: [] } as Table;
}

export async function readShape(db: Sql, { tables, links, joins = [], unserved = [] }: Declared): Promise<Table[]> {
  const all: Table[] = [];
  for (const [name, declared] of Object.entries(tables)) all.push(await readTable(db, name, declared, unserved));
  function sideOf(text: string): [Table, string[]] {
    const [name, ...columns] = text.split(/[(),]/).slice(0, -1);
    return [all.find((table) => table.name === name) as Table, columns.map(quoted)];
  }
  const row = (alias: string, columns: string[]) => `(${columns.map((column) => `${alias}.${column}`)})`;
  for (const link of links) {
    const [childText, parentText, up, down] = link.split(" ") as [string, string, string, string];
    const [[child, from], [parent, to]] = [sideOf(childText), sideOf(parentText)];
    child.parents.push({ from, parent, to });
    child.relations.push({ name: up, target: parent, on: (own, other) => `${row(own, from)} = ${row(other, to)}` });
    parent.relations.push({ name: down, target: child, on: (own, other) => `${row(own, to)} = ${row(other, from)}` });
  }
  for (const join of joins) {
    const [table, aText, bText, fromA, fromB] = join.split(" ") as [string, string, string, string, string];
    const [[a, aKey], [b, bKey]] = [sideOf(aText), sideOf(bText)];
    const linked = (ofA: string, ofB: string, schema: string) =>
      `EXISTS (SELECT FROM ${schema}.${quoted(table)} WHERE "A" = ${row(ofA, aKey)} AND "B" = ${row(ofB, bKey)})`;
    a.relations.push({ name: fromA, target: b, on: linked });
    b.relations.push({ name: fromB, target: a, on: (own, other, schema) => linked(other, own, schema) });
  }
  return all;
}
