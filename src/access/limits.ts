import { TidemarkError } from "../errors.ts";

/** What one request or socket may ask, whatever its plan. docs/limits.md explains each. */
export const LIMITS = {
  requestBytes: 1_000_000,
  adminRequestBytes: 16_000_000,
  queryLength: 200_000,
  tokens: 20_000,
  nesting: 64,
  listValues: 10_000,
  depth: 20,
  aliases: 100,
  nameLength: 100,
  fields: 5_000,
  fragments: 1_000,
  repeats: 50,
  cost: 1_000_000,
  responseBytes: 64_000_000,
  listItems: 5_000_000,
  errors: 100,
  operationsPerSocket: 100,
  unauthenticatedSockets: 1_000,
  digestMs: 300_000,
  authenticationMs: 10_000,
  freeBytes: 1_000_000,
  bytesPerRequest: 100_000,
  requestsPerConnection: 4,
  wrongKeys: 30,
  savedSearchName: 200,
  savedFilterBytes: 32_000,
  queueMs: 30_000,
  unreadBytesPerCaller: 64_000_000,
  unreadBytesPerNode: 256_000_000,
  unreadMs: 30_000,
} as const;

export const tooComplex = (message: string) => new TidemarkError("TOO_COMPLEX", message);

export const formatNumber = (count: number) => count.toLocaleString("en-US");
