import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import pg from "pg";
import { onlyRow, type Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { isCatalogueSubject } from "../records/document.ts";
import { catalogueSubjects } from "../records/subjects.ts";
import { findTable, partitionTree, readColumns, type Table } from "../tracking/table.ts";
import { findTracked } from "../tracking/tracking.ts";
import { writeGzipped } from "./folder.ts";
import { connectionOf, outputOf } from "./postgres-tools.ts";

const FILE = "tables.sql.gz";

// pg_dump leaves out all that is not a table. Schemas and enums are what most tables need.
const PREAMBLE = `
  SELECT DISTINCT 1 AS step, format('CREATE SCHEMA IF NOT EXISTS %s;', relnamespace::regnamespace) AS statement
  FROM pg_class WHERE oid = ANY ($1)
  UNION SELECT 2, format('CREATE SCHEMA IF NOT EXISTS %1$s; CREATE TYPE %1$s.%2$I AS ENUM (%3$s);', typnamespace::regnamespace,
    typname, (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid))
  FROM pg_type t JOIN pg_attribute ON atttypid IN (t.oid, t.typarray) WHERE typtype = 'e' AND attrelid = ANY ($1)
  ORDER BY 1, 2`;

// A reuser's database lacks the functions of triggers and indexes, the roles of policies, and the tables not named.
const UNRESTORABLE = `
  SELECT format('; %s %s ', tableoid, oid) AS mark FROM pg_constraint
  WHERE conrelid = ANY ($1) AND contype = 'f' AND confrelid <> ALL ($1)
  UNION SELECT format('; %s %s ', classid, objid) FROM pg_depend JOIN pg_index ON objid = indexrelid
  WHERE indrelid = ANY ($1) AND classid = 'pg_class'::regclass AND refclassid IN ('pg_proc'::regclass, 'pg_opclass'::regclass)`;
const UNRESTORABLE_KINDS = /^\d+; \d+ \d+ (TRIGGER|POLICY|ROW SECURITY|PUBLICATION TABLE|RULE) /;

async function tableOf(tx: Sql, subject: string): Promise<{ table: Table; unservedColumns: string[] }> {
  if (isCatalogueSubject(subject)) {
    const table = await findTable(tx, `tidemark.${subject}`);
    const names = (await readColumns(tx, table)).map(({ name }) => name);
    return {
      table,
      unservedColumns: names.filter((name) => name !== "id" && !catalogueSubjects[subject].fields.includes(name)),
    };
  }
  const { table, tracking } = await findTracked(tx, subject);
  if (!table) throw invalid(`The table of ${subject} is gone. Its last versions can be dumped with --format jsonl.`);
  return { table, unservedColumns: tracking.columns.filter(({ role }) => role !== "served").map(({ name }) => name) };
}

/** Writes the subjects' whole tables as one SQL script, from the transaction's snapshot. Gives their manifest entries. */
export async function dumpTables(
  tx: Sql,
  databaseUrl: string,
  subjects: string[],
  folder: string,
  signal?: AbortSignal,
) {
  const entries = [];
  const tables: Table[] = [];
  for (const subject of subjects) {
    const { table, unservedColumns } = await tableOf(tx, subject);
    const { count } = await onlyRow(tx.query<{ count: number }>(`SELECT count(*) FROM ${table.sql}`));
    entries.push({ subject, file: FILE, count, table: table.sql, unservedColumns });
    tables.push(...(await partitionTree(tx, table)));
  }
  const oids = [tables.map(({ oid }) => oid)];
  const preamble = await tx.query<{ statement: string }>(PREAMBLE, oids);
  const leftOut = await tx.query<{ mark: string }>(UNRESTORABLE, oids);
  const { snapshot } = await onlyRow(tx.query<{ snapshot: string }>("SELECT pg_export_snapshot() AS snapshot"));

  const [archive, list] = [join(folder, "archive"), join(folder, "list")];
  const { dbname, env } = connectionOf(databaseUrl);
  const patterns = tables.map(({ schema, name }) => `--table=${[schema, name].map(pg.escapeIdentifier).join(".")}`);
  const options = ["--format=custom", "--compress=1", "--encoding=UTF8", "--no-password", "--lock-wait-timeout=60s"];
  const dump = [`--dbname=${dbname}`, `--snapshot=${snapshot}`, `--file=${archive}`, "--strict-names", ...options];
  await text(outputOf("pg_dump", [...dump, ...patterns], { signal, env }));
  const items = (await text(outputOf("pg_restore", ["--list", archive], { signal }))).split("\n");
  const isKept = (item: string) => !UNRESTORABLE_KINDS.test(item) && !leftOut.some(({ mark }) => item.includes(mark));
  await writeFile(list, items.filter(isKept).join("\n"));

  async function* script() {
    yield `SET client_encoding = 'UTF8';\n${preamble.map(({ statement }) => `${statement}\n`).join("")}`;
    const portable = ["--no-owner", "--no-privileges", "--no-tablespaces", "--no-comments"];
    yield* outputOf("pg_restore", [...portable, `--use-list=${list}`, "--file=-", archive], { signal });
  }
  const sha256 = await writeGzipped(join(folder, FILE), script(), signal);
  await Promise.all([rm(archive), rm(list)]);
  return entries.map((entry) => ({ ...entry, sha256 }));
}
