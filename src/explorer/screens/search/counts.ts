import { type Endpoint, request } from "../../../client/index.ts";
import { tidyFilter } from "../../../records/filter.ts";
import { useAnswer } from "../../api/use-query.ts";
import { CountFacetsDocument, type CountFacetsQuery } from "../../generated/graphql.ts";
import { FACETS, type Facet } from "./facets.ts";
import type { Search } from "./search.ts";

export interface Count {
  value: string;
  count?: number;
  cursor?: string;
}

/** How many values of a facet stand beside the results. */
export const SHOWN = 5;

/** A facet is counted without its own filter, so that it still offers the alternatives. */
export function countVariables({ subject, q, filter, isOnlyAhead }: Search, { counts, filters }: Facet) {
  // Choosing a status lifts the order's bound on deadlines, so its count must be without it.
  const closesWithin = isOnlyAhead && counts === "statuses" ? undefined : filter.closesWithin;
  return {
    isNotices: subject === "notice",
    q,
    filter: tidyFilter({ ...filter, closesWithin, [filters ?? counts]: undefined }),
  };
}

export const countsIn = ({ subsidies, notices }: CountFacetsQuery) => (subsidies ?? notices)?.counts;

/** Facets that are counted under the same filter share a request. */
async function countAll(from: Endpoint, search: Search) {
  const requests = new Map<string, ReturnType<typeof countVariables>>();
  for (const facet of FACETS[search.subject]) {
    const variables = countVariables(search, facet);
    const key = JSON.stringify(variables);
    requests.set(key, { ...variables, ...requests.get(key), [facet.counts]: true });
  }
  // More than are shown, so that a chosen value among them keeps its count.
  const results = await Promise.all(
    [...requests.values()].map((variables) => request(from, CountFacetsDocument, { ...variables, first: 50 })),
  );
  return Object.assign({}, ...results.map(countsIn)) as Partial<Record<Facet["counts"], Count[]>>;
}

export const useCounts = (search: Search) =>
  useAnswer((from) => countAll(from, search), ["counts", search.subject, search.q, search.filter]);
