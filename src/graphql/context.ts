import type { Caller } from "../access/caller.ts";
import type { Tally } from "../access/tally.ts";
import type { Database } from "../db/database.ts";
import type { PrismaClient } from "../db/generated/prisma/client.ts";
import type { Sight } from "../feed/view.ts";
import type { Views } from "../feed/views.ts";
import type { Reading } from "./reading.ts";

/** What resolvers work with. Reads go through `view`, writes through `db`. */
export interface Context extends Sight {
  caller: Caller;
  /** Undefined if the plan has no quota. */
  tally: Tally | undefined;
  reading: Reading;
  /** Complete the result once it has been executed. */
  finishers: ((data: Record<string, unknown>) => void)[];
  db: Database;
  /** For reads. Its statements have the same time limit as those of `view`. */
  prisma: PrismaClient;
  views: Views;
}
