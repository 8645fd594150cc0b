import { linkTo } from "./address.ts";
import { day, daysUntil, label, money, relativeDay } from "./format.ts";
import type { NoticeCardFragment, SubsidyCardFragment } from "./generated/graphql.ts";
import { tags } from "./tags.ts";

const { a, div, h2, li, p, span, strong } = tags;

type Card = SubsidyCardFragment | NoticeCardFragment;

export const statusBadge = (status: string) => span(`badge ${status.toLowerCase()}`, label(status));

export function amountOf(record: Card): string | undefined {
  if (!("funding" in record))
    return record.estimatedValue ? money(record.estimatedValue.amount, record.estimatedValue.currency) : undefined;
  const { amountMin, amountMax, currency } = record.funding;
  if (amountMax === null) return amountMin === null ? undefined : `From ${money(amountMin, currency)}`;
  return amountMin
    ? `${money(amountMin, currency)} – ${money(amountMax, currency)}`
    : `Up to ${money(amountMax, currency)}`;
}

function deadline({ status, applicationWindow: { closesAt } }: Card) {
  if (!closesAt) return undefined;
  if (status === "CLOSED" || status === "CANCELLED") return span("faint", `Deadline ${day(closesAt)}`);
  return daysUntil(closesAt) <= 7
    ? span("urgent", `Closes ${relativeDay(closesAt)}`)
    : span("faint", `Closes ${day(closesAt)}`);
}

export const card = (record: Card & { id: string; version: number }) =>
  li(
    { key: record.id, class: "card" },
    div(
      "",
      h2("", a({ href: linkTo({ record: record.id }) }, record.title)),
      record.description && p("excerpt", record.description.slice(0, 400)),
      div(
        "meta",
        statusBadge(record.status),
        record.issuer && span("", record.issuer),
        [...record.regions, ...record.topics].slice(0, 4).map((tag) => span("tag", tag)),
        record.version > 1 && span("versions", `${record.version} versions`),
      ),
    ),
    div("figures", strong("", amountOf(record)), deadline(record)),
  );
