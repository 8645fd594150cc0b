import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import Papa from "papaparse";
import { describe, expect, test } from "vitest";
import { htmlToText } from "../../src/ingest/files/html.ts";
import { loadMapping } from "../../src/ingest/files/mapping.ts";
import { californiaCsv, documentsOf, euHistory, fileWith } from "./files.ts";

const example = (name: string) => loadMapping(fileURLToPath(new URL(`../../examples/${name}.mjs`, import.meta.url)));
const byKey = (documents: any[]) => Object.fromEntries(documents.map((document) => [document.id.slice(2), document]));

describe.skipIf(!existsSync(californiaCsv))("the California Grants Portal's export", () => {
  const read = async () => byKey(await documentsOf(californiaCsv, { mapping: await example("california-grants") }));

  test("gives every row's texts and budget", async () => {
    const documents = await read();
    const rows: any[] = Papa.parse(readFileSync(californiaCsv, "utf8"), { header: true, skipEmptyLines: true }).data;
    expect(Object.keys(documents)).toHaveLength(60);
    for (const row of rows) {
      const document = documents[row.PortalID];
      expect(document).toMatchObject({
        titles: { en: row.Title.trim().replace("&#039;", "'") },
        issuer: row.AgencyDept,
        url: row.GrantURL,
      });
      expect(document.descriptions.en).toContain(htmlToText(row.Description.replaceAll("\r\n", "\n").trim()));
      expect(document.topics).toEqual(row.Categories.split("; ").sort());
      expect(document.funding?.budget_total).toBe(Number(row.EstAvailFunds.replace(/\D/g, "")) || undefined);
    }
  });

  test("gives the same with options alone", async () => {
    const options = {
      column: [
        ...["PortalID=id", "Title=titles.en", "Status=status", "OpenDate=opens_at", "ApplicationDeadline=closes_at"],
        ...["EstAmounts=amount_min", "EstAmounts=amount_max", "EstAvailFunds=budget_total"],
      ],
      set: ["currency=USD"],
      translate: ["status:active=open", "status:forecasted=announced", "opens_at:*=", "amount_min:*=", "amount_max:*="],
      timezone: "America/Los_Angeles",
      decimalMark: "." as const,
    };
    const [mapped, placed] = [await read(), byKey(await documentsOf(californiaCsv, options))];
    const main = ({ titles, status, funding, application_window: window }: any) => [
      titles,
      status,
      funding,
      window?.closes_at,
    ];
    expect(Object.values(placed).map(main)).toEqual(Object.values(mapped).map(main));
  });

  test.each([
    ["11966", "open", "2022-07-15T07:00:00.000Z", "2022-09-15T22:00:00.000Z", 5000, 50000],
    ["11723", "open", "2022-07-13T07:00:00.000Z", "2022-09-24T06:59:59.000Z", undefined, 10000000],
    ["8201", "closed", "2021-12-21T08:00:00.000Z", "2022-01-11T01:00:00.000Z", 0, 100000],
    ["11714", "open", "2022-07-12T07:00:00.000Z", undefined, undefined, undefined],
    ["11534", "announced", "2022-08-08T07:00:00.000Z", undefined, 600000, 3000000],
    ["9071", "announced", undefined, undefined, 1000000, 20000000],
  ])("gives the status, dates and amounts of %s", async (id, ...values) => {
    const { status, application_window: window, funding } = (await read())[id];
    expect([status, window?.opens_at, window?.closes_at, funding?.amount_min, funding?.amount_max]).toEqual(values);
  });
});

test("California's mapping takes a month for no opening date, whatever the status", async () => {
  const blank =
    "Purpose,Description,Type,AgencyDept,Categories,GrantURL,EstAmounts,EstAvailFunds,ApplicantType,ApplicationDeadline";
  const path = fileWith("c.csv", `PortalID,Status,Title,OpenDate,${blank}\n1,closed,Orchard fund,March 2020,,,,,,,,,,`);
  expect(await documentsOf(path, { mapping: await example("california-grants") })).toEqual([
    { id: "s:1", status: "closed", titles: { en: "Orchard fund" }, regions: ["california"] },
  ]);
});

describe.skipIf(!existsSync(euHistory))("the EU listings", () => {
  const on = async (day: string) =>
    byKey(await documentsOf(`${euHistory}/2026-${day}.json.gz`, { mapping: await example("eu-history") }));

  test("close at 17:00 in Brussels, summer and winter, and lose their jitter", async () => {
    const first = await on("04-10");
    expect(first["HORIZON-CL5-2026-07-D1-03"].application_window.closes_at).toBe("2026-04-15T15:00:00.000Z");
    expect(first["HORIZON-CL5-2027-07-D3-27"].application_window.closes_at).toBe("2027-12-01T16:00:00.000Z");
    expect(first["186131PROSPECTSEN"].application_window).toEqual({
      opens_at: "2026-03-06T09:00:00.000Z",
      closes_at: "2026-04-23T16:00:00.000Z",
    });
    expect((await on("05-10"))["186548PROSPECTSEN"]).toEqual(first["186548PROSPECTSEN"]);
  });
});
