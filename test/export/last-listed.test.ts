import { expect, test } from "vitest";
import { setSourceEnabled } from "../../src/ingest/source-switch.ts";
import { seeded } from "../chaos/random.ts";
import { call, startTidemark } from "../support/tidemark.ts";

const on = (day: number) => `2026-04-${String(day).padStart(2, "0")}T00:00:00.000Z`;
const calls = (ids: Iterable<string>) => [...ids].map((id) => call(id));

test("lastListedAt is the time of the last listing that had a record, whole or partial", async () => {
  const t = await startTidemark();
  const { below } = seeded(1, "listed");
  const model: Record<string, string> = {};
  let ids: string[] = [];
  for (let day = 1; day <= 12; day++) {
    if (day === 1 || below(3)) ids = [..."abcde"].filter(() => below(2));
    const source = below(4) ? "test" : "test2";
    await t.import(calls(ids), { source, observedAt: on(day), complete: !below(2), allowMassRemoval: true });
    await t.import(calls("abcde"), { source, dryRun: true });
    for (const id of ids) model[`${source}:${id}`] = on(day);
    const { nodes } = await t.query("query ($ids: [ID!]!) { nodes(ids: $ids) { ... on Subsidy { lastListedAt } } }", {
      ids: Object.keys(model),
    });
    expect(nodes.map(({ lastListedAt }) => lastListedAt)).toEqual(Object.values(model));
  }
  await t.sql(`INSERT INTO tidemark.subsidy (id, titles) VALUES ('test:own', '{"en": "Own"}')`);
  expect(await t.query(`{ subsidy(id: "test:own") { lastListedAt } }`)).toEqual({ subsidy: { lastListedAt: null } });
});

test("a listing writes only for the records that enter or leave it", async () => {
  const t = await startTidemark();
  const rows = async () =>
    (await t.sql("SELECT concat_ws(' ', record_id, xmin, xmax) AS row FROM tidemark.listed_record")).map(
      ({ row }) => row,
    );
  await t.import(calls("abcd"));
  const before = await rows();
  await t.import(calls("dcba"));
  expect(await rows()).toEqual(before);
  await t.import(calls("abce"));
  const written = (await rows()).filter((row) => !before.includes(row));
  expect(written.map((row) => row.split(" ")[0]).sort()).toEqual(["test:d", "test:e"]);
});

test("absentRecords lists the records in their grace period, until they return, close or are removed", async () => {
  const t = await startTidemark();
  const listing = (day: number) => ({ observedAt: on(day), complete: true, graceMs: 7 * 86_400_000 });
  const ABSENT = `query ($first: Int, $after: String, $filter: RecordFilter) {
    absentRecords(subject: "subsidy", first: $first, after: $after, filter: $filter) {
      totalCount pageInfo { endCursor } nodes { id ... on Subsidy { lastListedAt absentSince graceEndsAt } } } }`;
  const absent = async (variables?: object) => (await t.query(ABSENT, variables)).absentRecords;
  const closing = call("d", { application_window: { closes_at: on(5) } });
  await t.import([...calls("abc"), closing], listing(1));
  await t.import(calls("ac"), listing(2));
  await t.import(calls("a"), listing(3));
  const first = await absent({ first: 2 });
  expect(first).toMatchObject({
    totalCount: 3,
    nodes: [
      { id: "test:b", lastListedAt: on(1), absentSince: on(2), graceEndsAt: on(9) },
      { id: "test:c", lastListedAt: on(2), absentSince: on(3), graceEndsAt: on(10) },
    ],
  });
  expect((await absent({ after: first.pageInfo.endCursor })).nodes).toMatchObject([{ id: "test:d" }]);
  expect((await absent({ filter: { closesBefore: on(6) } })).nodes).toMatchObject([{ id: "test:d" }]);

  await t.import(calls("c"), { observedAt: on(6) });
  expect(await absent()).toMatchObject({ totalCount: 1, nodes: [{ id: "test:b", graceEndsAt: on(9) }] });
  expect((await t.query(`{ subsidy(id: "test:d") { absentSince } }`)).subsidy.absentSince).toBeNull();
  await t.import(calls("a"), listing(9));
  expect((await absent()).nodes).toMatchObject([{ id: "test:c" }]);
  await setSourceEnabled(t.db, "test", false);
  expect((await absent()).totalCount).toBe(0);
  expect((await t.failure(`{ absentRecords(subject: "public.votes") { totalCount } }`)).message).toMatch(
    /subsidy or notice/,
  );
});
