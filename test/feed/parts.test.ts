import { expect, onTestFinished, test, vi } from "vitest";
import { feedCursor } from "../../src/feed/position.ts";
import type { Extend } from "../../src/graphql/schema.ts";
import { VersionStore } from "../../src/history/version-store.ts";
import { call, eventually, startTidemark, type Tidemark } from "../support/tidemark.ts";

const extend: Extend = (builder, { Change }) =>
  builder.objectFields(Change, (t) => ({
    undeclared: t.string({ parts: [], resolve: ({ changes, summary }) => `${changes.length} ${summary?.issuer}` }),
    declared: t.string({ parts: [], eventParts: ["summary"], resolve: ({ summary }) => `${summary?.issuer}` }),
    exposed: t.expose("changes", { type: "JSON" }),
  }));

async function start(cacheMb: string) {
  const t = await startTidemark({ extend, env: { TIDEMARK_CACHE_MB: cacheMb } });
  const calls = (issuer: string) => Array.from({ length: 5 }, (_, n) => call(`c${n}`, { issuer }));
  await t.import(calls("First"));
  const after = await t.latestCursor();
  await t.import(calls("Second"));
  return { t, after };
}

const page = async (t: Tidemark, after: string, fields: string) =>
  (await t.query(`query ($after: String) { changes(first: 2, after: $after) { nodes { ${fields} } } }`, { after }))
    .changes.nodes;

const CHANGES = [{ field: "issuer", before: "First", after: "Second" }];

const SELECTIONS = {
  version: { version: 2 },
  "changes { field before after }": { changes: CHANGES },
  "summary { issuer }": { summary: { issuer: "Second" } },
  undeclared: { undeclared: "1 Second" },
  declared: { declared: "Second" },
  exposed: { exposed: CHANGES },
};

test.each(["0", "64"])(
  "each selection gets its parts of an event, beside others, with a cache of %s MB",
  async (mb) => {
    const { t, after } = await start(mb);
    for (const _round of [1, 2]) {
      const pages = await Promise.all(Object.keys(SELECTIONS).map((fields) => page(t, after, fields)));
      expect(pages).toEqual(Object.values(SELECTIONS).map((event) => [event, event]));
    }
    const filter = { types: ["subsidy.updated", "subsidy.created"], subjectIds: ["test:c1"] };
    expect(await t.feed("version", { filter })).toContainEqual({ version: 1 });
  },
);

test("one statement checks a cursor and loads its page, without the parts that are not selected", async () => {
  const { t, after } = await start("0");
  const lookup = vi.spyOn(t.server.node.readStates.latest.db, "shortLookup");
  onTestFinished(() => lookup.mockRestore());
  expect(await page(t, after, "seq id cursor type removal { reason }")).toMatchObject([{ seq: 6 }, { seq: 7 }]);
  expect(lookup).toHaveBeenCalledTimes(1);
  expect(JSON.stringify(await lookup.mock.results[0]?.value)).not.toContain("Second");
  await expect(page(t, feedCursor({ seq: 5, nonce: "0".repeat(12) }), "seq")).rejects.toThrow("another database");
});

test("a record that changes just after it was loaded for a page is not served from the cache afterwards", async () => {
  const { t, after } = await start("64");
  const issuers = async () =>
    (await page(t, after, "record { ... on Subsidy { issuer } }")).map(({ record }) => record.issuer);
  const { lastOfMany } = VersionStore.prototype;
  const load = vi.spyOn(VersionStore.prototype, "lastOfMany").mockImplementationOnce(async function (ids) {
    const versions = await lastOfMany.call(this, ids);
    await t.sql("UPDATE tidemark.subsidy SET issuer = 'Third'");
    await eventually(() => expect(t.server.node.readStates.latest.head.seq).toBe(15));
    await t.server.node.readStates.fresh();
    return versions;
  });
  onTestFinished(() => load.mockRestore());
  expect([await issuers(), await issuers()]).toEqual([
    ["Second", "Second"],
    ["Third", "Third"],
  ]);
});
