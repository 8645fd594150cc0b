import { isDeepStrictEqual } from "node:util";
import { TidemarkError } from "../../errors.ts";
import { idOf } from "./arrange.ts";
import { addressOf, type RequestSettings, requestJson, urlOf } from "./request.ts";
import type { PageRequest, PagingOptions, Position, Reader, Row, Source } from "./source.ts";

export interface Fetched {
  rows: Row[];
  /** Whether there were queries, and each gave a total to check. */
  counted: boolean;
  /** Signs that rows are missing. */
  shortfalls: string[];
  warnings: string[];
}

export type FetchOptions = Pick<Reader, "baseUrl" | "since" | "until" | "state">;

const MAX_REQUESTS = 20_000;
/** Pages in a row that bring nothing new, before a cursor is taken to loop. */
const MAX_IDLE_PAGES = 3;

/** Runs a source's queries. Throws if a page does not arrive. */
export async function fetchRows(
  source: Source,
  fetchOptions: FetchOptions,
  settings: RequestSettings = {},
): Promise<Fetched> {
  const fetched: Fetched = { rows: [], counted: false, shortfalls: [], warnings: [] };
  const totals: (number | undefined)[] = [];
  let requests = 0;

  async function load(request: PageRequest) {
    const url = urlOf(fetchOptions.baseUrl, request);
    const number = ++requests;
    if (number > MAX_REQUESTS) {
      throw new TidemarkError("UNAVAILABLE", `${addressOf(url)} was still paging after ${MAX_REQUESTS} requests.`);
    }
    return source.read(await requestJson(url, request, settings), `reply ${number} of ${addressOf(url)}`);
  }

  function keep(rows: Row[]): Row[] {
    for (const row of rows) fetched.rows.push(row);
    return rows;
  }

  async function pages(request: (position: Position) => PageRequest, options: PagingOptions = {}): Promise<Row[]> {
    const { cap = Infinity, split, tooWide = ({ total = 0 }) => total > cap } = options;
    const position: Position = { page: 1, offset: 0 };
    const first = request(position);
    let page = await load(first);
    if (split && tooWide(page)) return split().then(() => []);
    const { total } = page;
    const byCursor = Boolean(page.next);
    const start = fetched.rows.length;
    const keys = new Set<string>();
    const shortfalls = new Set<string>();
    for (let idle = 0; ; page = await load(request(position))) {
      const before = keys.size;
      for (const row of keep(page.rows)) keys.add(row.key ?? idOf(row));
      idle = keys.size > before ? 0 : idle + 1;
      Object.assign(position, { page: position.page + 1, offset: position.offset + page.rows.length, next: page.next });
      if (page.shortfall) shortfalls.add(page.shortfall);
      // Rows shift between pages when the listing changes, so a count that still adds up would prove nothing.
      if (page.total !== total && page.rows.length) shortfalls.add("the total changed between pages");
      settings.onProgress?.(`read ${keys.size}${total === undefined ? "" : ` of ${total}`} rows`);
      if (position.offset >= cap || (byCursor ? keys.size : position.offset) >= (total ?? Infinity)) break;
      if (byCursor ? !page.next : idle > 0 || isDeepStrictEqual(request(position), first)) break;
      if (idle < MAX_IDLE_PAGES) continue;
      if (page.rows.length) shortfalls.add("the pages repeat");
      break;
    }
    if (total !== undefined && keys.size !== total) shortfalls.add(`got ${keys.size} distinct rows of ${total}`);
    fetched.shortfalls.push(...shortfalls);
    totals.push(total);
    return fetched.rows.slice(start);
  }

  await source.fetch({
    ...fetchOptions,
    pages,
    detail: async (request) => {
      const rows = keep((await load(request)).rows);
      settings.onProgress?.(`read ${requests} replies`);
      return rows;
    },
    warn: (message) => fetched.warnings.push(message),
  });
  return { ...fetched, counted: totals.length > 0 && !totals.includes(undefined) };
}
