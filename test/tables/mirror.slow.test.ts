import { once } from "node:events";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { type MirrorOptions, mirror } from "../../src/client/index.ts";
import { connect } from "../../src/db/connections.ts";
import { erase } from "../../src/erasure/erase.ts";
import { pruneEvents } from "../../src/feed/publish/prune.ts";
import { actingAs } from "../../src/history/writer.ts";
import { fetchColumns } from "../../src/mirror/postgres/columns.ts";
import { PostgresStore } from "../../src/mirror/postgres/store.ts";
import { reconcileAltered } from "../../src/tracking/reconcile.ts";
import { runCli, spawnCli } from "../support/cli.ts";
import { createTestDatabase, hasPostgres } from "../support/postgres.ts";
import { call, eventually } from "../support/tidemark.ts";
import { scratchFolder, startTracking } from "../tracking/tracked.ts";
import { OWN_TYPES, VALUES } from "../tracking/values.ts";

const BOOKS = `CREATE TABLE books (id int PRIMARY KEY, title text, price numeric, secret text);
  INSERT INTO books SELECT n, 'Book ' || n, n + 0.50, 'hidden' FROM generate_series(1, 5) n`;

/** A server with one public table, and an empty database to copy it into. */
async function start(schema = BOOKS, ignore = ["secret"]) {
  const t = await startTracking(schema, { table: "books", public: true, ignore });
  const target = await createTestDatabase();
  const into = target.url as string;
  const client = await connect({ url: into });
  onTestFinished(() => client.end().then(target.drop));
  const inCopy = async (text: string) => (await client.query(text)).rows;

  async function run({ table, ...more }: Partial<MirrorOptions> & { table?: string } = {}) {
    const source = { url: t.url, subject: "public.books", verify: true, retries: 0, ...more };
    const origin = {
      url: String(source.url),
      subject: source.subject,
      filter: source.filter ?? {},
      where: source.where,
    };
    const store = new PostgresStore({ databaseUrl: into, table, origin, fetchColumns: () => fetchColumns(source) });
    return mirror({ ...source, store }).finally(() => store.close());
  }
  const columns = async (table = "books") =>
    (
      await inCopy(`SELECT attname || ' ' || format_type(atttypid, atttypmod) AS line FROM pg_attribute
        WHERE attrelid = '${table}'::regclass AND attnum > 0 AND NOT attisdropped AND attname !~ '^tidemark' ORDER BY attnum`)
    ).map(({ line }) => line);
  const both = (text: string) => Promise.all([inCopy(text), t.sql(text)]);
  const args = (...more: string[]) => ["mirror", t.url, "--into", into, "--subject", "public.books", ...more];
  return { ...t, into, inCopy, run, columns, both, args };
}

/** A `fetch` that calls `before` ahead of each page of a pass. */
const beforePages =
  (before: (page: number) => unknown, page = 0): typeof fetch =>
  async (url, init) => {
    if (String(init?.body).includes("SyncPage")) await before(++page);
    return fetch(url, init);
  };

describe.skipIf(!hasPostgres)("a mirror in Postgres", () => {
  test("has typed columns, and follows inserts, updates and deletes", async () => {
    const t = await start();
    expect(await t.run()).toMatchObject({ upserted: 5, digest: expect.any(String) });
    expect(await t.columns()).toEqual(["id integer", "title text", "price numeric"]);
    await t.sql(
      "UPDATE books SET title = NULL WHERE id = 1; DELETE FROM books WHERE id = 2; INSERT INTO books VALUES (9)",
    );
    expect(await t.run()).toMatchObject({ upserted: 2, deleted: 1 });
    const [copied, real] = await t.both("SELECT id, title, price FROM books ORDER BY id");
    expect(copied).toEqual(real);
    expect(await t.run()).toMatchObject({ upserted: 0, deleted: 0 });
  });

  test("with where, holds the rows that match as they enter and leave, as a file does", async () => {
    const t = await start();
    const where = { price: { gt: "3" } };
    const file = join(await scratchFolder(), "books.jsonl");
    const intoFile = () => runCli(t.args("--into", file, "--where", JSON.stringify(where), "--verify"));
    expect(await t.run({ where })).toMatchObject({ upserted: 3 });
    expect((await intoFile()).stdout).toContain("3 written");
    await t.sql("UPDATE books SET price = 5 - price WHERE id IN (1, 4)");
    expect(await t.run({ where })).toMatchObject({ upserted: 1, deleted: 1 });
    expect((await intoFile()).stdout).toContain("1 written, 1 removed. Verified");
    expect(await t.inCopy("SELECT id FROM books ORDER BY id")).toEqual([{ id: 1 }, { id: 3 }, { id: 5 }]);
    await expect(t.run()).rejects.toThrow('"where":{"price":{"gt":"3"}}');
    await expect(t.run({ table: "other", where: { secret: { eq: "hidden" } } })).rejects.toThrow('no column "secret"');
  });

  test("holds every type in a column, and verifies whatever the copy's database sets", async () => {
    const cases = [
      ...VALUES,
      ...[
        ["timestamptz", "0044-03-15 12:00+00 BC"],
        ["timestamp", "12026-02-01 10:00:00.5"],
        ["timestamptz[]", '{{"2026-02-01 10:00+01"},{NULL}}'],
        ["date[]", "{{2026-02-01},{infinity}}"],
        ["bytea[]", '{{"\\\\x00"}}'],
        ["bool[]", "{{t,f},{NULL,t}}"],
        ["float4", "0.1"],
        ["char(5)", "ab"],
        ["bit(3)", "101"],
        ["inet", "192.0.2.1"],
        ["money", "12.5"],
        ["uuid", "00000000-0000-4000-8000-000000000001"],
        ["jsonb[]", '{"[1]","[2]"}'],
        ["jsonb", '"words"'],
        ["interval[]", '{"-1 year 3 seconds"}'],
      ],
    ];
    const t = await start(
      `${OWN_TYPES} CREATE TABLE books (id int PRIMARY KEY, "__proto__" text, "constructor" int, "a ""b" int,
         ${cases.map(([type], n) => `c${n} ${type}`)});
       INSERT INTO books VALUES (1, 'x', 1, 1, ${cases.map(([, literal]) => `'${literal}'`)}); INSERT INTO books VALUES (2)`,
      [],
    );
    await t.inCopy(`DO $$ DECLARE setting text; BEGIN FOREACH setting IN ARRAY ARRAY['TimeZone = "Asia/Tokyo"',
      'DateStyle = SQL, DMY', 'bytea_output = escape', 'IntervalStyle = sql_standard', 'extra_float_digits = -5']
      LOOP EXECUTE format('ALTER DATABASE %I SET %s', current_database(), setting); END LOOP; END $$`);
    expect(await t.run()).toMatchObject({ upserted: 2, digest: expect.any(String) });
    expect(await t.inCopy("SELECT FROM books WHERE tidemark_rest IS NOT NULL")).toEqual([]);
    const [copied, real] = await t.both(
      "SELECT __proto__ AS p, c0::text, c1::text, c16, c19::text FROM books WHERE id = 1",
    );
    expect(copied).toEqual(real);
  });

  test("keeps a value that its column cannot hold beside it", async () => {
    const t = await start("CREATE TABLE books (id int PRIMARY KEY, scan bytea)", []);
    await t.sql("INSERT INTO books VALUES (1, repeat('x', 4000001)::bytea)");
    await t.run();
    expect(await t.inCopy("SELECT scan, tidemark_rest AS rest FROM books")).toEqual([
      { scan: null, rest: { fields: { scan: expect.stringMatching(/^sha256:/) } } },
    ]);
  });

  test("follows added, retyped, dropped and ignored columns, and leaves the user's own", async () => {
    const t = await start();
    await t.run();
    await t.inCopy("ALTER TABLE books ADD note text; UPDATE books SET note = 'mine'");
    await t.sql("ALTER TABLE books ADD pages int DEFAULT 7, ALTER title TYPE int USING id * 2");
    await t.track({ table: "books", serve: ["pages"] });
    await t.run();
    expect(await t.columns()).toEqual(["id integer", "title integer", "price numeric", "note text", "pages integer"]);
    const [copied, real] = await t.both("SELECT id, title, price, pages FROM books ORDER BY id");
    expect(copied).toEqual(real);

    await t.sql("ALTER TABLE books DROP price");
    await reconcileAltered(t.db);
    await t.track({ table: "books", ignore: ["title"] });
    await t.run();
    expect(await t.columns()).toEqual(["id integer", "note text", "pages integer"]);
    expect(await t.inCopy("SELECT DISTINCT note, tidemark_rest FROM books")).toEqual([
      { note: "mine", tidemark_rest: null },
    ]);

    await t.sql("ALTER TABLE books ADD note text");
    await t.track({ table: "books", serve: ["note"] });
    await expect(t.run()).rejects.toThrow("has a column of your own by that name");
  });

  test("follows erasures, and a pruned feed", async () => {
    const t = await start();
    await t.run();
    const admin = actingAs(t.db, { actor: "test", reason: "asked" });
    await erase(admin, { id: "public.books:1", fields: ["title"] });
    await erase(admin, { id: "public.books:2" });
    await t.run();
    expect(await t.inCopy("SELECT id, title FROM books WHERE id < 4 ORDER BY id")).toEqual([
      { id: 1, title: null },
      { id: 3, title: "Book 3" },
    ]);
    await t.sql("DELETE FROM books WHERE id = 3");
    await pruneEvents(t.db, -60_000);
    expect(await t.run()).toMatchObject({ resynced: true, deleted: 1 });
  });

  test.each([
    "UPDATE books SET price = 0 WHERE id = 3",
    "UPDATE books SET title = NULL WHERE id = 3",
    "DELETE FROM books WHERE id = 3",
    "INSERT INTO books (tidemark_id, id) VALUES ('public.books:77', 77)",
  ])("verifying finds %s, and the advice repairs it", async (edit) => {
    const t = await start();
    await t.run();
    await t.inCopy(edit);
    await expect(t.run()).rejects.toThrow("The copy differs");
    await t.inCopy("UPDATE tidemark_mirror SET cursor = NULL");
    expect(await t.run()).toMatchObject({ upserted: 5, digest: expect.any(String) });
  });

  test("never writes a table that it did not make, or one that holds another selection", async () => {
    const t = await start();
    await t.run();
    await expect(t.run({ subject: "notice", table: "books" })).rejects.toThrow("was made with");
    await t.inCopy("CREATE TABLE mine AS TABLE books; DROP TABLE books; ALTER TABLE mine RENAME TO books");
    await t.sql("DELETE FROM books");
    await expect(t.run()).rejects.toThrow("public.books exists, and tidemark mirror did not make it");
    expect(await t.inCopy("TABLE books")).toHaveLength(5);

    await t.inCopy("CREATE SCHEMA other; CREATE TABLE other.tidemark_mirror (copy regclass)");
    await expect(t.run({ table: "other.books" })).rejects.toThrow("other.tidemark_mirror exists");
    await expect(t.run({ table: "a.b.c" })).rejects.toThrow("cannot be named");
    await expect(t.run({ subject: "public.nothing" })).rejects.toThrow("Unknown subject");
    await expect(t.run({ subject: "subsidy", filter: { sources: ["nobody"] } })).rejects.toThrow("nobody");
    expect(await t.inCopy("SELECT FROM pg_class WHERE relname IN ('nothing', 'subsidy')")).toEqual([]);
  });

  test("resumes a first copy at its page, and shows none of a later pass that fails", async () => {
    const t = await start();
    const failing = () => ({
      pageSize: 2,
      fetch: beforePages((page) => page === 2 && Promise.reject(new Error("cut"))),
    });
    await expect(t.run(failing())).rejects.toThrow("cut");
    expect(await t.inCopy("SELECT count(*), (SELECT synced_at FROM tidemark_mirror) FROM books")).toEqual([
      { count: 2, synced_at: null },
    ]);
    expect(await t.run()).toMatchObject({ upserted: 3 });

    await t.sql("UPDATE books SET title = 'new'");
    await expect(t.run(failing())).rejects.toThrow("cut");
    expect(await t.inCopy("SELECT FROM books WHERE title = 'new'")).toEqual([]);
    expect(await t.run()).toMatchObject({ upserted: 5 });
  });

  test("of subsidies and notices has their dates and amounts as columns", async () => {
    const t = await start();
    const application_window = { opens_at: "2031-01-01T00:00:00Z", deadlines: ["2031-02-01T10:00:00.120Z"] };
    const rules = [{ id: "size", value: null, text: "Small" }];
    const funding = { amount_max: 0.1, currency: "EUR" };
    await t.import([call("1", { application_window, funding, regions: ["NL"], eligibility: { rules } }), call("2")]);
    const estimated_value = { amount: 5, currency: "EUR" };
    await t.import([call("3", { estimated_value, published_at: "2026-01-01", extra: { a: [1] } })], {
      subject: "notice",
      source: "ted",
    });
    await Promise.all([t.run({ subject: "subsidy" }), t.run({ subject: "notice" })]);
    expect(
      await t.inCopy("SELECT id, titles, regions, closes_at, amount_max, tidemark_rest FROM subsidy ORDER BY id"),
    ).toEqual([
      {
        id: "test:1",
        titles: { en: "Call 1" },
        regions: ["NL"],
        closes_at: "2031-02-01T10:00:00.120Z",
        amount_max: 0.1,
        tidemark_rest: null,
      },
      { id: "test:2", titles: { en: "Call 2" }, regions: null, closes_at: null, amount_max: null, tidemark_rest: null },
    ]);
    expect(await t.inCopy("SELECT id, amount, tidemark_rest FROM notice")).toEqual([
      { id: "ted:3", amount: 5, tidemark_rest: null },
    ]);
  });

  test("the command starts from a dump, and never prints the password", async () => {
    const t = await start();
    const folder = await scratchFolder();
    expect(await t.cli("dump", folder)).toMatchObject({ code: 0 });
    expect(await runCli(t.args("--from-dump", folder, "--table", "shelf", "--verify"))).toMatchObject({
      stderr: "public.shelf: 5 read from the dump.\n",
      stdout: expect.stringMatching(/^public.shelf: 0 written, 0 removed. Verified/),
    });
    const wrong = Object.assign(new URL(t.into), { password: "invented-password", pathname: "/nowhere" });
    const { code, stderr } = await runCli(["mirror", t.url, "--into", wrong.href]);
    expect([code, stderr]).toEqual([1, expect.stringContaining('database "nowhere" does not exist')]);
    expect(stderr).not.toContain("invented-password");
  });

  test("--follow survives being killed in a pass, a lost connection and a new column", async () => {
    const t = await start();
    const follow = () => {
      const child = spawnCli(t.args("--follow", "--verify"));
      onTestFinished(() => void child.kill("SIGKILL"));
      return child;
    };
    const caughtUp = (columns: string) =>
      eventually(async () => {
        const [copied, real] = await t.both(`SELECT ${columns} FROM books ORDER BY id`);
        expect(copied).toEqual(real);
      });
    const MIRROR = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    const first = follow();
    await caughtUp("id, title");

    // The pass has written its rows, and waits to save its cursor.
    await t.inCopy("BEGIN; SELECT FROM tidemark_mirror FOR UPDATE");
    await t.sql("UPDATE books SET title = 'second'");
    const WAITING = "SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))";
    await eventually(async () => expect(await t.inCopy(WAITING)).toHaveLength(1));
    first.kill("SIGKILL");
    await once(first, "exit");
    await t.inCopy("COMMIT");
    expect(await t.inCopy("SELECT FROM books WHERE title = 'second'")).toEqual([]);

    const second = follow();
    await caughtUp("id, title");
    await t.inCopy(`SELECT pg_terminate_backend(pid) ${MIRROR} AND backend_type = 'client backend'`);
    await t.sql("ALTER TABLE books ADD pages int DEFAULT 7");
    await t.track({ table: "books", serve: ["pages"] });
    await caughtUp("id, title, pages");
    second.kill();
    expect((await once(second, "exit"))[0]).toBe(0);
  });
});
