import type { Sql } from "../../db/sql.ts";
import { catalogueSubjects } from "../../records/subjects.ts";
import { asListedSql } from "../edits/store.ts";
import type { Listing } from "../listing.ts";
import { arrange, idOf, type StoredNotice } from "./arrange.ts";
import type { Part } from "./release-dates.ts";
import type { Row, Source } from "./source.ts";

const ALIAS = "provenance #>> '{fields,alias}'";
const AMENDS = "provenance #> '{fields,amends}'";
const HAS_WINDOW = "application_window ?| '{closes_at,deadlines,may_have_moved}'";
const HAS_DEADLINE = "((application_window ?| '{closes_at,deadlines}') IS TRUE)";

const HAS: Record<Part, string> = {
  // A notice's number may stand in for its title.
  titles: "NOT EXISTS (SELECT FROM jsonb_each_text(titles) title WHERE $1 || title.value = id)",
  descriptions: "descriptions <> '{}'",
  issuer: "issuer IS NOT NULL",
  regions: "regions <> '{}'",
  topics: "topics <> '{}'",
  url: "url IS NOT NULL",
  contract_nature: "contract_nature IS NOT NULL",
  estimated_value: "estimated_value <> '{}'",
  related_ids: "related_ids <> '{}'",
  opens_at: "application_window ? 'opens_at'",
  closes_at: HAS_DEADLINE,
  // A release that gives a deadline also says whether that is in doubt.
  may_have_moved: HAS_WINDOW,
};

/** The notices that have or amend a key or alias in `$2`, without their edits. `$1` is the source's prefix, which ids lose. */
const NAMED = `
  SELECT substr(id, length($1) + 1) AS id, ${ALIAS} AS alias, published_at AS "publishedAt",
    ARRAY(
      SELECT CASE WHEN starts_with(other, $1) THEN substr(other, length($1) + 1) ELSE other END
      FROM unnest(related_ids) other
    ) AS "relatedIds",
    CASE WHEN jsonb_typeof(${AMENDS}) = 'array' THEN ${AMENDS} ELSE '[]' END AS amends, "references",
    ${HAS_WINDOW} AS "hasWindow",
    CASE WHEN notice_type = 'correction' AND NOT ${HAS_DEADLINE}
      THEN declared_status END AS "undatedStatus", provenance #>> '{fields,status_at}' AS "statusAt",
    provenance #> '{fields,filled_at}' AS "filledAt",
    json_build_object(${Object.entries(HAS).map(([part, condition]) => `'${part}', ${condition}`)}) AS has
  FROM unnest($2::text[]) name, LATERAL (
    -- OFFSET 0 keeps these as index look-ups for each name, where a join would compare every pair.
    SELECT listed.* FROM (SELECT n FROM tidemark.notice n WHERE id = $1 || name OR ${ALIAS} = name OR ${AMENDS} ? name OFFSET 0) held,
      ${asListedSql("notice", "(held.n)")} listed) notice
  WHERE starts_with(id, $1)`;

/** The notices that rows are or name, and all that are joined to those by corrections and cancellations. */
async function storedNotices(db: Sql, sourceId: string, rows: Row[]): Promise<StoredNotice[]> {
  const prefix = `${sourceId}:`;
  const found = new Map<string, StoredNotice>();
  const asked = new Set<string>();
  const cited = rows.flatMap((row) => row.links ?? []).flatMap((link) => link.id ?? link.alias ?? []);
  let names = [...rows.map(idOf), ...rows.flatMap((row) => row.alias ?? []), ...cited];
  for (;;) {
    names = [...new Set(names)].filter((name) => !asked.has(name) && !name.includes("\0"));
    if (!names.length) return [...found.values()];
    for (const name of names) asked.add(name);
    const notices = await db.query<StoredNotice>(NAMED, [prefix, names]);
    for (const notice of notices) found.set(notice.id, notice);
    names = notices.flatMap(({ id, alias, amends }) => [id, alias ?? id, ...amends.map(String)]);
  }
}

/**
 * The listing for the rows of any number of replies. It sees the stored notices, so a
 * cancellation reaches a notice imported earlier, and an old release cannot undo a newer one.
 */
export async function listingOf(db: Sql, sourceId: string, source: Source, rows: Row[]): Promise<Listing> {
  const hasLinks = catalogueSubjects[source.subject].normaliseLinks;
  return { entries: [arrange(rows, hasLinks ? await storedNotices(db, sourceId, rows) : [])] };
}
