import { databaseTime } from "../db/sql.ts";
import { invalid } from "../errors.ts";
import type { Visibility } from "../feed/state/read-state.ts";
import type { SizedVersionKey } from "../history/version.ts";
import { MAX_PAGE_SIZE } from "../paging/page-size.ts";
import { isCatalogueSubject } from "../records/document.ts";
import { catalogueSubjects } from "../records/subjects.ts";
import { readMatchesById } from "../search/page.ts";
import { parseQuery } from "../search/text/query.ts";
import { readCatalogueAsOf } from "../sync/catalogue-as-of.ts";
import { readCatalogueDiff } from "../sync/catalogue-diff.ts";
import { checkSubset } from "../sync/subset.ts";
import type { ExportSelection } from "./request.ts";

/** `next` is set if more follow. */
type ReadKeys = (visibility: Visibility, after?: string) => Promise<{ keys: SizedVersionKey[]; next?: string }>;

function withNext<Key extends SizedVersionKey>(page: {
  keys: Key[];
  hasNextPage: boolean;
  cursorOf(key: NoInfer<Key>): string;
}) {
  return { keys: page.keys, next: page.hasNextPage ? page.cursorOf(page.keys.at(-1) as Key) : undefined };
}

/** Checks the subject and the filter, and fixes the instant of a selection that names none. */
export async function keyReaderOf(start: Visibility, selection: ExportSelection): Promise<ReadKeys> {
  const { subject, filter } = await checkSubset(start, selection.subject, selection.filter);
  const { at, from, to } = selection;
  const query = parseQuery(selection.q);
  const now = await databaseTime(start.readState.db);
  const page = { subject, filter, first: MAX_PAGE_SIZE };
  if (from) {
    const period = { from, to: to ?? (from < now ? now : undefined) };
    return async (visibility, after) => withNext(await readCatalogueDiff(visibility, { ...page, ...period, after }));
  }
  if (at || !isCatalogueSubject(subject)) {
    if (query) throw invalid(`q searches subsidies and notices. Leave it out for ${subject}.`);
    return async (visibility, after) =>
      withNext(await readCatalogueAsOf(visibility, { ...page, at: at ?? now, after }));
  }
  return async ({ readState }, after = "") => {
    const search = { readState, subject: catalogueSubjects[subject], filter, query, at: now };
    const keys = await readMatchesById(search, after, MAX_PAGE_SIZE);
    return { keys, next: keys[MAX_PAGE_SIZE - 1]?.recordId };
  };
}
