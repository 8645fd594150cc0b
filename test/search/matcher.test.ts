import { expect, test } from "vitest";
import type { RecordFilter } from "../../src/records/filter.ts";
import { REGION_ALIASES } from "../../src/records/regions.ts";
import { AnalysedDocuments } from "../../src/search/analysed-documents.ts";
import { createMatcher } from "../../src/search/matcher.ts";

const NOW = "2030-01-01T00:00:00.000Z";

function matches(fields: object, q?: string, filter?: RecordFilter, at = NOW) {
  const document = new AnalysedDocuments("notice");
  document.add({ id: "s:k", status: "open", titles: { en: "Call" }, ...fields });
  const matcher = createMatcher("notice", q, filter);
  const isMatch = matcher.slotsIn(document, at).length > 0;
  const keys = document.keys();
  if (isMatch)
    for (const group of matcher.keyGroups(document.languages)) expect(group.some((key) => keys.has(key))).toBe(true);
  return isMatch;
}

// Language, an invented title, searches that find it, and searches that do not.
test.each([
  [
    "ja",
    "果樹園の太陽光設備導入補助金",
    "補助金,太陽光,補助,園,太陽光の補助金,果樹園補助金",
    "助成金,光太陽,太陽光 -設備",
  ],
  ["zh-hans", "果园太阳能设备采购项目", "太阳能,采购,果园的设备", "风能"],
  ["ko", "과수원 보조금을 지원합니다", "보조금", "장학금"],
  ["es", "Becas y ayudas para la innovación", "beca,ayuda,innovaciones,INNOVACION,ayudas de innovación", "para,bici"],
  ["es", "Una obra en las áreas", "obras,área", "obrero"],
  ["pt", "Apoios às inovações", "apoio,inovação,inovacao", "apito"],
  ["it", "Contributi per le attività dell'impresa", "contributo,attivita,imprese", "per"],
  ["fr", "Bâtiments préfabriqués pour les PME", "préfabriquée,prefabriquee,prefabrique,batiment,PMEs", "fabrique"],
  ["pl", "Usługi koszenia łąk w Krakowie", "usługa,uslug,usługami,koszenie,łąka,usługi dla łąk", "usta"],
  ["sk", "Dodávka potravín pre školy", "dodávky,potraviny,škola", "pre"],
  ["hr", "Usluge održavanja cesta", "usluga,održavanje,ceste", "cesar"],
  ["lt", "Kelių priežiūros paslaugos", "paslauga,paslaugų,priežiūra,keliai", "kelti"],
  ["lv", "Ceļu uzturēšanas pakalpojumi", "pakalpojums,ceļi,uzturēšana", "pakalns"],
  ["et", "Teede hooldamise teenused", "teenuse,teenuste,teenus", "teema"],
  ["el", "Προμήθεια υπηρεσιών καθαρισμού", "ΠΡΟΜΗΘΕΙΕΣ,υπηρεσίες,καθαρισμός", "υπηρέτης"],
  ["bg", "Доставка на услугите", "доставки,услуга", "на"],
  ["mt", "Servizzi ta' tindif", "servizz", "serva"],
  ["cs", "Úklidové služby", "služba,sluzby", "sluha"],
  ["nb", "Tilskudd til skolene", "skole", "til"],
  [
    "en",
    "IT support for hydrogen orchards",
    'IT,it,IT support,hydrog*,hy*,orchards*,"for hydro*",hydrog* -pond',
    "hydra*,h*",
  ],
  ["en", "Make it work with support", "make it work,MAKE IT WORK", "IT,IT support"],
  ["en", "Innovation in cities by SMEs", "SME,sme,smes,innovati*,citie*,city's", "SM"],
  ["en", "One SME and a fire", "SMEs,smes", "fire door"],
  ["en", "Dying trees", "dyi*,die", "dye*"],
])("%s: %s", (language, title, hits, misses) => {
  const finding = (searches: string) =>
    searches.split(",").filter((q) => matches({ titles: { [language]: title } }, q));
  expect(finding(hits).join()).toBe(hits);
  expect(finding(misses)).toEqual([]);
});

test("versions that share their text are each judged by their own labels", () => {
  const documents = new AnalysedDocuments("notice");
  const versions = ["open Otter", "closed Otter", "open Otter", "open Heron", "closed Heron"].map((text) =>
    text.split(" "),
  );
  for (const [status, en] of versions) documents.add({ id: "s:k", status, titles: { en } });
  const slots = (q: string, filter?: RecordFilter) => createMatcher("notice", q, filter).slotsIn(documents);
  expect([slots("otter"), slots("-otter"), slots("ott*", { statuses: ["open"] }), slots("heron -otter")]).toEqual([
    [0, 1, 2],
    [3, 4],
    [0, 2],
    [3, 4],
  ]);
});

test("a stop word of one language is still needed of a record's text in another", () => {
  const titles = { en: "Fire alarms", nl: "Brandmelders" };
  expect([matches({ titles }, "fire door"), matches({ titles }, "door brandmelders")]).toEqual([false, true]);
});

test("references, codes in the address and CPV codes match whole or in part", () => {
  const fields = {
    references: ["PLUM-2031/A-07"],
    url: "https://example.org/t/ORCHARD-CL5-2028-01",
    topics: ["45112710"],
  };
  const hits =
    "PLUM-2031/A-07 plum-2031 2031/A ORCHARD-CL5-2028 ORCHARD-CL5-20* 45112710 45112710-5 4511 45000000 451*";
  for (const q of hits.split(" ")) expect(matches(fields, q), q).toBe(true);
  for (const q of "PLUM-2032 ORCHARD-2028 example 45112711 45200000 45".split(" "))
    expect(matches(fields, q), q).toBe(false);
});

test.each([
  ["FR108", "FR108 FR10 FR1 FR FRA FR-95", "FR101 FR-75 F FRK"],
  ["FR-95", "FR-95 FR108 FR1 FR", "FR-9 FR107"],
  ["FR-2A", "FRM01 FRM", "FRM02"],
  ["FR-974", "FRY40", "FRY41"],
  ["FRA", "FR FRA", "FR1"],
  ["EST", "EE", "ES"],
  ["CHN", "CHN", "CH"],
  ["FRANCE", "FRANCE", "FR"],
  ["north-east", "north-east", "north"],
])("the region %s is found by %s", (region, hits, misses) => {
  const finds = (wanted: string) => matches({ regions: [region] }, undefined, { regions: [wanted] });
  expect(`${hits} ${misses}`.split(" ").filter(finds).join(" ")).toBe(hits);
});

test("each of France's 101 departments has a code of its own", () => {
  const codes = [...REGION_ALIASES].filter(([alias]) => alias.startsWith("FR-")).map(([, code]) => code);
  expect([codes.length, new Set(codes).size]).toEqual([101, 101]);
});

test("includeUnspecified keeps a record with no region or amount, but none with another", () => {
  const filter = { regions: ["flanders"], amountAtLeast: 5, amountAtMost: 9, currency: "eur" };
  const worth = (amount: number, currency = "EUR") => ({ estimated_value: { amount, currency } });
  const records = [
    { regions: ["flanders"], ...worth(9) },
    {},
    worth(5),
    worth(10),
    worth(5, "GBP"),
    { regions: ["x"] },
  ];
  const matching = (more: RecordFilter) => records.map((record) => +matches(record, undefined, { ...filter, ...more }));
  expect(matching({})).toEqual([1, 0, 0, 0, 0, 0]);
  expect(matching({ includeUnspecified: true })).toEqual([1, 1, 1, 0, 0, 0]);
});

test("time alone moves a record into closesWithin, and out of it", () => {
  const record = { application_window: { closes_at: "2030-01-31T00:00:00.000Z" } };
  const instants = ["2029-12-31T23:59:59.999Z", NOW, "2030-01-31T00:00:00.000Z", "2030-01-31T00:00:00.001Z"];
  expect(instants.map((at) => +matches(record, undefined, { closesWithin: "30d" }, at))).toEqual([0, 1, 1, 0]);
  expect(matches({}, undefined, { closesWithin: "30d" })).toBe(false);
});

test("a search that cannot run is refused when its matcher is made", () => {
  expect(() => createMatcher("notice", "", { closesWithin: "soon" })).toThrow("closesWithin must be a duration");
  expect(() => createMatcher("subsidy", "", { noticeTypes: ["award"] })).toThrow("Only notices have noticeTypes.");
  expect(() => createMatcher("subsidy", "ab* ".repeat(11))).toThrow("at most 10 prefixes");
  expect(() => createMatcher("public.votes")).toThrow("Unknown subject");
});
