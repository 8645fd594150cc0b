import { nameText, timeText } from "../../../records/wording.ts";
import { usePages } from "../../api/use-pages.ts";
import { Author } from "../../components/author.tsx";
import { Differences } from "../../components/differences.tsx";
import { Empty } from "../../components/notes.tsx";
import { PagedList } from "../../components/paged-list.tsx";
import { RecordItem } from "../../components/record-item.tsx";
import { TableChangesDocument } from "../../generated/graphql.ts";
import { isAdmin, useViewer } from "../../key/viewer.ts";
import { type Address, linkTo } from "../../navigation/address.ts";

/** A table's events up to the address's instant, newest first. An admin sees who made each. */
export function TableChanges({ subject, address }: { subject: string; address: Address }) {
  const at = address.get("at");
  // `until` leaves out its own instant, which `at` includes.
  const until = at && new Date(Date.parse(at) + 1).toISOString();
  const list = usePages(TableChangesDocument, { subject, until, isAdmin: isAdmin(useViewer()) }, ({ changes }) => ({
    ...changes,
    nodes: changes.nodes.toReversed(),
  }));
  return (
    <PagedList list={list} class="timeline" more="Show earlier" empty={<Empty title="No changes are retained" />}>
      {({ seq, type, subjectId, occurredAt, changes, actor, reason }) => {
        const kind = type.slice(subject.length + 1);
        const meta = (
          <>
            <time dateTime={occurredAt}>{timeText(occurredAt, undefined, true)}</time>
            <Author actor={actor} reason={reason} />
            <a href={linkTo({ at: occurredAt, tab: "" }, address)}>See the table then</a>
          </>
        );
        return (
          <RecordItem
            key={seq}
            kind={kind}
            text={kind === "created" ? "New" : nameText(kind)}
            id={subjectId}
            meta={meta}
          >
            <Differences changes={changes} subject={subject} />
          </RecordItem>
        );
      }}
    </PagedList>
  );
}
