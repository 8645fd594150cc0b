import fc from "fast-check";
import { expect, test } from "vitest";
import { correctRecord, releaseCorrection } from "../../src/ingest/edits/correct.ts";
import { removeRecord, restoreRecord } from "../../src/ingest/removal.ts";
import { setSourceEnabled } from "../../src/ingest/source-switch.ts";
import { startTidemark } from "../support/tidemark.ts";
import { editorOf } from "./editing.ts";

const [PAST, FUTURE] = ["2020-01-01T00:00:00.000Z", "2090-01-01T00:00:00.000Z"];
const VALUES = {
  issuer: [null, "A", "B"],
  status: ["open", "closed", "cancelled"],
  regions: [null, ["x"], ["x", "y"]],
  "funding.amount_max": [null, 1, 2],
  "funding.rate_max": [null, 0.1, 0.2],
  "application_window.closes_at": [null, PAST, FUTURE],
  "extra.owner": [null, "Ada", { team: 1 }],
};
type Field = keyof typeof VALUES;
const FIELDS = Object.keys(VALUES).sort() as Field[];
/** Each field's value, as its place in `VALUES`. */
type Values = Record<Field, number>;

function documentOf(values: Values) {
  const document: Record<string, any> = { titles: { en: "T" } };
  for (const field of FIELDS) {
    const value = VALUES[field][values[field]];
    const [group, member] = field.split(".") as [string, string?];
    if (value !== null) document[group] = member ? { ...document[group], [member]: value } : value;
  }
  return document;
}

const isClosedByDate = (values: Values) => values.status === 0 && values["application_window.closes_at"] === 1;

const step = fc.record({
  kind: fc.constantFrom(
    ...["import", "import", "import", "again", "again", "export", "overwrite", "sql", "sql", "reinsert", "correct"],
    ...["pin", "release", "remove", "absent", "restore", "switch"],
  ),
  field: fc.constantFrom(...FIELDS),
  value: fc.nat(2),
  byApi: fc.boolean(),
});

test("imports, edits, pins and removals in any order leave what a three-way merge does", async () => {
  const t = await startTidemark();
  const runs = fc.sample(fc.array(step, { minLength: 30, maxLength: 30 }), { seed: 9, numRuns: 12 });
  for (const [run, steps] of runs.entries()) {
    const source = `s${run}`;
    const id = `${source}:a`;
    const a = editorOf(t, id);
    const file = Object.fromEntries(FIELDS.map((field) => [field, 0])) as Values;
    const [said, held] = [{ ...file }, { ...file }];
    const pins = new Set<Field>();
    let isRemoved = false;
    const standing = () => FIELDS.filter((field) => held[field] !== said[field] || pins.has(field));

    async function list(listed: Values, byApi: boolean, overwrite = false, isCopy = false) {
      const replaced: Field[] = [];
      const edits = standing();
      const looksServed = isClosedByDate(held) && listed.status === 1 && listed["application_window.closes_at"] === 1;
      for (const field of FIELDS) {
        const isEdit = edits.includes(field);
        const isOwn = field === "extra.owner";
        const repeats = listed[field] === held[field] || (field === "status" && looksServed);
        if (isCopy && isEdit && repeats && (!overwrite || isOwn || pins.has(field))) continue;
        const stands = pins.has(field) || (isOwn && !listed[field]) || (!overwrite && listed[field] === said[field]);
        if (isEdit && !stands && listed[field] !== held[field]) replaced.push(field);
        if (!(isEdit && stands)) held[field] = listed[field];
        said[field] = listed[field];
      }
      isRemoved = false;
      const report = await t.import([{ id: isCopy ? id : "a", ...documentOf(listed) }], {
        source,
        overwrite,
        cause: byApi ? "api" : "import",
      });
      const named = (outcome: string) =>
        (report.edits?.named ?? []).flatMap((edit) => (edit.outcome === outcome ? edit.field : []));
      expect([named("kept"), named("replaced")]).toEqual([standing(), replaced]);
    }

    await list(file, false);
    for (const [index, { kind, field, value, byApi }] of steps.entries()) {
      if (kind === "import") file[field] = value;
      if (["import", "again", "overwrite"].includes(kind)) await list(file, byApi, kind === "overwrite");
      else if (kind === "switch") for (const enabled of [false, true]) await setSourceEnabled(t.db, source, enabled);
      else if (kind === "restore") {
        await restoreRecord(t.db, id);
        isRemoved = false;
      } else if (kind === "reinsert" || (kind === "sql" && !isRemoved)) {
        held[field] = value;
        const column = field.split(".")[0];
        const columns = "id, titles, issuer, status, regions, funding, application_window, extra";
        const given = "jsonb_populate_record(NULL::tidemark.subsidy, $2)";
        const values = [id, JSON.stringify({ id, ...documentOf(held) })];
        await t.db.transaction(async (tx) => {
          if (kind === "sql") {
            return tx.query(`UPDATE tidemark.subsidy SET ${column} = (${given}).${column} WHERE id = $1`, values);
          }
          await tx.query("DELETE FROM tidemark.subsidy WHERE id = $1", [id]);
          return tx.query(
            `INSERT INTO tidemark.subsidy (${columns}) SELECT ${columns} FROM ${given} WHERE id = $1`,
            values,
          );
        });
        isRemoved = false;
      } else if (isRemoved) continue;
      else if (kind === "export")
        await list({ ...held, status: isClosedByDate(held) ? 1 : held.status }, byApi, false, true);
      else if (kind === "correct" || kind === "pin") {
        await correctRecord(t.db, id, { [field]: VALUES[field][value] }, kind === "pin" || undefined);
        held[field] = value;
        if (kind === "pin") pins.add(field);
      } else if (kind === "release") {
        const released = standing().slice(value, value + 1);
        await releaseCorrection(t.db, id, released);
        for (const one of released) {
          held[one] = said[one];
          pins.delete(one);
        }
      } else if (kind === "remove") {
        await removeRecord(t.db, id);
        isRemoved = true;
      } else {
        await t.import([], { source, complete: true, allowMassRemoval: true });
        isRemoved = held.status === 0 && !isClosedByDate(held);
      }

      const where = `run ${run}, step ${index}: ${kind} ${field}`;
      const served = { id, ...documentOf(held), ...(isClosedByDate(held) && { status: "closed" }) };
      expect(await a.document(), where).toEqual(isRemoved ? undefined : served);
      if (isRemoved) continue;
      expect(await a.edits(), where).toEqual(
        standing().map((one) => ({
          field: one,
          value: VALUES[one][held[one]],
          sourceValue: VALUES[one][said[one]],
          pinned: pins.has(one),
        })),
      );
    }
  }
});
