import { expect } from "vitest";
import { diff } from "../../src/records/diff.ts";
import type { apiAt } from "../support/api.ts";

type Api = Pick<ReturnType<typeof apiAt>, "query">;

export const DIFF = `query ($subject: String = "subsidy", $from: DateTime!, $to: DateTime, $filter: RecordFilter, $first: Int, $after: String) {
  page: catalogueDiff(subject: $subject, from: $from, to: $to, filter: $filter, first: $first, after: $after) {
    totalCount nodes { kind subjectId changes { field before after } } pageInfo { hasNextPage endCursor } } }`;

const AS_OF = `query ($subject: String = "subsidy", $at: DateTime!, $filter: RecordFilter, $after: String) {
  page: catalogueAsOf(subject: $subject, at: $at, filter: $filter, first: 1000, after: $after) {
    totalCount nodes { subjectId document } pageInfo { hasNextPage endCursor } } }`;

async function allNodes(api: Api, query: string, variables: object): Promise<any[]> {
  const nodes = [];
  for (let after: string | undefined; ; ) {
    const { page } = await api.query(query, { ...variables, after });
    nodes.push(...page.nodes);
    after = page.pageInfo.endCursor;
    if (page.pageInfo.hasNextPage) continue;
    expect(nodes.length).toBe(page.totalCount);
    return nodes;
  }
}

const byId = (a: any, b: any) => (a.subjectId < b.subjectId ? -1 : 1);

/** Every page of `catalogueDiff`, in id order. */
export const servedDiff = async (api: Api, variables: object) => (await allNodes(api, DIFF, variables)).sort(byId);

/** The same, from whole copies of the catalogue at both instants. */
export async function modelDiff(api: Api, { subject = "subsidy", from, to, filter }: any) {
  async function copy(at: string, filter?: object) {
    const nodes = await allNodes(api, AS_OF, { subject, at, filter });
    return new Map(nodes.map(({ subjectId, document }) => [subjectId, document]));
  }
  const [before, after] = [await copy(from), await copy(to)];
  const matching = filter ? [await copy(from, filter), await copy(to, filter)] : [before, after];
  return [...new Set(matching.flatMap((records) => [...records.keys()]))]
    .map((subjectId) => {
      const kind = !before.has(subjectId) ? "ADDED" : after.has(subjectId) ? "CHANGED" : "REMOVED";
      const changes = kind === "CHANGED" ? diff(subject, before.get(subjectId), after.get(subjectId)) : [];
      return { kind, subjectId, changes };
    })
    .filter(({ kind, changes }) => kind !== "CHANGED" || changes.length)
    .sort(byId);
}
