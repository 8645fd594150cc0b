import { describe, expect, test } from "vitest";
import { builtInSources } from "../../src/ingest/sources/index.ts";
import { useCatalogue } from "./catalogue.ts";
import { hasNative, native } from "./upstream.ts";

const FILES: [string, string, number][] = [
  ["eu", "eu-sedia/search-full-envelope.json", 2],
  ["eu", "eu-sedia/search-multiple-cutoff.json", 13],
  ["eu", "eu-sedia/search-single-stage.json", 4],
  ["grants-gov", "grants-gov/search2.json", 12],
  ["grants-gov", "grants-gov/fetch-opportunity-279638.json", 1],
  ["grants-gov", "grants-gov/fetch-opportunity-356623.json", 1],
  ["boamp", "boamp/records-v2.1-2006.json", 20],
  ["boamp", "boamp/search-v1-2025-cancellation.json", 4],
  ["boamp", "boamp/search-v1-2026-utc.json", 2],
  ["ted", "ted/search-eforms.json", 3],
  ["ted", "ted/search-legacy-fields.json", 1],
  ["ocds", "ocds/notice-032703-2026-tender.json", 1],
  ["ocds", "ocds/notice-037689-2026-planning.json", 1],
  ["ocds", "ocds/notice-083685-2026-amendment.json", 1],
  ["ocds", "ocds/page-2026-09-03.json", 5],
];

const fresh = useCatalogue();
const filesOf = (name: string) => FILES.filter(([source]) => source === name).map(([, file]) => native(file));
/** What a clock in that zone shows, by a route that shares nothing with the sources. */
const shown = (instant: string, timeZone: string) => new Date(instant).toLocaleString("sv", { timeZone });
const set = (values: string[]) => [...new Set(values)].sort();

async function imported(name: string) {
  const catalogue = fresh(name);
  for (const reply of filesOf(name)) await catalogue.save(reply);
  return catalogue.records();
}

describe.skipIf(!hasNative)("real replies", () => {
  test.each(FILES)("%s imports %s, and nothing the second time", async (name, file, count) => {
    const { db, id, save, records } = fresh(name);
    expect(await save(native(file))).toMatchObject({ created: count });
    expect(await save(native(file))).toMatchObject({ unchanged: count });
    expect(await db.query("SELECT count(*) FROM tidemark.version WHERE record_id LIKE $1", [`${id}:%`])).toEqual([
      { count },
    ]);
    expect(JSON.stringify(await records())).not.toMatch(/contact@example|Contact Name|0000-0|00-00-00|<p>|&\w+;/);
  });

  test.each(FILES)("only %s takes %s", (name, file) => {
    for (const [other, source] of Object.entries(builtInSources)) {
      if (other !== name) expect(() => source.read(native(file), file)).toThrow(`${file} is not`);
    }
  });

  test("eu", async () => {
    const records = await imported("eu");
    for (const { metadata } of filesOf("eu").flatMap(({ results }) => results)) {
      const { titles, url, application_window: window } = records[metadata.identifier[0].replace("-CANCELLED", "")];
      expect(titles).toEqual({ en: metadata.title[0] });
      expect(url).toMatch(new RegExp(`/topic-details/${metadata.identifier[0]}$`));
      expect(shown(window.opens_at, "Europe/Brussels")).toBe(`${metadata.startDate[0].slice(0, 10)} 00:00:00`);
      expect((window.deadlines ?? [window.closes_at]).map((at: string) => shown(at, "Europe/Brussels"))).toEqual(
        metadata.deadlineDate.map((date: string) => `${date.slice(0, 10)} 17:00:00`),
      );
    }
    expect(records["HORIZON-EIE-2027-01-CONNECT-03"]).toEqual({
      id: "HORIZON-EIE-2027-01-CONNECT-03",
      titles: { en: expect.stringMatching(/^Enhancing the involvement/) },
      status: "announced",
      instrument_type: "grant",
      issuer: "European Commission",
      references: ["HORIZON-EIE-2027-01", "HORIZON-EIE-2027-01-CONNECT-03"],
      topics: ["Market-creating innovation"],
      url: expect.stringMatching(/^https:\/\/ec.europa.eu\//),
      application_window: { opens_at: "2027-05-31T22:00:00.000Z", closes_at: "2027-09-15T15:00:00.000Z" },
      funding: { amount_min: 1_000_000, amount_max: 1_000_000, budget_total: 6_000_000, currency: "EUR" },
    });
    expect(records["HORIZON-EIE-2027-01-CONNECT-01"].status).toBe("cancelled");
    expect(records["HORIZON-EIE-2027-01-CONNECT-01"].funding).not.toHaveProperty("budget_total");
    expect(records["CEF-DIG-2026-CABLE-REPAIR-CAPACITIES-WORKS"].funding).toEqual({
      budget_total: 4e7,
      currency: "EUR",
    });
    expect(records["CEF-E-2023-PCI-WORKS"]).not.toHaveProperty("topics");
  });

  test("grants-gov hits", async () => {
    const { save, records } = fresh("grants-gov");
    const reply = native("grants-gov/search2.json");
    await save(reply);
    const stored = await records();
    const iso = (date: string) => `${date.slice(6)}-${date.slice(0, 2)}-${date.slice(3, 5)}`;
    for (const { id, number, title, agency, openDate, closeDate } of reply.data.oppHits) {
      const { application_window: window, ...record } = stored[id];
      expect(record).toEqual({
        id,
        titles: { en: title.replace("&ndash;", "–").replace("&amp;", "&") },
        references: [number],
        issuer: agency.trim(),
        status: "open",
        url: `https://www.grants.gov/search-results-detail/${id}`,
      });
      expect(shown(window.opens_at, "America/New_York")).toBe(`${iso(openDate)} 00:00:00`);
      if (closeDate === "" || closeDate.endsWith("2076")) expect(window).not.toHaveProperty("closes_at");
      else expect(shown(window.closes_at, "America/New_York")).toBe(`${iso(closeDate)} 23:59:59`);
    }
  });

  test("grants-gov details, which a hit does not erase", async () => {
    const [hits, ...details] = filesOf("grants-gov");
    const { save, records } = fresh("grants-gov");
    await save(...details);
    const before = await records();
    for (const { id, synopsis, ...data } of details.map(({ data }) => data)) {
      expect(before[id]).toMatchObject({
        titles: { en: data.opportunityTitle },
        issuer: data.agencyDetails.agencyName.trim(),
        topics: synopsis.fundingActivityCategories.map((category: any) => category.description),
        funding: { amount_min: +synopsis.awardFloor, amount_max: +synopsis.awardCeiling, currency: "USD" },
      });
      expect(before[id].descriptions.en.slice(0, 90)).toBe(synopsis.synopsisDesc.slice(3, 93));
      expect(before[id].eligibility.rules[1].value).toEqual(
        set(synopsis.applicantTypes.map((type: any) => type.description)),
      );
    }
    expect(before[279638]).toMatchObject({
      status: "closed",
      instrument_type: "grant",
      funding: { budget_total: 35_400_000 },
      application_window: { opens_at: "2015-10-13T04:00:00.000Z", closes_at: "2015-11-03T04:59:59.999Z" },
    });
    expect(await save(hits)).toMatchObject({ created: 10, updated: 0, unchanged: 2 });
    expect((await records())[356623]).toEqual(before[356623]);
  });

  test("boamp", async () => {
    const records = await imported("boamp");
    const raws = filesOf("boamp").flatMap((reply) => reply.results ?? reply.records.map(({ fields }: any) => fields));
    for (const raw of raws) {
      const record = records[raw.idweb];
      expect(record).toMatchObject({ titles: { fr: raw.objet.trim() }, issuer: raw.nomacheteur, url: raw.url_avis });
      expect(shown(record.published_at, "Europe/Paris")).toBe(`${raw.dateparution} 00:00:00`);
      for (const code of String(raw.code_departement).split(",")) expect(record.regions).toContain(`FR-${code}`);
      if (!raw.datelimitereponse) continue;
      const { closes_at } = record.application_window;
      if (raw.dateparution > "2025") expect(closes_at).toBe(new Date(raw.datelimitereponse).toISOString());
      else {
        const [hour, minute = "00"] = [JSON.parse(raw.donnees).DELAI.AUTRES].flat()[0].match(/\d+/g);
        expect(shown(closes_at, "Europe/Paris")).toBe(`${raw.datelimitereponse.slice(0, 10)} ${hour}:${minute}:00`);
      }
    }
    expect(records["26-71206"]).toMatchObject({
      status: "open",
      notice_type: "tender",
      contract_nature: "supplies",
      regions: ["FR-974", "FRY40"],
      topics: ["34100000", "34144900"],
      estimated_value: { amount: 129_000 + 132_717 + 105_069 + 27_650, currency: "EUR" },
    });
    expect(records["26-71214"]).not.toHaveProperty("estimated_value");
    expect(records["25-123130"].estimated_value).toEqual({ amount: 150_000, currency: "EUR" });
    expect(records["25-127510"]).toMatchObject({
      status: "cancelled",
      notice_type: "cancellation",
      related_ids: ["25-123573"],
    });
    expect(records["25-123573"]).toMatchObject({
      status: "cancelled",
      notice_type: "tender",
      related_ids: ["25-127510"],
    });
    expect(records.BWP06181000031P).toMatchObject({ status: "cancelled", related_ids: ["BWP06151100141C"] });
    expect(records.BWP06184060013B).toMatchObject({
      notice_type: "correction",
      related_ids: ["BWP06173060423D", "BWP06173080211A"],
      application_window: { closes_at: "2006-07-24T10:00:00.000Z" },
    });
    expect(records.BWP06184060791N).toMatchObject({ topics: ["45212200", "45313100"], regions: ["FR-59", "FR301"] });
  });

  test("ted", async () => {
    const records = await imported("ted");
    for (const raw of native("ted/search-eforms.json").notices) {
      expect(records[raw["publication-number"]]).toMatchObject({
        titles: { en: raw["notice-title"].eng, hu: raw["notice-title"].hun },
        issuer: Object.values(raw["buyer-name"]).flat()[0],
        regions: set(raw["place-of-performance"]),
        topics: set(raw["classification-cpv"]),
        contract_nature: raw["contract-nature"][0],
        url: raw.links.html.ENG,
        published_at: "2026-09-08T22:00:00.000Z",
      });
    }
    expect(records["621800-2026"]).toMatchObject({ status: "announced", notice_type: "planning" });
    expect(records["619498-2026"]).toMatchObject({ status: "closed", notice_type: "modification" });
    expect(records["619343-2026"]).toMatchObject({
      status: "open",
      application_window: { closes_at: "2026-10-20T21:59:59.999Z" },
      estimated_value: { amount: 1_678_875, currency: "CZK" },
    });
    expect(records["67623-2022"]).toEqual({
      id: "67623-2022",
      titles: { en: "67623-2022" },
      status: "closed",
      url: "https://ted.europa.eu/en/notice/-/detail/67623-2022",
      published_at: "2022-02-06T23:00:00.000Z",
      related_ids: ["349392-2021"],
    });
  });

  test("ocds", async () => {
    const records = await imported("ocds");
    for (const { ocid, id, date, buyer, tender } of filesOf("ocds").flatMap(({ releases }) => releases)) {
      const record = records[ocid];
      expect(record).toMatchObject({
        titles: { en: tender.title },
        issuer: buyer.name,
        url: `https://www.find-tender.service.gov.uk/Notice/${id}`,
        published_at: new Date(date).toISOString(),
      });
      expect(record.descriptions?.en).toBe(tender.description?.trim());
      expect(record.estimated_value).toEqual(tender.value && { amount: tender.value.amount, currency: "GBP" });
      expect(record.application_window?.closes_at).toBe(
        tender.tenderPeriod && new Date(tender.tenderPeriod.endDate).toISOString(),
      );
      if (!tender.items) continue;
      expect(record.topics).toEqual(set(tender.items[0].additionalClassifications.map(({ id }: any) => id)));
      expect(record.regions).toEqual([tender.items[0].deliveryAddresses[0].region]);
      expect(record.contract_nature).toBe(tender.mainProcurementCategory);
    }
    expect(
      Object.values(records)
        .map(({ id, status, notice_type }) => `${id.slice(-6)} ${status} ${notice_type}`)
        .sort(),
    ).toEqual([
      "0510f8 closed modification",
      "065444 closed modification",
      "067fb8 open tender",
      "068ae4 announced planning",
      "06f19e closed award",
      "06f1ad announced planning",
      "06f1b2 open tender",
      "06f1b4 announced planning",
    ]);
    expect(records["ocds-h6vhtk-06f19e"]).toMatchObject({ topics: ["60000000"], contract_nature: "services" });
  });
});
