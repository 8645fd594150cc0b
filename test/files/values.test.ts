import fc from "fast-check";
import { Temporal } from "temporal-polyfill";
import { describe, expect, test } from "vitest";
import { DATE_LANGUAGES } from "../../src/ingest/files/calendar-names.ts";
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
    ["1 250 000 ₽", 1250000],
    ["12 500,00 zł", 12500],
    ["EUR 5000", 5000],
    ["5000 EUR", 5000],
    ["300000円", 300000],
    ["CHF 5'000.–", 5000],
    ["-US$ 12", -12],
    ["R 5000", 5000],
    [" ", undefined],
    ["—", undefined],
    ["N/A", undefined],
    ["NaN", undefined],
  ])("%s is %s", (text, value) => expect(plain.number(text)).toBe(value));

  test.each(["about 5", "inf", "0x10", "1,23,4", "12 34", "5k", "1-2", "5 km", "50¢", ".", "-3-", "10²", "#REF!"])(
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
    "samedi 14 mars 2026 à 17h00",
    "sábado, 14 de marzo de 2026, 17:00",
    "14 marca 2026 r., godz. 17:00",
    "14 марта 2026 г., 17:00",
    "14.03.2026 17.00 Uhr",
    "14. 3. 2026 17 Uhr",
    "2026年3月14日(土) 17時00分",
    "令和8年3月14日 17:00",
    "2026. 3. 14. 17:00",
    "20260314T170000",
    "14-Mar-26 17:00",
    "3/14/26 5 pm",
    "5pm on Saturday 14th of March 2026",
    "14 March 2026 17:00 CET",
    "14 March 2026 17:00 (Brussels time)",
    "14 March 2026, 4pm UK time",
    "14 March 2026 17:00 local time",
    "Mar 14, 2026 12:00:00 PM EDT",
    "Mar 14, 2026 noon ET",
    "March 14, 2026 9:00 a.m. Pacific Time",
    "2026-03-15 01:00 Asia/Tokyo",
    "2026-03-14 18:00 UTC+2",
    "Sat, 14 Mar 2026 16:00:00 GMT",
    "Sat Mar 14 2026 17:00:00 GMT+0100 (Central European Standard Time)",
    "1773504000000",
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
    ["12/31/99", "1999 or 2099"],
    ["Friday 14 March 2026", "2026-03-14 is a Saturday"],
    ["15 listopada 2026", "--language pl if it is November, or --language hr if it is October"],
    ["14 March 2026 17:00 CST", "America/Chicago and Asia/Shanghai"],
    ["14 July 2026 17:00 EST", "--timezone America/New_York if local time is meant, or --timezone -05:00"],
    ["14 March 2026 17:00 XYZ", '"XYZ" is no weekday or known time zone'],
    ["14 March 2026 midnight", "write 00:00 or 24:00"],
    ["14 March 2026 09:00-17:00", "one time"],
    ["14 March 2026 or 15 April 2026", "not a date"],
    ["14-15 March 2026", "not a date"],
    ["after 14 March 2026", "not a date alone"],
    ["14/03/2569", "Buddhist"],
    ["46095", "format the column as dates"],
    ["March 2026", "not a date"],
  ])("%s is refused", (text, message) => expect(() => brussels.instant(text)).toThrow(message));

  test.each([
    ["2026-03-14 00:00:00", {}, "2026-03-14T22:59:59"],
    ["3/14/2026 12:00:00 AM", {}, "2026-03-14T22:59:59"],
    ["2026-03-14 00:00 CET", {}, "2026-03-13T23:00:00"],
    ["2026-03-14 24:00", {}, "2026-03-14T23:00:00"],
    ["2026-03-14-05:00", {}, "2026-03-15T04:59:59"],
    ["14 March 2026 AoE", {}, "2026-03-15T11:59:59"],
    ["24.08.28", { dateOrder: "dmy" }, "2028-08-24T21:59:59"],
    ["24.08.28", { dateOrder: "ymd" }, "2024-08-28T21:59:59"],
    ["15 listopada 2026", { language: "pl" }, "2026-11-15T22:59:59"],
    ["14 July 2026 17:00 CET", {}, "2026-07-14T15:00:00"],
    ["14 July 2026 17:00 CET", { timezone: "+01:00" }, "2026-07-14T16:00:00"],
    ["14 July 2026 17:00 MST", { timezone: "America/Phoenix" }, "2026-07-15T00:00:00"],
    ["14 January 2026 17:00 CST", { timezone: "America/New_York" }, "2026-01-14T23:00:00"],
    ["14 January 2026 17:00 CST", { timezone: "Asia/Taipei" }, "2026-01-14T09:00:00"],
    ["14 January 2026 17:00 PST", { timezone: "Asia/Manila" }, "2026-01-14T09:00:00"],
    ["5pm PT on 13 March 2026", {}, "2026-03-14T00:00:00"],
    ["12 March 2026 17:00 cet", { timezone: "UTC" }, "2026-03-12T16:00:00"],
    ["čet, 12. ožu 2026. 17:00", { timezone: "UTC" }, "2026-03-12T17:00:00"],
    ["15 de marzo de 2026 5:00 p. m.", {}, "2026-03-15T16:00:00"],
    ["2026. okt. 15. de. 12:30", { timezone: "UTC" }, "2026-10-15T00:30:00"],
    ["14 July 2026 17:00 hrs GMT", {}, "2026-07-14T17:00:00"],
    ["2026-10-25 02:30 CEST", {}, "2026-10-25T00:30:00"],
  ] as const)("%s with %j closes at %s", (text, options, instant) => {
    expect(valueReaders({ timezone: "Europe/Brussels", ...options }).deadline(text)).toBe(`${instant}.000Z`);
  });

  test("reads what Intl writes in each language, on any day", () => {
    const styles = fc.constantFrom("full", "long");
    const property = fc.property(
      fc.constantFrom(...DATE_LANGUAGES),
      styles,
      fc.nat(730),
      (language, dateStyle, days) => {
        const date = new Date(Date.UTC(2026, 0, 1 + days, 17, 30));
        const text = date.toLocaleString(language, { dateStyle, timeStyle: "short", hour12: false, timeZone: "UTC" });
        expect(valueReaders({ timezone: "UTC", language }).instant(text)).toBe(date.toJSON());
      },
    );
    fc.assert(property, { seed: 1, numRuns: 500 });
  });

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
  for (const text of ["['a', \"b\"]", "a; b", "a|b", "a\nb", "a, b", '["a", "b"]'])
    expect(plain.list(text)).toEqual(["a", "b"]);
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

test.each([
  ["<p><strong>Dig</strong>&nbsp;a pond</p><p>by the caf&eacute;</p>", "Dig a pond\n\nby the café"],
  ["&lt;p&gt;Ponds &amp;amp; streams&lt;/p&gt;", "Ponds & streams"],
  ["One\n<b>two</b>", "One\ntwo"],
  [
    "<5 kW, a <b and c> d,\n  R&D; &notes; ?a=1&copy=2 &amp; more",
    "<5 kW, a <b and c> d,\n  R&D; &notes; ?a=1&copy=2 & more",
  ],
  [
    "Ask Ada <ada@example.org>,<br>or see <https://example.org/x>.",
    "Ask Ada <ada@example.org>,\nor see <https://example.org/x>.",
  ],
  ["<p>Name it <Project title>_<Year>.pdf</p>", "Name it <Project title>_<Year>.pdf"],
  ["<b>Rule</b>: if a<b then pay, else <b>wait</b>", "Rule: if a<b then pay, else wait"],
  ["&lt;p&gt;Ask &lt;ada@example.org&gt;&lt;/p&gt;", "Ask <ada@example.org>"],
  ['<p>Tick <input checked type="checkbox">it<video controls src="a.mp4"></p>', "Tick it"],
  ["<ul compact><li>a<input disabled>", "- a"],
  ["<p>a</p><table border><tr><td>b</tr><center>c", "a\n\nb\n\nc"],
  ["<p>If a<b and c>d, <b>pay</b></p>", "If a<b and c>d, pay"],
  ["<p>If a<b c=d, pay</p><p>or x<y z=1", "If a<b c=d, pay\n\nor x<y z=1"],
  ["<p>Give <a name of yours> or <a href='x'>ask</a></p>", "Give <a name of yours> or ask"],
  ["Age </=18 only<br>Apply", "Age </=18 only\nApply"],
  ["<![CDATA[<p>Words</p>]]>", "Words"],
  ["Intro <html><head><title>Page</title></head><body><p>Body</p></body></html> End", "Intro\n\nBody\n\nEnd"],
  ["<p>p<alpha n=30 and power>0.8 ok</p>", "p<alpha n=30 and power>0.8 ok"],
  ["<p>See <Center for Health> or option (<A>)</p>", "See <Center for Health> or option (<A>)"],
  ["<p>https://example.org/?id=1&region=EU&amp;copy=2&nbsp now</p>", "https://example.org/?id=1&region=EU&copy=2 now"],
  ["10<sup>6</sup> or 10<sup>-3</sup> m<sup>2</sup> by the 1<sup>st</sup>", "10⁶ or 10⁻³ m2 by the 1st"],
  ["<dl><dt>Term</dt><dd>Meaning</dd></dl>", "Term\n\nMeaning"],
  ["<p ng-cloak>a <a download>b</a></p>", "a b"],
  ["<p>Write to <mailto:ada></p>", "Write to <mailto:ada>"],
  ["Send form <A> to desk <B>.", "Send form <A> to desk <B>."],
  ["Use of the <table> element", "Use of the <table> element"],
  ["One <br> two <b>cut short <a href='https://exa", "One\ntwo cut short"],
  ["<!-- x --><P class=MsoNormal><st1:place>Ghent</st1:place><o:p></P><figure>A</FIGURE>", "Ghent\n\nA"],
  ["<table border><tbody><tr><td nowrap>a<td title='x<y'>b</table>c", "a b\n\nc"],
])("the prose of %j is %j", (text, prose) => expect(plain.prose(text)).toBe(prose));
