import { parseDuration } from "../../records/time.ts";
import type { PullOptions } from "../pull.ts";
import { baseUrlOf, baseUrlSetting, loadSource } from "../sources/load.ts";
import type { SourceOptions } from "./options.ts";

const ms = (text: string | undefined) => (text === undefined ? undefined : parseDuration(text, "A duration"));

/** The source that the config describes, and how to pull it. */
export async function resolvePull(id: string, given: Partial<SourceOptions>) {
  const source = await loadSource(given.from ?? id);
  const options: PullOptions = {
    source: id,
    baseUrl: baseUrlOf(source, given.baseUrl ?? baseUrlSetting(id)),
    backfillMs: ms(given.since),
    graceMs: ms(given.grace),
    timeoutMs: ms(given.timeout),
    retries: given.retries,
  };
  return { source, options };
}
