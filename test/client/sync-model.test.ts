import fc from "fast-check";
import { expect, test } from "vitest";
import { mirror, TidemarkError } from "../../src/client/index.ts";
import { type Catalogue, serveCatalogue } from "./catalogue.ts";
import { memoryStore } from "./memory-store.ts";

const SOURCES = ["a", "b"];
const REGIONS = ["north", "south"];
const DAY_MS = 86_400_000;

const source = fc.constantFrom(...SOURCES);
const key = fc.constantFrom("1", "2", "3", "é");
const id = fc.tuple(source, key).map((parts) => parts.join(":"));
const kind = (name: string) => fc.constant(name);

const document = fc.record({
  id: key,
  titles: fc.record({ en: fc.constantFrom("One", "Two") }),
  status: fc.constantFrom("open", "open", "announced", "closed"),
  regions: fc.subarray(REGIONS),
  funding: fc.record({ amount_max: fc.constantFrom(10, 1000) }),
});
const listing = fc.uniqueArray(document, { selector: ({ id }) => id, minLength: 1 });

const write = fc.oneof(
  { weight: 3, arbitrary: fc.record({ kind: kind("list"), source, listing }) },
  fc.record({ kind: kind("remove"), id, duplicateOf: fc.option(id, { nil: undefined, freq: 2 }) }),
  fc.record({ kind: kind("restore"), id }),
  fc.record({ kind: kind("sqlDelete"), id }),
  fc.record({ kind: kind("sqlMove"), id, regions: fc.subarray(REGIONS) }),
  fc.record({ kind: kind("deadline"), id, days: fc.constantFrom(-1, 3, 30) }),
  fc.record({ kind: kind("switch"), source, enabled: fc.boolean() }),
  fc.record({ kind: kind("clock") }),
);

const round = fc.record({
  before: fc.array(write, { maxLength: 4 }),
  /** One batch ahead of each request that the mirror makes. */
  during: fc.array(fc.array(write, { maxLength: 2 }), { maxLength: 4 }),
  crashAtWrite: fc.option(fc.integer({ min: 1, max: 6 }), { freq: 2 }),
  pruned: fc.constantFrom(false, false, false, false, true),
  thenQuiet: fc.boolean(),
});

const scenario = fc.record({
  filter: fc.record(
    {
      statuses: fc.subarray(["OPEN", "ANNOUNCED", "CLOSED"], { minLength: 1 }),
      regions: fc.subarray(REGIONS, { minLength: 1 }),
      sources: fc.subarray(SOURCES, { minLength: 1 }),
      amountAtLeast: fc.constant(100),
    },
    { requiredKeys: [] },
  ),
  pageSize: fc.integer({ min: 1, max: 3 }),
  listings: fc.tuple(listing, listing),
  rounds: fc.array(round, { minLength: 2, maxLength: 5 }),
});

const matches = ({ statuses, regions, sources, amountAtLeast = 0 }: any, document: any) =>
  (!statuses || statuses.includes(document.status.toUpperCase())) &&
  (!regions || regions.some((region: string) => document.regions?.includes(region))) &&
  (!sources || sources.includes(document.id.split(":")[0])) &&
  document.funding.amount_max >= amountAtLeast;

async function perform(server: Catalogue, writes: any[]) {
  for (const write of writes) {
    const update = (set: string, value: unknown) =>
      server.sql(`UPDATE tidemark.subsidy SET ${set} = $2 WHERE id = $1`, [write.id, value]);
    const actions: Record<string, () => Promise<unknown>> = {
      list: () => server.list(write.source, write.listing),
      remove: () => server.remove(write.id, write.duplicateOf),
      restore: () => server.restore(write.id),
      sqlDelete: () => server.sql("DELETE FROM tidemark.subsidy WHERE id = $1", [write.id]),
      sqlMove: () => update("regions", write.regions),
      deadline: () => update("application_window", { closes_at: new Date(Date.now() + write.days * DAY_MS) }),
      switch: () => server.switchSource(write.source, write.enabled),
      clock: () => server.tick(),
    };
    await actions[write.kind]().catch((error) => {
      // Such as an import into a disabled source, or the removal of what was never there.
      if (!(error instanceof TidemarkError && error.code === "INVALID_PARAMETER")) throw error;
    });
  }
}

/** The oracle is the table itself, filtered here: it shares no code with `sync`. */
function copiesAreExact(server: Catalogue, send: typeof fetch) {
  return fc.asyncProperty(scenario, async ({ filter, pageSize, listings, rounds }) => {
    for (const [index, source] of SOURCES.entries()) {
      await perform(server, [
        { kind: "switch", source, enabled: true },
        { kind: "list", source, listing: listings[index] },
      ]);
    }
    let writesLeft = Infinity;
    const crash = new Error("crash");
    const store = memoryStore(() => --writesLeft === 0 && Promise.reject(crash));
    const options = { url: server.url, subject: "subsidy", filter: filter as any, pageSize, store, retries: 0 };

    for (const [index, { before, during, crashAtWrite, pruned, thenQuiet }] of rounds.entries()) {
      await perform(server, before);
      if (pruned) await server.pruneFeed();
      const batches = [...during];
      let writing = Promise.resolve();
      const disturbed: typeof fetch = async (...request) => {
        writing = writing.then(() => perform(server, batches.shift() ?? []));
        await writing;
        return send(...request);
      };
      writesLeft = crashAtWrite ?? Infinity;
      await mirror({ ...options, fetch: disturbed }).catch((error) => expect(error).toBe(crash));
      await writing;
      writesLeft = Infinity;
      if (!thenQuiet && index < rounds.length - 1) continue;

      await server.tick();
      await mirror({ ...options, fetch: send });
      const expected = Object.entries(await server.documents()).filter(([, document]) => matches(filter, document));
      expect(Object.fromEntries(store.records), "the copy").toEqual(Object.fromEntries(expected));
      await mirror({ ...options, fetch: send, verify: true });
    }
  });
}

const RUNS = { seed: Number(process.env.SEED ?? 16), numRuns: Number(process.env.RUNS ?? 40), endOnFailure: true };

test("after any writes, switches, clock passes and crashes, a quiet pass makes the copy exact", async () => {
  await fc.assert(copiesAreExact(await serveCatalogue(), fetch), RUNS);
});

test.each(["DELETED", "DUPLICATE", "SOURCE_DISABLED", "LEFT_FILTER"])(
  "it fails without %s tombstones",
  async (reason) => {
    const losingTombstones: typeof fetch = async (url, init) => {
      const body = String(init?.body).replace("on Tombstone {", "on Tombstone { reason");
      const result = await (await fetch(url, { ...init, body })).json();
      if (result.data) result.data.sync.nodes = result.data.sync.nodes.filter((node: any) => node.reason !== reason);
      return Response.json(result);
    };
    const outcome = await fc.check(copiesAreExact(await serveCatalogue(), losingTombstones), RUNS);
    expect(String(outcome.errorInstance)).toContain("the copy: expected");
  },
);
