// What senders read and write of tidemark.webhook. One statement serves all of them.
import type { Database } from "../../db/database.ts";
import { isHolderSql, type Lease } from "../../db/lease.ts";
import { onlyRow } from "../../db/sql.ts";
import type { Position } from "../../feed/position.ts";
import { CONTINUES_SQL } from "../../feed/state/feed-state.ts";
import type { Instant } from "../../records/time.ts";

export const LEASE_NAME = "webhooks";

export const STATUSES = ["ACTIVE", "RETRYING", "BLOCKED", "PAUSED"] as const;
export type Status = (typeof STATUSES)[number];

export interface Attempt {
  /** Rises with each attempt of one webhook. */
  number: number;
  /** In milliseconds since 1970. */
  at: number;
  messageId: string;
  events: number;
  status?: number;
  error?: string;
  durationMs: number;
}

export interface Progress {
  cursor: string;
  /** How many events after the cursor may have been sent as one message. They have been taken from the quota. */
  openBatch: number | null;
  status: Status;
  failures: number;
  failingSince: Instant | null;
  nextAttemptAt: Instant | null;
  lastError: string | null;
  attempts: Attempt[];
}

export interface Definition {
  id: string;
  owner: string;
  /** Its owner's when it was made, as JSON. */
  claims: string;
  url: string;
  savedSearchId: string | null;
  filter: unknown;
  batchSize: number | null;
  snapshots: boolean;
  secret: string;
  oldSecret: string | null;
  oldSecretUntil: Instant | null;
  revision: string;
  rewind: string;
}

const UNPAUSED = "tidemark.webhook WHERE status <> 'PAUSED'";

/** Changes whenever `listRunnable` would. Null while there is nothing to deliver. */
export async function readStamp(db: Database): Promise<string | null> {
  const text = `SELECT sum(hashtextextended(revision || owner, 0))::text AS stamp FROM ${UNPAUSED}`;
  return (await onlyRow(db.control.query<{ stamp: string | null }>(text))).stamp;
}

/** `place` counts from 1 among its owner's, oldest first. */
export const listRunnable = (db: Database) =>
  db.background.query<{ id: string; owner: string; revision: string; place: number }>(
    `SELECT id, owner, revision, row_number() OVER (PARTITION BY owner ORDER BY created_at, id) AS place
     FROM ${UNPAUSED}`,
  );

export const loadRunnable = (db: Database, ids: string[]) =>
  db.background.query<Definition & { progress: Progress }>(
    `SELECT id, owner, claims, url, saved_search_id AS "savedSearchId", filter, batch_size AS "batchSize", snapshots, secret,
       old_secret AS "oldSecret", old_secret_until AS "oldSecretUntil", revision, rewind,
       json_build_object('cursor', cursor, 'openBatch', open_batch, 'status', status, 'failures', failures,
         'failingSince', tidemark.iso(failing_since), 'nextAttemptAt', tidemark.iso(next_attempt_at),
         'lastError', last_error, 'attempts', attempts) AS progress
     FROM ${UNPAUSED} AND id = ANY ($1)`,
    [ids],
  );

const unless = (changed: string, columns: Record<string, string>) =>
  Object.entries(columns)
    .map(([column, key]) => `${column} = CASE WHEN w.${changed} = p.${changed} THEN p."${key}" ELSE w.${column} END`)
    .join();

// A row that another transaction holds is left for the next save, so that this one joins no deadlock.
const SAVE = `
  WITH p AS (
    SELECT * FROM json_to_recordset($4) AS p (id text, revision uuid, rewind uuid, cursor text, "openBatch" integer,
      status text, failures integer, "failingSince" timestamptz, "nextAttemptAt" timestamptz, "lastError" text, attempts json)
    WHERE ${isHolderSql("$3")} AND (SELECT ${CONTINUES_SQL} FROM tidemark.feed)
  ), free AS (
    SELECT id FROM tidemark.webhook WHERE id IN (SELECT id FROM p) FOR NO KEY UPDATE SKIP LOCKED
  ), saved AS (
    UPDATE tidemark.webhook w SET attempts = coalesce(p.attempts, w.attempts),
      ${unless("rewind", { cursor: "cursor", open_batch: "openBatch" })},
      ${unless("revision", {
        status: "status",
        failures: "failures",
        failing_since: "failingSince",
        next_attempt_at: "nextAttemptAt",
        last_error: "lastError",
      })}
    FROM p JOIN free USING (id) WHERE w.id = p.id
  )
  SELECT id FROM p WHERE id IN (SELECT id FROM free) OR NOT EXISTS (SELECT FROM tidemark.webhook WHERE id = p.id)`;

export type Unsaved = Pick<Definition, "id" | "revision" | "rewind"> & Partial<Progress>;

/**
 * Gives the ids that are saved, or gone. It saves none once the lease is another's, or if the database was restored
 * to before `head`: it would then not know the cursors.
 */
export async function saveProgress(db: Database, lease: Lease, head: Position, all: Unsaved[]): Promise<Set<string>> {
  const values = [head.seq, head.nonce, lease.holder, JSON.stringify(all)];
  return new Set((await db.background.query<{ id: string }>(SAVE, values)).map(({ id }) => id));
}
