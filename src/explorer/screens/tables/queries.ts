// The schema of `tables` differs for each database, so its queries are written from `trackedTables`.
import type { Connection } from "../../api/use-pages.ts";
import { isOrdered } from "./conditions.ts";
import type { Relation, Row, Table } from "./table.ts";

const PAGE_SIZE = 25;

interface RowPage extends Connection {
  totalCount: number;
  nodes: Row[];
}

/** The row whose relation is listed. */
export interface Parent {
  id: string;
  table: Table;
  filter: object;
  relation: Relation;
}

export interface RowResult {
  tables: { one: { nodes: Row[] } };
}

export interface RowsResult {
  tables: { page?: RowPage; one?: { nodes: { page: RowPage }[] } };
}

const fieldsOf = ({ columns }: Table) => `id ${columns.map(({ name }) => name).join(" ")}`;

const oneRow = ({ fieldName }: Table, fields: string) =>
  `one: ${fieldName}Collection(filter: $row, first: 1) { nodes { ${fields} } }`;

/** A page of a table, or of one row's relation to it. */
export function rowsQuery(table: Table, parent?: Parent): string {
  const { typeName, fieldName, columns } = table;
  const canOrder = columns.some(isOrdered);
  const declared = [
    `$at: DateTime, $after: String, $filter: ${typeName}Filter`,
    canOrder && `$orderBy: [${typeName}OrderBy!]`,
    parent && `$row: ${parent.table.typeName}Filter`,
  ];
  const page = `page: ${parent?.relation.name ?? `${fieldName}Collection`}
    (filter: $filter, ${canOrder ? "orderBy: $orderBy, " : ""}first: ${PAGE_SIZE}, after: $after) {
      totalCount nodes { ${fieldsOf(table)} } pageInfo { hasNextPage endCursor } }`;
  return `query TableRows(${declared.filter(Boolean).join(", ")}) {
    tables(at: $at) { ${parent ? oneRow(parent.table, page) : page} } }`;
}

const NO_ROWS: RowPage = { totalCount: 0, nodes: [], pageInfo: { hasNextPage: false, endCursor: null } };

export const pageIn = ({ tables }: RowsResult) => tables.page ?? tables.one?.nodes[0]?.page ?? NO_ROWS;

/** One row, with the count of each relation to many, and the row of each relation to one. */
export function rowQuery(table: Table, tableOf: (subject: string) => Table): string {
  const relations = table.relations.map(({ name, isList, target }) =>
    isList ? `${name}(first: 0) { totalCount }` : `${name} { ${fieldsOf(tableOf(target))} }`,
  );
  return `query TableRow($at: DateTime, $row: ${table.typeName}Filter) {
    tables(at: $at) { ${oneRow(table, [fieldsOf(table), ...relations].join(" "))} } }`;
}
