import { z } from "zod";
import { CLAIM } from "./claim.ts";

const error = 'Expected a claim for each column, such as { tenant_id: "claims.tenant" }, or false';

/** A table's `access`. An empty one would pass for a rule, and serve every row. */
export const accessOption = z.union(
  [
    z.record(z.string(), z.string().regex(CLAIM, error)).refine((columns) => Object.keys(columns).length, error),
    z.literal(false),
  ],
  error,
);
