import { timeText } from "../../../records/wording.ts";
import { type Connection, usePages } from "../../api/use-pages.ts";
import { currencyOf } from "../../components/amounts.ts";
import { Differences } from "../../components/differences.tsx";
import { DownloadButton } from "../../components/download-button.tsx";
import { PagedList } from "../../components/paged-list.tsx";
import { RemovalReason } from "../../components/record-link.tsx";
import { causeText } from "../../format.ts";
import { type StepFragment, TimelineDocument, type TimelineQuery } from "../../generated/graphql.ts";
import { isAdmin, useViewer } from "../../key/viewer.ts";
import { linkTo } from "../../navigation/address.ts";
import { VersionTools } from "../editing/version-tools.tsx";

function WhatHappened({ step, previous }: { step: StepFragment; previous?: StepFragment }) {
  const { version, subject, removal, changes } = step;
  if (removal)
    return (
      <p>
        Removed. <RemovalReason {...removal} />
      </p>
    );
  if (version === 1) return <p class="faint">First seen</p>;
  return (
    <>
      {previous?.removal ? <p>Restored</p> : !changes.length && <p class="faint">No change in content</p>}
      <Differences changes={changes} subject={subject} currency={currencyOf(step)} />
    </>
  );
}

const pageOf = ({ node }: TimelineQuery): { nodes: StepFragment[]; pageInfo: Connection["pageInfo"] } =>
  node && "versions" in node ? node.versions : { nodes: [], pageInfo: { hasNextPage: false, endCursor: null } };

/** A record's versions, newest first. `shown` is the one beside them. */
export function History({ id, subject, shown }: { id: string; subject: string; shown?: number }) {
  const list = usePages(TimelineDocument, { id, isAdmin: isAdmin(useViewer()) }, pageOf);
  const steps = list.items;
  // Only the version before tells that one is a restore, so the last that is held waits for the next page.
  const items = list.hasMore && steps && steps.length > 1 ? steps.slice(0, -1) : steps;
  return (
    <section aria-label="History">
      <div class="toolbar">
        <h2 class="total">History</h2>
        {subject && items && <DownloadButton key={id} text="Download the history" subject={subject} versionsOf={id} />}
      </div>
      <PagedList list={{ ...list, items }} class="timeline" more="Show earlier" empty={null}>
        {(step, index) => {
          const previous = steps?.[index + 1];
          const kind = step.removal ? "removed" : previous?.removal ? "restored" : undefined;
          return (
            <li key={step.version} class={kind} aria-current={step.version === shown}>
              <div class="meta">
                <a class="kind" href={linkTo({ record: id, version: String(step.version) })}>
                  Version {step.version}
                </a>
                <time dateTime={step.validFrom}>{timeText(step.validFrom)}</time>
                <span>{causeText(step.cause)}</span>
              </div>
              <WhatHappened step={step} previous={previous} />
              <VersionTools id={id} step={step} isLast={index === 0} />
            </li>
          );
        }}
      </PagedList>
    </section>
  );
}
