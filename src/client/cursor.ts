import type { Endpoint } from "./endpoint.ts";
import { LatestCursorDocument } from "./generated/graphql.ts";
import { request } from "./request.ts";

export type Awaitable<Value> = Value | Promise<Value>;

/** A place that keeps a feed cursor from one run to the next. */
export interface CursorStore {
  loadCursor(): Awaitable<string | null | undefined>;
  saveCursor(cursor: string): Awaitable<unknown>;
}

export const latestCursor = async (endpoint: Endpoint) =>
  (await request(endpoint, LatestCursorDocument)).changes.latestCursor;
