import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { track } from "../../src/tracking/track.ts";
import { createTestDatabase, hasPostgres } from "../support/postgres.ts";
import { eventually, startTidemark } from "../support/tidemark.ts";
import { createRole, startTracking, VOTES, votes } from "./tracked.ts";

test("a public table is served as rows, events, a sync and a past catalogue", async () => {
  const t = await startTracking(VOTES, { ...votes, public: true });
  const began = await t.value("SELECT min(valid_from) FROM tidemark.version");
  const { sync: first } = await t.query(`{ sync(subject: "public.votes") { pageInfo { endCursor } } }`);
  const live = await t.subscribe("type changes { field before after }", { filter: { subjects: ["public.votes"] } });
  await t.eventsOf("UPDATE votes SET position = 'x' WHERE id = 1; DELETE FROM votes WHERE id = 2");
  await eventually(() =>
    expect(live.events).toEqual([
      { type: "public.votes.updated", changes: [{ field: "position", before: "for", after: "x" }] },
      { type: "public.votes.removed", changes: [] },
    ]),
  );
  await live.close();
  expect(
    await t.query(
      `query ($at: DateTime!, $after: String) {
        row(id: "public.votes:1") { document versions { totalCount } asOf(at: $at) { document } }
        catalogueAsOf(subject: "public.votes", at: $at) { totalCount }
        sync(subject: "public.votes", after: $after) { nodes { ... on Version { version } ... on Tombstone { reason } } } }`,
      { at: began, after: first.pageInfo.endCursor },
    ),
  ).toEqual({
    row: {
      document: { id: 1, position: "x" },
      versions: { totalCount: 2 },
      asOf: { document: { id: 1, position: "for" } },
    },
    catalogueAsOf: { totalCount: 2 },
    sync: { nodes: [{ version: 2 }, { reason: "DELETED" }] },
  });
});

test("a private table looks like none at all, by every path", async () => {
  const t = await startTracking(VOTES);
  const requests = [
    `{ row(id: "public.votes:1") { id } }`,
    `{ node(id: "public.votes:1") { id } }`,
    `{ nodes(ids: ["public.votes:1", "version/1/public.votes:1", "change/1"]) { id } }`,
    "{ changes { nodes { id } pageInfo { hasNextPage } } }",
    "{ changes(last: 1) { nodes { id } } }",
    `{ changes(filter: { subjectIds: ["public.votes:1"] }) { nodes { id } } }`,
    `{ changes(filter: { sources: ["public.votes"] }) { nodes { id } } }`,
    `{ changes(filter: { subjects: ["public.votes"] }) { nodes { id } } }`,
    `{ changes(filter: { types: ["public.votes.created"] }) { nodes { id } } }`,
    `{ changes(filter: { types: ["typo"] }) { nodes { id } } }`,
    `{ sync(subject: "public.votes") { digest } }`,
    `{ sync(subject: "typo") { digest } }`,
    `{ catalogueAsOf(subject: "public.votes", at: "2020-01-01T00:00:00Z") { totalCount } }`,
  ];
  const ask = (api: typeof t.admin) => Promise.all(requests.map((request) => api.post(request)));
  const before = await ask(t);
  await t.track(votes);
  // Admins ask first, so that any cache holds their answers.
  for (const [index, reply] of (await ask(t.admin)).entries())
    expect(reply, requests[index]).not.toEqual(before[index]);
  expect(await ask(t)).toEqual(before);
});

test("an open subscription hears of a table only while it is public", async () => {
  const t = await startTracking(`${VOTES} CREATE TABLE open (id int PRIMARY KEY)`, { table: "open", public: true });
  const [anyone, admin] = [await t.subscribe("subjectId version"), await t.admin.subscribe("subjectId version")];
  const heard = (count: number) => eventually(() => expect(anyone.events).toHaveLength(count));
  await t.track(votes);
  await t.sql("INSERT INTO open VALUES (1)");
  await heard(1);
  await expect(t.track({ table: "votes", public: true })).rejects.toThrow("--including-history");
  await track(t.db, [{ table: "votes", public: true }], { includingHistory: true });
  await t.sql("UPDATE votes SET position = 'x' WHERE id = 1");
  await heard(2);
  await t.track({ table: "votes", public: false });
  await t.sql("UPDATE votes SET position = 'y'; INSERT INTO open VALUES (2)");
  await heard(3);
  expect(anyone.events.map(({ subjectId }) => subjectId)).toEqual(["public.open:1", "public.votes:1", "public.open:2"]);
  await eventually(() => expect(admin.events).toHaveLength(7));
  await Promise.all([anyone.close(), admin.close()]);
});

test.skipIf(!hasPostgres)("the application's role needs no grants, and cannot borrow the triggers", async () => {
  const t = await startTracking(
    `${VOTES} CREATE TABLE link (id int PRIMARY KEY REFERENCES votes) PARTITION BY LIST (id);
     ALTER TABLE votes ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON votes USING (id = 1)`,
  );
  const app = await createRole(t);
  await t.sql(`GRANT SELECT, UPDATE ON votes TO ${app.name}; GRANT CREATE ON SCHEMA public TO ${app.name};
    ALTER TABLE link OWNER TO ${app.name}`);
  await t.track(votes, { table: "link", datesParent: ["id"] });
  const client = new pg.Client(app.url);
  await client.connect();
  onTestFinished(() => client.end());
  expect(await t.eventsOf(() => client.query("UPDATE votes SET position = 'x'"))).toEqual(["updated public.votes:1"]);
  const addPartition = "CREATE TABLE rest PARTITION OF link DEFAULT; INSERT INTO rest VALUES (2)";
  expect(await t.eventsOf(() => client.query(addPartition))).toEqual(["created public.link:2"]);
  expect(await t.value("SELECT updated_at > created_at FROM votes WHERE id = 2")).toBe(true);
  await expect(client.query("SELECT FROM tidemark.version")).rejects.toThrow("permission denied");
  await t.sql(`GRANT USAGE ON SCHEMA tidemark TO ${app.name}`);
  await client.query("CREATE TABLE mine (id int, position text)");
  const attach = (run: string) =>
    client.query(`CREATE TRIGGER t AFTER INSERT ON mine FOR EACH ROW EXECUTE FUNCTION ${run}()`);
  await expect(attach("tidemark.tracked_1_capture")).rejects.toThrow("permission denied");
  await attach("tidemark.tracked_2_capture");
  expect(await t.eventsOf(() => client.query("INSERT INTO mine VALUES (1)"))).toEqual([]);
});

test.skipIf(!hasPostgres)("a role that is no superuser tracks what it owns and can see whole", async () => {
  const admin = await startTidemark();
  const role = await createRole(admin);
  const database = await createTestDatabase();
  onTestFinished(database.drop);
  const root = new pg.Client(database.url);
  await root.connect();
  onTestFinished(() => root.end());
  await root.query(`ALTER DATABASE ${root.database} OWNER TO ${role.name}; CREATE TABLE theirs (id int PRIMARY KEY)`);
  const t = await startTidemark({
    env: { DATABASE_URL: Object.assign(new URL(role.url), { pathname: root.database }).href },
  });
  await expect(track(t.db, [{ table: "theirs" }])).rejects.toThrow("lacks the privileges of its owner");
  await t.sql(VOTES);
  await track(t.db, [votes]);
  await t.sql("ALTER TABLE votes ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY");
  await root.query("UPDATE votes SET position = 'x'");
  expect(await t.sql("SELECT FROM tidemark.version WHERE removal IS NOT NULL")).toEqual([]);
  await expect(track(t.db, [votes])).rejects.toThrow("BYPASSRLS");
  await root.query(`ALTER ROLE ${role.name} BYPASSRLS`);
  expect(await track(t.db, [votes])).toMatchObject([{ versions: 0 }]);
});
