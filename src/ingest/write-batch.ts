import { TidemarkError } from "../errors.ts";
import { diff, sameJson } from "../records/diff.ts";
import type { CatalogueDocument } from "../records/document.ts";
import { impliedStatus } from "../records/normalise.ts";
import { later } from "../records/time.ts";
import { keepEdits, type Merged } from "./edits/keep.ts";
import {
  EDITED,
  type EditedRecord,
  forgetEditStates,
  readEditStates,
  saveEditStates,
  saveListedHashes,
  uneditedState,
} from "./edits/store.ts";
import { withoutErased } from "./erased.ts";
import { readExportedDocuments, undoneSince, withLaterProvenance } from "./exported-version.ts";
import { checkFollows, count, type ImportRun, reject } from "./import-run.ts";
import { type Listed, sameListedContent, withoutLastCheck } from "./listed.ts";
import { noteEdits } from "./report.ts";
import { asServed, type CatalogueRow, insertRows, lockStored, type Stored, updateRows } from "./rows.ts";

/** The ids of the listing so far. In a table, so that the importer's memory stays flat. */
export const CREATE_LISTED = `DROP TABLE IF EXISTS pg_temp.listed;
  CREATE TEMPORARY TABLE listed (id text COLLATE "C" PRIMARY KEY, hash text, place text) ON COMMIT DROP`;

type Earlier = Pick<Listed, "hash" | "place">;
interface Triage {
  earlier: Earlier | null;
  state: "new" | "same" | "compare";
  /** The edits that stand, if neither they nor the listed record have changed since the last import. */
  kept: string[] | null;
}

/** Notes a batch as listed, and sorts it by what must be done, without reading any document. */
async function triage({ tx, subject, options }: ImportRun, batch: Listed[]): Promise<Triage[]> {
  const rows = batch.map(({ id, hash, place }) => ({ id, hash, place }));
  return tx.query<Triage>(
    `WITH batch AS (
       SELECT * FROM ROWS FROM (json_to_recordset($1) AS (id text, hash text, place text))
     ), noted AS (INSERT INTO pg_temp.listed SELECT * FROM batch ON CONFLICT DO NOTHING)
     SELECT (SELECT to_json(listed) FROM pg_temp.listed WHERE listed.id = batch.id) AS earlier, nullif(kept, '{}') AS kept, CASE
       WHEN kept IS NOT NULL THEN 'same'
       WHEN (SELECT true FROM tidemark.version WHERE record_id = batch.id AND version = 1) THEN 'compare'
       ELSE 'new' END AS state
     FROM (SELECT id, (
       SELECT CASE WHEN r.listed_hash = batch.hash THEN '{}' WHEN r.listed_hash = '${EDITED}' AND NOT $2
         THEN (SELECT kept FROM tidemark.edited_record e WHERE record_id = batch.id AND e.listed_hash = batch.hash) END
       FROM tidemark.${subject.name} r WHERE r.id = batch.id) AS kept FROM batch OFFSET 0) batch`,
    [JSON.stringify(rows), !!options.overwrite],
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

const declaresNothingNew = ({ declaredStatus }: Pick<CatalogueRow, "declaredStatus">, stored: Stored) =>
  declaredStatus === stored.declaredStatus ||
  declaredStatus === (stored.declaredStatus ?? impliedStatus(stored.document));

const repeats = (listed: Listed, stored: Stored) =>
  declaresNothingNew(listed, stored) && sameJson(comparable(stored.document), comparable(listed.document));

/** The dates may have made the status that was exported. Declaring it would stop them from changing it again. */
function onlyRepeatsStatus(listed: Listed, { removal, document, declaredStatus }: Stored): boolean {
  if (!listed.isExported || removal) return false;
  const followsDates = declaredStatus !== "closed" && declaredStatus !== "cancelled";
  return listed.declaredStatus === document.status || (!!listed.hasStatusByDates && followsDates);
}

/** Enough to check that columns fill the right fields. */
const SHOWN_NEW_RECORDS = 5;

/** Counts a record that was written, whose served document is `after`. */
function countWritten(run: ImportRun, stored: Stored | undefined, after: CatalogueDocument): void {
  const { id } = after;
  if (stored) checkFollows(run, stored);
  const outcome = stored ? (stored.removal ? "restored" : "updated") : "created";
  const isShown = stored || run.report.created < SHOWN_NEW_RECORDS;
  count(run, id, outcome, () => (isShown ? diff(run.subject.name, stored?.document ?? { id }, after) : []));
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

  (await triage(run, batch)).forEach(({ earlier, state, kept }, index) => {
    const listed = batch[index] as Listed;
    if (earlier) checkRepeat(run, listed, earlier);
    else if (state === "same") {
      report.unchanged++;
      if (kept) noteEdits(report, listed.id, "kept", kept);
    } else if (state === "compare") toCompare.push(listed);
    else inserts.push(rowOf(listed));
  });

  const storedById = await lockStored(
    tx,
    subject,
    toCompare.map(({ id }) => id),
  );
  const states = await readEditStates(tx, [...storedById.values()]);
  const exportedById = await readExportedDocuments(tx, run.options.overwrite ? [] : toCompare, storedById);
  const redeclared = new Set<string>();
  const edited: EditedRecord[] = [];
  const unedited: string[] = [];
  const hashes = new Map<string, string>();
  for (const listed of toCompare) {
    const stored = storedById.get(listed.id);
    if (!stored || stored.removal === "duplicate") {
      report.unchanged++;
      continue;
    }
    if (onlyRepeatsStatus(listed, stored)) listed.declaredStatus = stored.declaredStatus;
    const exported = exportedById.get(listed.id);
    if (exported) listed.document = withLaterProvenance(listed.document, exported, stored.document);
    const state = states.get(listed.id) ?? (exported && !repeats(listed, stored) ? uneditedState(stored) : undefined);
    let merged: Merged | undefined;
    try {
      merged = state && keepEdits(run, listed, stored, state, exported);
    } catch (error) {
      if (!(error instanceof TidemarkError)) throw error;
      reject(run, listed.place, listed.id, `with its edits, ${error.message}`);
      continue;
    }
    const row = { ...rowOf(merged?.record ?? listed), at: later(at, stored.validFrom), listedHash: listed.hash };
    const undone =
      exported &&
      exported !== stored.document &&
      undoneSince(exported, stored, { ...row, declaresStatus: !declaresNothingNew(row, stored) });
    if (undone) {
      reject(run, listed.place, listed.id, undone);
      continue;
    }
    merged?.report();
    const differs = !sameJson(comparable(stored.document), comparable(row.document));
    // Without edits, a version that this import writes is what the source said.
    if (merged && (merged.hasEdits || !(differs || merged.isInHistory))) {
      edited.push(merged.state);
      row.listedHash = EDITED;
    } else if (merged) unedited.push(listed.id);

    if (stored.removal) inserts.push(row);
    else if (differs) updates.push(row);
    else if (declaresNothingNew(row, stored)) {
      report.unchanged++;
      if (merged) hashes.set(listed.id, row.listedHash);
    } else {
      redeclared.add(listed.id);
      updates.push({ ...row, document: stored.document });
    }
  }

  await saveEditStates(tx, edited);
  await forgetEditStates(tx, unedited);
  await saveListedHashes(tx, subject, hashes);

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
