import { useMemo } from "preact/hooks";
import type { Texts } from "../../../records/document.ts";
import { textIn } from "../../../records/texts.ts";
import { deadlineText, nameText, timeText } from "../../../records/wording.ts";
import { language } from "../../api/endpoint.ts";
import { currencyOf } from "../../components/amounts.ts";
import { Differences } from "../../components/differences.tsx";
import { RemovalReason } from "../../components/record-link.tsx";
import { causeText } from "../../format.ts";
import type { EventFragment } from "../../generated/graphql.ts";
import { linkTo } from "../../navigation/address.ts";

/** Kinds that have no differences to show, and whose reader wants to know by when. */
const WITH_DEADLINE = ["created", "restored", "closing_soon"];

function draw(event: EventFragment, isNew: boolean) {
  const { subject, subjectId, summary, removal, record, occurredAt } = event;
  const kind = event.type.slice(subject.length + 1);
  const title = textIn(summary?.title.all as Texts | undefined, language) ?? subjectId;
  return (
    <li class={isNew ? `${kind} arrived` : kind}>
      <div class="meta">
        <span class="kind">{kind === "created" ? "New" : nameText(kind)}</span>
        <time dateTime={occurredAt}>{timeText(occurredAt)}</time>
        {kind !== "closing_soon" && <span>{causeText(event.cause)}</span>}
        <span class="seq">#{event.seq}</span>
      </div>
      <h2>{record ? <a href={linkTo({ record: subjectId })}>{title}</a> : title}</h2>
      {removal && (
        <p>
          <RemovalReason {...removal} />
        </p>
      )}
      {!record && !removal && <p class="faint">This record is no longer served.</p>}
      {WITH_DEADLINE.includes(kind) && (summary?.issuer || summary?.closesAt) && (
        <p class="faint">
          {[
            summary.issuer,
            summary.closesAt && `Deadline ${deadlineText(summary.closesAt)}`,
            summary.mayHaveMoved && "It may have moved",
          ]
            .filter(Boolean)
            .join(" · ")}
        </p>
      )}
      <Differences changes={event.changes} subject={subject} currency={currencyOf(event.snapshot ?? record)} />
    </li>
  );
}

/** Drawn once, however many events arrive above it. */
export const EventItem = ({ event, isNew }: { event: EventFragment; isNew: boolean }) =>
  useMemo(() => draw(event, isNew), [event, isNew]);
