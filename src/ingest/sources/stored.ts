import type { Sql } from "../../db/sql.ts";
import { catalogueSubjects } from "../../records/subjects.ts";
import type { Listing } from "../listing.ts";
import { arrange, idOf, type StoredNotice } from "./arrange.ts";
import type { Row, Source } from "./source.ts";

const ALIAS = "provenance #>> '{fields,alias}'";

/** `$1` is the source's prefix, which ids lose. */
const select = (condition: string) => `
  SELECT substr(id, length($1) + 1) AS id, ${ALIAS} AS alias, published_at AS "publishedAt",
    ARRAY(
      SELECT CASE WHEN starts_with(other, $1) THEN substr(other, length($1) + 1) ELSE other END
      FROM unnest(related_ids) other
    ) AS "relatedIds",
    EXISTS (SELECT FROM jsonb_each_text(titles) title WHERE $1 || title.value = id) AS untitled
  FROM tidemark.notice WHERE ${condition}`;

async function storedNotices(db: Sql, sourceId: string, rows: Row[]): Promise<StoredNotice[]> {
  const prefix = `${sourceId}:`;
  const links = rows.flatMap((row) => row.links ?? []);
  const keys = [...rows.map(idOf), ...links.flatMap((link) => link.id ?? [])];
  const ids = keys.filter((key) => !key.includes("\0")).map((key) => prefix + key);
  const byId = await db.query<StoredNotice>(select("id = ANY($2)"), [prefix, ids]);
  const aliases = links.flatMap((link) => link.alias ?? []);
  if (aliases.length === 0) return byId;
  const byAlias = select(`starts_with(id, $1) AND ${ALIAS} = ANY($2)`);
  return [...(await db.query<StoredNotice>(byAlias, [prefix, aliases])), ...byId];
}

/**
 * The listing for the rows of any number of replies. It sees the stored notices, so a
 * cancellation reaches a notice imported earlier, and an old release cannot undo a newer one.
 */
export async function listingOf(db: Sql, sourceId: string, source: Source, rows: Row[]): Promise<Listing> {
  const hasLinks = catalogueSubjects[source.subject].normaliseLinks;
  return { entries: [arrange(rows, hasLinks ? await storedNotices(db, sourceId, rows) : [])] };
}
