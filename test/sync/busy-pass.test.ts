import { expect, test } from "vitest";
import { call, startTidemark, type Tidemark } from "../support/tidemark.ts";

const PAGE = `query ($after: String, $first: Int, $filter: RecordFilter) {
  sync(subject: "subsidy", first: $first, after: $after, filter: $filter) {
    nodes { ... on Version { subjectId version } } pageInfo { hasNextPage endCursor } } }`;

const NUMBERS = Array.from({ length: 24 }, (_, n) => n);
const nameOf = (n: number) => `c${String(n).padStart(2, "0")}`;
const idOf = (n: number) => `test:${nameOf(n)}`;

/** Gives the ids in the order of the feed, which a pass follows. */
async function start() {
  const t = await startTidemark();
  await t.import(NUMBERS.map((n) => call(nameOf(n), { regions: [n % 3 ? "flanders" : "wallonia"] })));
  const ids: string[] = (await t.feed("subjectId")).map(({ subjectId }) => subjectId);
  return { t, ids };
}

async function rest(t: Tidemark, variables: { after: string; first: number; filter?: object }) {
  const entries = [];
  for (let { after } = variables; ; ) {
    const { nodes, pageInfo } = (await t.query(PAGE, { ...variables, after })).sync;
    entries.push(...nodes);
    if (!pageInfo.hasNextPage) return entries;
    after = pageInfo.endCursor;
  }
}

const CHANGED: Record<string, (place: number) => boolean> = {
  "every other record": (place) => place % 2 === 0,
  "a run that is longer than a page": (place) => place >= 4 && place < 16,
  "the last records": (place) => place >= 17,
  "every record": () => true,
};

test.each(Object.entries(CHANGED))("a pass gives each record once, as it was, if %s changed", async (_, isChanged) => {
  const { t, ids } = await start();
  const inFlanders = ids.filter((id) => NUMBERS.some((n) => n % 3 && idOf(n) === id));
  const passes = [];
  for (const [filter, wanted] of [
    [undefined, ids],
    [{ regions: ["flanders"] }, inFlanders],
  ] as const) {
    const after: string = (await t.query(PAGE, { first: 1, filter })).sync.pageInfo.endCursor;
    passes.push({ filter, after, wanted: wanted.slice(1).map((subjectId) => ({ subjectId, version: 1 })) });
  }
  const changed = ids.filter((_id, place) => isChanged(place));
  await t.sql("UPDATE tidemark.subsidy SET regions = '{brussels}' WHERE id = ANY ($1)", [changed]);
  for (const { filter, after, wanted } of passes) {
    for (const first of [1, 3, 7, 100]) expect(await rest(t, { after, first, filter })).toEqual(wanted);
  }
});
