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

test("releases that are read in any order leave what one reading does, and reading them again writes nothing", async () => {
  const whole = UPDATES.filter(({ value }) => !value || Object.keys(value).length === 2);
  const erasing = [{ tenderPeriod: { endDate: null } }, { value: { amount: null, currency: "GBP" } }];
  const update = fc.record({
    tender: fc.constantFrom<object>(...whole, ...erasing),
    language: fc.constantFrom("en", "cy"),
    day: fc.integer({ min: 0, max: 3 }),
  });
  const listings = fc.array(fc.integer({ min: 0, max: 3 }), { minLength: 6, maxLength: 6 });
  const days = [0, 1, 2, 3].map(dayOf);
  await fc.assert(
    fc.asyncProperty(fc.array(update, { minLength: 2, maxLength: 5 }), listings, async (updates, listingOf) => {
      const all = [
        release("ocds-x-1", days[0], { tender: TENDER }),
        ...updates.map(({ day, ...fields }, id) =>
          release("ocds-x-1", days[day], { id, tag: ["tenderUpdate"], ...fields }),
        ),
      ];
      const { save, records } = fresh("ocds");
      for (const listing of [0, 1, 2, 3]) await save({ releases: all.filter((_, at) => listingOf[at] === listing) });
      const [split] = Object.values(await records());
      const atOnce = await recordAfter(all);
      expect(split).toEqual(atOnce);
      for (const releases of [...all.map((each) => [each]), all]) {
        expect(await save({ releases })).toMatchObject({ updated: 0 });
      }
    }),
    { seed: 19, numRuns: 25 },
  );
});

test("an older release does not bring back a value that a later one erased", async () => {
  const [tender, erasure] = releasesOf([{ value: { amount: null, currency: "GBP" } }]);
  expect(await recordAfter([erasure], [tender])).not.toHaveProperty("estimated_value");
});

test("a title replaces the number that stood in for it, in whatever language", async () => {
  const [tender, update] = releasesOf([{}]);
  const untitled = { ...update, language: "cy" };
  const titled = release("ocds-x-1", dayOf(2), { tag: ["tenderUpdate"], language: "cy", tender: { title: "Halen" } });
  const renamed = release("ocds-x-1", dayOf(3), { tag: ["tenderUpdate"], tender: { title: "Grit" } });
  expect((await recordAfter([untitled])).titles).toEqual({ cy: "ocds-x-1" });
  expect((await recordAfter([untitled], [tender])).titles).toEqual({ en: "Road salt" });
  expect((await recordAfter([untitled], [titled, renamed])).titles).toEqual({ cy: "Halen", en: "Grit" });
});

test("a release that is read after those on both sides of it amends the earlier one", async () => {
  const [tender, amendment, update] = releasesOf([{ ...ending(2), value: { amount: 200 } }, { title: "Grit" }]);
  expect(await recordAfter([tender], [update], [amendment], [tender, update])).toMatchObject({
    application_window: { closes_at: "2099-06-02T12:00:00.000Z" },
    estimated_value: { amount: 200, currency: "GBP" },
  });
});

test("of releases with one date, the later stage decides", async () => {
  const date = dayOf(0);
  const tender = release("ocds-x-1", date, { id: "tender", tender: TENDER });
  const award = release("ocds-x-1", date, { id: "award", tag: ["award"] });
  for (const listings of [[[tender, award]], [[tender], [award]], [[award], [tender]]]) {
    expect(await recordAfter(...listings)).toMatchObject({ status: "closed", notice_type: "award" });
  }
});

test.each([undefined, "1"])("releases that all have the id %s are all read", async (id) => {
  const all = releasesOf([{ title: "Grit" }]).map((each) => ({ ...each, id }));
  expect(await recordAfter(all)).toMatchObject({ titles: { en: "Grit" }, issuer: "Town" });
});

test("a tender's regions and topics replace those that were taken from a later award", async () => {
  const items = (region: string, id: string) => [
    { deliveryAddress: { region }, classification: { scheme: "CPV", id } },
  ];
  const tender = release("ocds-x-1", dayOf(0), { tender: { ...TENDER, items: items("UKC", "34927100") } });
  const award = release("ocds-x-1", dayOf(1), { tag: ["award"], awards: [{ items: items("UKC11", "14400000") }] });
  expect(await recordAfter([award], [tender])).toMatchObject({ regions: ["UKC"], topics: ["34927100"] });
});
