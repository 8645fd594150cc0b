import { dayText, timeText } from "../../../records/wording.ts";
import { Banner, Empty } from "../../components/notes.tsx";
import { RemovalReason } from "../../components/record-link.tsx";
import type { PeriodFragment } from "../../generated/graphql.ts";
import { CatalogueFacts, RowFacts } from "./facts.tsx";
import type { LoadedRecord } from "./load-record.ts";
import type { Moment } from "./moment.ts";

function periodText({ version, validFrom, validTo }: PeriodFragment, { day, isToday }: Moment) {
  if (day) return `Version ${version}, as known ${isToday ? "so far on" : "at the end of"} ${day}`;
  if (!validTo) return `Version ${version}, in force since ${timeText(validFrom)}`;
  return `Version ${version}, in force from ${timeText(validFrom)} until ${timeText(validTo)}`;
}

export function RecordBody({ moment, content, related }: LoadedRecord) {
  if (!content)
    return moment.day ? (
      <Empty title="Not known yet">This record was first seen after {moment.day}.</Empty>
    ) : (
      <Empty title="No such version">This record has no version {moment.version}.</Empty>
    );
  const isPast = "validFrom" in content;
  return (
    <article class="panel">
      {isPast && <Banner>{periodText(content, moment)}</Banner>}
      {content.removal && (
        <Banner tone="bad">
          Removed. <RemovalReason {...content.removal} />
        </Banner>
      )}
      {"absentSince" in content && content.absentSince && !content.removal && (
        <Banner tone="warm">Its source has not listed it since {dayText(content.absentSince)}.</Banner>
      )}
      {"applicationWindow" in content && content.applicationWindow.mayHaveMoved && (
        <Banner tone="warm">The deadline may have moved. Check it with the source.</Banner>
      )}
      {"document" in content ? (
        <RowFacts document={content.document} />
      ) : (
        <CatalogueFacts
          record={content}
          related={related}
          isCurrent={!isPast && !content.removal && content.status !== "CANCELLED"}
        />
      )}
    </article>
  );
}
