import fc from "fast-check";
import { expect, test } from "vitest";
import { useCatalogue } from "./catalogue.ts";
import { release } from "./upstream.ts";

const fresh = useCatalogue();

const dayOf = (index: number) => new Date(Date.now() - (20 - index) * 86_400_000).toISOString();
const ending = (day: number) => ({ tenderPeriod: { endDate: `2099-06-0${day}T12:00:00Z` } });

const TENDER = {
  title: "Road salt",
  description: "For one winter",
  status: "active",
  value: { amount: 100, currency: "GBP" },
  procuringEntity: { name: "Town" },
  tenderPeriod: { startDate: "2020-01-01T00:00:00Z", endDate: "2099-06-01T12:00:00Z" },
};

const UPDATES = [
  {},
  { title: "Grit" },
  { description: "For two winters" },
  { description: null },
  { value: { amount: 200 } },
  { value: { currency: "EUR" } },
  { value: { amount: 300, currency: "USD" } },
  { value: null },
  { procuringEntity: { name: "County" } },
  { classification: { scheme: "CPV", id: "34927100" } },
  { tenderPeriod: { startDate: "2020-02-01T00:00:00Z" } },
  { amendments: [{ description: "The deadline for tenders has been extended." }] },
  { status: "complete" },
  ending(2),
  ending(3),
];

const releasesOf = (updates: object[]) => [
  release("ocds-x-1", dayOf(0), { tender: TENDER }),
  ...updates.map((tender, index) => release("ocds-x-1", dayOf(index + 1), { tag: ["tenderUpdate"], tender })),
];

async function recordAfter(...listings: object[][]) {
  const { save, records } = fresh("ocds");
  for (const releases of listings) await save({ releases });
  return (await records())["ocds-x-1"];
}

test("a deadline and a value that were amended between the tender and the stored update are the amended ones", async () => {
  const all = releasesOf([{ ...ending(2), value: { amount: 200 } }, { title: "Grit" }]);
  expect(await recordAfter(all.slice(2), ...all.map((each) => [each]))).toMatchObject({
    titles: { en: "Grit" },
    application_window: { closes_at: "2099-06-02T12:00:00.000Z" },
    estimated_value: { amount: 200, currency: "GBP" },
  });
});

test("pulls that reach further and further back leave what one reading of all releases does", async () => {
  const updates = fc.array(fc.constantFrom(...UPDATES), { minLength: 2, maxLength: 5 });
  const starts = fc.array(fc.integer({ min: 1, max: 5 }), { minLength: 1, maxLength: 2 });
  await fc.assert(
    fc.asyncProperty(updates, starts, fc.integer({ min: 1, max: 3 }), async (updates, starts, perWeek) => {
      const all = releasesOf(updates);
      const pull = (from: number) =>
        all.flatMap((_, at) => (at >= from && (at - from) % perWeek === 0 ? [all.slice(at, at + perWeek)] : []));
      const weeks = [...starts.toSorted().reverse(), 0].flatMap(pull);
      expect(await recordAfter(...weeks)).toEqual(await recordAfter(all));
    }),
    { seed: 18, numRuns: 25 },
  );
});
