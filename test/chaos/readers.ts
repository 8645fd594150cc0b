import { setTimeout as sleep } from "node:timers/promises";
import { follow, mirror } from "../../src/client/index.ts";
import { memoryStore } from "../client/memory-store.ts";
import { digestOf, fingerprint, type Seen } from "./checker.ts";
import { FIRST_TITLE, NOTES } from "./notes.ts";
import type { Random } from "./random.ts";
import { ask, KEY, type Stage } from "./stage.ts";

export const FIELDS = `seq cursor subjectId version summary { title { en } } removal { reason }
  changes { field before after omitted }`;

export function take(events: Seen[], { seq, subjectId: id, version, summary, removal, changes }: any): void {
  const seen = { seq: Number(seq), id, version, removed: !!removal };
  if (!id.startsWith(`${NOTES}:`)) return void events.push({ ...seen, title: summary.title.en });
  // A tracked row's event has no summary, so its title is the last that a change gave it.
  const changed = changes.find(({ field }: any) => field === "title")?.after;
  events.push({
    ...seen,
    title: changed ?? events.findLast((event) => event.id === id)?.title ?? FIRST_TITLE,
    changes: changes.map((change: any) => ({
      ...change,
      before: fingerprint(change.before),
      after: fingerprint(change.after),
    })),
  });
}

const socketUrl = ({ balancer }: Stage) => `http://127.0.0.1:${balancer.port}/graphql`;

/** Pages through the feed, on another node each time, until a page asked for after `isOver` is the last. */
export async function poll(stage: Stage, random: Random, events: Seen[], isOver: () => boolean, source?: string) {
  const query = `query ($after: String, $first: Int, $filter: ChangeFilter) {
    changes(after: $after, first: $first, filter: $filter) { nodes { ${FIELDS} } pageInfo { hasNextPage endCursor } } }`;
  for (let after: string | undefined; ; ) {
    const wasOver = isOver();
    const variables = { after, first: random.pick([7, 100, 1000]), filter: source && { sources: [source] } };
    const page = (await ask(stage, random.pick(stage.nodes).url, query, variables))?.changes;
    for (const event of page?.nodes ?? []) take(events, event);
    after = page?.pageInfo.endCursor ?? after;
    if (wasOver && (stage.problems.length || page?.pageInfo.hasNextPage === false)) return;
    if (!page?.pageInfo.hasNextPage) await sleep(100);
  }
}

/** Follows the feed with Tidemark's client, through the load balancer. */
export async function subscribe(stage: Stage, events: Seen[], signal: AbortSignal) {
  const subscription = `subscription ($after: String, $since: DateTime) { changes(after: $after, since: $since) { ${FIELDS} } }`;
  const options = { url: socketUrl(stage), key: KEY, since: "2000-01-01T00:00:00Z", heartbeatMs: 3_000 };
  for await (const event of follow({ ...options, subscription, signal })) take(events, event);
}

/** Keeps a copy with Tidemark's client, verified on every pass. Gives its digest after a pass begun after `isOver`. */
export async function keepCopy(
  stage: Stage,
  subject: string,
  random: Random,
  isOver: () => boolean,
  passes: { verified: number },
) {
  const store = memoryStore();
  for (; ; await sleep(500 + random.below(2_000))) {
    const wasOver = isOver();
    const { url } = random.pick(stage.nodes);
    try {
      const pageSize = random.pick([50, 1000]);
      const options = { url, key: KEY, subject, store, pageSize, retries: 0, timeoutMs: 15_000 };
      if ((await mirror({ ...options, verify: true })).resynced) stage.problems.push("a mirror was told to resync");
      passes.verified++;
    } catch (error: any) {
      if (error.code === "UNAVAILABLE") continue;
      stage.problems.push(`a mirror failed: ${error.message}`);
    }
    if (wasOver) return digestOf([...store.records]);
  }
}
