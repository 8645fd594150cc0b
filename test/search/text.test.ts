import { afterAll, beforeAll, expect, test } from "vitest";
import { setSourceEnabled } from "../../src/ingest/source-switch.ts";
import { call, openTidemark, type Tidemark } from "../support/tidemark.ts";

let tidemark: Tidemark;
const titled = (id: string, titles: object, more = {}) => ({ id, titles, ...more });

beforeAll(async () => {
  tidemark = await openTidemark();
  await tidemark.import([
    titled("roofs", { en: "Solar panels for cities" }, { descriptions: { en: "Funding wind/tidal after COVID-19." } }),
    titled(
      "panel",
      { en: "Advisory panel" },
      { descriptions: { en: "On solar funding <5 kW>." }, issuer: "Région Sud" },
    ),
    titled("war", { en: "War archives" }),
    titled("peace", { en: "Peace archives" }),
    titled(
      "ecoles",
      { fr: "Rénovations financées pour l’École" },
      { descriptions: { fr: "Main-d'œuvre, activités régulières" } },
    ),
    titled("strasse", { de: "Förderungen der Straßen und Häuser" }),
    titled("woning", { "nl-be": "Premies voor woningen in België", fr: "Primes aux logements" }),
    titled("HORIZON-X-2031", { es: "Innovación rural" }),
  ]);
});
afterAll(() => tidemark.close());

const SEARCH = "query ($q: String) { subsidies(q: $q) { totalCount nodes { id } } }";

async function found(q: string) {
  const { subsidies } = await tidemark.query(SEARCH, { q });
  expect(subsidies.totalCount).toBe(subsidies.nodes.length);
  return subsidies.nodes.map(({ id }: any) => id.slice("test:".length)).join(" ");
}

test.each([
  ["city", "roofs"],
  ["funded panel", "panel roofs"],
  ["woning belgie", "woning"],
  ["logement", "woning"],
  ["RENOVATION ecoles", "ecoles"],
  ["financer", "ecoles"],
  ["financee", "ecoles"],
  ["activite regulier", "ecoles"],
  ["rénovation à l'école", "ecoles"],
  ["e\u0301cole", "ecoles"],
  ["oeuvre", "ecoles"],
  ["ŒUVRES", "ecoles"],
  ["forderung fur STRASSE", "strasse"],
  ["Foerderung für Haus", "strasse"],
  ["innovacion", "HORIZON-X-2031"],
  ["horizon-x-2031", "HORIZON-X-2031"],
  ["region sud", "panel"],
  ["tidal", "roofs"],
  ["covid 19", "roofs"],
  ["kw", "panel"],
  ['"solar panel"', "roofs"],
  ["“solar panel”", "roofs"],
  ['"solar panel', "roofs"],
  ['"panels for cities"', "roofs"],
  ['"panel solar"', ""],
  ["solar -cities", "panel"],
  ['solar -"solar panels"', "panel"],
  ["prime -woningen", ""],
  ["archives war OR tidal", "war"],
  ["war archives", "war"],
  ["the of", ""],
  ["tidal 🌊", "roofs"],
  ["ÉCOLES ﬁnancées", "ecoles"],
  ["!&|:*()\\'", ""],
  ["'; DROP TABLE subsidy --", ""],
])("%j finds %j", async (q, ids) => {
  expect((await found(q)).split(" ").sort().join(" ")).toBe(ids);
});

test.each([
  ["solra panels", "solar panels"],
  ['"advisroy panel" -tidal', '"advisory panel" -tidal'],
  ["zolar for citties", "solar for cities"],
  ["rchives", "archives"],
  ["renovatoins", "rénovations"],
  ["solar", null],
  ["solar archives", null],
  ["solra archives", null],
  ["xylophone", null],
])("the suggestion for %j is %j", async (q, suggestion) => {
  expect((await tidemark.query("query ($q: String) { subsidies(q: $q) { suggestion } }", { q })).subsidies).toEqual({
    suggestion,
  });
});

test("a disabled source is in no count and no suggestion", async () => {
  const query =
    '{ all: subsidies { counts { issuers(q: "marm") { count } } } subsidies(q: "marmoott") { suggestion } }';
  const seen = async () => {
    const { all, subsidies } = await tidemark.query(query);
    return [all.counts.issuers.length, subsidies.suggestion];
  };
  await tidemark.import([call("one", { issuer: "Marmot" })], { source: "secret" });
  expect(await seen()).toEqual([1, "marmot"]);
  await setSourceEnabled(tidemark.db, "secret", false);
  expect(await seen()).toEqual([0, null]);
});

test("a match in the title comes first", async () => {
  expect(await found("solar")).toBe("roofs panel");
});

test("a blank search finds everything, and an exclusion everything else", async () => {
  expect((await found("  ")).split(" ")).toHaveLength(8);
  expect((await found("-archive")).split(" ")).toHaveLength(6);
});

test("an overlong or unreadable search is refused", async () => {
  for (const q of ["x".repeat(1001), "x ".repeat(51), "a\0", "\ud83d"]) {
    expect(await tidemark.failure(SEARCH, { q })).toMatchObject({ code: "INVALID_PARAMETER" });
  }
  expect((await tidemark.failure('{ subsidies(q: "a\\u0000") { totalCount } }')).code).toBe("INVALID_PARAMETER");
});

test("search follows imports, SQL and removal", async () => {
  await tidemark.import([call("moving", { issuer: "Heron" })]);
  await tidemark.import([call("moving", { issuer: "Otter" })]);
  expect([await found("heron"), await found("otter")]).toEqual(["", "moving"]);
  await tidemark.sql(`UPDATE tidemark.subsidy SET descriptions = '{"en": "Beavers"}' WHERE id = 'test:moving'`);
  await tidemark.sql("UPDATE tidemark.subsidy SET status = 'closed' WHERE id = 'test:moving'");
  expect(await found("beaver")).toBe("moving");
  await tidemark.sql("DELETE FROM tidemark.subsidy WHERE id = 'test:moving'");
  expect(await found("beaver")).toBe("");
});

test("a huge text is searched to its end", async () => {
  const different = Array.from({ length: 20_000 }, (_, index) => `q${index.toString(36).padStart(4, "0")}1`).join(" ");
  await tidemark.import([
    call("long", { descriptions: { en: `${"plain filler ".repeat(70_000)} walrus` } }),
    call("varied", { descriptions: { en: `${different} narwhal` } }),
  ]);
  expect([await found("walrus"), await found("narwhal")]).toEqual(["long", "varied"]);
});

test("another record's language makes no word optional", async () => {
  await tidemark.import([titled("ORCHARD-7", { en: "Apples" }), titled("ORCHARD-8", { nl: "Appels" })]);
  expect([await found("ORCHARD-7 door"), await found("ORCHARD-8 door")]).toEqual(["", "ORCHARD-8"]);
});
