import { h } from "preact";
import { type Address, linkTo, useTitle } from "./address.ts";
import { differences } from "./differences.ts";
import { causeText, dayAndTime, label, language } from "./format.ts";
import { type EventFragment, LiveEventsDocument } from "./generated/graphql.ts";
import { GraphiqlLink } from "./graphiql-link.ts";
import { empty, loading, problem } from "./notes.ts";
import { tags } from "./tags.ts";
import { useFeed } from "./use-feed.ts";

const { a, button, div, h1, h2, li, nav, ol, p, span, time } = tags;

const KINDS: Record<string, string[]> = {
  new: ["created", "restored"],
  status: ["status_changed"],
  deadline: ["deadline_changed", "closing_soon"],
  money: ["funding_changed", "value_changed"],
  eligibility: ["eligibility_changed"],
  removed: ["removed"],
};

function entry(event: EventFragment, isLive: boolean) {
  const titles = (event.summary?.title.all ?? {}) as Record<string, string>;
  const kind = event.type.slice(event.type.lastIndexOf(".") + 1);
  return li(
    { key: event.seq, class: `${kind}${isLive ? " arrived" : ""}` },
    div(
      "meta",
      span("kind", label(kind)),
      time({ dateTime: event.occurredAt }, dayAndTime(event.occurredAt)),
      span("", causeText(event.cause)),
      span("seq", `#${event.seq}`),
    ),
    h2(
      "",
      a(
        { href: linkTo({ record: event.subjectId }) },
        titles[language] ?? titles.en ?? Object.values(titles)[0] ?? event.subjectId,
      ),
    ),
    differences(event.changes),
  );
}

export function FeedView({ address }: { address: Address }) {
  const chosen = Object.keys(KINDS).find((kind) => kind === address.get("kind")) ?? "";
  const filter = { types: KINDS[chosen]?.flatMap((kind) => [`subsidy.${kind}`, `notice.${kind}`]) };
  const feed = useFeed(filter);
  const { events, connection, error, firstLiveSeq = Infinity } = feed;
  const state = error
    ? "Stopped"
    : connection?.status === "live"
      ? "Live"
      : connection?.status === "waiting"
        ? "Reconnecting"
        : "Connecting";
  const limit =
    connection?.status === "waiting" && connection.error.code !== "UNAVAILABLE" ? connection.error : undefined;
  useTitle("Changes");

  return div(
    "narrow",
    div(
      "toolbar",
      h1("", "Changes"),
      p({ role: "status" }, span(`badge ${state.toLowerCase()}`, state)),
      h(GraphiqlLink, { operation: LiveEventsDocument, variables: { filter } }),
    ),
    nav(
      { class: "segments", "aria-label": "Kind of change" },
      ["", ...Object.keys(KINDS)].map((kind) =>
        a({ href: linkTo({ view: "feed", kind }), "aria-current": kind === chosen }, label(kind || "all")),
      ),
    ),
    problem({ ...feed, error: error ?? limit }),
    !events && !error && loading(),
    events?.length === 0 && empty("No changes yet", "They appear here as they happen."),
    ol(
      "timeline",
      events?.map((event) => entry(event, event.seq >= firstLiveSeq)),
    ),
    feed.hasEarlier && div("more", button({ onClick: feed.showEarlier }, "Show earlier")),
  );
}
