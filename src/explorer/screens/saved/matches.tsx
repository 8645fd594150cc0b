import { useEffect, useRef } from "preact/hooks";
import { request } from "../../../client/index.ts";
import type { Texts } from "../../../records/document.ts";
import { textIn } from "../../../records/texts.ts";
import { timeText } from "../../../records/wording.ts";
import { endpoint, language } from "../../api/endpoint.ts";
import { usePages } from "../../api/use-pages.ts";
import { currencyOf } from "../../components/amounts.ts";
import { Differences } from "../../components/differences.tsx";
import { Empty } from "../../components/notes.tsx";
import { PagedList } from "../../components/paged-list.tsx";
import { RecordItem } from "../../components/record-item.tsx";
import { RemovalReason } from "../../components/record-link.tsx";
import { numberText } from "../../format.ts";
import {
  MarkSeenDocument,
  SavedMatchesDocument,
  type SavedMatchesQuery,
  type SavedMatchFragment,
} from "../../generated/graphql.ts";

const KINDS = {
  ENTERED: { kind: "created", text: "New" },
  CHANGED: { kind: "", text: "Changed" },
  CLOSING_SOON: { kind: "closing_soon", text: "Closing soon" },
  LEFT: { kind: "removed", text: "No longer matches" },
};

function Match({
  match: { kind, byTime, occurredAt, change },
  isUnread,
}: {
  match: SavedMatchFragment;
  isUnread: boolean;
}) {
  const { subject, subjectId, summary, removal, record, changes } = change;
  return (
    <RecordItem
      {...KINDS[kind]}
      id={subjectId}
      isServed={!!record}
      title={textIn(summary?.title.all as Texts | undefined, language) ?? undefined}
      issuer={summary?.issuer}
      closesAt={summary?.closesAt}
      meta={
        <>
          <time dateTime={occurredAt}>{timeText(occurredAt)}</time>
          {byTime && <span>as time passed</span>}
          {isUnread && <span class="unread">Unread</span>}
        </>
      }
    >
      {removal && (
        <p>
          <RemovalReason {...removal} />
        </p>
      )}
      {/* Where time alone moved it, the event is an earlier one. */}
      {!byTime && <Differences changes={changes} subject={subject} currency={currencyOf(record)} />}
    </RecordItem>
  );
}

const pageOf = ({ savedSearch }: SavedMatchesQuery) => ({
  seenCursor: savedSearch?.seenCursor,
  unseenCount: savedSearch?.unseenCount ?? 0,
  nodes: savedSearch?.matches.nodes.toReversed() ?? [],
  pageInfo: savedSearch?.matches.pageInfo ?? { hasNextPage: false, endCursor: null },
});

/** What happened in a search, newest first. Showing it counts as having looked. */
export function Matches({ id }: { id: string }) {
  const list = usePages(SavedMatchesDocument, { id }, pageOf);
  const { first, items = [] } = list;
  // What was unread on arrival stays marked for as long as the page is open.
  const arrival = useRef(first);
  arrival.current ??= first;
  const { seenCursor, unseenCount } = arrival.current ?? {};
  const seenFrom = items.findIndex(({ cursor }) => cursor === seenCursor);

  const newest = first?.unseenCount ? first.nodes[0]?.cursor : undefined;
  useEffect(() => {
    // If this fails, they are only shown as unread once more.
    if (newest) request(endpoint(), MarkSeenDocument, { id, cursor: newest }).catch(() => {});
  }, [newest]);

  const empty = (
    <Empty title="Nothing has happened yet">Whatever enters, changes in or leaves this search appears here.</Empty>
  );
  return (
    <>
      {items.length > 0 && (
        <div class="toolbar">
          <p role="status" class="total">
            {unseenCount ? numberText(unseenCount) : "Nothing"} new since you last looked
          </p>
        </div>
      )}
      <PagedList list={list} class="timeline" more="Show earlier" empty={empty}>
        {(match, index) => <Match key={match.cursor} match={match} isUnread={seenFrom < 0 || index < seenFrom} />}
      </PagedList>
    </>
  );
}
