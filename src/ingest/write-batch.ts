import { diff, sameJson } from "../records/diff.ts";
import { later } from "../records/time.ts";
import { checkFollows, count, type ImportRun, reject } from "./import-run.ts";
import { type Listed, sameListedContent, withoutLastCheck } from "./listed.ts";
import { insertRows, lockStored, type Row, rowAt, updateRows } from "./rows.ts";

/** The ids of the listing so far. In a table, so that the importer's memory stays flat. */
export const CREATE_LISTED = `DROP TABLE IF EXISTS pg_temp.listed;
  CREATE TEMPORARY TABLE listed (id text COLLATE "C" PRIMARY KEY, hash text, place text) ON COMMIT DROP`;

type Earlier = Pick<Listed, "hash" | "place">;
type Triage = { earlier: Earlier | null; state: "new" | "same" | "compare" };

/** Notes a batch as listed, and sorts it by what must be done, without reading any document. */
async function triage({ tx, subject, at }: ImportRun, batch: Listed[]): Promise<Triage[]> {
  return tx.query<Triage>(
    `WITH batch AS (
       SELECT * FROM ROWS FROM (json_to_recordset($1) AS (id text, hash text, place text))
     ), noted AS (INSERT INTO pg_temp.listed SELECT * FROM batch ON CONFLICT DO NOTHING)
     SELECT (SELECT to_json(listed) FROM pg_temp.listed WHERE listed.id = batch.id) AS earlier, CASE
       WHEN (SELECT listed_hash = batch.hash AND (due_at IS NULL OR due_at > $2) FROM tidemark.${subject.name} r
             WHERE r.id = batch.id) THEN 'same'
       WHEN (SELECT true FROM tidemark.version WHERE record_id = batch.id AND version = 1) THEN 'compare'
       ELSE 'new' END AS state
     FROM batch`,
    [JSON.stringify(batch.map(({ id, hash, place }) => ({ id, hash, place }))), at],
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

/** Writes what is new or different in a batch, and nothing else. */
export async function writeBatch(run: ImportRun, given: Listed[]): Promise<void> {
  const { tx, subject, at, closingSoonMs, report } = run;
  const batch = withoutRepeats(run, given);
  const inserts: Row[] = [];
  const updates: Row[] = [];
  const toCompare: Listed[] = [];

  (await triage(run, batch)).forEach(({ earlier, state }, index) => {
    const listed = batch[index] as Listed;
    if (earlier) checkRepeat(run, listed, earlier);
    else if (state === "same") report.unchanged++;
    else if (state === "compare") toCompare.push(listed);
    else {
      const row = { ...rowAt(listed.document, at, closingSoonMs), listedHash: listed.hash };
      inserts.push(row);
      count(run, listed.id, "created", () => diff(subject.name, { id: listed.id }, row.document));
    }
  });

  const storedById = await lockStored(
    tx,
    subject,
    toCompare.map(({ id }) => id),
  );
  for (const { id, document, hash } of toCompare) {
    const stored = storedById.get(id);
    if (!stored || stored.removal === "duplicate") {
      report.unchanged++;
      continue;
    }
    const row = { ...rowAt(document, later(at, stored.validFrom), closingSoonMs), listedHash: hash };
    if (!stored.removal && sameJson(withoutLastCheck(stored.document), withoutLastCheck(row.document))) {
      if (row.declaredStatus !== stored.declaredStatus) updates.push({ ...row, document: stored.document });
      report.unchanged++;
      continue;
    }
    checkFollows(run, stored);
    (stored.removal ? inserts : updates).push(row);
    count(run, id, stored.removal ? "restored" : "updated", () => diff(subject.name, stored.document, row.document));
  }

  await insertRows(tx, subject, inserts, "replace");
  await updateRows(tx, subject, updates);
}
