import { expect, onTestFinished, test } from "vitest";
import { track } from "../../src/tracking/track.ts";
import { eraseIn, SECRET, tablesHolding } from "../erasure/erasing.ts";
import { hasPostgres } from "../support/postgres.ts";
import { startTidemark } from "../support/tidemark.ts";
import { openTenants } from "../tenants/tenants.ts";
import { createRole, startTracking } from "../tracking/tracked.ts";
import { FAMILY, FAMILY_TABLES, instantOf } from "./library.ts";

const ROWS = `INSERT INTO parent VALUES (1, '${SECRET}'), (2, 'b'), (3, '${SECRET}');
  INSERT INTO child VALUES (1, 1, 5), (2, 2, 6), (3, 3, 7)`;

const tablesAt = (at: string | null, selection: string) => `{ tables(at: ${JSON.stringify(at)}) { ${selection} } }`;

test("erased values and rows are in no field, filter, order, cursor, relation or index, while the table still has them", async () => {
  const t = await startTracking(
    `${FAMILY}; ${ROWS}`,
    { table: "parent", public: true, index: [["name"]] },
    FAMILY_TABLES[1]!,
  );
  const selection = `parentCollection(orderBy: { name: DESC }) { totalCount edges { cursor node { name childCollection { totalCount } } } }
    found: parentCollection(filter: { name: { eq: "${SECRET}" } }) { totalCount }
    childCollection { nodes { size parent { rowId } } }`;
  const before = await instantOf(t);
  await t.query(tablesAt(null, selection));
  await eraseIn(t, { id: "public.parent:1", fields: ["name"] });
  await eraseIn(t, { id: "public.parent:3" });
  await eraseIn(t, { id: "public.child:2", fields: ["parent_id"] });
  await eraseIn(t, { subject: "public.child", fields: ["size"] });
  for (const at of [null, before]) {
    const { tables } = await t.admin.query(tablesAt(at, selection));
    expect(tables).toMatchObject({
      parentCollection: {
        totalCount: 2,
        edges: [
          { node: { name: null, childCollection: { totalCount: 1 } } },
          { node: { name: "b", childCollection: { totalCount: 0 } } },
        ],
      },
      found: { totalCount: 0 },
      childCollection: { nodes: [{ rowId: 1 }, null, null].map((parent) => ({ size: null, parent })) },
    });
    expect(Buffer.from(tables.parentCollection.edges[0].cursor, "base64url").toString()).not.toContain(SECRET);
  }
  expect(await tablesHolding(t)).toEqual([]);
  expect((await t.query(`{ row(id: "public.parent:3") { ... on Parent { rowId name } } }`)).row).toEqual({
    rowId: null,
    name: null,
  });
});

test.each([
  [
    "is replaced under its name",
    `ALTER TABLE parent RENAME name TO old; ALTER TABLE parent ADD name text DEFAULT 'new ${SECRET}'; ALTER TABLE parent DROP old`,
  ],
  ["gains row security", "ALTER TABLE parent ENABLE ROW LEVEL SECURITY"],
  ["is ignored", { table: "parent", ignore: ["name"] }],
  ["is made private", { table: "parent", public: false }],
])("what %s is refused at once, before the schema follows", async (_, change) => {
  const t = await startTracking(`${FAMILY}; ${ROWS}`, ...FAMILY_TABLES);
  const query = tablesAt(null, "child(rowId: 1) { parent { name } }");
  expect((await t.query(query)).tables.child.parent.name).toBe(SECRET);
  await (typeof change === "string" ? t.db.query(change) : track(t.db, [change]));
  const reply = await t.post(query);
  expect(reply.errors[0].extensions.code).toMatch(/UNAVAILABLE|INVALID_PARAMETER/);
  expect(JSON.stringify(reply)).not.toContain(SECRET);
});

test("a tenant gets its own rows by every field, and nothing from before a row came to it", async () => {
  const access = { name: "claims.tenant" };
  const t = await openTenants(
    `${FAMILY}; INSERT INTO parent VALUES (1, 'acme'), (2, 'bolt'); INSERT INTO child VALUES (1, 1, 5), (2, 2, 6)`,
    [{ table: "parent", public: true, access }, FAMILY_TABLES[1]!],
  );
  onTestFinished(t.close);
  const before = await instantOf(t);
  await t.sql("UPDATE parent SET name = 'bolt' WHERE id = 1");
  async function seenBy(tenant: string | undefined, at: string | null) {
    const { tables, node, row } = await t.as(tenant).query(`{
      tables(at: ${JSON.stringify(at)}) { parent(rowId: 1) { version versions { nodes { name } } } parentCollection { totalCount }
        childCollection { nodes { parent { rowId } } } }
      node(id: "${at ? `at/${at}/` : ""}public.parent:1") { ... on Parent { name } }
      row(id: "public.child:1") { ... on Child { parent { name } } } }`);
    const parents = tables.childCollection.nodes.map(({ parent }: any) => parent?.rowId);
    return [tables.parent, tables.parentCollection.totalCount, parents, node?.name, row.parent?.name];
  }
  const only = (name: string) => ({ version: 1, versions: { nodes: [{ name }] } });
  const NOTHING = [null, 0, [undefined, undefined], undefined, undefined];
  expect(await seenBy("bolt", null)).toEqual([only("bolt"), 2, [1, 2], "bolt", "bolt"]);
  expect(await seenBy("bolt", before)).toEqual([null, 1, [undefined, 2], undefined, "bolt"]);
  expect(await seenBy("acme", before)).toEqual([only("acme"), 1, [1, undefined], "acme", undefined]);
  expect(await seenBy("acme", null)).toEqual(NOTHING);
  expect([await seenBy(undefined, null), await seenBy(undefined, before)]).toEqual([NOTHING, NOTHING]);
});

test.runIf(hasPostgres)("the present is of one instant while a writer commits, in its versions too", async () => {
  const t = await startTracking(
    `${FAMILY}; INSERT INTO parent VALUES (1, '0'); INSERT INTO child VALUES (1, 1, 0)`,
    ...FAMILY_TABLES,
  );
  let isWriting = true;
  const writer = (async () => {
    for (let step = 1; isWriting; step++)
      await t.db.query(`UPDATE parent SET name = '${step}'; UPDATE child SET size = ${step}`);
  })();
  const seen = [];
  for (let read = 0; read < 40; read++) {
    const { parent, child } = (
      await t.query(
        tablesAt(null, "parent(rowId: 1) { name version } child(rowId: 1) { size document parent { name } }"),
      )
    ).tables;
    seen.push(
      new Set([Number(parent.name), parent.version - 1, child.size, child.document.size, Number(child.parent.name)])
        .size,
    );
  }
  isWriting = false;
  await writer;
  expect(new Set(seen)).toEqual(new Set([1]));
});

test.runIf(hasPostgres)("a policy that hides rows from Tidemark's own role takes none out of the present", async () => {
  const owner = await startTracking(
    `${FAMILY}; ${ROWS}`,
    ...FAMILY_TABLES.map((table) => ({ ...table, everyRow: true })),
  );
  const { name, url } = await createRole(owner);
  await owner.sql(`GRANT USAGE ON SCHEMA tidemark TO ${name}; GRANT ALL ON ALL TABLES IN SCHEMA tidemark, public TO ${name};
    GRANT ALL ON ALL SEQUENCES IN SCHEMA tidemark TO ${name}`);
  const t = await startTidemark({ env: { DATABASE_URL: url } });
  const query = tablesAt(null, "child(rowId: 2) { id size parent { name } } parentCollection { totalCount }");
  const before = await t.query(query);
  await owner.sql("ALTER TABLE parent ENABLE ROW LEVEL SECURITY");
  expect([await t.query(query), before.tables.parentCollection]).toEqual([before, { totalCount: 3 }]);
});
