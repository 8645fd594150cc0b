import { describe, expect, test } from "vitest";
import type { FileOptions } from "../../src/ingest/files/open.ts";
import { propose } from "../../src/ingest/files/proposal.ts";
import { sampleOf } from "../../src/ingest/files/sample.ts";
import { valueReaders } from "../../src/ingest/files/values.ts";
import { subsidy } from "../../src/records/subsidy.ts";
import { documentsOf, fileWith } from "./files.ts";

const deadline = (text: string, options = {}) =>
  valueReaders({ timezone: "Europe/Brussels", dateOrder: "dmy", ...options }).deadline(text);

test.each([
  ["15/09/2027-12:00", {}],
  ["15 Meán Fómhair 2027 12:00", { language: "ga" }],
  ["L-Erbgħa, 15 ta’ Settembru 2027 12:00", {}],
  ["15. september 2027 kl. 12.00.00", {}],
  ["15.9.2027 klo 12", {}],
  ["15/09/2027 entro le ore 12", {}],
  ["15/09/2027 hasta las 12:00 h", {}],
  ["15.09.2027 bis 12:00 Uhr", {}],
  ["15 septembre 2027 à midi (heure de Paris)", {}],
  ["15 September 2027 by noon CET/CEST", { timezone: "UTC" }],
  ["15. 9. 2027 12:00 SELČ", { timezone: "UTC", language: "cs" }],
  ["15.09.2027 12:00 Mitteleuropäische Sommerzeit", { timezone: "UTC", language: "de" }],
  ["15/09/2027 10:00 GMT", { timezone: "Europe/Lisbon", language: "pt" }],
  ["15.09.2027 15:00 (МСК+2)", {}],
  ["15/9/2027 1:00 μ.μ.", { timezone: "Europe/Athens" }],
  ["2027/9/15 下午 06:00:00", { timezone: "Asia/Taipei" }],
  ["2027年9月15日 午後7時まで", { timezone: "Asia/Tokyo" }],
  ["15/09/2027 3 pm PST", { timezone: "Asia/Karachi" }],
  ["15/09/2027 8 pm EST", { timezone: "Australia/Melbourne" }],
])("%s with %j", (text, options) => expect(deadline(text, options)).toBe("2027-09-15T10:00:00.000Z"));

test.each([
  ["15/09/2027 10h-12h", "one time"],
  ["15/09/2027 14h-12h", "one time"],
  ["15/09/2027 10:00-12", "one time"],
  ["2027-09-15-12:00", "a time or in an offset"],
  ["15/09/2027 12:00 AM", "If noon is meant"],
  ["avant le 15/09/2027 12:00", "not a date alone"],
  ["2027年9月15日 午前12時", "not a date alone"],
])("%s is refused", (text, message) => expect(() => deadline(text)).toThrow(message));

describe("under --column", () => {
  async function closing(cells: string[], options: Partial<FileOptions> = {}) {
    const names = ["Day", "Time"].slice(0, cells.length);
    const path = fileWith("c.tsv", `Ref\t${names.join("\t")}\n1\t${cells.join("\t")}\n`);
    const column = ["Ref=id", "Ref=titles.en", ...names.map((name) => `${name}=closes_at`)];
    const [document] = await documentsOf(path, { column, timezone: "Europe/Brussels", ...options });
    return document.application_window?.closes_at;
  }

  test.each([
    [["2027-09-15T00:00:00.000Z"], "2027-09-15T00:00"],
    [["2027-09-15T00:00:00+02:00"], "2027-09-14T22:00"],
    [["1820966400000"], "2027-09-15T00:00"],
    [["2027-09-15", "00:00"], "2027-09-14T22:00"],
    [["Sep 15, 2027", "12:00 AM"], "2027-09-14T22:00"],
  ])("%j takes --midnight", async (cells, exact) => {
    await expect(closing(cells)).rejects.toThrow("--midnight day if the deadline is the end of 2027-09-15");
    expect(await closing(cells, { midnight: "day" })).toBe("2027-09-15T21:59:59.000Z");
    expect(await closing(cells, { midnight: "exact" })).toBe(`${exact}:00.000Z`);
  });

  test("00:00 as programs write a bare date is that day", async () => {
    for (const cells of [["2027-09-15 00:00:00"], ["9/15/2027 12:00:00 AM"], ["2027-09-15T00:00:00Z", ""]]) {
      expect(await closing(cells)).toBe("2027-09-15T21:59:59.000Z");
    }
    const inOwnZone = { midnight: "day", timezone: undefined } as const;
    expect(await closing(["2027-09-15T00:00:00-03:00"], inOwnZone)).toBe("2027-09-16T02:59:59.000Z");
  });

  test("the translation that the error proposes gives noon", async () => {
    const translate = ["closes_at:*12:00 AM=*12:00 PM"];
    expect(await closing(["Sep 15, 2027", "12:00 AM"], { translate })).toBe("2027-09-15T10:00:00.000Z");
  });

  test.each(["0001-01-01T00:00:00", "1900-01-01", "1970-01-01T00:00:00Z"])("%s closes no call", async (cell) => {
    await expect(closing([cell])).rejects.toThrow("never set. To leave it blank, add --translate");
    expect(await closing([cell], { translate: [`closes_at:${cell}=`] })).toBeUndefined();
  });
});

describe("map", () => {
  const proposed = async (text: string) => propose(await sampleOf(fileWith("c.csv", text), {}), { subject: subsidy });

  test.each([
    "FechaCierre",
    "fecha_limite_presentacion",
    "Angebotsfrist",
    "Termin składania ofert",
    "Data de encerramento",
  ])("takes %s for the deadline", async (name) =>
    expect((await proposed(`id,${name}\n1,2027-09-15\n`)).fields.get(name)?.name).toBe("closes_at"),
  );

  test("names the dated columns when it finds no deadline", async () => {
    const { possibleDeadlines } = await proposed("id,Von,Bis,Preis\n1,1 March 2027,15.09.2027,1.200.000\n");
    expect(possibleDeadlines).toEqual(["Von", "Bis"]);
  });
});
