import { expect, test } from "vitest";
import { digestOf } from "../../src/client/digest.ts";
import { hasPostgres } from "../support/postgres.ts";
import { startTracking } from "./tracked.ts";
import { OWN_TYPES, VALUES } from "./values.ts";

test("every type has one spelling, whatever the writer's session, in a table of over 50 columns", async () => {
  const cases = [...VALUES, ...VALUES];
  const t = await startTracking(
    `${OWN_TYPES}
     CREATE TABLE t (id int PRIMARY KEY, ${cases.map(([type], n) => `c${n} ${type}`)}); INSERT INTO t VALUES (1)`,
    "t",
  );
  await t.sql(`SET LOCAL TimeZone = 'Asia/Tokyo'; SET LOCAL DateStyle = 'SQL, DMY'; SET LOCAL bytea_output = escape;
    SET LOCAL IntervalStyle = postgres_verbose; SET LOCAL extra_float_digits = -5; SET LOCAL search_path = '';
    UPDATE public.t SET ${cases.map(([, literal], n) => `c${n} = '${literal}'`)}`);
  const { row } = await t.admin.query(`{ row(id: "public.t:1") { document } }`);
  expect(row.document).toEqual({ id: 1, ...Object.fromEntries(cases.map(([, , spelled], n) => [`c${n}`, spelled])) });
  expect((await t.documents("public.t:1"))[0]).toEqual({
    id: 1,
    ...Object.fromEntries(cases.map((_, n) => [`c${n}`, null])),
  });
  expect(await t.eventsOf(() => t.track("t"))).toEqual([]);
});

test("JSON that is only spelled differently is no change", async () => {
  const t = await startTracking(
    `CREATE TABLE t (id int PRIMARY KEY, j json); INSERT INTO t VALUES (1, '{"a":1,"b":2}')`,
    { table: "t", dates: true },
  );
  expect(await t.eventsOf(`UPDATE t SET j = '{"b": 2.0, "a": 1}'`)).toEqual([]);
  expect(await t.value("SELECT updated_at = created_at FROM t")).toBe(true);
});

test("a value too large to serve stands as its hash", async () => {
  const t = await startTracking("CREATE TABLE t (id int PRIMARY KEY, a text, b bytea)", "t");
  await t.sql("INSERT INTO t VALUES (1, repeat('x', 9000000), repeat('x', 9000000)::bytea)");
  const hash = `sha256:${await t.value("SELECT encode(sha256(b), 'hex') FROM t")}`;
  expect(await t.documents("public.t:1")).toEqual([{ id: 1, a: hash, b: hash }]);
});

test("any key gives its own id, which fits an index and a digest", async () => {
  const t = await startTracking(
    `CREATE SCHEMA "Odd.One"; CREATE TABLE "Odd.One"."a:""b' $code$ %s" ("K ""%I" text PRIMARY KEY);
     CREATE TABLE pairs (a text, b text, PRIMARY KEY (a, b))`,
    `"Odd.One"."a:""b' $code$ %s"`,
    "pairs",
  );
  const keys = ["", "plain é", "a\tb\n", '"a\\tb\\n"', "x".repeat(2600), "\t".repeat(900)];
  await t.sql(`INSERT INTO "Odd.One"."a:""b' $code$ %s" SELECT unnest($1::text[])`, [keys]);
  await t.sql("INSERT INTO pairs SELECT unnest($1::text[]), 'V2'", [keys]);
  for (const subject of [`"Odd.One"."a:\\"b' $code$ %s"`, "public.pairs"]) {
    const { sync } = await t.admin.query(
      "query ($subject: String!) { sync(subject: $subject) { digest nodes { ... on Version { id: subjectId document } } } }",
      { subject },
    );
    expect(sync.nodes).toHaveLength(keys.length);
    expect(sync.nodes.filter(({ id }) => /[\t\n]/.test(id))).toEqual([]);
    expect(sync.digest).toBe(await digestOf(subject, sync.nodes));
  }
  expect(await t.documents('public.pairs:["plain é","V2"]')).toEqual([{ a: "plain é", b: "V2" }]);
});

test.each([
  ["int PRIMARY KEY", "1", "2"],
  ["numeric PRIMARY KEY", "1.0", "1.00"],
  ["text NOT NULL UNIQUE", "a", "b"],
])("a changed key (%s) removes one record and creates another", async (definition, from, to) => {
  const t = await startTracking(`CREATE TABLE t (k ${definition}); INSERT INTO t VALUES ('${from}')`, "t");
  expect(await t.eventsOf(`UPDATE t SET k = '${to}'`)).toEqual([`created public.t:${to}`, `removed public.t:${from}`]);
});

test("generated columns are served, and can be the key", async () => {
  const t = await startTracking(
    "CREATE TABLE t (n int, note text, k int GENERATED ALWAYS AS (n * 2) STORED PRIMARY KEY); INSERT INTO t VALUES (1)",
    "t",
  );
  expect(await t.eventsOf("UPDATE t SET n = n")).toEqual([]);
  expect(await t.eventsOf("UPDATE t SET note = 'a'")).toEqual(["updated public.t:2"]);
  expect(await t.eventsOf("UPDATE t SET n = 2")).toEqual(["created public.t:4", "removed public.t:2"]);
  expect(await t.documents("public.t:4")).toEqual([{ n: 2, note: "a", k: 4 }]);
});

test("MERGE, cascades and nested triggers each leave one version of what the table holds", async () => {
  const t = await startTracking(
    `CREATE TABLE t (id int PRIMARY KEY, n int, a int REFERENCES t ON UPDATE CASCADE ON DELETE CASCADE, b int REFERENCES t ON UPDATE CASCADE);
     INSERT INTO t VALUES (1, 0, NULL, NULL), (2, 0, 1, 1), (3, 0, NULL, NULL), (4, 0, NULL, NULL);
     CREATE FUNCTION cap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE t SET n = 9 WHERE id = NEW.id; RETURN NULL; END';
     CREATE TRIGGER cap AFTER UPDATE ON t FOR EACH ROW WHEN (NEW.n > 9) EXECUTE FUNCTION cap()`,
    "t",
  );
  expect(
    await t.eventsOf(`MERGE INTO t USING (VALUES (3), (4), (5)) s (id) ON s.id = t.id WHEN MATCHED AND t.id = 3 THEN DELETE
      WHEN MATCHED THEN UPDATE SET n = 50 WHEN NOT MATCHED THEN INSERT VALUES (s.id)`),
  ).toEqual(["created public.t:5", "removed public.t:3", "updated public.t:4"]);
  expect((await t.documents("public.t:4")).map(({ n }) => n)).toEqual([0, 9]);
  await t.sql("UPDATE t SET id = 7 WHERE id = 1");
  expect((await t.documents("public.t:2")).at(-1)).toEqual({ id: 2, n: 0, a: 7, b: 7 });
  expect(await t.eventsOf("DELETE FROM t WHERE id = 7")).toEqual(["removed public.t:2", "removed public.t:7"]);
  expect(await t.eventsOf("TRUNCATE t")).toEqual(["removed public.t:4", "removed public.t:5"]);
});

test.skipIf(!hasPostgres)("concurrent writers leave history level with the table", async () => {
  const t = await startTracking("CREATE TABLE t (id int PRIMARY KEY, n int)", "t");
  const writes = [
    "INSERT INTO t VALUES ($1, 0) ON CONFLICT (id) DO UPDATE SET n = t.n + 1",
    "DELETE FROM t WHERE id = $1",
    "UPDATE t SET id = (id + 1) % 5 WHERE id = $1",
    "UPDATE t SET n = n % 2 WHERE id = $1",
  ];
  await Promise.all(
    [1, 3, 7, 9].map(async (stride) => {
      const writer = await t.session();
      for (let step = 0; step < 150; step++) {
        await writer.query(writes[(step * stride) % 4], [(step + stride) % 5]).catch((error) => {
          if (error.constraint !== "t_pkey" && error.code !== "40P01") throw error;
        });
      }
    }),
  );
  expect(await t.value("SELECT count(*) FROM tidemark.version")).toBeGreaterThan(100);
  expect(await t.track("t")).toMatchObject([{ versions: 0 }]);
});
