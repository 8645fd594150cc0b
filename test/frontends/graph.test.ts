import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { track } from "../../src/tracking/track.ts";
import { keyOn } from "../access/callers.ts";
import { call, eventually, openTidemark, type Tidemark } from "../support/tidemark.ts";

let t: Tidemark;
beforeAll(async () => {
  t = await openTidemark();
});
afterAll(() => t.close());

const notices = (source: string, ...documents: object[]) => t.import(documents, { source, subject: "notice" });

test("every event and version leads to the record as it stands now, removed or not", async () => {
  for (const issuer of ["first", "second"]) await t.import([call("a", { issuer })]);
  const fields = "record { version removal { reason } ... on Subsidy { issuer } } snapshot { record { version } }";
  const read = () => t.feed(fields, { filter: { subjectIds: ["test:a"] } });
  const each = (version: number, removal: unknown) =>
    Array(version).fill({ record: { version, removal, issuer: "second" }, snapshot: { record: { version } } });
  expect(await read()).toEqual(each(2, null));
  await t.sql("DELETE FROM tidemark.subsidy WHERE id = 'test:a'");
  expect(await read()).toEqual(each(3, { reason: "DELETED" }));
});

test("an event of a tracked table leads to its row", async () => {
  await t.sql("CREATE TABLE votes (id int PRIMARY KEY)");
  await track(t.db, [{ table: "votes" }]);
  await t.sql("INSERT INTO votes VALUES (1)");
  expect(
    await t.admin.feed("record { id ... on Row { document } }", { filter: { subjects: ["public.votes"] } }),
  ).toEqual([{ record: { id: "public.votes:1", document: { id: 1 } } }]);
});

test("a pushed event's record is never older than the event", async () => {
  const live = await t.subscribe("version record { version }");
  onTestFinished(live.close);
  for (let n = 0; n < 20; n++) await t.import([call("busy", { issuer: `${n}` })]);
  await eventually(() => expect(live.events).toHaveLength(20));
  expect(live.events.filter(({ version, record }) => record.version < version)).toEqual([]);
});

test("a version's record is no older than it, even if the node has not yet heard of the write", async () => {
  const query = (version: number) =>
    `{ node(id: "version/${version}/test:late") { ... on Version { record { version } } } }`;
  await t.import([call("late")]);
  await t.query(query(1));
  const unheard = vi.spyOn(t.server.node.readStates.latest.invalidations, "isUnchanged").mockReturnValue(true);
  onTestFinished(() => unheard.mockRestore());
  await t.import([call("late", { issuer: "new" })]);
  expect(await t.query(query(2))).toEqual({ node: { record: { version: 2 } } });
});

test("each record that a link serves counts towards the quota, cached or not", async () => {
  await notices("counted", call("a", { related_ids: ["b", "c", "none"] }), call("b"), call("c"));
  const caller = await keyOn(t, { quota: 100 });
  let left = 100;
  for (const [field, count] of [
    [`changes(filter: { subjectIds: ["counted:a"] }) { nodes { record { id } } }`, 2],
    [`node(id: "version/1/counted:a") { ... on Version { record { id } } }`, 2],
    [`notice(id: "counted:a") { related { notice { id } } }`, 3],
    [`notice(id: "counted:a") { related(first: 1) { notice { id } } }`, 2],
    [`notice(id: "counted:a") { related { kind } }`, 1],
  ] as const) {
    for (const _time of ["first", "second"]) {
      await caller.query(`{ ${field} }`);
      left -= count;
      expect((await caller.query("{ viewer { quotaRemaining } }")).viewer.quotaRemaining, field).toBe(left);
    }
  }
});

test("the records inside a pushed event count towards the quota of each subscriber", async () => {
  for (const issuer of ["first", "second"]) await t.import([call("pushed", { issuer })]);
  for (const _subscriber of ["first", "second"]) {
    const caller = await keyOn(t, { quota: 100 });
    const live =
      caller.overSocket(`subscription { changes(since: "2020-01-01", filter: { subjectIds: ["test:pushed"] }) {
      record { ... on Subsidy { versions { nodes { version } } } } } }`);
    onTestFinished(live.close);
    await eventually(() => expect(live.events).toHaveLength(2));
    expect((await caller.query("{ viewer { quotaRemaining } }")).viewer.quotaRemaining).toBe(100 - 2 * (1 + 1 + 2));
  }
});

test("nested related notices multiply the cost", async () => {
  const nested = `${"related { notice { ".repeat(4)}id${" } }".repeat(4)}`;
  expect(await t.failure(`{ notice(id: "counted:a") { ${nested} } }`)).toMatchObject({ code: "TOO_COMPLEX" });
});

test.each([
  ["correction", 2, "tender", 1, "CORRECTS", "CORRECTED_BY"],
  ["correction", 2, "correction", 1, "CORRECTS", "CORRECTED_BY"],
  ["correction", 2, "award", 1, "CORRECTS", "CORRECTED_BY"],
  ["award", 2, "correction", 1, "AWARDS", "AWARDED_BY"],
  ["award", null, "tender", 1, "AWARDS", "AWARDED_BY"],
  ["cancellation", 1, "tender", 1, "CANCELS", "CANCELLED_BY"],
  ["modification", 2, "award", 1, "MODIFIES", "MODIFIED_BY"],
  ["tender", 2, "planning", 1, "FOLLOWS", "FOLLOWED_BY"],
  ["tender", 2, "cancellation", 1, "FOLLOWS", "FOLLOWED_BY"],
  [null, 2, "tender", 1, "FOLLOWS", "FOLLOWED_BY"],
  ["award", 1, "correction", 1, "UNKNOWN", "UNKNOWN"],
  [null, null, null, null, "UNKNOWN", "UNKNOWN"],
])("a %s of day %s and a %s of day %s: %s, and %s", async (type, day, otherType, otherDay, ...kinds) => {
  const fields = (notice_type: unknown, on: unknown) => ({ notice_type, published_at: on && `2020-01-0${on}` });
  await notices(
    "kinds",
    call("a", { ...fields(type, day), related_ids: ["b"] }),
    call("b", { ...fields(otherType, otherDay), related_ids: ["a"] }),
  );
  const { nodes } = await t.query(`{ nodes(ids: ["kinds:a", "kinds:b"]) { ... on Notice { related { kind } } } }`);
  expect(nodes).toEqual(kinds.map((kind) => ({ related: [{ kind }] })));
});

test("an OCDS process, an unknown id and a subsidy's id are related in an unknown way", async () => {
  await notices(
    "uk",
    call("ocds-x-1", { notice_type: "tender" }),
    call("ocds-x-2", { notice_type: "cancellation", related_ids: ["ocds-x-1", "none", "test:busy"] }),
  );
  const { notice } = await t.query(`{ notice(id: "uk:ocds-x-2") { related { noticeId kind notice { id } } } }`);
  expect(notice.related).toEqual([
    { noticeId: "test:busy", kind: "UNKNOWN", notice: null },
    { noticeId: "uk:none", kind: "UNKNOWN", notice: null },
    { noticeId: "uk:ocds-x-1", kind: "UNKNOWN", notice: { id: "uk:ocds-x-1" } },
  ]);
});
