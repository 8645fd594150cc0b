import type { Connections } from "../db/connections.ts";
import type { Sql } from "../db/sql.ts";
import { messageOf } from "../errors.ts";
import { PollingLoop } from "../runtime/polling-loop.ts";
import { finishComparison } from "./compare.ts";
import { attentionFor, readStandings, type Standing } from "./standing.ts";
import { beginChange, explainRefusal, GIVE_WAY } from "./tracking.ts";

const CHECK_EVERY_MS = 10_000;

const WITHDRAW = `WITH marked AS (UPDATE tidemark.tracking SET is_withdrawn = true WHERE id = $1 RETURNING subject)
  UPDATE tidemark.subject SET public = false WHERE name = (TABLE marked)`;

/** Runs `work` on what holds once no other node is changing the tracking. */
const change = (db: Connections, id: number, work: (tx: Sql, standing: Standing) => Promise<unknown>) =>
  db.transaction(async (tx) => {
    await beginChange(tx);
    const [standing] = await readStandings(tx, id);
    if (standing) await work(tx, standing);
  });

async function recompile(tx: Sql, { id, tableOid, problem, needsCompiling }: Standing) {
  if (problem || !needsCompiling) return;
  await tx.query(GIVE_WAY);
  await tx.query("SELECT tidemark.recompile($1, $2)", [id, tableOid]);
}

async function beginComparison(tx: Sql, { id, problem, isStale, comparison }: Standing) {
  const isDue = comparison ? comparison === "outdated" : isStale;
  if (isDue && !problem) await tx.query("SELECT tidemark.begin_comparison($1)", [id]);
}

async function reconcile(db: Connections, standing: Standing, signal?: AbortSignal): Promise<void> {
  const { id, problem, isStale, comparison, needsCompiling, isExposed } = standing;
  if (isExposed) await change(db, id, async (tx, now) => now.isExposed && tx.query(WITHDRAW, [id]));
  if (problem || !(needsCompiling || isStale || comparison)) return;
  await change(db, id, recompile);
  await change(db, id, beginComparison);
  await finishComparison(db, id, signal);
}

/** Catches up with changes of schema, which fire no trigger. Gives a line for each table that needs a person. */
async function reconcileAll(db: Connections, signal?: AbortSignal): Promise<string[]> {
  const problems: string[] = [];
  for (const standing of await readStandings(db)) {
    const { subject } = standing;
    await reconcile(db, standing, signal)
      .catch(explainRefusal)
      .catch((error) => problems.push(`${subject} could not be compared with its history: ${messageOf(error)}`));
    const attention = attentionFor(
      standing.isExposed ? { ...standing, isExposed: false, isWithdrawn: true } : standing,
    );
    if (attention) problems.push(`${subject} ${attention}`);
  }
  return problems;
}

/** The same, after another try at the notes that could not be taken in. */
export async function reconcileAltered(db: Connections): Promise<string[]> {
  await db.transaction((tx) => tx.query("SELECT tidemark.retry_inbox()"));
  return reconcileAll(db);
}

/** Watches the tracked tables in the background. The signal ends a comparison after its running batch. */
export const startReconciler = (db: Connections, onError: (error: unknown) => void, signal: AbortSignal) =>
  new PollingLoop(async () => {
    for (const problem of await reconcileAll(db, signal)) onError(problem);
    return CHECK_EVERY_MS;
  }, onError);
