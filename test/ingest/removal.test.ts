import { expect, test } from "vitest";
import { call, eventually, startTidemark, type Tidemark } from "../support/tidemark.ts";

const DAY_MS = 86_400_000;
const day = (number: number) => new Date(Date.UTC(2020, 0, number)).toISOString();
const many = (count: number) => Array.from({ length: count }, (_, n) => call(`c${n}`));
const mutate = (t: Tidemark, field: string) => t.admin.query(`mutation { done: ${field} }`).then(({ done }) => done);

test("only a complete listing removes, and never a closed or cancelled record", async () => {
  const t = await startTidemark();
  const lapsed = call("lapsed", { application_window: { closes_at: day(5) } });
  await t.import([call("kept"), call("gone"), lapsed, call("x", { status: "cancelled" })], { observedAt: day(1) });
  await t.import([call("kept")], { source: "test-2" });
  expect(await t.import([call("kept")], { observedAt: day(2) })).toMatchObject({ removed: 0 });
  expect(await t.import([call("kept")], { observedAt: day(9), complete: true })).toMatchObject({ removed: 1 });
  expect(await t.feed("subjectId removal { reason }", { filter: { types: ["subsidy.removed"] } })).toEqual([
    { subjectId: "test:gone", removal: { reason: "DELETED" } },
  ]);
});

test("a record must stay absent for the whole grace period", async () => {
  const t = await startTidemark();
  const removedOn = async (today: number, ...keys: string[]) =>
    (
      await t.import(
        keys.map((key) => call(key)),
        { observedAt: day(today), complete: true, graceMs: 3 * DAY_MS },
      )
    ).removed;
  const removed = [await removedOn(1, "a", "b"), await removedOn(2, "a"), await removedOn(4, "a", "b")];
  removed.push(await removedOn(5, "a"), await removedOn(7, "a"), await removedOn(8, "a"));
  expect(removed).toEqual([0, 0, 0, 0, 0, 1]);
});

test("an empty listing, or one that newly lacks over a fifth, is refused whole", async () => {
  const t = await startTidemark();
  await t.import(many(100));
  await expect(t.import([], { complete: true })).rejects.toThrow("is empty, and so lacks 100 of 100");
  await expect(t.import([...many(79), call("new")], { complete: true })).rejects.toThrow("newly lacks 21 of 100");
  expect(await t.feed()).toHaveLength(100);
  const graced = { complete: true, graceMs: DAY_MS };
  expect(await t.import(many(80), graced)).toMatchObject({ removed: 0 });
  expect(await t.import(many(60), graced)).toMatchObject({ removed: 0 });
  expect(await t.import(many(12), { complete: true, allowMassRemoval: true })).toMatchObject({ removed: 88 });
  expect(await t.import(many(2), { complete: true })).toMatchObject({ removed: 10 });
});

test("a skipped record does not count as absent", async () => {
  const t = await startTidemark();
  await t.import(many(3));
  const options = { complete: true, skipInvalid: true };
  expect(await t.import([call("c0"), { titles: { en: "No id" } }], options)).toMatchObject({ removed: 0 });
  expect(await t.import([call("c0"), call("c1", { colour: 1 })], options)).toMatchObject({ removed: 1 });
  expect((await t.feed()).at(-1)).toMatchObject({ subjectId: "test:c2" });
});

test("a deleted record returns when it is listed again, and a duplicate only by restoreRecord", async () => {
  const t = await startTidemark();
  await t.import(many(3));
  await mutate(t, `removeRecord(id: "test:c1") { reason }`);
  await mutate(t, `removeRecord(id: "test:c2") { reason }`);
  expect(await mutate(t, `removeRecord(id: "test:c2", duplicateOf: "test:c0") { reason canonicalId version }`)).toEqual(
    {
      reason: "DUPLICATE",
      canonicalId: "test:c0",
      version: 3,
    },
  );
  expect(await t.import([call("c1", { funding: { amount_max: 1 } }), call("c2")])).toMatchObject({
    restored: 1,
    unchanged: 1,
  });
  expect((await t.feed("subjectId categories")).at(-1)).toEqual({
    subjectId: "test:c1",
    categories: ["subsidy.restored", "subsidy.funding_changed"],
  });
  expect(await mutate(t, `restoreRecord(id: "test:c2") { version cause removal { reason } }`)).toEqual({
    version: 4,
    cause: "api",
    removal: null,
  });
});

test("a duplicate of itself, of nothing, of another subject or in a cycle is refused", async () => {
  const t = await startTidemark();
  await t.import(many(3));
  await t.import([call("n")], { source: "other", subject: "notice" });
  await mutate(t, `removeRecord(id: "test:c0", duplicateOf: "test:c1") { reason }`);
  await mutate(t, `removeRecord(id: "test:c1", duplicateOf: "test:c2") { reason }`);
  const before = await t.latestCursor();
  for (const [duplicateOf, message] of [
    ["test:c2", "of itself"],
    ["test:nothing", "There is no record"],
    ["other:n", "is not a subsidy"],
    ["test:c0", "is itself a duplicate of test:c2"],
  ]) {
    expect(
      await t.admin.failure(`mutation { removeRecord(id: "test:c2", duplicateOf: "${duplicateOf}") { reason } }`),
    ).toEqual({
      code: "INVALID_PARAMETER",
      message: expect.stringContaining(message!),
    });
  }
  expect(await t.latestCursor()).toBe(before);
});

test("a restored record answers to the clock as before", async () => {
  const t = await startTidemark();
  await t.import([call("a", { application_window: { closes_at: day(5) } })]);
  await mutate(t, `removeRecord(id: "test:a") { reason }`);
  await mutate(t, `restoreRecord(id: "test:a") { version }`);
  await t.sql(`UPDATE tidemark.subsidy SET application_window = '{"closes_at": "2099-01-01"}'`);
  expect(await t.query(`{ subsidy(id: "test:a") { status } }`)).toEqual({ subsidy: { status: "OPEN" } });
});

test("a disabled source's content is hidden from all but admins, by every path", async () => {
  const t = await startTidemark();
  const after = await t.latestCursor();
  await t.import([call("a", { issuer: "SECRET" }), call("deleted")]);
  await t.import([call("a", { issuer: "SECRET 2" })]);
  await mutate(t, `removeRecord(id: "test:deleted") { reason }`);
  const event = "type changes { after } summary { issuer } snapshot { document } removal { reason }";
  const entries = "nodes { ... on Version { document } ... on Tombstone { subjectId reason } } totalCount";
  const paths = [
    `subsidy(id: "test:a") { issuer }`,
    `node(id: "test:a") { ... on Subsidy { issuer } }`,
    `nodes(ids: ["version/1/test:a"]) { ... on Version { document } }`,
    `node(id: "change/3") { ... on Change { ${event} } }`,
    `changes { nodes { ${event} } }`,
    `catalogueAsOf(subject: "subsidy", at: "${new Date().toISOString()}") { nodes { document } }`,
  ];
  const pinned = (await t.query(`{ sync(subject: "subsidy", first: 0) { pageInfo { endCursor } } }`)).sync.pageInfo
    .endCursor;
  paths.push(`sync(subject: "subsidy", after: "${pinned}") { ${entries} }`);
  const leaks = (api: Pick<Tidemark, "query">) =>
    Promise.all(paths.map(async (path) => JSON.stringify(await api.query(`{ ${path} }`)).includes("SECRET")));
  expect(await leaks(t)).not.toContain(false);
  const live = await t.subscribe(event);

  expect(await t.cli("source", "disable", "test")).toMatchObject({ code: 0 });
  expect(await leaks(t)).not.toContain(true);
  expect(await leaks(t.admin)).not.toContain(false);
  const hidden = {
    type: "subsidy.removed",
    changes: [],
    summary: null,
    snapshot: null,
    removal: { reason: "SOURCE_DISABLED" },
  };
  await eventually(() => expect(live.events).toEqual([hidden]));
  const [late, admin] = [await t.subscribe(event, { after }), await t.admin.subscribe(event, { after })];
  await eventually(() => expect([late.events.length, admin.events.length]).toEqual([5, 5]));
  expect([late, admin].map(({ events }) => JSON.stringify(events).includes("SECRET"))).toEqual([false, true]);
  expect(
    (await t.query(`{ sync(subject: "subsidy", filter: { sources: ["test"] }, after: "${after}") { ${entries} } }`))
      .sync.nodes,
  ).toEqual([
    { subjectId: "test:deleted", reason: "SOURCE_DISABLED" },
    { subjectId: "test:a", reason: "SOURCE_DISABLED" },
  ]);
  await expect(t.import([call("b")])).rejects.toThrow("Source test is disabled");
  await expect(t.sql(`INSERT INTO tidemark.subsidy (id, titles) VALUES ('test:b', '{"en": "B"}')`)).rejects.toThrow(
    "is disabled",
  );
  expect(await t.admin.failure(`mutation { restoreRecord(id: "test:a") { id } }`)).toMatchObject({
    code: "INVALID_PARAMETER",
  });

  expect(await mutate(t, `setSourceEnabled(id: "test", enabled: true) { enabled recordCount }`)).toEqual({
    enabled: true,
    recordCount: 1,
  });
  expect((await t.feed("type cause subjectId")).slice(5)).toEqual([
    { type: "subsidy.restored", cause: "source_enabled", subjectId: "test:a" },
  ]);
  expect(await leaks(t)).not.toContain(false);
  expect(await t.cli("source", "enable", "typo")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Unknown source"),
  });
});

test("a record that SQL puts back gets a whole new grace period", async () => {
  const t = await startTidemark();
  const graced = { complete: true, graceMs: 3 * DAY_MS };
  await t.import(many(2), { observedAt: day(1) });
  await t.import(many(1), { ...graced, observedAt: day(2) });
  await t.sql("DELETE FROM tidemark.subsidy WHERE id = 'test:c1'");
  await t.import(many(1), graced);
  await t.sql(`INSERT INTO tidemark.subsidy (id, titles) VALUES ('test:c1', '{"en": "Back"}')`);
  expect(await t.import(many(1), graced)).toMatchObject({ removed: 0 });
});
