import { onlyRow, type Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { partitionTree, readColumns, type Table } from "./table.ts";
import { readLayout } from "./tracking.ts";
import { type Compiled, datesCode, type Versioning, versionsCode } from "./trigger-code.ts";

const functionsOf = (id: number) => ({
  dates: `tidemark.tracked_${id}_dates`,
  versions: `tidemark.tracked_${id}_versions`,
});

export const dropTriggersSql = (id: number) =>
  `DROP FUNCTION IF EXISTS ${Object.values(functionsOf(id)).join(", ")} CASCADE`;

function functionSql(name: string, settings: string, code: string) {
  let quote = "$code$";
  while (code.includes(quote)) quote = `$_${quote.slice(1)}`;
  return `CREATE OR REPLACE FUNCTION ${name}() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET extra_float_digits = 1${settings} AS ${quote}${code} ${quote}`;
}

/** A statement fires the statement triggers only of the table that it names, so each partition gets its own. */
function triggersSql({ id, table, columns }: Compiled, tree: Table[]): string[] {
  const { dates, versions } = functionsOf(id);
  // ALWAYS, because bulk loaders turn ordinary triggers off with session_replication_role.
  const create = (name: string, event: string, on: Table, options: string, run: string) =>
    `CREATE OR REPLACE TRIGGER "${name}" ${event} ON ${on.sql} ${options} EXECUTE FUNCTION ${run}();
ALTER TABLE ${on.sql} ENABLE ALWAYS TRIGGER "${name}"`;
  const isPartitioned = table.kind === "p";
  // Spares an identical row the call. A condition on the whole row depends on no column.
  const unlessSame = isPartitioned || columns.some((column) => column.isGenerated) ? "" : " WHEN (OLD.* *<> NEW.*)";
  const perStatement = (on: Table) => [
    create("tidemark_insert", "AFTER INSERT", on, "REFERENCING NEW TABLE AS written", versions),
    create("tidemark_update", "AFTER UPDATE", on, "REFERENCING NEW TABLE AS written", versions),
    create("tidemark_delete", "AFTER DELETE", on, "REFERENCING OLD TABLE AS written", versions),
    create("tidemark_truncate", "BEFORE TRUNCATE", on, "FOR EACH STATEMENT", versions),
  ];
  const forLaterPartitions = [
    create("tidemark_row", "AFTER INSERT OR UPDATE OR DELETE", table, "FOR EACH ROW", versions),
    ...tree.filter(({ kind }) => kind === "r").map((leaf) => `ALTER TABLE ${leaf.sql} DISABLE TRIGGER tidemark_row`),
    // Whoever adds a partition copies the row triggers to it.
    `GRANT EXECUTE ON FUNCTION ${dates}, ${versions} TO ${table.owner}`,
  ];
  return [
    `REVOKE EXECUTE ON FUNCTION ${dates}, ${versions} FROM PUBLIC`,
    // Triggers run in order of name, and these two have the last word.
    create("~tidemark_created", "BEFORE INSERT", table, "FOR EACH ROW", dates),
    create("~tidemark_dates", "BEFORE UPDATE", table, `FOR EACH ROW${unlessSame}`, dates),
    ...tree.flatMap(perStatement),
    ...(isPartitioned ? forLaterPartitions : []),
  ];
}

const versioningSql = (touched: string) => `tidemark.versioning_code($1, ${touched}, kept => 'row_dates')`;

/** The statements that give a table the triggers for its present shape. */
export async function compileTriggers(sql: Sql, id: number, subject: string, table: Table): Promise<string[]> {
  const layout = await readLayout(sql, id, table);
  if (layout.obstacle) throw invalid(`${table.sql} cannot be tracked: ${layout.obstacle}.`);
  const versioning = await onlyRow(
    sql.query<Versioning>(
      `SELECT ${versioningSql("$2")} AS "anyRows", ${versioningSql("tidemark.only_changed($2, $4)")} AS "changedRows",
         ${versioningSql("$3")} AS "anyAsWritten", ${versioningSql("tidemark.only_changed($3, $4)")} AS "changedAsWritten"`,
      [subject, layout.touched, layout.touched_as_written, layout.was_changed],
    ),
  );
  const compiled = { id, subject, table, layout, columns: await readColumns(sql, table) };
  const { dates, versions } = functionsOf(id);
  return [
    functionSql(dates, "", datesCode(compiled)),
    // Plans outlive the table sizes they were made for, so every join is held to an index look-up.
    functionSql(versions, " SET enable_seqscan = off SET jit = off", versionsCode(compiled, versioning)),
    ...triggersSql(compiled, await partitionTree(sql, table)),
  ];
}
