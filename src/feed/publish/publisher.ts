import type { Reader } from "../../db/sql.ts";
import { takeInInbox } from "../../history/inbox.ts";
import { PollingLoop } from "../../runtime/polling-loop.ts";
import { recoverReusedIds } from "../queue.ts";
import { type Publication, publishBatch } from "./publish.ts";
import { readUnpublished, type UnpublishedBatch } from "./unpublished.ts";

export const PENDING_CHANNEL = "tidemark_pending";

/** Writers that commit within this time of a NOTIFY send none of their own. */
const SHORTEST_PAUSE_MS = 5;
export const POLL_MS = 250;
const LONGEST_YIELD_MS = 1_000;
const RECOVERY_MS = 60_000;
const LONGEST_REST_MS = 100;

/**
 * A round costs as much as some thirty events, so a steady stream of writes is taken in larger batches. The rest after
 * one is a millisecond for each further one in which its writes were made, and so none after a single transaction.
 */
const restAfter = ({ versions }: UnpublishedBatch) =>
  Math.min(new Set(versions.map(({ validFrom }) => validFrom)).size - 1, LONGEST_REST_MS);

interface PublisherOptions {
  /** Without tracked tables the inbox is empty, and is not looked at. */
  tracksTables(): boolean;
  onPublished(publication: Publication): void;
  onError(error: unknown): void;
}

/** Publishes in the background. Every node runs one, and those that lose a race stand back for a while. */
export function startPublisher(db: Reader, { tracksTables, onPublished, onError }: PublisherOptions): PollingLoop {
  let pauseMs = POLL_MS;
  let yieldMs = 0;
  let yieldUntil = 0;
  let recoverAt = 0;
  let leftSome = false;
  return new PollingLoop(async (woken) => {
    if (performance.now() < yieldUntil) return yieldUntil - performance.now();
    if (performance.now() >= recoverAt) {
      await recoverReusedIds(db);
      recoverAt = performance.now() + RECOVERY_MS;
    }
    // A backlog that is in the queue already comes first.
    if (!leftSome && tracksTables()) await takeInInbox(db);
    leftSome = false;
    const batch = await readUnpublished(db);
    if (!batch) {
      yieldMs = 0;
      pauseMs = woken ? SHORTEST_PAUSE_MS : Math.min(pauseMs * 3, POLL_MS);
      return pauseMs;
    }
    const publication = await publishBatch(db, batch);
    pauseMs = SHORTEST_PAUSE_MS;
    if (publication) {
      yieldMs = 0;
      onPublished(publication);
      ({ leftSome } = publication);
      if (leftSome) return 0;
      yieldUntil = performance.now() + restAfter(batch);
      return pauseMs;
    }
    yieldMs = Math.min(yieldMs * 2 + (batch.isFull ? POLL_MS : SHORTEST_PAUSE_MS), LONGEST_YIELD_MS);
    yieldUntil = performance.now() + yieldMs;
    return yieldMs;
  }, onError);
}
