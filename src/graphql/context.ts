import type { Caller } from "../access/caller.ts";
import type { Database } from "../db/database.ts";
import type { Sight } from "../feed/view.ts";
import type { Views } from "../feed/views.ts";

/** What resolvers work with. Reads go through `view`, writes through `db`. */
export interface Context extends Sight {
  caller: Caller;
  db: Database;
  views: Views;
}
