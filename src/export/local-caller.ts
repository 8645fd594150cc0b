import type { Database } from "../db/database.ts";
import { ReadStateTracker } from "../feed/state/tracker.ts";
import type { ExportCaller } from "./export.ts";

/** Whoever can open the database. Disabled sources and ignored columns stay hidden, but a private table may be named. */
export function localCaller(db: Database, signal?: AbortSignal): ExportCaller {
  const readStates = new ReadStateTracker(db, 0);
  return {
    async visibility() {
      signal?.throwIfAborted();
      const state = await readStates.fresh();
      const publicSubjects = [...state.publicSubjects, ...state.privateSubjects];
      return { readState: { ...state, publicSubjects, privateSubjects: [] }, isAdmin: false };
    },
  };
}
