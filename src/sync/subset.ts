import { invalid } from "../errors.ts";
import { checkNotAwaited, checkSubject, tenantKeyOf, type Visibility } from "../feed/state/read-state.ts";
import { type RecordFilter, tidyFilter } from "../records/filter.ts";

/** The part of the catalogue that a caller copies. */
export interface CatalogueSubset {
  subject: string;
  filter: RecordFilter;
  /** The key of the tenant whose history it is read from. */
  tenant?: string;
}

/** Refuses a subject or source that does not exist: a typo must not pass for an empty catalogue. */
export async function checkSubset(
  visibility: Visibility,
  subject: string,
  given: RecordFilter | null | undefined,
): Promise<CatalogueSubset> {
  checkSubject(visibility, subject);
  checkNotAwaited(visibility, (other) => other === subject);
  const filter = tidyFilter(given);
  if (filter.sources) {
    const sources = await visibility.readState.db.lookup<{ id: string }>(
      "SELECT id FROM tidemark.source WHERE subject = $1",
      [subject],
    );
    const known = sources.map(({ id }) => id).sort();
    const unknown = filter.sources.find((source) => !known.includes(source));
    if (unknown !== undefined) {
      throw invalid(
        `Unknown source ${JSON.stringify(unknown)}. The sources of ${subject} are: ${known.join(", ") || "none yet"}.`,
      );
    }
  }
  return { subject, filter, tenant: tenantKeyOf(visibility, subject) };
}
