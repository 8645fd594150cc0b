import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import type { Reader } from "../../src/db/sql.ts";
import { pruneEvents } from "../../src/feed/publish/prune.ts";
import { addMs } from "../../src/records/time.ts";
import { readCatalogueDiff } from "../../src/sync/catalogue-diff.ts";
import { seeded } from "../chaos/random.ts";
import { root } from "../support/cli.ts";
import { call, startTidemark } from "../support/tidemark.ts";
import { modelDiff, servedDiff } from "./diffs.ts";

const on = (day: number) => addMs("2026-01-01T00:00:00.000Z", day * 86_400_000);

test("catalogueDiff is the difference of two whole copies, for back-dated imports and after pruning", async () => {
  const t = await startTidemark();
  const { below, pick } = seeded(1, "diff");
  const DAYS = 30;
  // The second source's history is written after the first's, into the same period.
  for (const source of ["early", "late"]) {
    for (let day = 0; day < DAYS; day++) {
      const documents = [..."abcdefgh"]
        .filter(() => below(5))
        .map((id) =>
          call(id, {
            regions: [pick(["north", "south"])],
            provenance: { content_hash: pick(["1", "2"]) },
            application_window: { closes_at: id < "c" ? addMs(on(10 * (1 + below(3))), 5) : null },
          }),
        );
      await t.import(documents, { source, observedAt: on(day), complete: true, allowMassRemoval: true });
    }
  }
  expect(await pruneEvents(t.db, 0)).toBeGreaterThan(200);
  const kinds = new Set();
  for (let round = 0; round < 40; round++) {
    const [from, to] = [0, 1].map(() => addMs(on(below(DAYS + 2) - 1), pick([-1, 0, 1]))).sort();
    const filter = pick([undefined, { regions: ["north"] }, { statuses: ["CLOSED"] }, { sources: ["late"] }]);
    const served = await servedDiff(t, { from, to, filter, first: pick([1, 3, 100]) });
    expect(served, JSON.stringify({ from, to, filter })).toEqual(await modelDiff(t, { from, to, filter }));
    for (const { kind } of served) kinds.add(kind);
  }
  expect(kinds.size).toBe(3);
});

test("a page costs by what changed, and not by the size of the catalogue or of the difference", async () => {
  const t = await startTidemark();
  const calls = (count: number, fields?: object) => Array.from({ length: count }, (_, id) => call(`${id}`, fields));
  async function buffersOf(from: string, to: string) {
    await t.sql("ANALYZE tidemark.version");
    let buffers = 0;
    const readState = await t.server.node.readStates.fresh();
    async function lookup(text: string, values?: unknown[]) {
      const [explained] = await t.db.query<any>(`EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ${text}`, values);
      const { Plan } = explained["QUERY PLAN"][0];
      buffers += Plan["Shared Hit Blocks"] + Plan["Shared Read Blocks"];
      return t.db.lookup(text, values);
    }
    const db = { ...readState.db, lookup } as Reader;
    const page = await readCatalogueDiff(
      { readState: { ...readState, db }, isAdmin: false },
      { subject: "subsidy", from, to, first: 20 },
    );
    expect(page.keys).toHaveLength(20);
    return buffers;
  }
  await t.import(calls(500), { observedAt: on(0) });
  await t.import(calls(20, { issuer: "A" }), { observedAt: on(1) });
  const small = await buffersOf(on(0), on(1));
  await t.import(calls(10_000), { source: "large", observedAt: on(0) });
  expect(await buffersOf(on(0), on(1))).toBeLessThan(small * 1.5);
  expect(await buffersOf(on(-1), on(1))).toBeLessThan(small * 1.5);
});

const FOLDER = `${root}../shared/data/eu-history`;

test.skipIf(!existsSync(FOLDER))("catalogueDiff is the difference of two whole copies of real EU calls", async () => {
  const t = await startTidemark();
  const map = ["--source", "eu", "--map", "examples/eu-history.mjs", "--complete", "--allow-mass-removal"];
  expect(await t.cli("import", FOLDER, ...map)).toMatchObject({ code: 0 });
  for (const [from, filter] of [["2026-04-10"], ["2026-04-11"], ["2026-04-20", { statuses: ["OPEN"] }]]) {
    const variables = { from, to: "2026-05-10", filter, first: 200 };
    const served = await servedDiff(t, variables);
    expect(served.length).toBeGreaterThan(50);
    expect(served).toEqual(await modelDiff(t, variables));
  }
});
