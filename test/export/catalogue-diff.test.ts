import { expect, test } from "vitest";
import { setSourceEnabled } from "../../src/ingest/source-switch.ts";
import { keyOn } from "../access/callers.ts";
import { call, startTidemark } from "../support/tidemark.ts";
import { startTracking, VOTES, votes } from "../tracking/tracked.ts";
import { DIFF, servedDiff } from "./diffs.ts";

const on = (day: number) => `2026-04-${String(day).padStart(2, "0")}T00:00:00.000Z`;
const listing = (day: number) => ({ observedAt: on(day), complete: true, allowMassRemoval: true });

async function start() {
  const t = await startTidemark();
  const checked = (content_hash: string) => call("checked", { provenance: { content_hash } });
  await t.import([call("moved", { issuer: "A" }), call("back"), call("gone"), call("same"), checked("1")], listing(1));
  await t.import(
    [call("moved", { issuer: "B" }), call("back", { issuer: "X" }), call("brief"), call("same")],
    listing(2),
  );
  await t.import(
    [call("moved", { issuer: "C", status: "closed" }), call("back"), call("new"), call("same"), checked("2")],
    listing(3),
  );
  return t;
}

test("catalogueDiff gives each record that differs once, with its net changes and both versions", async () => {
  const t = await start();
  const query = `{ catalogueDiff(subject: "subsidy", from: "${on(1)}", to: "${on(3)}") { totalCount edges { node {
    kind subjectId changes { field before after } removal { reason } before { version } after { version ... on SubsidyVersion { issuer } } } } } }`;
  for (const _round of [1, 2]) {
    const { totalCount, edges } = (await t.query(query)).catalogueDiff;
    expect(totalCount).toBe(3);
    expect(edges.map(({ node }) => Object.values(node))).toEqual([
      ["REMOVED", "test:gone", [], { reason: "DELETED" }, { version: 1 }, null],
      [
        "CHANGED",
        "test:moved",
        [
          { field: "issuer", before: "A", after: "C" },
          { field: "status", before: "open", after: "closed" },
        ],
        null,
        { version: 1 },
        { version: 3, issuer: "C" },
      ],
      ["ADDED", "test:new", [], null, null, { version: 1, issuer: null }],
    ]);
  }
  const later = (await t.query(query.replace(on(1), on(2)))).catalogueDiff.edges;
  expect(later.find(({ node }) => node.subjectId === "test:moved").node.changes[0].before).toBe("B");
});

test("a filter keeps a record that matches at either instant", async () => {
  const t = await start();
  const kinds = async (status: string) =>
    (await servedDiff(t, { from: on(1), filter: { statuses: [status] } })).map(({ kind }) => kind);
  expect(await kinds("OPEN")).toEqual(["REMOVED", "CHANGED", "ADDED"]);
  expect(await kinds("CLOSED")).toEqual(["CHANGED"]);
});

test("writes between pages repeat no record, and without `to` the first page fixes the instant", async () => {
  const t = await start();
  const { page } = await t.query(DIFF, { from: on(1), first: 2 });
  await t.import([call("moved", { issuer: "D" }), call("gone", { issuer: "D" })], { observedAt: on(4) });
  await t.sql("SELECT pg_sleep(0.003)");
  await t.import([call("late")]);
  const rest = await t.query(DIFF, { from: on(1), after: page.pageInfo.endCursor });
  expect([...page.nodes, ...rest.page.nodes].map(({ subjectId }) => subjectId)).toEqual([
    "test:gone",
    "test:moved",
    "test:new",
  ]);
});

test("catalogueDiff refuses wrong arguments, and obeys plans, quotas and disabled sources", async () => {
  const t = await start();
  const from = on(1);
  const after = (await t.query(DIFF, { from, first: 1 })).page.pageInfo.endCursor;
  for (const [variables, message] of [
    [{ from: on(3), to: from }, /from must not be after to/],
    [{ from, to: "2999-01-01" }, /to is in the future/],
    [{ from: "2999-01-01" }, /from is in the future/],
    [{ from, subject: "prize" }, /Unknown subject/],
    [{ from, filter: { sources: ["tset"] } }, /Unknown source/],
    [{ from, after: "nonsense" }, /not a cursor of catalogueDiff/],
    [{ from: on(2), after }, /another subject, from, to, kind or filter/],
  ] as const) {
    expect((await t.failure(DIFF, variables)).message).toMatch(message);
  }
  expect(await (await keyOn(t, "developer")).failure(DIFF, { from })).toMatchObject({ feature: "as_of" });
  const limited = await keyOn(t, { quota: 10 });
  await servedDiff(limited, { from });
  expect((await limited.query("{ viewer { quotaRemaining } }")).viewer.quotaRemaining).toBe(7);

  await setSourceEnabled(t.db, "test", false);
  expect(await servedDiff(t, { from, to: on(3) })).toEqual([]);
  expect(await servedDiff(t.admin, { from, to: on(3) })).toHaveLength(3);
});

test("catalogueDiff serves a tracked table to those who may see it", async () => {
  const t = await startTracking(VOTES, votes);
  await t.latestCursor();
  const from = await t.value("SELECT clock_timestamp() FROM pg_sleep(0.003)");
  await t.eventsOf(`UPDATE votes SET position = 'against', hash = 'c'; INSERT INTO votes VALUES (3, 'for')`);
  const variables = { subject: "public.votes", from };
  expect(await servedDiff(t.admin, variables)).toEqual([
    { kind: "CHANGED", subjectId: "public.votes:1", changes: [{ field: "position", before: "for", after: "against" }] },
    { kind: "ADDED", subjectId: "public.votes:3", changes: [] },
  ]);
  expect((await t.failure(DIFF, variables)).message).toMatch(/Unknown subject/);
});
