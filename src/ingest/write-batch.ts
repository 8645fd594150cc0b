import { diff, sameJson } from "../records/diff.ts";
import type { CatalogueDocument } from "../records/document.ts";
import { impliedStatus } from "../records/normalise.ts";
import { later } from "../records/time.ts";
import { withoutErased } from "./erased.ts";
import { checkFollows, count, type ImportRun, reject } from "./import-run.ts";
import { type Listed, sameListedContent, withoutLastCheck } from "./listed.ts";
import { asServed, type CatalogueRow, insertRows, lockStored, type Stored, updateRows } from "./rows.ts";

/** The ids of the listing so far. In a table, so that the importer's memory stays flat. */
export const CREATE_LISTED = `DROP TABLE IF EXISTS pg_temp.listed;
  CREATE TEMPORARY TABLE listed (id text COLLATE "C" PRIMARY KEY, hash text, place text) ON COMMIT DROP`;

type Earlier = Pick<Listed, "hash" | "place">;
type Triage = { earlier: Earlier | null; state: "new" | "same" | "compare" };

/** Notes a batch as listed, and sorts it by what must be done, without reading any document. */
async function triage({ tx, subject }: ImportRun, batch: Listed[]): Promise<Triage[]> {
  return tx.query<Triage>(
    `WITH batch AS (
       SELECT * FROM ROWS FROM (json_to_recordset($1) AS (id text, hash text, place text))
     ), noted AS (INSERT INTO pg_temp.listed SELECT * FROM batch ON CONFLICT DO NOTHING)
     SELECT (SELECT to_json(listed) FROM pg_temp.listed WHERE listed.id = batch.id) AS earlier, CASE
       WHEN (SELECT listed_hash = batch.hash FROM tidemark.${subject.name} r WHERE r.id = batch.id) THEN 'same'
       WHEN (SELECT true FROM tidemark.version WHERE record_id = batch.id AND version = 1) THEN 'compare'
       ELSE 'new' END AS state
     FROM batch`,
    [JSON.stringify(batch.map(({ id, hash, place }) => ({ id, hash, place })))],
  );
}

function checkRepeat(run: ImportRun, listed: Listed, earlier: Earlier): void {
  if (sameListedContent(listed.hash, earlier.hash)) return;
  reject(run, listed.place, listed.id, `id: is used with different content at ${earlier.place}`);
}

function withoutRepeats(run: ImportRun, batch: Listed[]): Listed[] {
  const firsts = new Map<string, Listed>();
  for (const listed of batch) {
    const earlier = firsts.get(listed.id);
    if (earlier) checkRepeat(run, listed, earlier);
    else firsts.set(listed.id, listed);
  }
  return [...firsts.values()];
}

/** A document without what the clock decides, and without its last check. */
function comparable(document: CatalogueDocument) {
  const { status: _status, application_window: window = {}, ...rest } = withoutLastCheck(document);
  const { closes_at: _closesAt, ...phases } = window;
  return { ...rest, application_window: window.deadlines ? phases : window };
}

const declaresNothingNew = ({ declaredStatus }: CatalogueRow, stored: Stored) =>
  declaredStatus === stored.declaredStatus ||
  declaredStatus === (stored.declaredStatus ?? impliedStatus(stored.document));

/** Counts a record that was written, whose served document is `after`. */
function countWritten(run: ImportRun, stored: Stored | undefined, after: CatalogueDocument): void {
  const { id } = after;
  if (stored) checkFollows(run, stored);
  const outcome = stored ? (stored.removal ? "restored" : "updated") : "created";
  count(run, id, outcome, () => diff(run.subject.name, stored?.document ?? { id }, after));
}

/** Writes what is new or different in a batch, and nothing else. */
export async function writeBatch(run: ImportRun, given: Listed[]): Promise<void> {
  const { tx, subject, at, closingSoonMs, report } = run;
  const batch = withoutRepeats(run, await withoutErased(run, given));
  const inserts: CatalogueRow[] = [];
  const updates: CatalogueRow[] = [];
  const toCompare: Listed[] = [];
  const rowOf = ({ document, declaredStatus, hash }: Listed): CatalogueRow => ({
    document,
    declaredStatus,
    at,
    listedHash: hash,
  });

  (await triage(run, batch)).forEach(({ earlier, state }, index) => {
    const listed = batch[index] as Listed;
    if (earlier) checkRepeat(run, listed, earlier);
    else if (state === "same") report.unchanged++;
    else if (state === "compare") toCompare.push(listed);
    else inserts.push(rowOf(listed));
  });

  const storedById = await lockStored(
    tx,
    subject,
    toCompare.map(({ id }) => id),
  );
  const redeclared = new Set<string>();
  for (const listed of toCompare) {
    const stored = storedById.get(listed.id);
    if (!stored || stored.removal === "duplicate") {
      report.unchanged++;
      continue;
    }
    const row = { ...rowOf(listed), at: later(at, stored.validFrom) };
    if (stored.removal) inserts.push(row);
    else if (!sameJson(comparable(stored.document), comparable(row.document))) updates.push(row);
    else if (declaresNothingNew(row, stored)) report.unchanged++;
    else {
      redeclared.add(listed.id);
      updates.push({ ...row, document: stored.document });
    }
  }

  const documents = new Map([...inserts, ...updates].map(({ document }) => [document.id, document]));
  const written = [
    ...(await insertRows(tx, subject, inserts, closingSoonMs, "replace")),
    ...(await updateRows(tx, subject, updates, closingSoonMs)),
  ];
  for (const served of written) {
    const stored = storedById.get(served.id);
    const after = asServed(documents.get(served.id) as CatalogueDocument, served);
    if (redeclared.has(served.id) && sameJson(stored?.document, after)) report.unchanged++;
    else countWritten(run, stored, after);
  }
}
