// The present, read from the application's own tables through its own indexes.
import type { Filter } from "./filter.ts";
import type { TableColumn, TrackedTable } from "./model.ts";
import { literal, liveRow } from "./row-sql.ts";
import type { Draft, PlanKind, Search, Source } from "./source.ts";

const WAITING = "waiting AS MATERIALIZED (SELECT record_id, xact FROM tidemark.waiting_note)";

const RANGES = ["gt", "gte", "lt", "lte"];

/** A plan that is kept for all values is safe only where no value could call for another. */
function planFor({ table, matches, first, through, isCount }: Search, parts: Filter[]): PlanKind {
  const conditions = parts.flatMap((part) => ("column" in part ? part : []));
  const equal = [...matches, ...conditions.filter(({ operator }) => operator === "eq")].map(({ column }) => column);
  if (table.key.every((column) => equal.includes(column))) return "short";
  if (through) return parts.length ? "custom" : "indexed";
  const order = first?.order.filter(({ column }) => !equal.includes(column)) ?? [];
  const isOneRange = parts.every(
    (part) =>
      "column" in part &&
      (part.operator === "eq" || (part.column === order[0]?.column && RANGES.includes(part.operator))),
  );
  const count = new Set(equal).size;
  const startsWithEqual = (index: TableColumn[]) =>
    index.length >= count && index.slice(0, count).every((column) => equal.includes(column));
  const fitting = isOneRange ? table.indexes.filter(startsWithEqual) : [];
  const isInOrder = (index: TableColumn[]) =>
    order.every(
      ({ column, isDescending, hasNullsFirst }, place) =>
        column === index[count + place] &&
        !column.erased &&
        isDescending === order[0]?.isDescending &&
        (column.isNotNull || hasNullsFirst === isDescending),
    );
  if (!isCount && fitting.some(isInOrder)) return "short";
  const isJoined = table.indexes.some(([leading]) => matches.some(({ column }) => column === leading));
  return isJoined && !parts.length ? "indexed" : "custom";
}

export function liveSource(draft: Draft): Source {
  function clauses(search: Search, more: string[] = []): string {
    const { table, alias, matches, through } = search;
    const row = liveRow(table, alias);
    const restriction = draft.restrict(search);
    draft.needs(planFor(through ? { ...search, matches: [] } : search, restriction.parts));
    const joins = matches.flatMap(({ column, typed }) =>
      [row.value(column), row.indexed?.(column)].flatMap((value) => (value ? `${value} = ${typed}` : [])),
    );
    const linked = through ? [`EXISTS (SELECT ${clauses(through, joins)})`] : joins;
    return `FROM ${table.sql} ${alias} WHERE ${[...linked, ...more, restriction.sql(row), row.where ?? "true"].join(" AND ")}`;
  }
  return {
    clauses: (search) => clauses(search),
    row: liveRow,
    canBeNull: (_, { isNotNull, erased, type }) => !isNotNull || !!erased || type.kind === "json",
    version(table: TrackedTable, alias: string) {
      draft.shared.add(WAITING);
      const { version } = draft.access.ownVersion(table, "v", draft.parameters);
      return `(SELECT json_build_array(${version}, v.size, v.version, ARRAY(SELECT xact::text FROM waiting WHERE record_id = live.id))
        FROM (SELECT ${liveRow(table, alias).id} AS id OFFSET 0) live LEFT JOIN LATERAL (
          SELECT * FROM tidemark.version WHERE record_id = live.id ORDER BY version DESC LIMIT 1) v ON true)`;
    },
    isAsModelled: ({ sql, shape }) =>
      `tidemark.served_shape(${literal(sql)}, '{${shape.numbers}}') = ${literal(shape.hash)}`,
  };
}
