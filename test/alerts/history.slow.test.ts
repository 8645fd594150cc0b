import { expect, onTestFinished, test } from "vitest";
import { BatchRunner } from "../../src/alerts/matching/matching.ts";
import { transfer } from "../../src/db/transfer.ts";
import { pruneEvents } from "../../src/feed/publish/prune.ts";
import { setSourceEnabled } from "../../src/ingest/source-switch.ts";
import { openTestDatabase } from "../support/database.ts";
import { eventually, startTidemark, type Tidemark } from "../support/tidemark.ts";
import { brief, closingIn, FOLLOW, pageQuery, save, titled } from "./searches.ts";

const DAY = 86_400_000;

/** As if the searches had been saved some days ago, with no node running since. */
const backdate = (t: Tidemark, days: number) =>
  t.db.query(`UPDATE tidemark.matching SET at = at - interval '${days} days', keeps_deadlines = false, nonce = tidemark.new_nonce();
    ALTER TABLE tidemark.saved_search DISABLE TRIGGER refuse_rewrite;
    UPDATE tidemark.saved_search SET created_at = created_at - interval '${days} days'`);

test("time alone moves a record into closesWithin and out again, with no write", async () => {
  const t = await startTidemark();
  const search = await save(t, { filter: { closesWithin: "1s" } });
  const socket = t.overSocket(FOLLOW, { id: search.id, after: search.start });
  onTestFinished(socket.close);
  const deadline = closingIn(3_000);
  await t.import([titled("a", "Call", deadline)]);
  await eventually(() => expect(brief(socket.results.at(-1).data.matches)).toBe("LEFT test:a"));
  const moves = (await search.all("kind byTime occurredAt")).filter(({ kind }) => kind !== "CLOSING_SOON");
  const occurredAt = new Date(Date.parse(deadline.application_window.closes_at) + 1).toISOString();
  expect(moves).toMatchObject([{ kind: "ENTERED" }, { kind: "LEFT", byTime: true, occurredAt }]);
});

test("moves that fell due while no node ran are all found, also of records whose events were pruned", async () => {
  const t = await startTidemark();
  const many = Array.from({ length: 1_100 }, (_, n) => titled(`n${n}`, "fig", closingIn(5 * DAY + n)));
  const days = { passed: -1, through: -0.5, entered: 6.25, far: 8 };
  await t.import([...many, ...Object.entries(days).map(([id, n]) => titled(id, "solar", closingIn(n * DAY)))]);
  await t.sql(`UPDATE tidemark.subsidy SET issuer = 'Fund' WHERE id = 'test:entered'`);
  await pruneEvents(t.db, 0);
  // It would hold the search with the date from before `backdate`.
  await t.server.node.alerts.matching.stop();
  const search = await save(t, { q: "solar", filter: { closesWithin: "7d" } });
  await backdate(t, 7.75);
  await new BatchRunner().runAll(t.db);
  const matches = await search.all("kind byTime change { subjectId type changes { field } summary { title { en } } }");
  expect(matches.map(brief)).toEqual([
    "ENTERED test:through",
    "LEFT test:passed",
    "ENTERED test:entered",
    "LEFT test:through",
  ]);
  expect(matches[2]).toMatchObject({
    byTime: true,
    change: { changes: [{ field: "issuer" }], summary: { title: { en: "solar" } } },
  });
});

test("of a disabled source only LEFT is served, with a stub, until it is enabled again", async () => {
  const t = await startTidemark();
  const [search, admins] = [await save(t, { q: "secret" }), await save(t.admin, { q: "secret" })];
  await t.import([titled("a", "secret", closingIn(DAY)), titled("b", "secret")]);
  await t.import([titled("a", "secret plan", closingIn(DAY)), titled("b", "other secrecy")]);
  await setSourceEnabled(t.db, "test", false);
  const late = await save(t, { q: "secret" });
  const fields =
    "kind occurredAt change { subjectId version changes { before } summary { url } snapshot { document } record { id } }";
  const stub = { version: 0, changes: [], summary: null, snapshot: null, record: null };
  for (const retentionMs of [DAY, 0]) {
    await t.db.query("UPDATE tidemark.match SET recorded_at = now() + interval '1 day'");
    await pruneEvents(t.db, retentionMs);
    const matches = await search.all(fields, t, 1);
    expect(matches).toMatchObject([
      { kind: "LEFT", change: { ...stub, subjectId: "test:b" } },
      { kind: "LEFT", change: { ...stub, subjectId: "test:a" }, occurredAt: matches[0].occurredAt },
    ]);
  }
  expect((await t.query(`{ savedSearch(id: "${search.id}") { matchCount } }`)).savedSearch.matchCount).toBe(2);
  expect(await admins.briefs()).toContain("CHANGED test:a");
  expect(await late.briefs()).toEqual([]);
  await setSourceEnabled(t.db, "test", true);
  expect((await late.briefs())[0]).toBe("ENTERED test:a");
  expect(await search.briefs()).toEqual(await admins.briefs());
});

test("an erased record leaves the searches that it was in, and no match tells what it held", async () => {
  const t = await startTidemark();
  await t.import([titled("ada.lovelace", "Grant for Lovelace", closingIn(20 * DAY)), titled("b", "Other")]);
  const inIt = await save(t, { q: "grant", filter: { closesWithin: "30d" } });
  const notInIt = await save(t, { q: "other" });
  await t.sql("UPDATE tidemark.subsidy SET issuer = 'Lovelace Fund' WHERE id LIKE '%ada%'");
  expect(await inIt.briefs()).toEqual(["CHANGED test:ada.lovelace"]);
  await t.admin.query(`mutation { eraseRecord(id: "test:ada.lovelace", reason: "asked", forgetId: true) { id } }`);
  const matches = await inIt.all(
    "kind change { subjectId changes { after } summary { title { en } issuer } removal { reason } }",
  );
  expect(matches).toMatchObject([{ kind: "CHANGED" }, { kind: "LEFT", change: { removal: { reason: "ERASED" } } }]);
  expect(JSON.stringify(matches)).not.toMatch(/lovelace/i);
  expect(await notInIt.briefs()).toEqual([]);
  for (const table of ["matching_verdict", "matching_deadline"])
    expect(await t.db.query(`TABLE tidemark.${table}`)).toEqual([]);
});

test("events are kept until they are matched; old matches are pruned, and a cursor at their end stays good", async () => {
  const t = await startTidemark();
  await t.server.node.alerts.matching.stop();
  const search = await save(t);
  await t.import([titled("a", "Call")]);
  expect(await pruneEvents(t.db, 0)).toBe(0);
  const reader = await startTidemark({ env: t.env });
  const { nodes, pageInfo } = await search.page({}, undefined, reader);
  expect(nodes.map(brief)).toEqual(["ENTERED test:a"]);
  expect(await pruneEvents(t.db, 0)).toBe(1);
  await t.import([titled("b", "Call")], { source: "later" });
  expect(await reader.failure(pageQuery(), { id: search.id, after: search.start })).toMatchObject({
    code: "RESYNC_REQUIRED",
  });
  for (const after of [pageInfo.endCursor, undefined]) {
    expect((await search.page({ after }, undefined, reader)).nodes.map(brief)).toEqual(["ENTERED later:b"]);
  }
});

test("a restored database goes on matching, and refuses the cursors of matches that it lost", async () => {
  const t = await startTidemark();
  const search = await save(t);
  await t.import([titled("a", "Call")]);
  const kept = (await search.page()).pageInfo.endCursor;
  const backup = await openTestDatabase();
  onTestFinished(backup.close);
  await transfer(t.db, backup.db);
  await t.import([titled("b", "Call")], { source: "lost" });
  const lost = (await search.page()).pageInfo.endCursor;
  const restored = await startTidemark({ env: backup.env });
  for (const source of ["first", "second"]) {
    expect((await restored.failure(pageQuery(), { id: search.id, after: lost })).code).toBe("RESYNC_REQUIRED");
    await restored.import([titled("c", "Call")], { source });
  }
  const { nodes } = await search.page({ after: kept }, undefined, restored);
  expect(nodes.map(brief)).toEqual(["ENTERED first:c", "ENTERED second:c"]);
});
