import type { ComponentChildren } from "preact";
import { linkTo } from "./address.ts";
import { amountOf } from "./card.ts";
import { dayAndTime, label, money, valueText, webUrl } from "./format.ts";
import type { NoticeDetailFragment, NoticeLinksFragment, SubsidyDetailFragment } from "./generated/graphql.ts";
import { tags } from "./tags.ts";

const { a, dd, div, dl, dt, h2, li, p, span, ul } = tags;

type Facts = Record<string, ComponentChildren>;

const list = <Item>(items: Item[], show: (item: Item) => ComponentChildren) => items.length > 0 && items.map(show);
const tag = (text: string) => span("tag", text);

const subsidyFacts = ({ instrumentType, funding }: SubsidyDetailFragment): Facts => ({
  Instrument: instrumentType && label(instrumentType),
  "Share of costs": funding.rateMax?.toLocaleString(undefined, { style: "percent", maximumFractionDigits: 2 }),
  "Total budget": funding.budgetTotal !== null && money(funding.budgetTotal, funding.currency),
});

/** A past version has only the ids. */
type Notice = NoticeDetailFragment & Partial<NoticeLinksFragment>;

function relatedNotice({ related }: Notice, id: string) {
  const { kind = "UNKNOWN", notice } = related?.find(({ noticeId }) => noticeId === id) ?? {};
  if (notice === null) return div("", id);
  return div("", kind !== "UNKNOWN" && `${label(kind)} `, a({ href: linkTo({ record: id }) }, notice?.title ?? id));
}

const noticeFacts = (notice: Notice): Facts => ({
  Type: notice.noticeType && label(notice.noticeType),
  Contract: notice.contractNature && label(notice.contractNature),
  Published: notice.publishedAt && dayAndTime(notice.publishedAt),
  Related: list(notice.relatedIds, (id) => relatedNotice(notice, id)),
});

function sourcePage(url: string) {
  const web = webUrl(url);
  return web ? a({ href: web.href, target: "_blank", rel: "noopener noreferrer" }, web.host) : url;
}

export function recordBody(record: SubsidyDetailFragment | Notice) {
  const { opensAt, closesAt, deadlines } = record.applicationWindow;
  const rules = "eligibility" in record ? record.eligibility.rules : [];
  const facts: Facts = {
    Amount: amountOf(record),
    Opens: opensAt && dayAndTime(opensAt),
    Closes: closesAt && dayAndTime(closesAt),
    Deadlines: deadlines.length > 1 && deadlines.map((deadline) => div("", dayAndTime(deadline))),
    Issuer: record.issuer,
    ...("funding" in record ? subsidyFacts(record) : noticeFacts(record)),
    Regions: list(record.regions, tag),
    Topics: list(record.topics, tag),
    Page: record.url && sourcePage(record.url),
  };
  return [
    record.description && p("description", record.description),
    dl(
      "facts",
      Object.entries(facts).map(([name, value]) => value && div({ key: name }, dt("", name), dd("", value))),
    ),
    rules.length > 0 && h2("", "Who can apply"),
    ul(
      "rules",
      rules.map(({ key, text, field, operator, value }) =>
        li({ key }, text ?? [field ?? key, operator, value !== null && valueText(value)].filter(Boolean).join(" ")),
      ),
    ),
  ];
}
