import { createClient } from "graphql-ws";
import { vi } from "vitest";
import WebSocket from "ws";

export const ADMIN_KEY = "an-admin-key-for-the-tests";

/** Polls until `check` stops throwing. The limit is no measure of speed, only an end to waiting. */
export const eventually = <Result>(check: () => Result | Promise<Result>, timeout = 30_000) =>
  vi.waitFor(check, { timeout, interval: 20 });

/** Plain HTTP and graphql-ws access to a server, with an optional key. */
export function apiAt(url: string, key?: string) {
  const authorization = key ? { authorization: `Bearer ${key}` } : {};

  /** The whole reply, errors included. */
  async function post(query: string | object, variables?: object): Promise<any> {
    const headers = { "content-type": "application/json", ...authorization };
    const response = await fetch(url, {
      method: "POST",
      headers,
      body: JSON.stringify({ query: String(query), variables }),
    });
    return response.json();
  }

  async function query(text: string | object, variables?: object): Promise<any> {
    const { data, errors } = await post(text, variables);
    if (errors) throw new Error(JSON.stringify(errors));
    return data;
  }

  /** The first error of a request that must fail. */
  async function failure(
    text: string,
    variables?: object,
  ): Promise<{ code: string; message: string; [more: string]: any }> {
    const { data, errors } = await post(text, variables);
    if (!errors) throw new Error(`Expected an error, and got ${JSON.stringify(data)}`);
    return { ...errors[0].extensions, message: errors[0].message };
  }

  /** Every event after a cursor, by paging. */
  async function feed(fields = "seq type subjectId version", variables: object = {}): Promise<any[]> {
    const events = [];
    for (let page = { after: undefined, ...variables }; ; ) {
      const { changes } = await query(
        `query ($after: String, $filter: ChangeFilter, $since: DateTime, $first: Int = 500) {
          changes(after: $after, filter: $filter, since: $since, first: $first) {
            nodes { ${fields} } pageInfo { hasNextPage endCursor } } }`,
        page,
      );
      events.push(...changes.nodes);
      if (!changes.pageInfo.hasNextPage) return events;
      page = { ...page, after: changes.pageInfo.endCursor };
    }
  }

  /** Runs an operation over its own socket, and collects what comes. */
  function overSocket(text: string | object, variables?: Record<string, unknown>) {
    const client = createClient({
      url: url.replace("http", "ws"),
      webSocketImpl: WebSocket,
      retryAttempts: 0,
      connectionParams: authorization,
    });
    const seen = { results: [] as any[], events: [] as any[], errors: [] as any[], close: () => client.dispose() };
    client.subscribe(
      { query: String(text), variables },
      {
        next(result: any) {
          seen.results.push(result);
          seen.events.push(result.data?.changes);
        },
        error: (error) => seen.errors.push(...[error].flat()),
        complete() {},
      },
    );
    return seen;
  }

  const latestCursor = async (): Promise<string> =>
    (await query("{ changes(first: 0) { latestCursor } }")).changes.latestCursor;

  /** Subscribes from the present end of the feed, unless `variables` say otherwise. */
  const subscribe = async (fields = "seq type subjectId version", variables: object = {}) =>
    overSocket(
      `subscription ($after: String, $filter: ChangeFilter, $since: DateTime) {
        changes(after: $after, filter: $filter, since: $since) { ${fields} } }`,
      { after: await latestCursor(), ...variables },
    );

  return { post, query, failure, feed, overSocket, latestCursor, subscribe };
}
