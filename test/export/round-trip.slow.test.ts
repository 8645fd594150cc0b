import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { type PathOptions, prepareImport } from "../../src/ingest/files/import-path.ts";
import { emptyReport } from "../../src/ingest/import.ts";
import { euHistory, fileWith } from "../files/files.ts";
import { call, startTidemark } from "../support/tidemark.ts";
import { awkwardDocuments, download } from "./exports.ts";

const RECORDS = 30;

test.each(["subsidy", "notice"])("every %s comes back from an export unchanged, with no options", async (subject) => {
  const t = await startTidemark();
  const documents = awkwardDocuments(subject, Number(process.env.SEED ?? 1), RECORDS);
  await t.import(documents, { subject });
  const stored = (on = t) => on.sql("SELECT record_id, version, document FROM tidemark.version ORDER BY 1, 2");
  const before = await stored();
  for (const [name, query] of [
    ["calls.csv", ""],
    ["calls.csv", "delimiter=;"],
    ["calls.xlsx", "format=xlsx"],
  ]) {
    const path = fileWith(name!, (await download(t, `subject=${subject}&${query}`)).bytes);
    const fresh = await startTidemark();
    await (await prepareImport(path, { source: "test", subject }))(fresh.db);
    expect(await stored(fresh), query).toEqual(before);

    const report = await (await prepareImport(path, { source: "test" }))(t.db);
    expect(report, query).toMatchObject({ unchanged: RECORDS });
    expect(await stored(), query).toEqual(before);
  }
});

test.each(["csv", "xlsx"])("%s imports again when it is empty, and after an edit by SQL", async (format) => {
  const t = await startTidemark();
  async function again() {
    const path = fileWith(`calls.${format}`, (await download(t, `format=${format}`)).bytes);
    return (await prepareImport(path, { source: "test" }))(t.db);
  }
  expect(await again()).toMatchObject({ created: 0 });
  await t.import([call("a", { issuer: "Source" })]);
  await t.sql("UPDATE tidemark.subsidy SET issuer = 'Editor'");
  expect(await again()).toMatchObject({ unchanged: 1 });
  expect(await t.sql("SELECT max(version) FROM tidemark.version")).toEqual([{ max: 2 }]);
});

test("an address or a rate that was edited in an export is checked, and a stored one is not", async () => {
  const t = await startTidemark();
  await t.import([
    call("stored", { url: "see office", funding: { rate_max: 1.234 } }),
    call("edited", { url: "https://example.org/a", funding: { rate_max: 0.75 } }),
  ]);
  const text = Buffer.from((await download(t)).bytes).toString();
  const edited = async (from: string, to: string) =>
    (await prepareImport(fileWith("calls.csv", text.replace(from, to)), { source: "test" }))(t.db);
  await expect(edited("0.75", "80")).rejects.toThrow("write 80 percent as 0.8");
  await expect(edited("https://example.org/a", "example.org")).rejects.toThrow("not an absolute address");
  expect(await edited("0.75", "80%")).toMatchObject({ updated: 1, unchanged: 1 });
});

test.skipIf(!existsSync(euHistory))("real EU calls come back from an export unchanged", async () => {
  const t = await startTidemark();
  const listing = await prepareImport(`${euHistory}/2026-04-10.json.gz`, {
    source: "eu",
    map: "examples/eu-history.mjs",
  });
  const { created } = await listing(t.db);
  expect(created).toBeGreaterThan(500);
  for (const format of ["csv", "xlsx"]) {
    const path = fileWith(`calls.${format}`, (await download(t, `format=${format}`)).bytes);
    expect(await (await prepareImport(path, { source: "eu" }))(t.db)).toMatchObject({ unchanged: created, updated: 0 });
  }
});

async function exportOf(t: Awaited<ReturnType<typeof startTidemark>>, query = "") {
  const { text } = await download(t, query);
  return async (edit = (text: string) => text, options: Partial<PathOptions> = {}) =>
    (await prepareImport(fileWith("calls.csv", edit(text)), { source: "test", ...options }))(t.db);
}

test("a later deadline in an export reopens a call that its deadline closed, and no other", async () => {
  const t = await startTidemark();
  const application_window = { closes_at: "2020-05-03T15:00:00Z" };
  const listing = [
    call("a", { application_window }),
    call("b", { application_window, status: "open" }),
    call("c", { application_window, status: "closed" }),
  ];
  const statuses = async () => (await t.sql("SELECT status FROM tidemark.subsidy ORDER BY id")).map((r) => r.status);
  await t.import(listing);
  const importAgain = await exportOf(t);
  const postpone = (text: string) => text.replaceAll("2020-05-03", "2035-05-03");
  expect(await importAgain()).toMatchObject({ unchanged: 3 });
  await importAgain(postpone);
  expect(await statuses()).toEqual(["open", "open", "closed"]);
  expect(await importAgain(postpone)).toMatchObject({ unchanged: 3 });

  await (await exportOf(t))((text) => text.replace(",open,", ",cancelled,"));
  await t.import([call("b", { application_window: { closes_at: "2035-05-03T15:00:00Z" }, status: "closed" })]);
  expect(await statuses()).toEqual(["cancelled", "closed", "closed"]);
});

test.each([
  ["closed", "open", { closes_at: "2020-05-03T15:00:00Z" }],
  ["open", "announced", { opens_at: "2020-05-03T15:00:00Z" }],
])("a call exported as %s stays %s through more edits of the file that moved its date", async (was, is, window) => {
  const t = await startTidemark();
  await t.import([call("a", { application_window: window })]);
  async function imported(text: string) {
    expect(await t.cli("import", fileWith("calls.csv", text), "--source", "test")).toMatchObject({ code: 0 });
    return t.sql("SELECT status, titles ->> 'en' AS title FROM tidemark.subsidy");
  }
  const exported = async () => (await t.cli("export", "-", "--format", "csv")).stdout;
  const moved = (await exported()).replace("2020-05-03", "2035-05-03");
  expect(await imported(moved)).toEqual([{ status: is, title: "Call a" }]);
  expect(await imported(moved.replace("Call a", "Roofs"))).toEqual([{ status: is, title: "Roofs" }]);
  // The same cells, but this time someone typed the status.
  expect(await imported((await exported()).replace(`,${is},`, `,${was},`))).toEqual([{ status: was, title: "Roofs" }]);
});

test.each([
  ["a new value", { issuer: "New" }, "issuer"],
  ["a new field", { issuer: "Old", funding: { amount_max: 5 } }, "funding.amount_max"],
  ["a dropped field", {}, "issuer"],
  ["a cancellation", { issuer: "Old", status: "cancelled" }, "status"],
  ["a removal", undefined, "was removed"],
])("an older export does not undo %s, unless it is told to", async (_, later, named) => {
  const t = await startTidemark();
  await t.import([call("a", { issuer: "Old" }), call("b")]);
  const importAgain = await exportOf(t);
  await t.import([...(later ? [call("a", later)] : []), call("b")], { complete: true });
  const versions = () => t.sql("SELECT count(*)::int FROM tidemark.version WHERE record_id = 'test:a'");
  for (const title of ["Call a", "Edited"]) {
    await expect(importAgain((text) => text.replace("Call a", title))).rejects.toThrow(
      new RegExp(`test:a.*${named}.*since the export`),
    );
  }
  const editOther = (text: string) => text.replace("Call b", "Edited");
  expect(await importAgain(editOther, { skipInvalid: true })).toMatchObject({ updated: 1 });
  expect(await versions()).toEqual([{ count: 2 }]);
  await importAgain(undefined, { overwrite: true });
  expect(await t.sql("SELECT issuer, status FROM tidemark.subsidy WHERE id = 'test:a'")).toEqual([
    { issuer: "Old", status: "open" },
  ]);
});

test("an older export imports where it undoes nothing, and is still checked after an erasure", async () => {
  const t = await startTidemark();
  const calls = (issuer: string) => [call("a", { issuer, url: "https://example.org/a" }), call("b")];
  await t.import(calls("Old"));
  const importAgain = await exportOf(t);
  await t.import(calls("New"));
  await t.sql("UPDATE tidemark.subsidy SET issuer = 'Editor' WHERE id = 'test:b'");
  expect(await t.cli("erase", "test:a", "--fields", "url", "--reason", "asked")).toMatchObject({ code: 0 });
  await expect(importAgain()).rejects.toThrow("issuer changed since the export");
  expect(await importAgain((text) => text.replace("Old", "Mine"))).toMatchObject({ updated: 1, unchanged: 1 });
  expect(await t.sql("SELECT issuer FROM tidemark.subsidy ORDER BY id")).toEqual([
    { issuer: "Mine" },
    { issuer: "Editor" },
  ]);
});

const withoutRows = (text: string) => text.replace(/^test:[bc],.*\r?\n/gm, "");
const idsOf = async (t: Awaited<ReturnType<typeof startTidemark>>) =>
  (await t.sql("SELECT id FROM tidemark.subsidy ORDER BY id")).map(({ id }) => id);

test.each([
  ["added", []],
  ["restored", [[call("c")], []]],
  ["reopened", [[call("c", { status: "closed" })]]],
])("an older export, as a complete listing, removes its deleted rows but no record %s since", async (_, earlier) => {
  const t = await startTidemark();
  for (const listing of earlier) await t.import([...listing, call("a")], { complete: true });
  await t.import([call("a"), call("b"), call("d")]);
  const importAgain = await exportOf(t);
  await t.import([call("c")]);
  await expect(importAgain(withoutRows, { complete: true })).rejects.toThrow(/lacks \(test:c\): was added or changed/);
  expect(await idsOf(t)).toEqual(["test:a", "test:b", "test:c", "test:d"]);
  await importAgain(withoutRows, { complete: true, skipInvalid: true });
  expect(await idsOf(t)).toEqual(["test:a", "test:c", "test:d"]);
  await importAgain(withoutRows, { complete: true, overwrite: true });
  expect(await idsOf(t)).toEqual(["test:a", "test:d"]);
});

test.each(["", "sources=test"])("the newest record's row can be deleted from the export %j", async (query) => {
  const t = await startTidemark();
  await t.import([call("a")]);
  await t.import([call("b")]);
  await (await exportOf(t, query))(withoutRows, { complete: true });
  expect(await idsOf(t)).toEqual(["test:a"]);
});

test("a record that was away during the export is not removed by it", async () => {
  const t = await startTidemark();
  await t.import([call("a"), call("b")]);
  await t.sql("DELETE FROM tidemark.subsidy WHERE id = 'test:b'");
  const importAgain = await exportOf(t);
  await t.import([call("b")]);
  await expect(importAgain(undefined, { complete: true })).rejects.toThrow("(test:b): was added or changed");
});

test("a deleted row does not remove a record that has changed since the export", async () => {
  const t = await startTidemark();
  await t.import([call("a"), call("b")]);
  const importAgain = await exportOf(t);
  await t.import([call("b", { issuer: "New" })]);
  await expect(importAgain(withoutRows, { complete: true })).rejects.toThrow("(test:b): was added or changed");
  expect(await idsOf(t)).toEqual(["test:a", "test:b"]);
});

test("a copied row, or one from a later export, does not make an export pass for newer", async () => {
  const t = await startTidemark();
  await t.import([call("a")]);
  const importAgain = await exportOf(t);
  await t.import([call("b"), call("c")]);
  await t.import([call("d")]);
  const [later] = /^test:d,.*\r\n/m.exec((await download(t)).text)!;
  const copied = (text: string) => text + /^test:a,.*\r\n/m.exec(text)![0].replace("test:a", "new");
  await expect(importAgain((text) => copied(text) + later, { complete: true })).rejects.toThrow("One of 2 records");
  expect(await idsOf(t)).toEqual(["test:a", "test:b", "test:c", "test:d"]);
});

test.each(["ids=test:a,test:c", "q=roofs", "at=2026-01-15"])("the export %s removes nothing", async (query) => {
  const t = await startTidemark();
  const roofs = (key: string) => call(key, { titles: { en: "Roofs" } });
  await t.import([roofs("a"), roofs("c")], { observedAt: "2026-01-01T00:00:00.000Z" });
  await t.import([call("b")], { observedAt: "2026-02-01T00:00:00.000Z" });
  const importAgain = await exportOf(t, query);
  await expect(importAgain(undefined, { complete: true })).rejects.toThrow(
    "(test:b): may never have been in this file",
  );
});

test("a version that is written as 1.0 still keeps a row from undoing a change", async () => {
  const t = await startTidemark();
  await t.import([call("a", { issuer: "Old" })]);
  const importAgain = await exportOf(t);
  await t.import([call("a", { issuer: "New" })]);
  const asFloat = (text: string) => {
    expect(text).toContain(",1,");
    return text.replace(",1,", ",1.0,");
  };
  await expect(importAgain(asFloat)).rejects.toThrow("issuer changed since the export");
});

test("times that lost their UTC are not read in the source's saved zone", async () => {
  const t = await startTidemark();
  const own = fileWith("own.csv", "Key,Name,Due\na,Roofs,2035-03-04 17:00\n");
  const imported = async (options = {}) => (await prepareImport(own, { source: "test", ...options }))(t.db);
  await imported({ column: ["Key=id", "Name=titles.en", "Due=closes_at"], timezone: "Europe/Brussels" });
  const importAgain = await exportOf(t);
  const withoutZone = (text: string) => text.replace("2035-03-04T16:00:00.000Z", "2035-03-04 16:00:00");
  await expect(importAgain(withoutZone)).rejects.toThrow("add --timezone UTC if a program dropped that");
  expect(await importAgain(withoutZone, { timezone: "UTC" })).toMatchObject({ unchanged: 1 });
  expect(await imported()).toMatchObject({ unchanged: 1 });
  await importAgain((text) => text.replace("2035-03-04T16:00:00.000Z", "2035-03-05"));
  expect((await download(t)).rows[0]["application_window.closes_at"]).toBe("2035-03-05T22:59:59.000Z");
});

async function editable() {
  const t = await startTidemark();
  const listing = (more = {}) => [call("a", { issuer: "Agency", funding: { amount_max: 12500 }, ...more }), call("b")];
  await t.import(listing());
  const corrections = async () =>
    (await t.admin.query(`{ subsidy(id: "test:a") { corrections { field value sourceValue } } }`)).subsidy.corrections;
  return { t, listing, corrections };
}

test("a cell that is changed in an export is an edit, which stands until the source changes that field", async () => {
  const { t, listing, corrections } = await editable();
  const edit = [{ field: "funding.amount_max", value: 13000, sourceValue: 12500 }];
  const report = await (await exportOf(t))((text) => text.replace("12500", "13000"));
  expect([report, await corrections()]).toEqual([{ ...emptyReport(), updated: 1, unchanged: 1 }, edit]);
  expect(await t.import(listing())).toMatchObject({ unchanged: 2, edits: { kept: 1 } });
  expect(await t.import(listing({ issuer: "Ministry" }))).toMatchObject({ updated: 1, edits: { kept: 1 } });
  expect(await corrections()).toEqual(edit);
  expect(await t.import(listing({ funding: { amount_max: 9000 } }))).toMatchObject({ edits: { replaced: 1 } });
  expect(await corrections()).toEqual([]);
});

test("an export changes, removes and ends an edit, and with overwrite is the source's word", async () => {
  const { t, listing, corrections } = await editable();
  const change = async (from: string, to: string, options = {}) =>
    (await exportOf(t))((text) => text.replace(from, to), options);
  const importOlder = await exportOf(t);
  await t.sql(`UPDATE tidemark.subsidy SET issuer = 'Editor', extra = '{"own": 1}' WHERE id = 'test:a'`);
  await change("Editor", "Second");
  await change('"{""own"":1}"', "");
  expect(await corrections()).toEqual([{ field: "issuer", value: "Second", sourceValue: "Agency" }]);
  expect(await importOlder()).toMatchObject({ unchanged: 2, edits: { kept: 1 } });
  await change("Second", "Agency");
  expect(await corrections()).toEqual([]);
  expect(await t.import(listing())).toEqual({ ...emptyReport(), unchanged: 2 });

  await change("Agency", "Third", { overwrite: true });
  expect(await corrections()).toEqual([]);
  expect(await t.import(listing())).toMatchObject({ updated: 1 });
});

test("a status that is changed in an export outlasts the source's next listing", async () => {
  const { t, listing } = await editable();
  await (await exportOf(t))((text) => text.replace(",open,", ",cancelled,"));
  await t.import(listing());
  expect(await t.sql("SELECT status FROM tidemark.subsidy ORDER BY id")).toEqual([
    { status: "cancelled" },
    { status: "open" },
  ]);
});

test("an export with another source's records is refused, and a file made by hand may have any key", async () => {
  const t = await startTidemark();
  await t.import([call("a")]);
  await t.import([call("b")], { source: "other" });
  const importAgain = await exportOf(t);
  for (const skipInvalid of [false, true]) {
    await expect(importAgain(undefined, { skipInvalid })).rejects.toThrow(/"other:b" is a record of the source other/);
  }
  expect(await importAgain((text) => text.replace("other:b", "b"))).toMatchObject({ created: 1, unchanged: 1 });
  const provenance = ["first_seen_at", "last_checked_at", "content_hash", "fields"].map((name) => `provenance.${name}`);
  expect(await importAgain(() => `id,titles.en,${provenance}\nother:b,Mine,,,,\n`)).toMatchObject({ created: 1 });
});

test("an import names the saved options only if it uses them", async () => {
  const t = await startTidemark();
  async function toldBy(name: string, text: string, options: Partial<PathOptions> = {}) {
    const told: object[] = [];
    const onSavedOptions = (saved: object) => told.push(saved);
    await (await prepareImport(fileWith(name, text), { source: "test", onSavedOptions, ...options }))(t.db);
    return told;
  }
  const column = ["Ref=id", "Name=titles.en"];
  await toldBy("theirs.csv", "Ref,Name\na,Roofs\n", { column });
  expect(await toldBy("theirs.csv", "Ref,Name\na,Roofs\n")).toEqual([{ column }]);
  expect(await toldBy("export.csv", Buffer.from((await download(t)).bytes).toString())).toEqual([]);
  expect(await toldBy("own.csv", "id,titles.en\na,Roofs\n")).toEqual([]);
  expect(await toldBy("own.json", JSON.stringify([call("a")]))).toEqual([]);
});

test("an older export leaves the provenance that the source has given since", async () => {
  const t = await startTidemark();
  const listing = (hash: string) =>
    ["a", "b"].map((key) =>
      call(key, {
        issuer: `Issuer ${key}`,
        provenance: { content_hash: hash },
        eligibility: { rules: [{ id: "size", text: "Small firms", provenance: { page: hash } }] },
      }),
    );
  await t.import(listing("old"));
  const importAgain = await exportOf(t);
  await t.import(listing("new"));
  expect(await importAgain((text) => text.replace("Issuer a", "Mine"))).toMatchObject({ updated: 1, unchanged: 1 });
  expect(
    await t.sql(`SELECT DISTINCT provenance ->> 'content_hash' AS hash, eligibility #>> '{rules,0,provenance,page}' AS page
      FROM tidemark.subsidy`),
  ).toEqual([{ hash: "new", page: "new" }]);
});

test("a row that is left out is not reported to have replaced an edit", async () => {
  const { t, listing } = await editable();
  await t.sql("UPDATE tidemark.subsidy SET issuer = 'Editor' WHERE id = 'test:a'");
  const importAgain = await exportOf(t);
  await t.import(listing({ funding: { amount_max: 9000 } }));
  const report = await importAgain((text) => text.replace("Editor", "Second"), { skipInvalid: true });
  expect(report).toEqual({ ...emptyReport(), unchanged: 1 });
});
