import type { apiAt } from "../support/tidemark.ts";

type Api = ReturnType<typeof apiAt>;

export const SAVE = `mutation ($name: String! = "Mine", $subject: String! = "subsidy", $q: String, $filter: RecordFilter) {
  saveSearch(name: $name, subject: $subject, q: $q, filter: $filter) { id latestCursor } }`;

export const pageQuery = (fields = "kind change { subjectId }") => `
  query ($id: ID!, $first: Int, $after: String, $last: Int, $before: String) { savedSearch(id: $id) {
    matches(first: $first, after: $after, last: $last, before: $before) {
      nodes { ${fields} } pageInfo { hasNextPage hasPreviousPage startCursor endCursor } } } }`;

export const FOLLOW = `subscription ($id: ID!, $after: String) {
  matches(savedSearch: $id, after: $after) { kind cursor change { subjectId } } }`;

export const brief = ({ kind, change }: any) => `${kind} ${change.subjectId}`;

/** Saves a search, and gives the ways to read it. */
export async function save(api: Api, search: object = {}) {
  const { id, latestCursor: start } = (await api.query(SAVE, search)).saveSearch;
  const page = async (args: object = {}, fields?: string, from = api) =>
    (await from.query(pageQuery(fields), { id, ...args })).savedSearch.matches;
  async function all(fields?: string, from = api, first = 100): Promise<any[]> {
    const matches = [];
    for (let after: string | undefined; ; ) {
      const { nodes, pageInfo } = await page({ first, after }, fields, from);
      matches.push(...nodes);
      if (!pageInfo.hasNextPage) return matches;
      after = pageInfo.endCursor;
    }
  }
  return { id: id as string, start: start as string, page, all, briefs: async () => (await all()).map(brief) };
}

/** An invented document. */
export const titled = (id: string, title: string, fields: object = {}) => ({ id, titles: { en: title }, ...fields });

export const closingIn = (ms: number) => ({
  application_window: { closes_at: new Date(Date.now() + ms).toISOString() },
});
