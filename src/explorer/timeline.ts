import { Fragment, h, type VNode } from "preact";
import { useState } from "preact/hooks";
import { linkTo } from "./address.ts";
import { useQuery } from "./api.ts";
import { differences } from "./differences.ts";
import { causeText, dateOf, dayAndTime, label } from "./format.ts";
import { type RemovalFragment, type StepFragment, TimelineDocument } from "./generated/graphql.ts";
import { loading, problem } from "./notes.ts";
import { tags } from "./tags.ts";

const { a, button, div, li, p, span, time } = tags;

export const removalText = ({ reason, canonicalId }: RemovalFragment) =>
  canonicalId
    ? ["Removed as a duplicate of ", a({ href: linkTo({ record: canonicalId }) }, canonicalId)]
    : `Removed: ${label(reason).toLowerCase()}`;

function whatHappened({ version, removal, changes }: StepFragment) {
  if (removal) return p("", removalText(removal));
  if (version === 1) return p("faint", "First seen");
  return differences(changes) || p("faint", "No change in content");
}

/** A page of versions, newest first, and after it the next once that is asked for. */
export function Timeline(props: { id: string; shown?: number; after?: string | null }): VNode {
  const { id, shown, after } = props;
  const answer = useQuery(TimelineDocument, { id, after });
  const [isExtended, setExtended] = useState(false);
  const node = answer.data?.node;
  if (!node || !("versions" in node)) return li("bare", problem(answer) ?? (answer.isLoading && loading()));
  const { nodes, pageInfo } = node.versions;
  const step = (version: StepFragment) =>
    li(
      { key: version.version, class: version.removal ? "removed" : "", "aria-current": version.version === shown },
      div(
        "meta",
        span("kind", `Version ${version.version}`),
        a(
          {
            href: linkTo({ record: id, on: dateOf(version.validFrom) }),
            title: "Show the record as known on this day",
          },
          time({ dateTime: version.validFrom }, dayAndTime(version.validFrom)),
        ),
        span("", causeText(version.cause)),
      ),
      whatHappened(version),
    );
  const rest = () =>
    isExtended
      ? h(Timeline, { ...props, after: pageInfo.endCursor })
      : li("bare more", button({ onClick: () => setExtended(true) }, "Show earlier"));
  return h(Fragment, null, nodes.map(step), pageInfo.hasNextPage && rest());
}
