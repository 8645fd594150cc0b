import pg from "pg";
import { z } from "zod";
import type { Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import { loadTables } from "./load.ts";
import type { GraphOptions, TrackedTable } from "./model.ts";
import { isMatchable, isRankable } from "./past-index.ts";

const name = z.string().regex(/^[A-Za-z]\w{0,62}$/, "Expected a GraphQL name: a letter, then letters, digits or _");

export const graphOptions = {
  name: name.optional(),
  rename: z.record(z.string(), name).optional(),
  index: z.array(z.array(z.string()).min(1).max(8)).max(16).optional(),
};

/** The statement that saves the options that are given, and keeps the others. Undefined if none is. */
export function saveOptionsSql(subject: string, { name, rename, index }: GraphOptions): string | undefined {
  if (!name && !rename && !index) return undefined;
  return `INSERT INTO tidemark.table_graph AS known (subject, options)
VALUES (${pg.escapeLiteral(subject)}, ${pg.escapeLiteral(JSON.stringify({ name, rename, index }))})
ON CONFLICT (subject) DO UPDATE SET options = known.options || excluded.options`;
}

function checkTable(table: TrackedTable, { name, rename = {}, index = [] }: GraphOptions): void {
  const { subject, columns, relations } = table;
  if (name && table.typeName !== name) throw invalid(`${subject} cannot be named ${name}, which another table is.`);
  for (const [from, to] of Object.entries(rename)) {
    const column = columns.find(({ field }) => field === from);
    if (column ? column.name === to : relations.some((relation) => relation.name === to)) continue;
    throw invalid(
      `${subject} cannot rename ${from} to ${to}. The first must be a served column or a relation, and the second free. ` +
        `Its fields are: ${[...columns, ...relations].map((field) => field.name).join(", ")}.`,
    );
  }
  for (const fields of index) {
    for (const [place, wanted] of fields.entries()) {
      const column = columns.find(({ field }) => field === wanted);
      if (!column) throw invalid(`${subject} serves no column ${JSON.stringify(wanted)} to index.`);
      if (isMatchable(column) || (place === fields.length - 1 && isRankable(column))) continue;
      throw invalid(`The past of ${subject} cannot be indexed by ${wanted} (${column.declaredType}) in that place.`);
    }
  }
}

/** Refuses options, by subject, that have been saved and cannot be followed. */
export async function checkOptions(sql: Sql, given: [subject: string, options: GraphOptions][]): Promise<void> {
  if (!given.some(([subject, options]) => saveOptionsSql(subject, options))) return;
  const { tables } = await loadTables(sql);
  for (const [subject, options] of given) {
    const table = tables.get(subject);
    if (table) checkTable(table, options);
  }
}
