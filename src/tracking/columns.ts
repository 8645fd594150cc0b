import type { Sql } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import type { Declaration } from "./declaration.ts";
import { type Column, columnNamed, type Table } from "./table.ts";
import type { DateRole, TrackedColumn } from "./tracking.ts";

export interface Choice {
  table: Table;
  columns: Column[];
  declaration: Declaration;
  /** From the last run of `track`. */
  earlier: TrackedColumn[];
}

const DATE_ROLES: DateRole[] = ["created_at", "updated_at"];

const earlierNames = ({ earlier, columns }: Choice, chosen: (column: TrackedColumn) => unknown) =>
  earlier
    .filter((column) => chosen(column) && columns.some(({ name }) => name === column.name))
    .map(({ name }) => name);

/** Ids last, so the earlier key stays for as long as it is one. */
export async function chooseKey(sql: Sql, choice: Choice): Promise<Column[]> {
  const { table, columns, declaration, earlier } = choice;
  const indexes = await sql.query<{ numbers: number[] }>("SELECT numbers FROM tidemark.keys_of($1)", [table.oid]);
  const keys = indexes.map(({ numbers }) => numbers.flatMap((wanted) => columns.filter((c) => c.number === wanted)));
  const inKeyOrder = earlier.toSorted((a, b) => (a.key_position ?? 0) - (b.key_position ?? 0));
  const names = declaration.key ?? earlierNames({ ...choice, earlier: inKeyOrder }, (column) => column.key_position);
  const wanted = names.map((name) => columnNamed(table, columns, name));
  if (keys.some((key) => key.length === wanted.length && key.every((column) => wanted.includes(column)))) return wanted;
  if (keys[0] && !declaration.key) return keys[0];
  throw invalid(
    `${table.sql} has no key${declaration.key ? ` on (${names.join(", ")})` : ""}. Add a primary key, or a unique index ` +
      "on NOT NULL columns. It must not be deferrable, partial or on an expression.",
  );
}

/** `updated_at` or, as Prisma spells it, `updatedAt`. */
function dateColumn({ columns, earlier }: Choice, role: DateRole): Column | undefined {
  const earlierName = earlier.find((column) => column.role === role)?.name;
  return (
    columns.find(({ name }) => name === earlierName) ??
    columns.find(({ name }) => name === role) ??
    columns.find(({ name }) => name.toLowerCase() === role.replace("_", ""))
  );
}

/** Prisma would drop any other column of its implicit join tables. */
const isJoinTable = ({ table, columns }: Choice) =>
  table.name.startsWith("_") && columns.map(({ name }) => name).join() === "A,B";

export const missingDates = (choice: Choice) =>
  isJoinTable(choice) ? [] : DATE_ROLES.filter((role) => !dateColumn(choice, role));

function chooseDates(choice: Choice, key: Column[]): Map<Column | undefined, DateRole> {
  const [created, updated] = DATE_ROLES.map((role) => dateColumn(choice, role));
  const canBeSet = (column: Column) =>
    column.kind.startsWith("timestamp") && !column.isGenerated && !column.isPartitionKey && !key.includes(column);
  if (updated && !canBeSet(updated)) {
    throw invalid(
      `Tidemark cannot set ${choice.table.sql}.${updated.name} (${updated.type}): it must be a timestamp that is not ` +
        "generated or part of a key. Change its type, or rename it and Tidemark adds its own.",
    );
  }
  // A created_at that cannot be set is content like any other.
  return new Map([
    [created && canBeSet(created) ? created : undefined, "created_at"],
    [updated, "updated_at"],
  ]);
}

/** Gives every column its role. An ignored column stays ignored until it is named in `serve`. */
export function chooseColumns(choice: Choice, key: Column[]): TrackedColumn[] {
  const { table, columns, declaration } = choice;
  const named = (names: string[] = []) => names.map((name) => columnNamed(table, columns, name));
  const served = named(declaration.serve);
  const stillIgnored = named(earlierNames(choice, ({ role }) => role === "ignored")).filter((c) => !served.includes(c));
  const ignored = [...stillIgnored, ...named(declaration.ignore)];
  const links = named(declaration.datesParent ?? earlierNames(choice, (column) => column.dates_parent));
  const dates = chooseDates(choice, key);
  const roleOf = (column: Column) => dates.get(column) ?? (ignored.includes(column) ? "ignored" : "served");

  return columns.map((column) => {
    const { name, number, madeFrom } = column;
    const role = roleOf(column);
    if (role === "ignored" && key.includes(column)) {
      throw invalid(`${name} is part of the key of ${table.sql}, and so of every id. It cannot be ignored.`);
    }
    const hidden = columns.find((source) => madeFrom.includes(source.number) && roleOf(source) !== "served");
    if (role === "served" && hidden) {
      throw invalid(`${table.sql}.${name} is generated from ${hidden.name}, which is not served. Ignore ${name} too.`);
    }
    const keyPosition = key.indexOf(column) + 1 || null;
    return { field: name, name, number, role, key_position: keyPosition, dates_parent: links.includes(column) };
  });
}
