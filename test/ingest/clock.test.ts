import { expect, test } from "vitest";
import { tick } from "../../src/ingest/clock.ts";
import { CLOCK_BATCH } from "../../src/ingest/clock-batch.ts";
import { replayListings } from "../../src/ingest/replay.ts";
import { hasPostgres } from "../support/postgres.ts";
import { call, eventually, startTidemark, type Tidemark } from "../support/tidemark.ts";

const day = (number: number) => new Date(Date.UTC(2020, 0, number)).toISOString();
const state = async (t: Tidemark, id = "test:a") => {
  const { subsidy } = await t.query(`{ subsidy(id: "${id}") { status applicationWindow { closesAt } } }`);
  return [subsidy.status, subsidy.applicationWindow.closesAt];
};
const story = async (t: Tidemark) =>
  (await t.feed("type version cause")).map(({ type, version, cause }) => `${type} v${version} ${cause}`);

test("a call opens, warns once for each deadline, moves to its next and closes", async () => {
  const t = await startTidemark();
  const application_window = { opens_at: day(5), deadlines: [day(20), day(40)] };
  await t.import([call("a", { status: "announced", application_window })], { observedAt: day(1) });
  const states = [];
  for (const today of [4, 5, 12, 13, 14, 20, 35, 36, 40, 50]) {
    await tick(t.db, day(today));
    states.push(await state(t));
  }
  expect(states).toEqual([
    ["ANNOUNCED", day(20)],
    ...Array(4).fill(["OPEN", day(20)]),
    ...Array(3).fill(["OPEN", day(40)]),
    ...Array(2).fill(["CLOSED", day(40)]),
  ]);
  expect(await story(t)).toEqual([
    "subsidy.created v1 import",
    "subsidy.status_changed v2 date_passed",
    "subsidy.closing_soon v2 date_passed",
    "subsidy.deadline_changed v3 date_passed",
    "subsidy.closing_soon v3 date_passed",
    "subsidy.status_changed v4 date_passed",
  ]);
});

test("a source that still says open after the deadline causes no flapping, and an extension reopens", async () => {
  const t = await startTidemark();
  const listed = (closes: number, today: number, issuer = "x") =>
    t.import([call("a", { status: "open", issuer, application_window: { closes_at: day(closes) } })], {
      observedAt: day(today),
    });
  await listed(10, 1);
  await tick(t.db, day(11));
  expect(await listed(10, 9)).toMatchObject({ unchanged: 1 });
  expect(await listed(10, 12)).toMatchObject({ unchanged: 1 });
  await listed(10, 13, "y");
  expect(await state(t)).toEqual(["CLOSED", day(10)]);
  await listed(30, 14);
  expect(await state(t)).toEqual(["OPEN", day(30)]);
  // With no clock running, the importer has it closed first.
  expect(await listed(30, 31)).toMatchObject({ unchanged: 1 });
  expect(await state(t)).toEqual(["CLOSED", day(30)]);
});

test("a declared closed stands, and SQL reopens what only the clock closed", async () => {
  const t = await startTidemark();
  const application_window = { closes_at: day(10) };
  await t.import([call("a", { application_window }), call("b", { application_window, status: "closed" }), call("c")]);
  await t.sql("UPDATE tidemark.subsidy SET status = 'cancelled' WHERE id = 'test:c'");
  await t.sql(`UPDATE tidemark.subsidy SET application_window = '{"closes_at": "2099-01-01T00:00:00Z"}'`);
  await tick(t.db);
  const statuses = await Promise.all(["a", "b", "c"].map(async (key) => (await state(t, `test:${key}`))[0]));
  expect(statuses).toEqual(["OPEN", "CLOSED", "CANCELLED"]);
});

test("a late clock dates each opening, phase and closing when it passed, and warns of none", async () => {
  const t = await startTidemark();
  const started = new Date().toISOString();
  await t.import([call("a", { application_window: { opens_at: day(5), deadlines: [day(20), day(40)] } })], {
    observedAt: day(1),
  });
  expect(await tick(t.db)).toMatchObject({ changed: 1, closingSoon: 0 });
  expect(await t.feed("type occurredAt")).toEqual([
    { type: "subsidy.created", occurredAt: day(1) },
    { type: "subsidy.status_changed", occurredAt: day(5) },
    { type: "subsidy.deadline_changed", occurredAt: day(20) },
    { type: "subsidy.status_changed", occurredAt: day(40) },
  ]);
  const { subsidy } = await t.query(`{ subsidy(id: "test:a") { updatedAt versions { nodes { recordedAt } } } }`);
  expect(subsidy.updatedAt).toBe(day(40));
  expect(subsidy.versions.nodes.filter(({ recordedAt }) => recordedAt < started)).toEqual([]);
});

test("a backdated listing may follow a closing that the clock wrote later, and warns of no past deadline", async () => {
  const t = await startTidemark();
  const closing = (key: string, closes: number) => call(key, { application_window: { closes_at: day(closes) } });
  await t.import([closing("a", 10)], { observedAt: day(1) });
  await tick(t.db);
  await expect(t.import([closing("a", 30)], { observedAt: day(9) })).rejects.toThrow(`later version, of ${day(10)}`);
  await t.import([closing("a", 30), call("b", { application_window: { deadlines: [day(12), day(14)] } })], {
    observedAt: day(11),
  });
  await t.import([], { observedAt: day(13) });
  await tick(t.db);
  expect((await t.feed("type")).filter(({ type }) => type.endsWith("closing_soon"))).toEqual([]);
  expect(await t.feed("occurredAt", { filter: { subjectIds: ["test:a"] } })).toEqual(
    [1, 10, 11, 30].map((today) => ({ occurredAt: day(today) })),
  );
});

test.skipIf(!hasPostgres)(
  "a transaction that began before a deadline does not reopen what has closed since",
  async () => {
    const t = await startTidemark();
    await t.import([call("a")]);
    const session = await t.session();
    await session.query("BEGIN");
    const { rows } = await session.query("SELECT pg_sleep(0.01), now()::text");
    await t.sql(
      `UPDATE tidemark.subsidy
     SET application_window = jsonb_build_object('closes_at', tidemark.iso($1::timestamptz + interval '5 ms'))`,
      [rows[0].now],
    );
    await session.query("UPDATE tidemark.subsidy SET issuer = 'late'; COMMIT");
    expect((await state(t))[0]).toBe("CLOSED");
  },
);

test("a running server closes a call by itself", async () => {
  const t = await startTidemark({ clock: true });
  const closes_at = new Date(Date.now() + 5_000).toISOString();
  await t.import([call("a", { application_window: { closes_at } })]);
  await eventually(async () => expect((await story(t)).at(-1)).toBe("subsidy.status_changed v2 date_passed"));
  expect((await t.feed("occurredAt")).at(-1).occurredAt).toBe(closes_at);
});

test("the full pass applies a new TIDEMARK_CLOSING_SOON, and refuses the future", async () => {
  const t = await startTidemark();
  await t.import([call("a", { application_window: { closes_at: day(30) } })], { observedAt: day(1) });
  const longer = await startTidemark({ env: { ...t.env, TIDEMARK_CLOSING_SOON: "20d" } });
  expect(await tick(t.db, day(15))).toMatchObject({ closingSoon: 0 });
  expect(await longer.cli("tick", "--at", day(15))).toMatchObject({
    stdout: "0 changed, 1 closing soon, 0 events pruned\n",
  });
  expect(await tick(t.db, day(25))).toMatchObject({ closingSoon: 0 });
  expect(await t.cli("tick", "--at", "2999-01-01")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("in the future"),
  });
});

test("the clock leaves a replaying source alone, and the replay ends at the present", async () => {
  const t = await startTidemark();
  const listings = [1, 2, 3].map((today) => ({
    name: `day ${today}`,
    observedAt: day(today),
    open: () => ({
      entries: [[{ document: call("a", { application_window: { closes_at: day(20 + today) } }), place: "" }]],
    }),
  }));
  await expect(replayListings(t.db, [...listings, listings[2]!], { source: "test" })).rejects.toThrow("are both dated");
  const broken = { ...listings[1]!, open: () => Promise.reject(new Error("a broken file")) };
  await expect(replayListings(t.db, [listings[0]!, broken], { source: "test" })).rejects.toThrow("a broken file");
  expect(await tick(t.db)).toMatchObject({ changed: 0 });
  expect(await replayListings(t.db, listings, { source: "test" })).toMatchObject({ created: 0, updated: 2 });
  expect(await state(t)).toEqual(["CLOSED", day(23)]);
});

test("only an import that overwrites undoes a status that SQL declared", async () => {
  const t = await startTidemark();
  await t.import([call("a")]);
  await t.sql("UPDATE tidemark.subsidy SET declared_status = 'closed'");
  expect(await state(t)).toEqual(["CLOSED", null]);
  await t.import([call("a")]);
  expect(await state(t)).toEqual(["CLOSED", null]);
  await t.import([call("a")], { overwrite: true });
  expect(await state(t)).toEqual(["OPEN", null]);
});

test("a backlog of several batches moves each record once", async () => {
  const t = await startTidemark();
  const count = 2 * CLOCK_BATCH + 500;
  const overdue = Array.from({ length: count }, (_, n) =>
    call(`c${n}`, { application_window: { closes_at: day(40) } }),
  );
  await t.import(overdue, { observedAt: day(1) });
  expect(await tick(t.db)).toMatchObject({ changed: count });
  const closed = await t.feed("subjectId", { filter: { types: ["subsidy.status_changed"] } });
  expect([closed.length, new Set(closed.map(({ subjectId }) => subjectId)).size]).toEqual([count, count]);
});
