import { Worker } from "node:worker_threads";
import type { Logger } from "pino";
import type { Database } from "../../db/database.ts";
import { invalid, messageOf } from "../../errors.ts";
import { checkSourceId } from "../../records/normalise.ts";
import { PollingLoop } from "../../runtime/polling-loop.ts";
import { scriptFor } from "../../runtime/script.ts";
import { noteError } from "../pull.ts";
import { claim, dropOtherSchedules, LEASE_MS, release, renew, saveSchedule, timeToPull } from "./leases.ts";
import type { SourceOptions } from "./options.ts";
import { resolvePull } from "./resolve.ts";
import { MAX_WAIT_MS, parseWait } from "./waits.ts";
import type { PullJob, PullOutcome } from "./worker.ts";

/** How soon a node sees what other nodes and commands did to a schedule. */
const POLL_MS = 5_000;

/** Ending the thread closes its connections, which rolls back an import that is under way. */
async function pullInThread(job: PullJob, signal: AbortSignal): Promise<PullOutcome> {
  signal.throwIfAborted();
  const worker = new Worker(scriptFor("worker", import.meta.url), { eval: true, execArgv: [], workerData: job });
  const stop = () => void worker.terminate();
  signal.addEventListener("abort", stop);
  try {
    return await new Promise((resolve, reject) => {
      worker.on("message", resolve).on("error", reject);
      worker.on("exit", () => reject(new Error("The pull ended without a result.")));
    });
  } finally {
    signal.removeEventListener("abort", stop);
    await worker.terminate();
  }
}

/** Runs a claimed pull for as long as the lease is this node's, and sets the time of the next. */
async function runLeased(db: Database, job: PullJob, lease: string, log: Logger, stopping: AbortSignal) {
  const control = db.background;
  const takenOver = new AbortController();
  const ending = AbortSignal.any([stopping, takenOver.signal]);
  // A renewal that fails is tried again. The pull needs the same database, so it is getting nowhere either.
  const keepLease = () => renew(control, lease).then((isOurs) => isOurs || takenOver.abort(), Boolean);
  const renewing = setInterval(keepLease, LEASE_MS / 6);
  const outcome = await pullInThread(job, ending)
    .catch(async (error): Promise<PullOutcome | undefined> => {
      if (ending.aborted) return undefined;
      await noteError(db, job.id, messageOf(error));
      return { error: messageOf(error), retryAfterMs: 0 };
    })
    .finally(() => clearInterval(renewing));

  if (!outcome) return release(control, lease, "stopped");
  if ("error" in outcome) {
    log.warn({ source: job.id, error: outcome.error }, "the pull failed and will be tried again");
    return release(control, lease, "failed", Math.min(outcome.retryAfterMs, MAX_WAIT_MS));
  }
  const { report, warnings, failed } = outcome;
  for (const warning of warnings) log.warn({ source: job.id }, warning);
  log.info({ source: job.id, ...report }, failed ? "pulled in part" : "pulled");
  return release(control, lease, failed ? "failed" : "succeeded");
}

/** Checks a source of the config, and creates it if it is new. It may be disabled. */
async function admit(db: Database, id: string, given: SourceOptions): Promise<void> {
  checkSourceId(id);
  const { subject } = (await resolvePull(id, given)).source;
  await db.prisma.source.createMany({ data: { id, subject }, skipDuplicates: true });
  const known = await db.prisma.source.findUniqueOrThrow({ where: { id }, select: { subject: true } });
  if (known.subject !== subject)
    throw invalid(`It feeds the subject ${known.subject}, not ${subject}. Use another id.`);
}

/** Checks the config's sources and saves their schedules. Gives the function that starts to pull them. */
export async function prepareSchedules(db: Database, sources: Record<string, SourceOptions>, log: Logger) {
  const ids = Object.keys(sources);
  const schedules = Object.entries(sources).map(([id, given]) => ({
    id,
    given,
    everyMs: parseWait(given.every, "every"),
  }));
  for (const { id, given } of schedules) {
    await admit(db, id, given).catch((error) => {
      throw invalid(`Cannot schedule the source ${id}. ${messageOf(error)}`);
    });
  }
  for (const schedule of schedules) await saveSchedule(db, schedule);
  await dropOtherSchedules(db, ids, "now");

  async function step(schedule: (typeof schedules)[number], stopping: AbortSignal): Promise<number> {
    const { id, given } = schedule;
    const waitMs = await timeToPull(db.background, id);
    if (waitMs === undefined) return saveSchedule(db.background, schedule).then(() => POLL_MS);
    if (waitMs > 0) return Math.min(Math.ceil(waitMs), POLL_MS);
    const lease = await claim(db.background, id);
    if (lease) await runLeased(db, { id, given, settings: db.settings }, lease, log, stopping);
    // During a rolling deployment, an old node saves its schedules again after the new one has dropped them.
    await dropOtherSchedules(db.background, ids, "once forgotten");
    return 0;
  }

  return (stopping: AbortSignal, onError: (error: unknown) => void) =>
    schedules.map((schedule) => new PollingLoop(() => step(schedule, stopping), onError));
}
