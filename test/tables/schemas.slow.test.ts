import { expect, test } from "vitest";
import { readCatalogStamp } from "../../src/tracking/catalog-stamp.ts";
import { track } from "../../src/tracking/track.ts";
import { eventually, startTidemark } from "../support/tidemark.ts";
import { startTracking, startUnserved } from "../tracking/tracked.ts";
import { FAMILY, FAMILY_TABLES, instantOf } from "./library.ts";

test("keys and foreign keys of any type find their rows, now and in the past", async () => {
  const KEYS = {
    bytea: ["'\\x00ff'", '"\\\\x00ff"'],
    numeric: ["1.50", "1.5"],
    "char(4)": ["'ab'", '"ab"'],
    timestamptz: ["'2026-01-01 01:00:00.000001+01'", '"2026-01-01T00:00:00.000001Z"'],
    text: [`E'"a\\n'`, '"\\"a\\n"'],
    inet: ["'192.0.2.1'", '"192.0.2.1"'],
    "int[]": ["'{1,2}'", "[1, 2]"],
    float8: ["1e300", "1e300"],
  };
  const keys = Object.entries(KEYS);
  const t = await startTracking(
    keys
      .map(
        ([type, [value]], n) => `CREATE TABLE k${n} (key ${type} PRIMARY KEY, up_id ${type} REFERENCES k${n});
          INSERT INTO k${n} VALUES (${value}, ${type === "numeric" ? "1.500" : value})`,
      )
      .join(";"),
    ...keys.map((_, n) => ({ table: `k${n}`, public: true })),
  );
  for (const [n, [type, [, value]]] of keys.entries()) {
    const related = `up { version } page: k${n}Collection { totalCount pageInfo { endCursor } }`;
    const expected = { up: { version: 1 }, page: { totalCount: 1 } };
    for (const at of [null, await instantOf(t)]) {
      const read = async (selection: string) =>
        (await t.query(`{ tables(at: ${JSON.stringify(at)}) { found: ${selection} } }`)).tables.found;
      const { id, ...row } = await read(`k${n}(key: ${value}) { id ${related} }`);
      const { node } = await t.query(`query ($id: ID!) { node(id: $id) { ... on K${n} { ${related} } } }`, { id });
      const rest = await read(`k${n}Collection(after: "${row.page.pageInfo.endCursor}") { nodes { id } }`);
      expect([type, row, node, rest]).toMatchObject([type, expected, expected, { nodes: [] }]);
    }
  }
});

test("a foreign key of a partition is a relation of its table", async () => {
  const t = await startTracking(
    `${FAMILY}; CREATE TABLE visit (day int PRIMARY KEY, parent_id int, child_id int) PARTITION BY RANGE (day);
    CREATE TABLE early (child_id int, parent_id int REFERENCES parent, day int NOT NULL);
    ALTER TABLE visit ATTACH PARTITION early FOR VALUES FROM (0) TO (10);
    CREATE TABLE late PARTITION OF visit (FOREIGN KEY (parent_id) REFERENCES parent) DEFAULT;
    INSERT INTO parent VALUES (1, 'a'); INSERT INTO visit VALUES (2, 1), (20, 1)`,
    ...FAMILY_TABLES,
    { table: "visit", public: true },
  );
  const query =
    "query ($at: DateTime) { tables(at: $at) { visit(day: 2) { parent { visitCollection { totalCount } } } } }";
  for (const at of [null, await instantOf(t)]) {
    expect((await t.query(query, { at })).tables.visit).toEqual({ parent: { visitCollection: { totalCount: 2 } } });
  }

  await t.sql("ALTER TABLE late ADD FOREIGN KEY (child_id) REFERENCES child");
  const relations = async () =>
    (await t.query("{ trackedTables { relations { name } } }")).trackedTables.at(-1).relations;
  await expect.poll(relations).toEqual([{ name: "parent" }, { name: "child" }]);
});

test("names give way to the built-in ones, to extend's and to earlier tables, and the config chooses others", async () => {
  const t = await startTidemark({
    extend(builder, { Row }) {
      builder.objectRef("Star").implement({ fields: (t) => ({ count: t.int({ resolve: () => 1 }) }) });
      builder.objectField(Row, "width", (t) => t.int({ resolve: (row) => Object.keys(row.document).length }));
    },
  });
  await t.sql(`CREATE SCHEMA sales; CREATE TYPE status AS ENUM ('true', 'é 1', 'e_1'); ${FAMILY};
    CREATE TABLE star ("ID" int PRIMARY KEY, row_id int, "or" status, "2fa" int, "año" int, "я" int, "__typename" int, "a b" int, a_b int, constructor int REFERENCES parent,
      value_of_id int REFERENCES parent);
    CREATE TABLE sales.star (id int PRIMARY KEY); CREATE TABLE query (id int PRIMARY KEY);
    CREATE TABLE parent_version (id int PRIMARY KEY); CREATE TABLE parent_collection (id int PRIMARY KEY);
    INSERT INTO star ("ID", "or") VALUES (1, 'é 1')`);
  const others = ["star", "sales.star", "query", "parent_version", "parent_collection"].map((table) => ({
    table,
    public: true,
  }));
  const child = { table: "child", public: true, name: "Kid", rename: { size: "height", parent: "mother" } };
  await track(t.db, [FAMILY_TABLES[0]!, child, ...others]);
  await t.reload();
  const { trackedTables, tables } =
    await t.query(`{ trackedTables { typeName fieldName columns { name enumValues } relations { name } }
    tables { star(rowId: 1) { rowOr width valueOf { id } } starCollection(filter: { rowOr: { neq: true_ } }, orderBy: { rowId: ASC }) { totalCount } } }`);
  expect(
    trackedTables.map(({ typeName, fieldName, columns, relations }: any) =>
      [typeName, fieldName, ...[...columns, ...relations].map(({ name }) => name)].join(" "),
    ),
  ).toEqual([
    "Parent parent rowId name kidCollection starCollection starCollectionByValueOf",
    "Kid kid rowId parentId height mother",
    "StarRow star rowId rowRowId rowOr _2fa ano u44f typename aB rowAB rowConstructor valueOfId parent valueOf",
    "SalesStar salesStar rowId",
    "QueryRow query rowId",
    "ParentVersionRow parentVersion rowId",
    "PublicParentCollection publicParentCollection rowId",
  ]);
  expect(tables).toEqual({ star: { rowOr: "e_1_", width: 11, valueOf: null }, starCollection: { totalCount: 1 } });
  for (const options of [{ name: "Parent" }, { rename: { size: "id" } }, { rename: { nope: "x" } }]) {
    await expect(track(t.db, [{ table: "child", ...options }])).rejects.toThrow(/cannot (be named|rename)/);
  }
});

test("a subscriber gets each event's record with its relations as they are then", async () => {
  const t = await startTracking(`${FAMILY}; INSERT INTO parent VALUES (1, 'a')`, ...FAMILY_TABLES);
  const seen = await t.subscribe("record { ... on Child { size parent { name } } }", {
    filter: { subjects: ["public.child"] },
  });
  await t.sql("INSERT INTO child VALUES (1, 1, 1)");
  await eventually(() => expect(seen.events).toHaveLength(1));
  await t.sql("UPDATE parent SET name = 'b'; UPDATE child SET size = 2");
  await eventually(() => expect(seen.events).toHaveLength(2));
  expect(seen.events.map(({ record }) => record)).toEqual([
    { size: 1, parent: { name: "a" } },
    { size: 2, parent: { name: "b" } },
  ]);
  await seen.close();
});

test("the look at the catalog is planned below the cost at which Postgres compiles a statement", async () => {
  const { db } = await startUnserved(FAMILY, ...FAMILY_TABLES);
  const lookup = async (text: string) => [{ stamp: (await db.query<any>(`EXPLAIN (FORMAT JSON) ${text}`))[0] }];
  const explained: any = await readCatalogStamp({ lookup } as never);
  // The default of jit_above_cost.
  expect(explained["QUERY PLAN"][0].Plan["Total Cost"]).toBeLessThan(100_000);
});
