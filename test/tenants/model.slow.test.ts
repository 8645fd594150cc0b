import fc from "fast-check";
import { expect, test } from "vitest";
import { digestOf } from "../../src/client/digest.ts";
import { eventually } from "../support/tidemark.ts";
import { type Api, copyFor, DOC, doc, EVENT, startTenants, subjects } from "./tenants.ts";

type Row = { id: number; tenant_id: string | null; title: string; stars: number | null };
type Write = [id: number, row: Row | null];

const TENANTS = ["acme", "bolt"];
const IDS = [1, 2, 3, 4];

const FILTERS: [where: object | undefined, matches: (row: Row) => boolean][] = [
  [undefined, () => true],
  [{ stars: { gte: 2 } }, ({ stars }) => stars !== null && stars >= 2],
  [{ not: { stars: { in: [0, 3] } } }, ({ stars }) => stars === 1 || stars === 2],
  [
    { or: [{ stars: { is: "NULL" } }, { title: { like: "%1" } }] },
    (row) => row.stars === null || row.title.endsWith("1"),
  ],
];

/** The versions of a row, for a caller to whom it exists only while `owns` it. */
function historyOf(writes: Write[], owns: (row: Row) => boolean) {
  const versions = new Map<number, { row: Row; removal: string | null; isEntry: boolean }[]>(IDS.map((id) => [id, []]));
  const stored = new Map<number, Row>();
  const events = [];
  for (const [id, row] of writes) {
    const own = versions.get(id)!;
    const [last, earlier] = [own.at(-1), stored.get(id)];
    if (row) stored.set(id, row);
    if (row && owns(row)) own.push({ row, removal: null, isEntry: !earlier || !owns(earlier) });
    else if (last && !last.removal)
      own.push({ row: last.row, removal: row ? "LEFT_FILTER" : "DELETED", isEntry: false });
    else continue;
    events.push({ id, version: own.length, last, ...own.at(-1)! });
  }
  return { versions, events };
}

function feedOf(writes: Write[], owns: (row: Row) => boolean, matches: (row: Row) => boolean) {
  return historyOf(writes, owns).events.flatMap(({ id, version, last, row, removal, isEntry }) => {
    const isIn = !removal && matches(row);
    if (!isIn && !(last && !last.removal && matches(last.row))) return [];
    const fields = removal || isEntry ? [] : (["stars", "tenant_id", "title"] as const);
    return {
      type: `public.doc.${removal ? "removed" : !last ? "created" : last.removal ? "restored" : "updated"}`,
      subjectId: `public.doc:${id}`,
      version,
      changes: fields
        .map((field) => ({ field, before: last!.row[field], after: row[field] }))
        .filter(({ before, after }) => before !== after),
      removal: isIn ? null : { reason: removal ?? "LEFT_FILTER", version },
      snapshot: removal === "LEFT_FILTER" ? null : { version, document: row },
    };
  });
}

const write = fc.record({
  id: fc.constantFrom(...IDS),
  tenant_id: fc.constantFrom("acme", "acme", "acme", "bolt", "bolt", null),
  stars: fc.option(fc.nat(3)),
  deletes: fc.nat(5).map((n) => n === 0),
});

test.each([
  ["from the start", 0],
  ["on a table with a history", 70],
])(
  "every tenant's feed, subscription, copy and history follow a model, with the rule set %s",
  async (_, ruledFrom) => {
    const t = await startTenants(DOC, [{ table: "doc", public: true }]);
    const callers: [Api, (row: Row) => boolean][] = [
      ...TENANTS.map((tenant): [Api, (row: Row) => boolean] => [t.as(tenant), (row) => row.tenant_id === tenant]),
      [t.admin, () => true],
      [t, () => false],
    ];
    const after = await t.latestCursor();
    const start = () =>
      callers.flatMap(([api, owns]) =>
        FILTERS.map(([where, matches]) => ({
          ...{ api, owns, where, matches },
          copy: copyFor(api, { where, first: 2 }),
          live: api.subscribe(EVENT, { after, filter: { subjects, where } }),
        })),
      );
    let readers: ReturnType<typeof start> = [];
    const writes: Write[] = [];
    const table = new Map<number, Row>();
    const instants: { at: string; rows: Row[] }[] = [];
    const rowsNow = () => IDS.flatMap((id) => table.get(id) ?? []);

    for (const [step, { deletes, ...values }] of fc.sample(write, { seed: 5 + ruledFrom, numRuns: 150 }).entries()) {
      if (step === ruledFrom) {
        await t.track(doc);
        readers = start();
      }
      const row = { ...values, title: `step ${step}` };
      if (deletes && !table.has(row.id)) continue;
      writes.push([row.id, deletes ? null : row]);
      if (deletes) table.delete(row.id);
      else table.set(row.id, row);
      // Most writes wait, so that a batch holds several versions of a row.
      await (step % 4 ? t.db.query.bind(t.db) : t.sql)(
        deletes
          ? "DELETE FROM doc WHERE id = $1"
          : "INSERT INTO doc VALUES ($1, $2, $3, $4) ON CONFLICT (id) DO UPDATE SET (tenant_id, title, stars) = ($2, $3, $4)",
        deletes ? [row.id] : [row.id, row.tenant_id, row.title, row.stars],
      );
      if (step % 21) continue;
      const [{ at }] = await t.sql("SELECT pg_sleep(0.03), clock_timestamp() AS at, pg_sleep(0.003)");
      instants.push({ at, rows: rowsNow() });
      for (const { copy, owns, matches } of readers) {
        const { digest } = await copy.pass();
        const records = rowsNow()
          .filter((row) => owns(row) && matches(row))
          .map((document) => ({ id: `public.doc:${document.id}`, document }));
        expect(copy.rows).toEqual(new Map(records.map(({ id, document }) => [id, document])));
        expect(digest).toBe(await digestOf("public.doc", records));
      }
    }
    await t.sql("SELECT");

    for (const { api, owns, where, matches, live } of readers) {
      const expected = feedOf(writes, owns, matches);
      const filter = { subjects, where };
      expect(await api.feed(EVENT, { filter })).toEqual(expected);
      expect(await api.feed(EVENT, { filter, first: 17 })).toEqual(expected);
      const { changes } = await api.query(
        `query ($filter: ChangeFilter) { changes(filter: $filter, last: 9) { nodes { ${EVENT} } } }`,
        { filter },
      );
      expect(changes.nodes).toEqual(expected.slice(-9));
      const types = ["public.doc.removed", "public.doc.restored"];
      expect(await api.feed(EVENT, { filter: { ...filter, types } })).toEqual(
        expected.filter(({ type }) => types.includes(type)),
      );
      const { events, close } = await live;
      await eventually(() => expect(events).toEqual(expected), 5_000);
      await close();
    }

    for (const [api, owns] of callers) {
      expect(await api.feed(EVENT)).toEqual(feedOf(writes, owns, () => true));
      for (const [id, versions] of historyOf(writes, owns).versions) {
        const { row } = await api.query(
          `{ row(id: "public.doc:${id}") { versions { nodes { version document removal { reason } } } } }`,
        );
        const nodes = versions.map(({ row, removal }, index) => ({
          version: index + 1,
          document: row,
          removal: removal && { reason: removal },
        }));
        const isServed = versions.length && versions.at(-1)?.removal !== "LEFT_FILTER";
        expect(row).toEqual(isServed ? { versions: { nodes: nodes.reverse() } } : null);
      }
      for (const [index, { at, rows }] of instants.entries()) {
        const from = instants[Math.max(0, index - 1)]!;
        const { catalogueAsOf, catalogueDiff } = await api.query(
          `query ($at: DateTime!, $from: DateTime!) { catalogueAsOf(subject: "public.doc", at: $at) { totalCount nodes { document } }
          catalogueDiff(subject: "public.doc", from: $from, to: $at) { nodes { subjectId before { document } after { document } } } }`,
          { at, from: from.at },
        );
        const own = rows.filter(owns);
        expect(catalogueAsOf).toEqual({ totalCount: own.length, nodes: own.map((document) => ({ document })) });
        const side = (all: Row[], id: number) =>
          all.filter((row) => row.id === id && owns(row)).map((document) => ({ document }))[0] ?? null;
        const differing = IDS.map((id) => ({
          subjectId: `public.doc:${id}`,
          before: side(from.rows, id),
          after: side(rows, id),
        }));
        expect(new Set(catalogueDiff.nodes)).toEqual(
          new Set(differing.filter(({ before, after }) => before?.document !== after?.document)),
        );
      }
    }
  },
  60_000,
);
