import { latestCursor } from "./cursor.ts";
import {
  type ChangeFilter,
  FollowDocument,
  type FollowSubscription,
  type FollowSubscriptionVariables,
} from "./generated/graphql.ts";
import type { Operation } from "./request.ts";
import { type ResumeOptions, resume } from "./resume.ts";

export type { ConnectionState } from "./resume.ts";

export type Change = FollowSubscription["changes"];

export interface FollowOptions<Event = Change> extends ResumeOptions {
  filter?: ChangeFilter;
  /** Keeps events that occurred at or after this instant. With no `since` and no cursor, the feed starts now. */
  since?: string;
  /** Selects other fields. It must pass `$filter`, `$since` and `$after` to `changes`, and select `cursor`. */
  subscription?: Operation<{ changes: Event }, FollowSubscriptionVariables>;
}

/** Yields each event of the feed once and in order, across lost connections. Aborting `signal` ends the loop. */
export function follow<Event extends { cursor: string } = Change>(
  options: FollowOptions<Event>,
): AsyncGenerator<Event, void> {
  const { filter, since, subscription = FollowDocument } = options;
  return resume(options, {
    field: "changes",
    query: String(subscription),
    variables: { filter, since },
    hasStart: since !== undefined,
    latestCursor: () => latestCursor(options),
  });
}
