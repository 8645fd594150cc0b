import { z } from "zod";

/** One of an application's own users, who is never an admin. */
export interface User {
  /** Rates, quotas and sockets count by it. Up to 255 characters. */
  id: string;
  /** By default `free`. */
  plan?: string;
  /** For resolvers, as `caller.claims`. */
  claims?: Record<string, unknown>;
}

/** One id that Postgres cannot store would stop the saving of every caller's usage. */
export const userId = z
  .string()
  .min(1)
  .max(255)
  .refine((id) => !id.includes("\0") && id.isWellFormed(), "must be valid Unicode without U+0000");
