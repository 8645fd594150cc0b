import { invalid } from "../errors.ts";
import {
  FollowMatchesDocument,
  type FollowMatchesSubscription,
  type FollowMatchesSubscriptionVariables,
  LatestMatchCursorDocument,
} from "./generated/graphql.ts";
import { type Operation, request } from "./request.ts";
import { type ResumeOptions, resume } from "./resume.ts";

export type Match = FollowMatchesSubscription["matches"];

export interface FollowMatchesOptions<Item = Match> extends ResumeOptions {
  /** Its id. With no cursor, its matches start now. */
  savedSearch: string;
  /** Selects other fields. It must pass `$savedSearch` and `$after` to `matches`, and select `cursor`. */
  subscription?: Operation<{ matches: Item }, FollowMatchesSubscriptionVariables>;
}

/** Yields each match of a saved search once and in order, across lost connections. Aborting `signal` ends the loop. */
export function followMatches<Item extends { cursor: string } = Match>(
  options: FollowMatchesOptions<Item>,
): AsyncGenerator<Item, void> {
  const { savedSearch, subscription = FollowMatchesDocument } = options;
  async function latestCursor() {
    const found = (await request(options, LatestMatchCursorDocument, { savedSearch })).savedSearch;
    if (!found) throw invalid(`This caller has no saved search ${JSON.stringify(savedSearch)}.`);
    return found.latestCursor;
  }
  return resume(options, { field: "matches", query: String(subscription), variables: { savedSearch }, latestCursor });
}
