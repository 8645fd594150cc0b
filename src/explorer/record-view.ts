import { h } from "preact";
import { type Endpoint, request } from "../client/index.ts";
import { type Address, change, useTitle } from "./address.ts";
import { useAnswer } from "./api.ts";
import { statusBadge } from "./card.ts";
import { day, edgeOfDay, language } from "./format.ts";
import { RecordAsOfDocument, RecordNowDocument } from "./generated/graphql.ts";
import { GraphiqlLink } from "./graphiql-link.ts";
import { empty, loading, problem } from "./notes.ts";
import { recordBody } from "./record-body.ts";
import { tags } from "./tags.ts";
import { removalText, Timeline } from "./timeline.ts";

const { article, button, code, div, h1, h2, input, label, ol, p, pre, section, span } = tags;

/** History is asked for apart from the record, so that a plan without it still shows the rest. */
async function load(from: Endpoint, id: string, at: string | undefined) {
  if (at) {
    const { node } = await request(from, RecordAsOfDocument, { id, at, language });
    return node && "asOf" in node ? { at, content: node.asOf } : null;
  }
  const { node } = await request(from, RecordNowDocument, { id, language });
  return node && "version" in node ? { at, content: node } : null;
}

export function RecordView({ id, address }: { id: string; address: Address }) {
  const date = address.get("on") ?? "";
  const at = edgeOfDay(date, "end");
  const answer = useAnswer((from) => load(from, id, at), [id, at]);
  const content = answer.data?.content;
  const title = content && "title" in content ? content.title : id;
  useTitle(title);
  if (answer.data === null) return empty("No such record", code("", id), " is unknown, or is not served.");

  const shownAt = answer.data?.at;
  const body = () => {
    if (!answer.data) return problem(answer) ?? loading();
    if (!content) return empty("Not known yet", `This record was first seen after ${shownAt && day(shownAt)}.`);
    return [
      shownAt && p("banner", `Version ${content.version}, as known at the end of ${day(shownAt)}`),
      content.removal && p("banner removed", removalText(content.removal)),
      "document" in content ? pre("", JSON.stringify(content.document, null, 2)) : recordBody(content),
    ];
  };

  return div(
    "record",
    div(
      "record-head",
      div("meta", content && "status" in content && statusBadge(content.status), span("id", id)),
      h1("", title),
      div(
        "toolbar",
        label(
          "as-of",
          "As known on",
          input({
            type: "date",
            max: "9999-12-31",
            value: date,
            onInput: ({ currentTarget }) => change({ on: currentTarget.value }, { replace: !!date }),
          }),
        ),
        at && button({ onClick: () => change({ on: "" }) }, "Back to now"),
        h(GraphiqlLink, { operation: at ? RecordAsOfDocument : RecordNowDocument, variables: { id, at, language } }),
      ),
    ),
    article({ "aria-busy": answer.isLoading }, body()),
    section(
      { "aria-label": "History" },
      h2("", "History"),
      ol("timeline", h(Timeline, { id, shown: content?.version })),
    ),
  );
}
