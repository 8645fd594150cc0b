import fc from "fast-check";
import { expect, test } from "vitest";
import { tick } from "../../src/ingest/clock.ts";
import { setSourceEnabled } from "../../src/ingest/source-switch.ts";
import { startTidemark, type Tidemark } from "../support/tidemark.ts";
import { closingIn, save } from "./searches.ts";

const DAY = 86_400_000;
const WORDS = ["solar", "panels", "hydrogen", "farm", "farms", "SMEs", "the"];
const SEARCHES = [
  {},
  { q: "solar" },
  { q: "farm -solar" },
  { q: '"solar panel" OR hydrog*' },
  { q: "SME farm" },
  { q: "-hydrogen", filter: { regions: ["FR1"], includeUnspecified: true } },
  { q: "orchard" },
  { filter: { issuers: ["Orchard Fund"], amountAtLeast: 500 } },
  { filter: { ids: ["a:r0", "b:r1"] } },
  { filter: { sources: ["b"], statuses: ["OPEN"] } },
  { filter: { closesWithin: "30d" } },
  { q: "farms", filter: { closesWithin: "7d", regions: ["FR108", "flanders"] } },
];

const content = fc.record({
  words: fc.array(fc.constantFrom(...WORDS), { minLength: 1, maxLength: 4 }),
  regions: fc.subarray(["FR108", "FRK2", "flanders"]),
  issuer: fc.constantFrom("Orchard Fund", "Harbour Board"),
  amount: fc.constantFrom(100, 900),
  days: fc.constantFrom(-3, 5, 20, 90),
});
const write = fc.record({
  kind: fc.oneof(
    { weight: 14, arbitrary: fc.constant("import") },
    { weight: 6, arbitrary: fc.constantFrom("delete", "eraseField", "erase", "switch", "tick", "eraseAll") },
  ),
  source: fc.constantFrom("a", "b"),
  key: fc.nat(3),
  content,
});
type Write = typeof write extends fc.Arbitrary<infer Value> ? Value : never;

async function apply(t: Tidemark, { kind, source, key, content }: Write, disabled: Set<string>) {
  const id = `${source}:r${key}`;
  const eraseAndLift = async (mutation: string) => {
    const { data } = await t.admin.post(`mutation { erased: ${mutation} { id } }`);
    if (data)
      await t.admin.query(`mutation { liftErasure(id: ${JSON.stringify(data.erased.id)}, reason: "x") { id } }`);
  };
  if (kind === "switch") {
    await setSourceEnabled(t.db, source, disabled.has(source));
    if (!disabled.delete(source)) disabled.add(source);
  } else if (kind === "tick") await tick(t.db);
  else if (kind === "delete") await t.sql("DELETE FROM tidemark.subsidy WHERE id = $1", [id]);
  else if (kind === "erase") await eraseAndLift(`eraseRecord(id: "${id}", reason: "x")`);
  else if (kind === "eraseField") await eraseAndLift(`eraseRecord(id: "${id}", fields: ["titles"], reason: "x")`);
  else if (kind === "eraseAll") await eraseAndLift(`eraseFields(subject: "subsidy", fields: ["issuer"], reason: "x")`);
  else if (!disabled.has(source)) {
    const { words, regions, issuer, amount, days } = content;
    const fields = { titles: { en: words.join(" ") }, regions, issuer, funding: { amount_max: amount } };
    await t.import([{ id: `r${key}`, ...fields, ...closingIn(days * DAY) }], { source });
  }
}

const FIND = `query (${SEARCHES.map((_, n) => `$q${n}: String, $filter${n}: RecordFilter`)}) {
  ${SEARCHES.map((_, n) => `s${n}: subsidies(q: $q${n}, filter: $filter${n}, first: 10) { nodes { id } }`)} }`;

/** What each search finds now. */
async function findAll(t: Tidemark) {
  const variables = SEARCHES.flatMap((search, n) => Object.entries(search).map(([name, value]) => [name + n, value]));
  const data = await t.query(FIND, Object.fromEntries(variables));
  return new Map<object, Set<string>>(
    SEARCHES.map((search, n) => [search, new Set(data[`s${n}`].nodes.map(({ id }: any) => id))]),
  );
}

test.each([
  ["two nodes race", 1, false],
  ["no node matches until all is written", 2, true],
])("the matches equal running each search before and after each write, when %s", async (_, seed, isLate) => {
  const t = await startTidemark();
  if (isLate) await t.server.node.alerts.matching.stop();
  else await startTidemark({ env: t.env });
  for (const source of ["a", "b"]) await t.import([{ id: "r0", titles: { en: "solar farm" } }], { source });
  let found = await findAll(t);
  const models: { search: object; saved: Awaited<ReturnType<typeof save>>; expected: string[] }[] = [];
  const disabled = new Set<string>();
  const writes = fc.sample(write, { seed, numRuns: 50 });
  for (const [step, next] of writes.entries()) {
    for (const search of step % 25 ? [] : SEARCHES) {
      models.push({ search, saved: await save(t.admin, search), expected: [] });
    }
    const after = await t.latestCursor();
    await apply(t, next, disabled);
    const events = await t.admin.feed("seq type subjectId", { after });
    const earlier = found;
    found = await findAll(t);
    for (const model of models) {
      const [before, now] = [earlier.get(model.search)!, found.get(model.search)!];
      for (const { seq, type, subjectId: id } of events) {
        const kinds = now.has(id) ? ["ENTERED", "CHANGED"] : [undefined, "LEFT"];
        const kind = type.endsWith("closing_soon") ? now.has(id) && "CLOSING_SOON" : kinds[+before.has(id)];
        if (kind) model.expected.push(`${seq} ${kind} ${id}`);
      }
    }
  }
  const reader = isLate ? await startTidemark({ env: t.env }) : t;
  for (const { search, saved, expected } of models) {
    const matches = await saved.all("kind change { seq subjectId }", reader.admin, 17);
    const actual = matches.map(({ kind, change }) => `${change.seq} ${kind} ${change.subjectId}`);
    expect(actual, JSON.stringify(search)).toEqual(expected);
  }
  const kinds = new Set(models.flatMap(({ expected }) => expected.map((line) => line.split(" ")[1])));
  expect(kinds).toEqual(new Set(["ENTERED", "CHANGED", "LEFT", "CLOSING_SOON"]));
  expect(new Set(writes.map(({ kind }) => kind)).size).toBeGreaterThan(5);
});
