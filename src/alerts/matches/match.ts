import { TidemarkError } from "../../errors.ts";
import type { EventKey, FeedEvent } from "../../feed/event.ts";
import { encodeCursor, invalidCursor, matchCursor, otherArguments } from "../../paging/cursor.ts";
import type { Instant } from "../../records/time.ts";

export type MatchKind = "entered" | "changed" | "left" | "closing_soon";

/** A place among one search's matches, and the proof that they are the same matches. */
export interface MatchPosition {
  number: number;
  nonce: string;
}

/** A match without its change. `seq` and `nonce` are its event's. */
export interface MatchKey extends EventKey {
  /** 1, 2, 3 within its search. */
  number: number;
  cursor: string;
  kind: MatchKind;
  /** Whether time alone moved the record. Then the event is the one that made its version, which may be old. */
  byTime: boolean;
  occurredAt: Instant;
  /** Whether the feed no longer has the event. */
  isPruned: boolean;
}

export interface Match extends MatchKey {
  change: FeedEvent;
}

export const cursorOfMatch = (searchId: string, { number, nonce }: MatchPosition) =>
  encodeCursor("m", searchId, number, nonce);

/** The cursor after a search's last match, from which only news follows. */
export const latestCursorOf = (search: { id: string; headNumber: bigint; headNonce: string }) =>
  cursorOfMatch(search.id, { number: Number(search.headNumber), nonce: search.headNonce });

export function readMatchCursor(searchId: string, cursor: string): MatchPosition {
  const [id, number, nonce] = matchCursor(cursor, /^m\.([0-9a-f]{16})\.(\d{1,15})\.([0-9a-f]{12})$/) ?? [];
  if (!nonce) throw invalidCursor("matches");
  if (id !== searchId) throw otherArguments("saved search");
  return { number: Number(number), nonce };
}

export const matchesLost = (cause: string) =>
  new TidemarkError("RESYNC_REQUIRED", `${cause} Go on from the search's latestCursor, and run the search again.`);
