import type { RecordFilter } from "../../../client/index.ts";
import { type CatalogueSubjectName, STATUSES } from "../../../records/document.ts";
import { tidyFilter } from "../../../records/filter.ts";
import type { RecordOrder } from "../../generated/graphql.ts";
import { type Address, type AddressChanges, linkTo } from "../../navigation/address.ts";
import { dayOf, zoneOf } from "../../navigation/days.ts";
import { FACETS, type Facet } from "./facets.ts";

export const ORDERS: Record<RecordOrder, string> = {
  RELEVANCE: "Best match",
  CLOSES_SOONEST: "Earliest deadline",
  RECENTLY_UPDATED: "Recently updated",
  AMOUNT_DESC: "Highest amount",
};

/** The names in the address of the filters that subsidies and notices read alike. */
const SHARED = ["status", "region", "from", "until", "zone", "within", "amount", "most", "currency", "unspecified"];

const noneOf = (names: string[]): AddressChanges => Object.fromEntries(names.map((name) => [name, ""]));
const FACET_NAMES = Object.values(FACETS).flatMap((facets) => facets.map(({ name }) => name));
export const NO_FILTERS = noneOf([...SHARED, ...FACET_NAMES]);

/** From now on. Unlike an instant, it stays the same from page to page and from day to day. */
const AHEAD = "36500d";

/** What an address asks for. */
export interface Search {
  address: Address;
  subject: CatalogueSubjectName;
  q?: string;
  filter: RecordFilter;
  orderBy?: RecordOrder;
  /** Ordered by deadline, it leaves out those that have passed. */
  isOnlyAhead: boolean;
  /** The names and values in the address that make no sense, and so set no condition. */
  unread: [name: string, value: string][];
}

export function readSearch(address: Address): Search {
  const subject = address.get("in") === "notices" ? "notice" : "subsidy";
  const unread: Search["unread"] = [];
  function read<Value>(name: string, parse: (text: string) => Value | undefined): Value[] {
    return address.getAll(name).flatMap((text) => {
      const value = text ? parse(text) : undefined;
      if (text && value === undefined) unread.push([name, text]);
      return value === undefined ? [] : [value];
    });
  }
  const matching = (pattern: RegExp) => (text: string) => pattern.exec(text)?.[0];
  const number = (text: string) => (Number.isFinite(Number(text)) ? Number(text) : undefined);
  const day = (text: string) => dayOf(text, zoneOf(address));

  const lists = FACETS[subject].map(({ name, counts, filters = counts }) => [
    filters,
    read(name, name === "status" ? matching(new RegExp(`^(${STATUSES.join("|").toUpperCase()})$`)) : String),
  ]);
  const filter: RecordFilter = tidyFilter({
    ...Object.fromEntries(lists),
    closesAfter: read("from", day)[0]?.start,
    closesBefore: read("until", day)[0]?.next,
    closesWithin: read("within", matching(/^\d{1,4}d$/))[0],
    amountAtLeast: read("amount", number)[0],
    amountAtMost: read("most", number)[0],
    currency: read("currency", matching(/^[A-Z]{3}$/))[0],
    includeUnspecified: address.has("unspecified") || undefined,
  });
  const [orderBy] = read("order", (text) => (Object.hasOwn(ORDERS, text) ? (text as RecordOrder) : undefined));

  const asksForPast = address.has("past") || (filter.closesBefore && Date.parse(filter.closesBefore) < Date.now());
  // A status already says which side of today is wanted, and an open call may have no deadline.
  const isBounded = filter.statuses || filter.closesAfter || filter.closesWithin;
  const isOnlyAhead = orderBy === "CLOSES_SOONEST" && !asksForPast && !isBounded;
  if (isOnlyAhead) filter.closesWithin = AHEAD;
  return { address, subject, q: address.get("q") || undefined, filter, orderBy, isOnlyAhead, unread };
}

/** The same search in a catalogue. In the other one, it keeps the filters that mean the same there. */
export function linkToSubject({ address, subject }: Search, wanted: CatalogueSubjectName): string {
  if (wanted === subject) return linkTo({}, address);
  const own = noneOf(FACET_NAMES.filter((name) => !SHARED.includes(name)));
  return linkTo({ ...own, in: wanted === "notice" ? "notices" : "" }, address);
}

/** The values of a facet that a search has chosen, as they are counted. */
export function chosenIn({ filter }: Search, { counts, filters, labelOf, has }: Facet): string[] {
  const values = (filter[(filters ?? counts) as "topics"] ?? []).map((value) => labelOf(value).value);
  return [...new Set(values)].filter((value) => has?.(value) ?? true);
}

export function toggled({ address }: Search, { name, labelOf }: Facet, value: string): AddressChanges {
  const values = address.getAll(name);
  const others = values.filter((other) => labelOf(other).value !== value);
  return { [name]: others.length < values.length ? others : [...values, value] };
}
