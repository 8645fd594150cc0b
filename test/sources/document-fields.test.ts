import { expect, test } from "vitest";
import { call, startTidemark } from "../support/tidemark.ts";

test.each(["subsidy", "notice"])(
  "a %s's references, extra and doubt about its deadline are versioned",
  async (subject) => {
    const t = await startTidemark();
    await t.import([call("a")], { subject });
    const fields = { references: ["B-2", " A-1", "B-2"], extra: { owner: { name: "Ada", left: null } } };
    await t.import([call("a", fields)]);
    expect(await t.import([call("a", fields)])).toMatchObject({ unchanged: 1 });
    await t.sql(`UPDATE tidemark.${subject} SET application_window = '{"may_have_moved": true}'`);

    const { record } = await t.query(`{ record: ${subject}(id: "test:a") {
    versions { nodes { references extra applicationWindow { mayHaveMoved } } } diff(from: 1, to: 3) { field } } }`);
    const stored = { references: ["A-1", "B-2"], extra: { owner: { name: "Ada" } } };
    expect(record.versions.nodes).toEqual([
      { ...stored, applicationWindow: { mayHaveMoved: true } },
      { ...stored, applicationWindow: { mayHaveMoved: false } },
      { references: [], extra: null, applicationWindow: { mayHaveMoved: false } },
    ]);
    expect(record.diff).toEqual(
      ["application_window.may_have_moved", "extra.owner.name", "references"].map((field) => ({ field })),
    );
  },
);

test.each([
  ["a list", ["a"], "extra: must be an object", "extra_is_an_object"],
  [
    "33 levels",
    JSON.parse(`${'{"a":'.repeat(32)}1${"}".repeat(32)}`),
    "extra: is nested more than 32",
    "extra: is nested",
  ],
  ["over 1 MB", { a: "x".repeat(1_000_000) }, "a record holds at most 1000000", "at most 1 MB"],
])("an extra of %s is refused", async (_, extra, byImport, bySql) => {
  const t = await startTidemark();
  await t.import([call("a")]);
  await expect(t.import([call("a", { extra })])).rejects.toThrow(byImport);
  await expect(t.sql("UPDATE tidemark.subsidy SET extra = $1", [JSON.stringify(extra)])).rejects.toThrow(bySql);
});
