import fc from "fast-check";
import { Temporal } from "temporal-polyfill";
import { describe, expect, test } from "vitest";
import { valueReaders } from "../../src/ingest/files/values.ts";

const plain = valueReaders({});
const brussels = valueReaders({ timezone: "Europe/Brussels" });

describe("numbers", () => {
  test.each([
    ["12,5", 12.5],
    ["0,125", 0.125],
    ["1234.567", 1234.567],
    ["1.234,5", 1234.5],
    ["1,234.5", 1234.5],
    ["1.234.567", 1234567],
    ["1\u202f234", 1234],
    ["1’234.50", 1234.5],
    ["12,34,567", 1234567],
    ["€ 5.000,00", 5000],
    ["($12.50)", -12.5],
    ["−3", -3],
    ["3-", -3],
    ["1.234E+03", 1234],
    ["7 %", 0.07],
    ["１２", 12],
    [" ", undefined],
  ])("%s is %s", (text, value) => expect(plain.number(text)).toBe(value));

  test.each(["about 5", "n/a", "NaN", "inf", "0x10", "1,23,4", "12 34", "5k", "1-2", "-", ".", "-3-", "10²", "#REF!"])(
    "%s is refused",
    (text) => expect(() => plain.number(text)).toThrow(/not a number|spreadsheet error/),
  );

  test("1,234 takes a decimal mark, which then rules out the other spelling", () => {
    expect(() => plain.number("1,234")).toThrow("--decimal-mark . if it is 1234, or --decimal-mark , if it is 1.234");
    expect(valueReaders({ decimalMark: "." }).number("1,234")).toBe(1234);
    expect(valueReaders({ decimalMark: "," }).number("1,234")).toBe(1.234);
    expect(() => valueReaders({ decimalMark: "," }).number("12.5")).toThrow('with the decimal mark ","');
    expect(plain.number(1.234)).toBe(1.234);
  });

  test("no locale's spelling is misread", () => {
    const locales = fc.constantFrom("en-US", "nl-BE", "fr-FR", "de-CH", "en-IN", "sv-SE");
    const property = fc.property(locales, fc.integer(), fc.integer({ min: 0, max: 4 }), (locale, whole, places) => {
      const value = whole / 10 ** places;
      const text = value.toLocaleString(locale, { maximumFractionDigits: 4 });
      if (/^[-−]?[1-9]\d{0,2}[.,]\d{3}$/.test(text)) expect(() => plain.number(text)).toThrow("ambiguous");
      else expect(plain.number(text)).toBe(value);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  test("long ones keep their digits, and a rounded id is refused", () => {
    expect(plain.decimal("12.345.678.901.234.567.890,01")).toBe("12345678901234567890.01");
    expect(plain.key("007")).toBe("007");
    expect(() => plain.key("1,23457E+17")).toThrow("rounded");
    expect(() => plain.key(1234567890123450)).toThrow("rounded");
  });
});

describe("dates", () => {
  test.each([
    "2026-03-14 17:00",
    "2026-03-14T17:00:00.000",
    "2026-03-14T16:00:00Z",
    "2026-03-14 21:30:00+05:30",
    "2026-03-14 11:00 -0500",
    "2026/03/14 16:00 UTC",
    "14/03/2026 17h00",
    "14.3.2026, 17:00",
    "3/14/2026 5:00 PM",
    "March 14th, 2026 at 5pm",
    "14-Mar-2026 17:00",
    "14 maart 2026 17:00",
    "14. März 2026 17:00",
  ])("%s", (text) => expect(brussels.deadline(text)).toBe("2026-03-14T16:00:00.000Z"));

  test("a bare date starts a day, or ends it as a deadline, even a short day", () => {
    expect(brussels.instant("2026-03-29")).toBe("2026-03-28T23:00:00.000Z");
    expect(brussels.deadline("2026-03-29")).toBe("2026-03-29T21:59:59.000Z");
    expect(plain.deadline("2026-03-29")).toBe("2026-03-29T23:59:59.000Z");
    expect(plain.deadline("2026-03-29 12:00 AM UTC")).toBe("2026-03-29T00:00:00.000Z");
  });

  test("01/02/2026 takes a date order", () => {
    expect(() => plain.instant("01/02/2026")).toThrow("--date-order");
    expect(valueReaders({ dateOrder: "dmy" }).instant("01/02/2026")).toMatch(/^2026-02-01/);
    expect(valueReaders({ dateOrder: "mdy" }).instant("01/02/2026")).toMatch(/^2026-01-02/);
    expect(() => valueReaders({ dateOrder: "mdy" }).instant("13/02/2026")).toThrow("the date order is mdy");
    expect(() => plain.instant("2026-03-14 17:00")).toThrow("--timezone");
  });

  test.each([
    ["2026-02-30", "not a real date"],
    ["2026-03-14 25:00", "not a real time"],
    ["2026-03-14 17:00+25:00", "not a real offset"],
    ["2026-03-14 09:00-17:00 CET", "not a date"],
    ["2026-03-29 02:30", "clocks change"],
    ["2026-10-25 02:30", "clocks change"],
    ["14/03/26", "four digits"],
    ["46095", "format the column as dates"],
    ["March 2026", "not a date"],
  ])("%s is refused", (text, message) => expect(() => brussels.instant(text)).toThrow(message));

  test("local times agree with Temporal", () => {
    const zones = fc.constantFrom("Europe/Brussels", "America/Santiago", "Australia/Lord_Howe", "Africa/Cairo");
    const property = fc.property(zones, fc.nat(365), fc.integer({ min: 4, max: 22 }), (timezone, days, hour) => {
      const local = Temporal.PlainDateTime.from({ year: 2026, month: 1, day: 1, hour }).add({ days });
      const read = valueReaders({ timezone }).instant(local.toString());
      expect(Date.parse(read as string)).toBe(local.toZonedDateTime(timezone).epochMilliseconds);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});

test("lists", () => {
  for (const text of ["a; b", "a|b", "a\nb", "a, b", '["a", "b"]']) expect(plain.list(text)).toEqual(["a", "b"]);
  expect(plain.list("Jobs, Training; Health")).toEqual(["Jobs, Training", "Health"]);
  expect(() => plain.list("Portland, Oregon")).toThrow("--list-separator");
  expect(valueReaders({ listSeparator: ";" }).list("Portland, Oregon")).toEqual(["Portland, Oregon"]);
});

test("booleans", () => {
  expect(["TRUE", "oui", true, 1, "No", "FAUX", 0].map(plain.boolean)).toEqual([
    true,
    true,
    true,
    true,
    false,
    false,
    false,
  ]);
  expect(() => plain.boolean("maybe")).toThrow("neither true nor false");
});
