// Random queries, each as GraphQL and as plain SQL that should give the same JSON.
import pg from "pg";
import type { Random } from "../../../bench/data/random.ts";
import { type Column, spelled, type Table } from "./shape.ts";

const literal = pg.escapeLiteral;

/** `sql` takes the alias of the row, and the schema to read. */
interface Both {
  graphql: string;
  sql(row: string, schema: string): string;
}

const COMPARISONS = { eq: "=", neq: "<>", lt: "<", lte: "<=", gt: ">", gte: ">=" };
const DIRECTIONS = ["ASC", "DESC", "ASC_NULLS_FIRST", "DESC_NULLS_LAST"];

const isOrdered = ({ type }: Column) => type !== "jsonb" && !type.startsWith("_");

function graphqlValue(value: unknown, isEnum = false): string {
  if (isEnum) return String(value);
  if (Array.isArray(value)) return `[${value.map((item) => graphqlValue(item))}]`;
  if (typeof value !== "object" || !value) return JSON.stringify(value);
  return `{${Object.entries(value).map(([name, item]) => `${name}: ${graphqlValue(item)}`)}}`;
}

function condition(random: Random, column: Column): Both {
  const { type, samples } = column;
  const is = (operator: string, value: string, test: (sql: string) => string): Both => ({
    graphql: `${column.name}: { ${operator}: ${value} }`,
    sql: (row) => test(`${row}.${column.sql}`),
  });
  if (!samples.length || !random.below(8)) {
    const wanted = random.pick(["NULL", "NOT NULL"]);
    return is("is", wanted.replace(" ", "_"), (sql) => `${sql} IS ${wanted}`);
  }
  const given = ({ json }: Column["samples"][number]) => graphqlValue(json, type === "enum");
  const sample = random.pick(samples);
  if (/^(text|varchar)$/.test(type) && random.below(2)) {
    const letters = [...sample.text];
    const from = random.below(letters.length);
    const part = letters.slice(from, from + 1 + random.below(3)).join("");
    const start = letters.slice(0, from + 1).join("");
    const pattern = `%${part.replaceAll("\\", "_")}${random.pick(["%", "_%", ""])}`;
    return random.pick([
      is("contains", graphqlValue(part), (sql) => `strpos(${sql}, ${literal(part)}) > 0`),
      is("startsWith", graphqlValue(start), (sql) => `starts_with(${sql}, ${literal(start)})`),
      is("like", graphqlValue(pattern), (sql) => `${sql} LIKE ${literal(pattern)}`),
      is("ilike", graphqlValue(pattern.toUpperCase()), (sql) => `${sql} ILIKE ${literal(pattern.toUpperCase())}`),
    ]);
  }
  if (isOrdered(column) && !random.below(4)) {
    const some = Array.from({ length: random.below(12) }, () => random.pick(samples));

    return is("in", `[${some.map(given)}]`, (sql) =>
      some.length ? `${sql} IN (${some.map(({ text }) => literal(text))})` : "false",
    );
  }
  const { eq, neq } = COMPARISONS;
  const operators = type === "bool" ? { eq, neq } : isOrdered(column) ? COMPARISONS : { eq, neq, contains: "@>" };
  const [operator, symbol] = random.pick(Object.entries(operators));
  return is(operator, given(sample), (sql) => `${sql} ${symbol} ${literal(sample.text)}`);
}

function filter(random: Random, table: Table, depth = 2): Both {
  const kind = depth ? random.pick(["and", "or", "or", "not", "", "", ""]) : "";
  if (!kind) {
    const { graphql, sql } = condition(random, random.pick(table.columns));
    return { graphql: `{ ${graphql} }`, sql };
  }
  const parts = Array.from({ length: kind === "not" ? 1 : 2 + random.below(2) }, () =>
    filter(random, table, depth - 1),
  );
  const inner = parts.map(({ graphql }) => graphql).join(", ");
  return {
    graphql: `{ ${kind}: ${kind === "not" ? inner : `[${inner}]`} }`,
    sql: (...place) =>
      `${kind === "not" ? "NOT " : ""}(${parts.map(({ sql }) => `(${sql(...place)})`).join(` ${kind} `)})`,
  };
}

/** Some of a row's columns, and `levels` of relations. */
function selection(random: Random, table: Table, levels: number): Both {
  const columns = table.columns.filter((column) => table.key.includes(column) || random.below(2));
  const fields = columns.map((column): [string, Both] => [
    column.name,
    { graphql: column.name, sql: (row) => spelled(column, row) },
  ]);
  for (let count = levels && 1 + random.below(2); count > 0; count--) {
    const { name, target, on } = random.pick(table.relations);
    const alias = `r${levels}_${count}`;
    const many = name.includes("Collection") ? collection(random, target, levels - 1, 4) : undefined;
    const one = many ? undefined : selection(random, target, levels - 1);
    fields.push([
      alias,
      {
        graphql: `${alias}: ${name}${many ? many.graphql() : `{ ${one?.graphql} }`}`,
        sql: (row, schema) =>
          many?.sql(alias, schema, on(row, alias, schema)) ??
          `(SELECT ${one?.sql(alias, schema)} FROM ${schema}.${target.sql} ${alias} WHERE ${on(row, alias, schema)})`,
      },
    ]);
  }
  return {
    graphql: fields.map(([, { graphql }]) => graphql).join(" "),
    sql: (...place) => `jsonb_build_object(${fields.map(([name, { sql }]) => `'${name}', ${sql(...place)}`)})`,
  };
}

/** A page, forwards or backwards. SQL finds later pages by counting rows, and the API by their cursors. */
function collection(random: Random, table: Table, levels: number, largest: number) {
  const where = random.below(3) ? filter(random, table) : undefined;
  const ordered = new Set(Array.from({ length: random.below(3) }, () => random.pick(table.columns.filter(isOrdered))));
  const order = [...ordered].map((column) => ({ column, direction: random.pick(DIRECTIONS) }));
  const nodes = selection(random, table, levels);
  const size = 1 + random.below(largest);
  const isBackwards = !random.below(4);
  const isCounted = !random.below(2);
  const more = isBackwards ? "hasPreviousPage" : "hasNextPage";
  return {
    /** With a `cursor`, which may be null, it also asks for the next one. */
    graphql(cursor?: string | null) {
      const args = [
        `${isBackwards ? "last" : "first"}: ${size}`,
        cursor && `${isBackwards ? "before" : "after"}: ${JSON.stringify(cursor)}`,
        where && `filter: ${where.graphql}`,
        order.length && `orderBy: [${order.map(({ column, direction }) => `{ ${column.name}: ${direction} }`)}]`,
      ];
      const next =
        cursor === undefined ? "" : `next: pageInfo { cursor: ${isBackwards ? "startCursor" : "endCursor"} }`;
      return `(${args.filter(Boolean).join(", ")}) { ${isCounted ? "totalCount" : ""} pageInfo { more: ${more} } ${next} nodes { ${nodes.graphql} } }`;
    },
    sql(row: string, schema: string, link = "true", page = 0) {
      const sorting = [
        ...order.map(({ column, direction }) => `${row}.${column.sql} ${direction.replaceAll("_", " ")}`),
        ...table.key.map(({ sql }) => `${row}.${sql}`),
      ];
      const place = isBackwards ? "total + 1 - place" : "place";
      return `(WITH matches AS MATERIALIZED (
          SELECT ${row}.*, row_number() OVER (ORDER BY ${sorting}) AS place, count(*) OVER () AS total
          FROM ${schema}.${table.sql} ${row} WHERE ${link} AND (${where?.sql(row, schema) ?? "true"}))
        SELECT jsonb_build_object(${isCounted ? "'totalCount', count(*)," : ""}
          'pageInfo', jsonb_build_object('more', count(*) > ${(page + 1) * size}),
          'nodes', to_jsonb(ARRAY(SELECT ${nodes.sql(row, schema)} FROM matches ${row}
            WHERE ${place} BETWEEN ${page * size + 1} AND ${(page + 1) * size} ORDER BY place))) FROM matches)`;
    },
  };
}

/** One field of `tables`, with two levels of relations. */
export interface RandomQuery {
  graphql(cursor: string | null): string;
  sql(schema: string, page: number): string;
}

export function randomQuery(random: Random, tables: Table[]): RandomQuery {
  const table = random.pick(tables);
  if (random.below(5)) {
    const root = collection(random, table, 2, 8);
    return {
      graphql: (cursor) => `${table.field}Collection${root.graphql(cursor)}`,
      sql: (schema, page) => root.sql("r", schema, "true", page),
    };
  }
  const key = table.key.map((column) => ({ column, ...random.pick(column.samples) }));
  const row = selection(random, table, 2);
  const args = key.map(({ column, json }) => `${column.name}: ${graphqlValue(json, column.type === "enum")}`);
  const where = key.map(({ column, text }) => `r.${column.sql} = ${literal(text)}`).join(" AND ");
  return {
    graphql: () => `${table.field}(${args.join(", ")}) { ${row.graphql} }`,
    sql: (schema) => `(SELECT ${row.sql("r", schema)} FROM ${schema}.${table.sql} r WHERE ${where})`,
  };
}
