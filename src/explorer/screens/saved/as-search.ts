import type { RecordFilter } from "../../../client/index.ts";
import { sameJson } from "../../../records/diff.ts";
import type { CatalogueSubjectName, Json } from "../../../records/document.ts";
import { tidyFilter } from "../../../records/filter.ts";
import type { SavedFragment } from "../../generated/graphql.ts";
import { addressOf, linkTo } from "../../navigation/address.ts";
import { dateOf, readerZone } from "../../navigation/days.ts";
import { chipsOf } from "../search/chips.tsx";
import { FACETS } from "../search/facets.ts";
import { readSearch, type Search } from "../search/search.ts";

export const linkToSaved = (id = "") => linkTo({ view: "saved", id });

function searchIn(zone: string, { subject, q, ...saved }: SavedFragment): Search {
  const filter = saved.filter as RecordFilter;
  const { closesAfter, closesBefore } = filter;
  const lists = FACETS[subject as CatalogueSubjectName].map(({ name, counts, filters = counts as "topics" }) => [
    name,
    filter[filters] ?? [],
  ]);
  const href = linkTo({
    in: subject === "notice" ? "notices" : "",
    q: q ?? "",
    ...Object.fromEntries(lists),
    from: closesAfter ? dateOf(closesAfter, zone) : "",
    until: closesBefore ? dateOf(new Date(Date.parse(closesBefore) - 1).toISOString(), zone) : "",
    zone: closesAfter || closesBefore ? zone : "",
    within: filter.closesWithin ?? "",
    amount: String(filter.amountAtLeast ?? ""),
    most: String(filter.amountAtMost ?? ""),
    currency: filter.currency ?? "",
    unspecified: filter.includeUnspecified ? "1" : "",
  });
  return readSearch(addressOf(href));
}

/** A saved search as the search screen has it. One that was saved through the API may have no exact address. */
export function asSearch(saved: SavedFragment): { search: Search; isExact: boolean } {
  const wanted = tidyFilter(saved.filter as RecordFilter) as Json;
  const exact = [readerZone, "UTC"]
    .map((zone) => searchIn(zone, saved))
    .find(({ filter }) => sameJson(filter as Json, wanted));
  return { search: exact ?? searchIn(readerZone, saved), isExact: !!exact };
}

/** Its words and filters, each in a few words. */
export const termsOf = (search: Search) => [
  ...(search.q ? [`“${search.q}”`] : []),
  ...chipsOf(search).map(([text]) => text),
];
