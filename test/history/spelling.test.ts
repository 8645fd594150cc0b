import fc from "fast-check";
import { expect, test } from "vitest";
import { sqlStateOf } from "../../src/db/failures.ts";
import { TidemarkError } from "../../src/errors.ts";
import { importListing } from "../../src/ingest/import.ts";
import { catalogueSubjects } from "../../src/records/subjects.ts";
import { call, startTidemark } from "../support/tidemark.ts";
import { documents, key } from "./documents.ts";

test("SQL and the importer spell currencies, languages and white space alike", async () => {
  const t = await startTidemark();
  const typed = { titles: { "nl-BE": "\ufeff\u2003Oproep\u202f\v\f", EN: "Call" }, funding: { currency: " eur" } };
  await t.import([{ id: "imported", ...typed }]);
  await t.sql("INSERT INTO tidemark.subsidy (id, titles, funding) VALUES ('test:typed', $1, $2)", Object.values(typed));
  const spelt = { titles: { "nl-be": "Oproep", en: "Call" }, funding: { currency: "EUR" } };
  expect(await t.sql("SELECT titles, funding FROM tidemark.subsidy")).toEqual([spelt, spelt]);

  await t.import([call("n")], { source: "tenders", subject: "notice" });
  for (const [update, message] of [
    [`subsidy SET funding = '{"currency": "euro"}'`, "funding.currency: must be a three-letter currency code"],
    [`notice SET estimated_value = '{"amount": 1, "currency": "€"}'`, "must be a three-letter currency code"],
    [`subsidy SET titles = '{"en": "A", "EN": "B"}'`, "titles: has two different texts for en"],
    [`subsidy SET funding = '{"Currency": "EUR"}'`, "funding.Currency: is not a known field"],
  ]) {
    await expect(t.sql(`UPDATE tidemark.${update}`)).rejects.toThrow(message);
  }
});

/** False if a write is refused for its input. */
const isAccepted = (write: Promise<unknown>) =>
  write.then(
    () => true,
    (error) =>
      error instanceof TidemarkError || /^2[23]/.test(sqlStateOf(error) ?? "") ? false : Promise.reject(error),
  );

test.each(["subsidy", "notice"] as const)("SQL and the importer store or refuse any %s alike", async (subject) => {
  const [imported, typed] = [await startTidemark(), await startTidemark()];
  const columns = catalogueSubjects[subject].fields.filter((field) => field !== "id");
  const quoted = (names: string[]) => names.map((name) => `"${name}"`);
  const given = `jsonb_populate_record(NULL::tidemark.${subject}, $1) given`;
  const insert = (named: string[]) =>
    `INSERT INTO tidemark.${subject} (id, ${quoted(named)}) SELECT id, ${quoted(named)} FROM ${given}`;
  const update = (named: string[]) => `UPDATE tidemark.${subject} r
    SET ${quoted(named).map((column) => `${column} = given.${column}`)} FROM ${given} WHERE r.source = split_part(given.id, ':', 1)`;
  const history = "SELECT record_id, document FROM tidemark.version WHERE starts_with(record_id, $1) ORDER BY version";
  const outcomes: boolean[] = [];
  let run = 0;

  const edit = fc.tuple(fc.constantFrom("update", "upsert", "dates only"), documents[subject]);
  await fc.assert(
    fc.asyncProperty(key, documents[subject], fc.array(edit, { maxLength: 2 }), async (key, first, edits) => {
      const source = `run${run++}`;
      const id = `${source}:${key}`;
      for (const [how, fields] of [["insert", first] as const, ...edits]) {
        const partial = how === "dates only";
        const dates = {
          opens_at: null,
          closes_at: null,
          deadlines: null,
          may_have_moved: null,
          ...(fields.application_window as object),
        };
        const document = partial ? { id, application_window: dates } : { id, ...fields };
        const statement = {
          insert: insert(Object.keys(fields)),
          update: update(columns),
          upsert: `${insert(columns)} ON CONFLICT (id) DO UPDATE SET ${quoted(columns).map((column) => `${column} = excluded.${column}`)}`,
          "dates only": update(["application_window"]),
        }[how];
        const entries = [[{ document, place: how, partial }]];
        const accepted = await isAccepted(importListing(imported.db, { entries }, { source, subject }));
        expect(await isAccepted(typed.db.query(statement, [document]))).toBe(accepted);
        expect(await typed.db.query(history, [`${source}:`])).toEqual(await imported.db.query(history, [`${source}:`]));
        outcomes.push(accepted);
        // An upsert cannot tell a status that was left out from one that was given.
        if (!accepted || how === "upsert") return;
      }
    }),
    { seed: 20_260_411, numRuns: 200 },
  );
  expect(outcomes.filter(Boolean).length).toBeGreaterThan(200);
  expect(outcomes.filter((accepted) => !accepted).length).toBeGreaterThan(30);
});

test("SQL and the importer draw the limit of 1 MB at the same byte", async () => {
  const t = await startTidemark();
  const sized = (id: string, bytes: number) => {
    const document = call(id, { topics: ['a "b\\', "c, d"], issuer: "" });
    return { ...document, issuer: "x".repeat(bytes - JSON.stringify(document).length) };
  };
  const insert = `INSERT INTO tidemark.subsidy (id, titles, topics, issuer)
    SELECT id, titles, topics, issuer FROM jsonb_populate_record(NULL::tidemark.subsidy, $1)`;
  for (const bytes of [1_000_001, 1_000_000]) {
    expect(await isAccepted(t.import([sized("test:a", bytes)]))).toBe(bytes === 1_000_000);
    expect(await isAccepted(t.sql(insert, [sized("test:b", bytes)]))).toBe(bytes === 1_000_000);
  }
});

test("an upsert does not declare closed what only its deadline closes, and naming the status does", async () => {
  const t = await startTidemark();
  const upsert = `INSERT INTO tidemark.subsidy (id, titles, application_window)
    VALUES ('test:a', '{"en": "A"}', '{"closes_at": "2020-01-01"}') ON CONFLICT (id) DO UPDATE SET status = excluded.status`;
  const statusAfter = async (change: string) =>
    (await t.sql(`UPDATE tidemark.subsidy SET ${change} RETURNING status`))[0].status;
  await t.sql(upsert);
  await t.sql(upsert);
  expect(await statusAfter(`application_window = '{"closes_at": "2999-01-01"}'`)).toBe("open");
  expect(await statusAfter(`application_window = '{"closes_at": "2020-01-01"}'`)).toBe("closed");
  expect(await statusAfter(`status = 'closed', application_window = '{"closes_at": "2999-01-01"}'`)).toBe("closed");
});
