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
import { readPrerequisites } from "./prerequisites.ts";

const FILE = "tables.sql.gz";

// A reuser's database lacks the functions of triggers and indexes, the roles of policies, and the tables not named.
const UNRESTORABLE = `
  SELECT format('; %s %s ', tableoid, oid) AS mark FROM pg_constraint
  WHERE conrelid = ANY ($1) AND contype = 'f' AND confrelid <> ALL ($1)
  UNION SELECT format('; %s %s ', classid, objid) FROM pg_depend JOIN pg_index ON objid = indexrelid
  WHERE indrelid = ANY ($1) AND classid = 'pg_class'::regclass AND refclassid IN ('pg_proc'::regclass, 'pg_opclass'::regclass)`;
const UNRESTORABLE_KINDS = /^\d+; \d+ \d+ (TRIGGER|POLICY|ROW SECURITY|PUBLICATION TABLE|RULE) /;
const SCHEMA = /^\d+; \d+ \d+ SCHEMA /;

const isAmong = (objects: { mark: string }[], item: string) => objects.some(({ mark }) => item.includes(mark));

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
  const oids = tables.map(({ oid }) => oid);
  const needed = await readPrerequisites(tx, oids);
  const sequences = needed.flatMap(({ schema, sequence, mark, isOwn }) =>
    schema && sequence && !isOwn ? [{ schema, name: sequence, mark }] : [],
  );
  const leftOut = await tx.query<{ mark: string }>(UNRESTORABLE, [oids]);
  const { snapshot } = await onlyRow(tx.query<{ snapshot: string }>("SELECT pg_export_snapshot() AS snapshot"));

  const [tablesArchive, othersArchive, list] = [join(folder, "tables"), join(folder, "others"), join(folder, "list")];
  const { dbname, env } = connectionOf(databaseUrl);
  const options = ["--format=custom", "--compress=1", "--encoding=UTF8", "--no-password", "--lock-wait-timeout=60s"];
  const dump = (archive: string, choice: string[]) =>
    text(
      outputOf(
        "pg_dump",
        [`--dbname=${dbname}`, `--snapshot=${snapshot}`, `--file=${archive}`, ...options, ...choice],
        {
          signal,
          env,
        },
      ),
    );
  const patterns = [...tables, ...sequences].map(
    ({ schema, name }) => `--table=${[schema, name].map(pg.escapeIdentifier).join(".")}`,
  );
  await dump(tablesArchive, ["--strict-names", ...patterns]);
  await dump(othersArchive, ["--schema-only", "--exclude-table=*.*", "--no-blobs", "--no-subscriptions"]);

  async function* restore(archive: string, isKept: (item: string) => boolean) {
    const items = (await text(outputOf("pg_restore", ["--list", archive], { signal }))).split("\n");
    await writeFile(list, items.filter(isKept).join("\n"));
    const portable = ["--no-owner", "--no-privileges", "--no-tablespaces", "--no-comments"];
    yield* outputOf("pg_restore", [...portable, `--use-list=${list}`, "--file=-", archive], { signal });
  }

  async function* script() {
    const schemas = new Set(needed.flatMap(({ schema }) => (schema ? [pg.escapeIdentifier(schema)] : [])));
    yield `SET client_encoding = 'UTF8';\n${[...schemas].map((name) => `CREATE SCHEMA IF NOT EXISTS ${name};\n`).join("")}`;
    // Sequences come first, because a domain's default may draw from one.
    yield* restore(tablesArchive, (item) => isAmong(sequences, item));
    yield* restore(othersArchive, (item) => isAmong(needed, item) && !SCHEMA.test(item));
    const isOthersOwner = (item: string) =>
      sequences.some(({ schema, name }) => item.includes(` SEQUENCE OWNED BY ${schema} ${name} `));
    yield* restore(
      tablesArchive,
      (item) => !UNRESTORABLE_KINDS.test(item) && !isAmong([...leftOut, ...sequences], item) && !isOthersOwner(item),
    );
  }
  const sha256 = await writeGzipped(join(folder, FILE), script(), signal);
  await Promise.all([tablesArchive, othersArchive, list].map((path) => rm(path)));
  return entries.map((entry) => ({ ...entry, sha256 }));
}
