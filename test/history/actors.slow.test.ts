import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { createJiti } from "jiti";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { createKey } from "../../src/access/keys.ts";
import { dump } from "../../src/dump/dump.ts";
import { tick } from "../../src/ingest/clock.ts";
import { root } from "../support/cli.ts";
import { hasPostgres } from "../support/postgres.ts";
import { apiAt, call, eventually, openTidemark, type Tidemark } from "../support/tidemark.ts";
import { scratchFolder } from "../tracking/tracked.ts";

let t: Tidemark;
beforeAll(async () => {
  t = await openTidemark();
});
afterAll(() => t.close());

const stored = (id: string) =>
  t.sql(
    `SELECT cause, actor, reason, tidemark.transaction_id(xact, recorded_at) AS transaction
     FROM tidemark.version WHERE record_id = $1 ORDER BY version`,
    [id],
  );
const insert = (id: string) => `INSERT INTO tidemark.subsidy (id, titles) VALUES ('${id}', '{"en": "A"}');`;

test("a version has its writer's actor and reason, and else the role", async () => {
  const [{ role }] = await t.sql("SELECT session_user AS role");
  const transaction = await t.db.transaction(async (tx) => {
    await tx.query(`SET LOCAL tidemark.actor = 'ada'; SET LOCAL tidemark.reason = '${"x".repeat(3_000)}'`);
    await tx.query(insert("hand:a"));
    return (await tx.query<{ id: string }>("SELECT tidemark.transaction_id() AS id"))[0]?.id;
  });
  await t.sql("DELETE FROM tidemark.subsidy WHERE id = 'hand:a'");
  expect(await stored("hand:a")).toEqual([
    { cause: "sql", actor: "ada", reason: "x".repeat(2_000), transaction },
    { cause: "sql", actor: role, reason: null, transaction: expect.stringMatching(/^\d{13}-\d+$/) },
  ]);
});

test.runIf(hasPostgres)("the role is the writer's, and not that of the triggers' owner", async () => {
  const role = `writer_${randomBytes(4).toString("hex")}`;
  const versions = await t.db.transaction(
    async (tx) => {
      await tx.query(`CREATE ROLE ${role}; GRANT USAGE ON SCHEMA tidemark TO ${role};
        GRANT ALL ON tidemark.subsidy TO ${role}; SET LOCAL ROLE ${role}; ${insert("hand:b")} RESET ROLE`);
      return tx.query("SELECT actor FROM tidemark.version WHERE record_id = 'hand:b'");
    },
    { dryRun: true },
  );
  expect(versions).toEqual([{ actor: role }]);
});

test("a date that passed is nobody's doing, whoever's write records it", async () => {
  await t.import([call("dated", { application_window: { closes_at: "2020-02-01" } })], {
    observedAt: "2020-01-01T00:00:00.000Z",
  });
  await t.sql("SET LOCAL tidemark.actor = 'ada'; UPDATE tidemark.subsidy SET issuer = 'x' WHERE id = 'test:dated'");
  expect((await stored("test:dated")).slice(1)).toMatchObject([
    { cause: "date_passed", actor: null, reason: null, transaction: null },
    { cause: "sql", actor: "ada" },
  ]);
});

const WHO = "actor reason transaction";
const eventsOf = (id: string, fields = WHO) => t.admin.feed(fields, { filter: { subjectIds: [id] } });

test("mutations record their key and their reason, on versions and events alike", async () => {
  const { id, key } = await createKey(t.db, { name: "editor", admin: true });
  await apiAt(t.url, key).query(`mutation {
    importRecords(source: "api", records: [{ id: "a", titles: { en: "A" } }], reason: "it's \\\\ new") { created }
    removeRecord(id: "api:a", reason: "by mistake") { reason } }`);
  await t.admin.query(`mutation { restoreRecord(id: "api:a") { id }
    setSourceEnabled(id: "api", enabled: false, reason: "licence") { id } }`);
  const events = await eventsOf("api:a");
  expect(events).toMatchObject([
    { actor: `key:${id}`, reason: "it's \\ new" },
    { actor: `key:${id}`, reason: "by mistake" },
    { actor: "admin", reason: null },
    { actor: "admin", reason: "licence" },
  ]);
  expect(new Set(events.map(({ transaction }) => transaction)).size).toBe(4);
  const { subsidy } = await t.admin.query(`{ subsidy(id: "api:a") { versions { nodes { ${WHO} } } } }`);
  expect(subsidy.versions.nodes.reverse()).toEqual(events);
});

test("a mutation refuses a reason that it could not keep whole", async () => {
  const remove = 'mutation ($reason: String) { removeRecord(id: "test:dated", reason: $reason) { reason } }';
  expect(await t.admin.failure(remove, { reason: "x".repeat(2_001) })).toMatchObject({
    code: "INVALID_PARAMETER",
    message: expect.stringContaining("longer than 2000 characters"),
  });
});

test("closing_soon is not the work of whoever wrote its version", async () => {
  const closes_at = new Date(Date.now() + 86_400_000).toISOString();
  await t.import([call("soon", { application_window: { closes_at } })]);
  await tick(t.db);
  const [created, warning] = await eventsOf("test:soon", `type ${WHO}`);
  expect(warning).toEqual({ type: "subsidy.closing_soon", actor: null, reason: null, transaction: null });
  expect(await t.admin.feed("type", { filter: { transactions: [created.transaction] } })).toEqual([
    { type: "subsidy.created" },
  ]);
});

test("only admins learn any of it, even just after an admin has asked the same", async () => {
  const after = await t.latestCursor();
  await t.sql(`SET LOCAL tidemark.actor = 'secret'; SET LOCAL tidemark.reason = 'secret'; ${insert("hand:c")}`);
  const [{ transaction }] = await stored("hand:c");
  const filter = `filter: { transactions: ["${transaction}"] }`;
  const queries = WHO.split(" ").flatMap((field) => [
    `{ changes(last: 1) { nodes { ${field} } } }`,
    `{ changes(last: 1) { nodes { snapshot { ${field} } } } }`,
    `{ node(id: "version/1/hand:c") { ... on SubsidyVersion { ${field} } } }`,
    `{ node(id: "version/1/hand:c") { ...F } } fragment F on Version { ${field} }`,
    `{ sync(subject: "subsidy") { nodes { ... on Version { ${field} } } } }`,
  ]);
  for (const query of [...queries, `{ changes(${filter}) { nodes { seq } } }`]) {
    await t.admin.query(query);
    await t.admin.query(query);
    const reply = await t.post(query);
    expect(reply.errors[0].extensions.code, query).toBe("FORBIDDEN");
    expect(JSON.stringify(reply)).not.toContain("secret");
  }
  for (const field of [`changes(after: "${after}") { actor }`, `changes(after: "${after}", ${filter}) { seq }`]) {
    const [admin, anyone] = [t.admin, t].map((api) => api.overSocket(`subscription { ${field} }`));
    onTestFinished(() => void Promise.all([admin?.close(), anyone?.close()]));
    await eventually(() => expect(admin?.events).toHaveLength(1));
    await eventually(() => expect(JSON.stringify([anyone?.errors, anyone?.results])).toContain("FORBIDDEN"));
    expect(anyone?.events.filter(Boolean)).toEqual([]);
  }
});

test("a dump holds no actor or reason", async () => {
  const folder = join(await scratchFolder(), "dump");
  await dump(t.db, folder, { format: "jsonl", subjects: ["subsidy"] });
  const files = readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))] as const);
  const text = files.map(([name, bytes]) => (name.endsWith(".gz") ? gunzipSync(bytes) : bytes)).join();
  expect(text).toContain("hand:c");
  expect(text).not.toContain("secret");
});

test("the Prisma extension in the docs names the author of one transaction only", async () => {
  const source = /```ts\n(import type \{ Prisma.*?)```/s.exec(readFileSync(`${root}docs/history.md`, "utf8"))?.[1];
  const { withAuthors } = createJiti(root).evalModule(source as string, { filename: `${root}authors.ts` }) as any;
  const prisma = withAuthors(t.db.prisma);
  const where = { id: "hand:d" };
  await t.sql(insert(where.id));
  const author = { actor: "ada@example.org", reason: "Ticket 81" };
  await prisma.$as(author, (tx: any) => tx.subsidy.updateMany({ where, data: { issuer: "x" } }));
  await prisma.subsidy.deleteMany({ where });
  const [first, ...later] = await stored(where.id);
  expect(later).toMatchObject([author, { actor: first.actor, reason: null }]);
});
