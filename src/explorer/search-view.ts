import { Fragment, h, type VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { request } from "../client/index.ts";
import { type Address, change, linkTo, useTitle } from "./address.ts";
import { useAnswer, useQuery } from "./api.ts";
import { card } from "./card.ts";
import { Filters, facetFilters, filterOf } from "./filters.ts";
import { language } from "./format.ts";
import {
  CountNoticesDocument,
  CountSubsidiesDocument,
  type RecordOrder,
  SearchNoticesDocument,
  type SearchNoticesQuery,
  SearchSubsidiesDocument,
  type SearchSubsidiesQuery,
  type SearchSubsidiesQueryVariables,
} from "./generated/graphql.ts";
import { GraphiqlLink } from "./graphiql-link.ts";
import { empty, loading, problem } from "./notes.ts";
import { tags } from "./tags.ts";

const { a, button, code, div, form, h1, input, kbd, li, nav, option, p, section, select, ul } = tags;

const SUBJECTS = {
  subsidies: { name: "Subsidies", search: SearchSubsidiesDocument, count: CountSubsidiesDocument },
  notices: { name: "Notices", search: SearchNoticesDocument, count: CountNoticesDocument },
};
type Subject = keyof typeof SUBJECTS;

const ORDERS: Record<RecordOrder, string> = {
  RELEVANCE: "Best match",
  CLOSES_SOONEST: "Earliest deadline",
  RECENTLY_UPDATED: "Recently updated",
  AMOUNT_DESC: "Highest amount",
};

const TYPING_PAUSE_MS = 250;

function SearchBox({ q, subject }: { q: string; subject: Subject }) {
  const [typed, setTyped] = useState(q);
  const box = useRef<HTMLInputElement>(null);
  const apply = () => change({ q: typed }, { replace: true });
  useEffect(() => setTyped(q), [q]);
  useEffect(() => {
    const timer = typed === q ? undefined : setTimeout(apply, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  useEffect(() => {
    function focusOnSlash(event: KeyboardEvent) {
      if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      box.current?.focus();
    }
    addEventListener("keydown", focusOnSlash);
    return () => removeEventListener("keydown", focusOnSlash);
  }, []);
  function submit(event: Event) {
    event.preventDefault();
    apply();
  }
  return form(
    { class: "search-box", role: "search", onSubmit: submit },
    input({
      ref: box,
      type: "search",
      value: typed,
      "aria-label": `Search ${subject}`,
      placeholder: 'Words or "an exact phrase"',
      onInput: ({ currentTarget }) => setTyped(currentTarget.value),
    }),
    kbd({ "aria-hidden": true }, "/"),
  );
}

/** One page, and after it the next once that is asked for. */
function Results({ subject, variables }: { subject: Subject; variables: SearchSubsidiesQueryVariables }): VNode {
  const inputs = JSON.stringify([subject, variables]);
  const answer = useAnswer<SearchSubsidiesQuery | SearchNoticesQuery>(
    (from) =>
      request<SearchSubsidiesQuery | SearchNoticesQuery, typeof variables>(from, SUBJECTS[subject].search, variables),
    inputs,
  );
  const [extended, setExtended] = useState("");
  if (!answer.data) return li("", problem(answer) ?? loading());
  const { nodes, pageInfo } = answer.data.page;
  const rest = () =>
    extended === inputs
      ? h(Results, { subject, variables: { ...variables, after: pageInfo.endCursor } })
      : li("more", button({ onClick: () => setExtended(inputs) }, "Show more"));
  const isNarrowed = variables.q || Object.values(variables.filter ?? {}).some((value) => value !== undefined);
  const nothing = isNarrowed
    ? empty("Nothing matches", "Try fewer words or fewer filters.")
    : empty(
        `No ${subject} yet`,
        "Load some with ",
        code("", "tidemark pull"),
        " or ",
        code("", "tidemark import"),
        ".",
      );
  return h(
    Fragment,
    null,
    nodes.map(card),
    !nodes.length && li("", nothing),
    pageInfo.hasNextPage && !answer.isLoading && rest(),
  );
}

export function SearchView({ address }: { address: Address }) {
  const subject = address.get("in") === "notices" ? "notices" : "subsidies";
  const q = address.get("q") ?? "";
  const filter = filterOf(address);
  const orderBy = (Object.keys(ORDERS) as RecordOrder[]).find((order) => order === address.get("order"));
  const variables = { q: q || undefined, filter, orderBy, language };
  const counts = useQuery(SUBJECTS[subject].count, { q, ...facetFilters(filter) }).data;
  const total = counts?.statuses.counts.values
    .filter(({ value }) => filter.statuses?.includes(value) ?? true)
    .reduce((sum, { count }) => sum + count, 0);
  useTitle(q || SUBJECTS[subject].name);

  return h(
    Fragment,
    null,
    h1("unseen", `Search ${subject}`),
    div(
      "search-bar",
      nav(
        { class: "segments", "aria-label": "Catalogue" },
        Object.entries(SUBJECTS).map(([id, { name }]) =>
          a({ href: linkTo({ in: id === "notices" ? id : "", q }), "aria-current": id === subject }, name),
        ),
      ),
      h(SearchBox, { q, subject }),
    ),
    div(
      "search",
      h(Filters, { address, counts }),
      section(
        { "aria-label": "Results" },
        div(
          "toolbar",
          p(
            { role: "status" },
            total !== undefined && `${total.toLocaleString()} ${total === 1 ? "result" : "results"}`,
          ),
          h(GraphiqlLink, { operation: SUBJECTS[subject].search, variables }),
          select(
            {
              "aria-label": "Order",
              value: orderBy ?? "RELEVANCE",
              onChange: ({ currentTarget }) => change({ order: currentTarget.value }),
            },
            Object.entries(ORDERS).map(([value, name]) => option({ value }, name)),
          ),
        ),
        ul("cards", h(Results, { key: subject, subject, variables })),
      ),
    ),
  );
}
