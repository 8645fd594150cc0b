import type { FeedEvent } from "../feed/event.ts";
import { Follower } from "../feed/follower.ts";
import { readFeedPage } from "../feed/page.ts";
import { feedCursor } from "../feed/position.ts";
import type { ChangeFilter } from "../feed/selection.ts";
import { builder } from "./builder.ts";
import { ChangeType } from "./change.ts";
import { type ArgumentBuilder, connectionType, type Page, pageArguments } from "./connection.ts";
import { selectsSnapshot } from "./lasting.ts";
import { readRendered } from "./renderings.ts";

const ChangeFilterType = builder.inputRef<ChangeFilter>("ChangeFilter").implement({
  description: "Values within a list are alternatives; all given fields must hold. An empty list sets no condition.",
  fields: (t) => ({
    types: t.stringList({ description: "Matches any of an event's categories, not only its main type." }),
    subjects: t.stringList({ description: "`subsidy`, `notice` or tracked tables." }),
    subjectIds: t.idList({ description: "Record ids." }),
    sources: t.stringList({ description: "Source ids." }),
    regions: t.stringList({
      description: "Matches the record before or after the change, so a record is seen leaving.",
    }),
    topics: t.stringList({
      description: "Matches the record before or after the change, so a record is seen leaving.",
    }),
  }),
});

const ChangeConnectionType = connectionType<Page<FeedEvent>>(
  "Change",
  ChangeType,
  "A page of the feed. `pageInfo.endCursor` is set on every page, the last and the empty ones too.",
);

builder.objectFields(ChangeConnectionType, (t) => ({
  latestSeq: t.field({
    type: "SafeInt",
    description: "Of the whole feed, whatever the filter; 0 when it is empty.",
    resolve: (_page, _args, { view }) => view.head.seq,
  }),
  latestCursor: t.string({
    description: "The end of the whole feed. Save it to start from now.",
    resolve: (_page, _args, { view }) => feedCursor(view.head),
  }),
}));

const selectionArguments = (arg: ArgumentBuilder) => ({
  filter: arg({ type: ChangeFilterType, description: "Which events." }),
  since: arg({ type: "DateTime", description: "Keeps events with `occurredAt` at or after this." }),
});

builder.queryField("changes", (t) =>
  t.field({
    type: ChangeConnectionType,
    description: "The feed, oldest first, keyed by seq.",
    args: { ...selectionArguments(t.arg), ...pageArguments(t.arg) },
    resolve: (_, args, context, info) =>
      readRendered(context, info, (shortcut) => readFeedPage(context, args, shortcut, selectsSnapshot(info))),
  }),
);

builder.subscriptionField("changes", (t) =>
  t.field({
    type: ChangeType,
    description:
      "The same events as `Query.changes`: the backlog after `after` or `since`, then live. With neither, from now.",
    args: {
      ...selectionArguments(t.arg),
      after: t.arg.string({ description: "The cursor of the last event handled." }),
    },
    subscribe: (_, args, context, info) => Follower.start(context.views, context, args, selectsSnapshot(info)),
    resolve: (event: FeedEvent) => event,
  }),
);
