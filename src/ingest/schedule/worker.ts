// One scheduled pull, in a thread of its own: reading a large reply would hold up the node's requests.
import { parentPort, workerData } from "node:worker_threads";
import { openDatabase } from "../../db/database.ts";
import { messageOf } from "../../errors.ts";
import { actingAs } from "../../history/writer.ts";
import type { Settings } from "../../settings.ts";
import { type PullResult, pull } from "../pull.ts";
import { retryAfterOf } from "../sources/request.ts";
import type { SourceOptions } from "./options.ts";
import { resolvePull } from "./resolve.ts";

export interface PullJob {
  id: string;
  given: SourceOptions;
  settings: Settings;
}

export type PullOutcome = PullResult | { error: string; retryAfterMs: number };

async function run({ id, given, settings }: PullJob): Promise<PullOutcome> {
  const { source, options } = await resolvePull(id, given);
  const db = await openDatabase(settings);
  try {
    return await pull(actingAs(db, { actor: "schedule" }), source, options);
  } catch (error) {
    return { error: messageOf(error), retryAfterMs: retryAfterOf(error) };
  } finally {
    await db.close();
  }
}

parentPort?.postMessage(await run(workerData));
