import { describe, expect, test } from "vitest";
import { loadMapping } from "../../src/ingest/files/mapping.ts";
import { mappingText } from "../../src/ingest/files/mapping-text.ts";
import type { FileOptions } from "../../src/ingest/files/open.ts";
import { propose } from "../../src/ingest/files/proposal.ts";
import { sampleOf } from "../../src/ingest/files/sample.ts";
import { notice } from "../../src/records/notice.ts";
import { subsidy } from "../../src/records/subsidy.ts";
import { documentsOf, fileWith } from "./files.ts";

const BASE = ["Ref=id", "Name=titles.en"];

/** The document of a row whose further columns are A, B and so on. */
async function placed(cells: string[], column: string[], options: Partial<FileOptions> = {}) {
  const header = cells.map((_, index) => "ABC"[index]);
  const path = fileWith("c.tsv", `Ref\tName\t${header.join("\t")}\tUnread\n1\tFund\t${cells.join("\t")}\t#REF!\n`);
  return (await documentsOf(path, { column: [...BASE, ...column], ...options }))[0];
}

describe("--column", () => {
  test("places columns by any name of their fields, and leaves out the others", async () => {
    const column = ["a=closes_at", "B=extra.Contact", "C=References"];
    expect(await placed(["2028-03-15", "Ada", "X-1; X-2"], column, { set: ["issuer=Ponds = life"] })).toEqual({
      id: "s:1",
      status: "open",
      titles: { en: "Fund" },
      issuer: "Ponds = life",
      references: ["X-1", "X-2"],
      application_window: { closes_at: "2028-03-15T23:59:59.000Z" },
      extra: { Contact: "Ada" },
    });
  });

  test("joins several columns of one field", async () => {
    const due = ["A=closes_at", "B=closes_at"];
    const closing = async (...cells: string[]) =>
      (await placed(cells, due, { timezone: "Europe/Paris" })).application_window.closes_at;
    expect(await closing("2028-03-15 00:00:00", "5 pm")).toBe("2028-03-15T16:00:00.000Z");
    expect(await closing("2028-03-15", "")).toBe("2028-03-15T22:59:59.000Z");
    await expect(closing("2028-03-15", "2028-04-15")).rejects.toThrow("A + B: ");
    expect(
      await placed(["a", "b"], ["A=id", "A=topics", "B=topics", "A=description.en", "B=description.en"]),
    ).toMatchObject({
      id: "s:1/a",
      topics: ["a", "b"],
      descriptions: { en: "a\n\nb" },
    });
  });

  test("gives one field a zone of its own, and month names the language of the titles", async () => {
    const options = { timezone: "Europe/Warsaw", timezoneOf: ["opens_at=UTC"] };
    const column = ["Ref=id", "Name=titles.pl", "A=opens_at", "A=closes_at"];
    expect((await placed(["15 listopada 2028 12:00"], [], { ...options, column })).application_window).toEqual({
      opens_at: "2028-11-15T12:00:00.000Z",
      closes_at: "2028-11-15T11:00:00.000Z",
    });
  });

  test("takes HTML out of texts, unless they are verbatim", async () => {
    expect(await placed(["a &amp; b"], ["A=descriptions.en", "A=descriptions.fr (verbatim)"])).toMatchObject({
      descriptions: { en: "a & b", fr: "a &amp; b" },
    });
  });

  test.each([
    ["Between $5,000 and $50,000", { amount_min: 5000, amount_max: 50000, currency: "USD" }],
    ["$10k – $1.5 million", { amount_min: 10000, amount_max: 1500000, currency: "USD" }],
    ["Up to US$ 900", { amount_max: 900, currency: "USD" }],
    ["From$0.00to$500,000.00", { amount_min: 0, amount_max: 500000, currency: "USD" }],
    ["at least 20", { amount_min: 20, currency: "USD" }],
    ["6000", { amount_max: 6000, currency: "USD" }],
    ["", undefined],
  ])("reads %j into both ends of a range", async (cell, funding) => {
    const options = { set: ["currency=USD"], decimalMark: "." as const };
    expect((await placed([cell], ["A=amount_min", "A=amount_max"], options)).funding).toEqual(funding);
  });

  test("takes the currency from a sign that only one has", async () => {
    expect((await placed(["12 500,00 zł"], ["A=amount_max"])).funding).toEqual({ amount_max: 12500, currency: "PLN" });
    await expect(placed(["$5"], ["A=amount_max"])).rejects.toThrow("--set currency=USD");
    await expect(placed(["5 €", "5 zł"], ["A=amount_min", "B=amount_max"])).rejects.toThrow("its currency is EUR");
    await expect(placed(["1-2 million"], ["A=amount_min"])).rejects.toThrow("write its first amount in full");
    await expect(placed(["Rp2 M"], ["A=amount_max"])).rejects.toThrow("miliar");
    await expect(placed(["1 to 2"], ["A=budget_total"])).rejects.toThrow("is a range");
  });

  test("gives a notice no value where only the currency is filled", async () => {
    expect(await placed(["", "EUR"], ["A=amount", "B=currency"], { subject: notice })).not.toHaveProperty(
      "estimated_value",
    );
  });

  test.each([
    [{ column: ["Ref"] }, "--column takes COLUMN=FIELD"],
    [{ column: [...BASE, "A=colour"] }, '"colour" is not a field of a subsidy'],
    [{ column: ["Ref=id", "Name=title"] }, "needs its language"],
    [{ column: [...BASE, "Due=closes_at"] }, 'has no column "Due". It has "Ref", "Name", "A", "Unread".'],
    [{ column: ["No=id"] }, 'a column "No". It has "Ref", "Name", "A", "Unread".'],
    [{ set: ["closes_at=soon"] }, "--set closes_at"],
    [{ translate: ["status:live=running"] }, "--translate status: must be one of"],
  ])("refuses %j", async (options, message) => await expect(placed(["x"], [], options)).rejects.toThrow(message));
});

describe("--translate", () => {
  test("gives words their meaning, and is proposed for one that has none", async () => {
    const translate = ["status:Now  active=open", "topics:a=apples", "topics:b="];
    expect(await placed(["NOW ACTIVE", "a;b;c"], ["A=status", "B=topics"], { translate })).toMatchObject({
      status: "open",
      topics: ["apples", "c"],
    });
    await expect(placed(["On hold"], ["A=status"], { translate })).rejects.toThrow(
      "--translate 'status:On hold=STATUS'",
    );
  });

  test("rewrites the values that fit a pattern", async () => {
    const translate = ["closes_at:* (ACT  time)*=*", "url:/*=https://example.org/*", "rate_max:*=*%", "id:*=N-*"];
    const cells = ["1-Mar-2028 5:00 pm (ACT Time) Show other zones", "/a?b=$1", "80"];
    const options = { translate, timezone: "Australia/Sydney" };
    expect(await placed(cells, ["A=closes_at", "B=url", "C=rate_max"], options)).toMatchObject({
      application_window: { closes_at: "2028-03-01T06:00:00.000Z" },
      id: "s:N-1",
      url: "https://example.org/a?b=$1",
      funding: { rate_max: 0.8 },
    });
  });

  test("lets * stand for prose, and never for a date that is ambiguous or wrong", async () => {
    const replaced: string[] = [];
    const options = { translate: ["closes_at:*="], onOtherKind: (_: string, text: string) => replaced.push(text) };
    const prose = ["Fall/ Winter 2022/23", "March 2020", "When funds run out"];
    for (const cell of prose)
      expect(await placed([cell], ["A=closes_at"], options)).not.toHaveProperty("application_window");
    expect(replaced).toEqual(prose);
    for (const cell of ["01/02/2028", "2028-02-30", "2028-03-15 17:00", "15 March 2028 (extended)", "15 Mrach 2028"]) {
      await expect(placed([cell], ["A=closes_at"], options)).rejects.toThrow("A: ");
    }
  });
});

describe("JSON paths", () => {
  const call = {
    no: { "a.b": 7 },
    names: ["Fund"],
    lots: [{ due: "2028-03-15" }, { due: "2028-04-15" }],
    who: { age: 3 },
  };
  const json = (file: object, column: string[], options = {}) =>
    documentsOf(fileWith("c.json", JSON.stringify(file)), {
      column: ["no.a.b=id", "names=titles.en", ...column],
      ...options,
    });

  test("reach into objects and lists, in records that lie deep", async () => {
    const column = ["lots.due=deadlines", "lots[0].due=opens_at", "who=extra.who", "who.age=extra.age"];
    expect(await json({ result: { calls: [call] } }, column)).toMatchObject([
      {
        id: "s:7",
        titles: { en: "Fund" },
        application_window: {
          opens_at: "2028-03-15T00:00:00.000Z",
          deadlines: ["2028-03-15T23:59:59.000Z", "2028-04-15T23:59:59.000Z"],
        },
        extra: { who: { age: 3 }, age: 3 },
      },
    ]);
    expect(await json({ calls: { x: call }, others: [{}] }, [], { records: "calls" })).toHaveLength(1);
  });

  test("that no record has, or that give several deadlines for one, are refused", async () => {
    await expect(json([call], ["lots.deu=closes_at"])).rejects.toThrow(
      'no record with "lots.deu". It has "no.a.b", "names", "lots.due"',
    );
    await expect(json([call], ["lots.due=closes_at"])).rejects.toThrow("holds several values");
  });
});

describe("a file with columns of its own", () => {
  const record = {
    "Grant ID": "g1",
    Title: "Fund",
    "Closing date": "2028-03-15",
    Status: "Open",
    "Closing time": "17:00Z",
    "Ada's */ `notes`\u2028": "x\u2028y",
  };
  const files = {
    "c.csv": `Our grants\n\n${Object.keys(record).join(";")}\n${Object.values(record).join(";")}\n`,
    "c.jsonl": JSON.stringify(record),
  };

  test.each(Object.entries(files))("%s is refused with all of them and a command", async (name, content) => {
    const error = await documentsOf(fileWith(name, content), { source: "ours" }).catch(({ message }) => message);
    expect(error).toContain('It has "Grant ID", "Title", "Closing date", "Status", "Closing time", "Ada');
    expect(error).toContain(
      "--source ours --column 'Grant ID=id' --column Title=titles.en --column 'Closing date=closes_at' --column Status=status --column 'Closing time=closes_at'",
    );
  });

  test.each(Object.entries(files))("%s gets a mapping that imports it", async (name, content) => {
    const path = fileWith(name, content);
    const sample = await sampleOf(path, {});
    const text = mappingText(sample, propose(sample, { subject: subsidy }).fields, { subject: "subsidy" });
    expect(await documentsOf(path, { mapping: await loadMapping(fileWith("m.mjs", text)) })).toEqual([
      {
        id: "s:g1",
        status: "open",
        titles: { en: "Fund" },
        application_window: { closes_at: "2028-03-15T17:00:00.000Z" },
      },
    ]);
  });
});
