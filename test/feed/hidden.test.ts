import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { mirror } from "../../src/client/index.ts";
import { dump } from "../../src/dump/dump.ts";
import { pruneEvents } from "../../src/feed/publish/prune.ts";
import { tick } from "../../src/ingest/clock.ts";
import { removeRecord } from "../../src/ingest/removal.ts";
import { setSourceEnabled } from "../../src/ingest/source-switch.ts";
import { track } from "../../src/tracking/track.ts";
import { mirrorOf } from "../erasure/erasing.ts";
import { call, eventually, openTidemark, startTidemark, type Tidemark } from "../support/tidemark.ts";
import { scratchFolder } from "../tracking/tracked.ts";
import { comparable } from "./comparable.ts";

const day = (number: number) => new Date(Date.UTC(2020, 0, number)).toISOString();
const LABELS = ["north", "south", "sea"];
const BULK = 70;
const MEMBERS = 20;

const VERSION = "version cause document contentHash changes { field before after omitted }";
const MEMBER_HISTORY = `query ($id: ID!) { row(id: $id) { document versions { nodes { ${VERSION} } }
  atVersion(version: 1) { ${VERSION} } diff(from: 1, to: 2) { field before after } } }`;
const copies = new Map<Tidemark, ReturnType<typeof mirrorOf>>();

/** Writes as many events in each world, of the same records. Only the hidden content differs. */
async function fill(t: Tidemark, world: 0 | 1) {
  const either = <Value>(...values: [Value, Value]) => values[world];
  const secret = (documents: object[], at: number) => t.import(documents, { source: "secret", observedAt: day(at) });
  const shown = (id: string, at: number, amount: number) =>
    t.import([call(id, { regions: ["north"], topics: ["sea"], funding: { amount_max: amount } })], {
      observedAt: day(at),
    });
  const a = call("a", { regions: [either("north", "south")], funding: { amount_max: either(10, 900) } });
  const b = call("b", { topics: [either("sea", "north")], status: either("open", "cancelled") });
  const timed = call("timed", { application_window: { deadlines: either([day(12), day(26)], [day(28)]) } });

  await shown("one", 1, 50);
  await secret([a, b, timed], 2);
  await secret([{ ...a, ...either<object>({ funding: { amount_max: 500 } }, { status: "closed" }) }], either(3, 9));
  await shown("one", 4, 600);
  // The next phase in one world, and a closing_soon in the other.
  await tick(t.db, day(either(13, 22)));
  await removeRecord(t.db, "secret:b", either("test:one", undefined));
  // One at a time, because the order of one statement's events varies with their sizes.
  for (let n = 0; n < BULK; n++) {
    for (const letter of n < 10 ? "ab" : "a") {
      await secret([call(`bulk${n}`, { descriptions: { en: letter.repeat(either(1, 950_000)) } })], 23);
    }
    await removeRecord(t.db, `secret:bulk${n}`);
  }
  await t.sql("CREATE TABLE public.votes (id int PRIMARY KEY, note text)");
  expect(await t.cli("track", "public.votes")).toMatchObject({ code: 0 });
  await t.sql("INSERT INTO public.votes SELECT n, repeat('x', $1) FROM generate_series(1, 70) n", [either(1, 1e6)]);
  await shown("two", 5, 5);
  const notices = (source: string, ...documents: object[]) =>
    t.import(documents, { source, subject: "notice", observedAt: day(5) });
  await notices("sealed", call("n", { notice_type: either("award", "cancellation"), published_at: day(either(1, 3)) }));
  const links = ["sealed:n", "sealed:none", "secret:a", "public.votes:1"];
  await notices("tenders", call("n", { notice_type: "tender", published_at: day(2), related_ids: links }));
  await setSourceEnabled(t.db, "sealed", false);
  await setSourceEnabled(t.db, "secret", false);
  await shown("two", 6, 700);
  await ignoreColumns(t, either);
}

/** A public table whose two columns were served, and then ignored. */
async function ignoreColumns(t: Tidemark, either: <Value>(...values: [Value, Value]) => Value) {
  await t.sql("CREATE TABLE members (id int PRIMARY KEY, name text, pin text, card jsonb)");
  await track(t.db, [{ table: "members", public: true }]);
  for (let id = 1; id <= MEMBERS; id++) {
    const pin = either(id % 2 ? "1234" : null, "9".repeat(id > 2 ? 950_000 : 4));
    await t.sql("INSERT INTO members VALUES ($1, 'new', $2, $3)", [id, pin, either({ number: 1 }, { holder: "x" })]);
  }
  await t.sql(`UPDATE members SET ${either("pin = '0000'", `card = '{"holder": "y"}'`)} WHERE id = 1`);
  await t.sql(`UPDATE members SET name = 'renamed' ${either("", ", pin = NULL")} WHERE id = 2`);
  await t.sql("DELETE FROM members WHERE id = 3");
  // A copy that holds the columns, and caches that do.
  const copy = mirrorOf(t, "public.members", {});
  copies.set(t, copy);
  expect((await copy())["public.members:2"]).toHaveProperty("card");
  for (let round = 0; round < 2; round++) await t.query(MEMBER_HISTORY, { id: "public.members:2" });
  await track(t.db, [{ table: "members", ignore: ["pin", "card"] }]);
}

let worlds: Tidemark[];
beforeAll(async () => {
  worlds = await Promise.all([openTidemark(), openTidemark()]);
  await Promise.all(worlds.map((t, world) => fill(t, world as 0 | 1)));
}, 120_000);
afterAll(() => Promise.all(worlds.map((t) => t.close())));

const EVENT = `seq type categories subject subjectId version cause occurredAt changes { field before after }
  summary { status closesAt regions } removal { version reason canonicalId currentStatus }`;
const PAGE = "pageInfo { hasNextPage hasPreviousPage endCursor }";

const cursorAt = async (t: Tidemark, seq: number): Promise<string | undefined> =>
  (await t.admin.query(`{ node(id: "change/${seq}") { ... on Change { cursor } } }`)).node?.cursor;

async function expectAlike(query: string, { afterSeq = 0, ...variables }: Record<string, any> = {}) {
  const [one, other] = await Promise.all(
    worlds.map(async (t) => t.post(query, { ...variables, after: await cursorAt(t, afterSeq) })),
  );
  expect(comparable(other)).toEqual(comparable(one));
  return one;
}

const some = <Value>(...values: Value[]) => fc.subarray(values, { minLength: 1, maxLength: 2 });
const partial = (fields: Record<string, fc.Arbitrary<unknown>>) =>
  fc.subarray(Object.entries(fields), { maxLength: 2 }).chain((given) => fc.record(Object.fromEntries(given)));
const date = fc.integer({ min: 1, max: 30 }).map(day);
const KINDS = ["created", "updated", "removed", "status_changed", "funding_changed", "closing_soon"];
const paging = { afterSeq: fc.oneof(fc.nat(12), fc.nat(230)), first: fc.constantFrom(0, 3, 100, 1000) };

const appliesToItsSubjects = ({ subjects = [], types, regions, topics, sources, subjectIds }: Record<string, any>) =>
  types
    ? subjects.every((name: string) => name === "subsidy")
    : !(subjects.includes("public.members") && (regions ?? topics ?? sources ?? (subjects.length === 1 && subjectIds)));

const feedArguments = fc.record({
  ...paging,
  since: fc.option(date, { freq: 2 }),
  filter: partial({
    types: some(...KINDS.map((kind) => `subsidy.${kind}`)),
    regions: some(...LABELS),
    topics: some(...LABELS),
    sources: some("secret", "test"),
    subjects: some("subsidy", "notice", "public.members"),
    subjectIds: some("secret:a", "secret:timed", "test:one", "public.votes:1"),
  }).filter(appliesToItsSubjects),
});
const feedQuery = (fields: string) => `query ($filter: ChangeFilter, $since: DateTime, $first: Int, $after: String) {
  changes(filter: $filter, since: $since, first: $first, after: $after) { nodes { ${fields} } ${PAGE} } }`;

const check = <Value>(values: fc.Arbitrary<Value>, run: (value: Value) => Promise<unknown>, numRuns = 80) =>
  fc.assert(
    fc.asyncProperty(values, async (value) => void (await run(value))),
    { seed: 11, numRuns, endOnFailure: true },
  );

test("the two databases differ for an admin, in events of the same records", async () => {
  const [one, other] = await Promise.all(
    worlds.map((t) => t.admin.feed("subjectId type", { filter: { subjects: ["subsidy"] } })),
  );
  expect(other?.map(({ subjectId }) => subjectId)).toEqual(one?.map(({ subjectId }) => subjectId));
  expect([one, other].map((events) => events?.slice(4, 7).map(({ type }) => type))).toEqual([
    ["subsidy.funding_changed", "subsidy.funding_changed", "subsidy.deadline_changed"],
    ["subsidy.status_changed", "subsidy.funding_changed", "subsidy.closing_soon"],
  ]);
});

test("databases that differ only in hidden content give the same feed", async () => {
  await check(feedArguments, async (given) => {
    expect((await expectAlike(feedQuery(EVENT), given)).errors).toBeUndefined();
    await expectAlike(feedQuery("seq snapshot { document }"), given);
    const live = "seq record { id version ... on Subsidy { status } } snapshot { record { version } }";
    expect((await expectAlike(feedQuery(live), given)).errors).toBeUndefined();
  });
});

test("databases that differ only in hidden content give the same sync and catalogueAsOf", async () => {
  const filter = partial({
    sources: some("secret", "test"),
    statuses: some("OPEN", "CLOSED", "CANCELLED"),
    regions: some(...LABELS),
    topics: some(...LABELS),
    closesAfter: date,
    closesBefore: date,
    amountAtLeast: fc.nat(1000),
  });
  const query = `query ($filter: RecordFilter, $first: Int, $after: String, $at: DateTime!) {
    sync(subject: "subsidy", filter: $filter, first: $first, after: $after) { totalCount digest ${PAGE} nodes {
      ... on Version { document } ... on Tombstone { subjectId version reason canonicalId currentStatus } } }
    catalogueAsOf(subject: "subsidy", filter: $filter, first: $first, at: $at) { totalCount nodes { document } } }`;
  await check(fc.record({ ...paging, filter, at: date }), async (given) => {
    expect((await expectAlike(query, given)).errors).toBeUndefined();
  });
});

test("databases that differ only in hidden content give the same nodes, whatever their size", async () => {
  const query = `query ($ids: [ID!]!) { nodes(ids: $ids) { id ... on Change { ${EVENT} } } }`;
  for (const prefix of ["change/", "secret:bulk", "version/1/secret:bulk", "public.votes:"]) {
    await expectAlike(query, { ids: Array.from({ length: 250 }, (_, n) => `${prefix}${n}`) });
  }
});

test("databases that differ only in hidden content give the same related notices, as if none existed", async () => {
  const query = `{ notice(id: "tenders:n") { related { kind notice { noticeType } } } }`;
  expect((await expectAlike(query)).data.notice.related).toEqual(Array(4).fill({ kind: "UNKNOWN", notice: null }));
  const forAdmins = await Promise.all(worlds.map((t) => t.admin.query(query)));
  expect(forAdmins.map(({ notice }) => notice.related[1].kind)).toEqual(["FOLLOWS", "CANCELLED_BY"]);
});

test("databases that differ only in ignored columns give the same history, feed, sync and dump", async () => {
  for (let id = 1; id <= 4; id++) {
    expect((await expectAlike(MEMBER_HISTORY, { id: `public.members:${id}` })).errors).toBeUndefined();
  }
  const filter = { subjects: ["public.members"] };
  const fields = `${EVENT} snapshot { ${VERSION} }`;
  const { nodes } = (await expectAlike(feedQuery(fields), { filter, first: 60 })).data.changes;
  const ignoring = nodes.filter(({ cause }) => cause === "column_ignored");
  expect(ignoring.map(({ changes, snapshot }) => [...changes, ...snapshot.changes])).toEqual(
    Array(MEMBERS - 1).fill([]),
  );
  expect(JSON.stringify(nodes)).not.toMatch(/pin|card/);

  const copy = `query ($after: String, $at: DateTime!) {
    sync(subject: "public.members", after: $after) { digest ${PAGE} nodes { ... on Version { ${VERSION} } } }
    catalogueAsOf(subject: "public.members", at: $at) { nodes { ${VERSION} } } }`;
  for (const afterSeq of [0, nodes[0].seq, nodes[MEMBERS].seq]) {
    expect((await expectAlike(copy, { afterSeq, at: new Date().toISOString() })).errors).toBeUndefined();
  }
  const [one, other] = await Promise.all(
    worlds.map(async (t) => {
      const folder = `${await scratchFolder()}/dump`;
      const [entry] = (await dump(t.db, folder, filter)).subjects;
      const lines = gunzipSync(readFileSync(`${folder}/${entry?.file}`)).toString();
      const live = await t.subscribe(fields, { filter, after: await cursorAt(t, nodes[0].seq - 1) });
      await eventually(() => expect(comparable(live.events)).toEqual(comparable(nodes)));
      await live.close();
      return comparable([entry?.digest, lines, await copies.get(t)?.()]);
    }),
  );
  expect(other).toEqual(one);
  expect(one[2]["public.members:2"]).toEqual({ id: 2, name: "renamed" });
});

test("admins still see the past values of ignored columns, and their mirrors verify", async () => {
  const t = worlds[0] as Tidemark;
  const { row } = await t.admin.query(MEMBER_HISTORY, { id: "public.members:1" });
  expect(row.atVersion.document).toEqual({ id: 1, name: "new", pin: "1234", card: { number: 1 } });
  expect(row.diff).toEqual([{ field: "pin", before: "1234", after: "0000" }]);
  expect((await mirrorOf(t, "public.members")())["public.members:1"]).toEqual({ id: 1, name: "new" });
  // From the same node, whose caches now hold them.
  expect(JSON.stringify(await t.query(MEMBER_HISTORY, { id: "public.members:1" }))).not.toContain("pin");
});

test("a subscription gets the stubs that polling does", async () => {
  const t = worlds[1] as Tidemark;
  const after = await cursorAt(t, 1);
  await check(
    feedArguments,
    async ({ filter, since }) => {
      const polled = await (worlds[0] as Tidemark).feed(EVENT, {
        filter,
        since,
        after: await cursorAt(worlds[0] as Tidemark, 1),
      });
      const live = await t.subscribe(EVENT, { filter, since, after });
      await eventually(() => expect(live.events.length).toBeGreaterThanOrEqual(polled.length));
      expect(comparable(live.events)).toEqual(comparable(polled));
      await live.close();
    },
    20,
  );
});

test("a stub is dated when its source was disabled, and only a removal passes a filter on labels", async () => {
  const t = worlds[0] as Tidemark;
  const [{ since }] = await t.sql("SELECT disabled_at AS since FROM tidemark.source WHERE id = 'secret'");
  const filter = { subjectIds: ["secret:timed"] };
  expect(await t.feed("type cause occurredAt", { filter, since })).toEqual(
    ["created", "updated", "updated", "removed"].map((kind) => ({
      type: `subsidy.${kind}`,
      cause: "source_disabled",
      occurredAt: since,
    })),
  );
  expect(await t.feed("type", { filter: { ...filter, regions: ["anywhere"] } })).toEqual([{ type: "subsidy.removed" }]);
});

// These two come last, because they change the feed.
test("filters judge stubs alike in memory and in SQL", async () => {
  const cases = fc.sample(feedArguments, { seed: 12, numRuns: 60 }).map((given) => ({ ...given, first: 1000 }));
  const answers = async () => {
    const all = [];
    for (const given of cases) {
      const { nodes } = (await expectAlike(feedQuery(EVENT), given)).data.changes;
      all.push(nodes.filter(({ subject }) => subject === "subsidy"));
    }
    return all;
  };
  const inMemory = await answers();
  for (const t of worlds) await t.sql("INSERT INTO public.votes SELECT generate_series(100, 2200)");
  expect(await answers()).toEqual(inMemory);
});

test("a since that reaches into pruned events tells no hidden date", async () => {
  for (const t of worlds) {
    await t.db.transaction(async (tx) => {
      await tx.query("ALTER TABLE tidemark.event DISABLE TRIGGER USER");
      await tx.query("UPDATE tidemark.event SET published_at = $1 WHERE seq <= 7", [day(29)]);
    });
    expect(await pruneEvents(t.db, 86_400_000)).toBe(7);
  }
  for (const since of [day(10), day(20), day(30)]) await expectAlike(feedQuery("seq"), { since });
});

test("a filtered mirror ends exact when a source is switched during a pass", async () => {
  const t = await startTidemark();
  const listing = (region: (n: number) => string) =>
    Array.from({ length: 6 }, (_, n) => call(`c${n}`, { regions: [region(n)] }));
  const held = new Map<string, any>();
  let cursor: string | null = null;
  let duringPass = async () => {};
  const store = {
    upsert: (records: { id: string }[]) => records.map((record) => held.set(record.id, record)),
    delete: (ids: string[]) => ids.map((id) => held.delete(id)),
    list: () => [...held.values()],
    loadCursor: () => cursor,
    async saveCursor(saved: string | null) {
      cursor = saved;
      await duringPass();
      duringPass = async () => {};
    },
  };
  for (const [round, enabled] of [false, true, false, true].entries()) {
    if (!enabled) await t.import(listing((n) => ((n + round / 2) % 2 ? "south" : "north")));
    await t.import([call("x", { regions: ["north"], issuer: `${round}` })], { source: "other" });
    duringPass = () => setSourceEnabled(t.db, "test", enabled);
    await mirror({ url: t.url, subject: "subsidy", filter: { regions: ["north"] }, pageSize: 1, store, verify: true });
    expect(held.size).toBe(enabled ? 4 : 1);
  }
});

test.each(["keysOf", "complete"] as const)(
  "a subscription hides a source that was disabled during %s",
  async (step) => {
    const t = await startTidemark({ env: { TIDEMARK_CACHE_MB: "0" } });
    const after = await t.latestCursor();
    await t.import([call("a", { issuer: "SECRET" })]);
    const { readStates } = t.server.node;
    const { events } = await readStates.fresh();
    const read = events[step].bind(events) as any;
    vi.spyOn(events, step).mockImplementationOnce(async (wanted: any) => {
      await setSourceEnabled(t.db, "test", false);
      await readStates.fresh();
      return read(wanted);
    });
    const live = t.overSocket(`subscription { changes(after: "${after}") { seq summary { issuer } } }`);
    await eventually(() => expect(live.events).toHaveLength(2));
    expect(live.events).toEqual([1, 2].map((seq) => ({ seq, summary: null })));
  },
);
