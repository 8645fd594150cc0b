import type { Sql } from "../../db/sql.ts";
import { catalogueSubjects } from "../../records/subjects.ts";
import { asListedSql } from "../edits/store.ts";
import type { Listing } from "../listing.ts";
import { arrange, idOf, type StoredNotice } from "./arrange.ts";
import type { Row, Source } from "./source.ts";

const ALIAS = "provenance #>> '{fields,alias}'";
const AMENDS = "provenance #> '{fields,amends}'";
const HAS_WINDOW = "application_window ?| '{closes_at,deadlines,may_have_moved}'";
const HAS_DEADLINE = "((application_window ?| '{closes_at,deadlines}') IS TRUE)";
const IS_UNDATED = `((notice_type = 'correction' AND NOT ${HAS_DEADLINE}) IS TRUE)`;

const HAS = {
  // It may have been presumed from an update's age.
  status: `NOT ${IS_UNDATED}`,
  notice_type: "notice_type IS NOT NULL",
  published_at: "published_at IS NOT NULL",
  issuer: "issuer IS NOT NULL",
  regions: "regions <> '{}'",
  topics: "topics <> '{}'",
  url: "url IS NOT NULL",
  contract_nature: "contract_nature IS NOT NULL",
  related_ids: "related_ids <> '{}'",
  "estimated_value.amount": "estimated_value <> '{}'",
  "estimated_value.currency": "estimated_value <> '{}'",
  "application_window.opens_at": "application_window ? 'opens_at'",
  "application_window.closes_at": HAS_DEADLINE,
  "application_window.deadlines": HAS_DEADLINE,
  // A release that gives a deadline also says whether that is in doubt.
  "application_window.may_have_moved": HAS_WINDOW,
};

/** A notice's number may stand in for its title. */
const IS_STAND_IN = "$1 || value = id";

const PATHS = `ARRAY(SELECT 'titles.' || key FROM jsonb_each_text(titles) WHERE NOT ${IS_STAND_IN})
  || ARRAY(SELECT 'descriptions.' || jsonb_object_keys(descriptions))
  || array_remove(ARRAY[${Object.entries(HAS).map(([path, has]) => `CASE WHEN ${has} THEN '${path}' END`)}], NULL)`;

/** The notices that have or amend a key or alias in `$2`, without their edits. `$1` is the source's prefix, which ids lose. */
const NAMED = `
  SELECT substr(id, length($1) + 1) AS id, ${ALIAS} AS alias, published_at AS "publishedAt",
    ARRAY(
      SELECT CASE WHEN starts_with(other, $1) THEN substr(other, length($1) + 1) ELSE other END
      FROM unnest(related_ids) other
    ) AS "relatedIds",
    CASE WHEN jsonb_typeof(${AMENDS}) = 'array' THEN ${AMENDS} ELSE '[]' END AS amends, "references",
    ${HAS_WINDOW} AS "hasWindow",
    CASE WHEN ${IS_UNDATED} THEN declared_status END AS "undatedStatus",
    provenance #> '{fields,releases}' AS releases, ${PATHS} AS paths,
    ARRAY(SELECT key FROM jsonb_each_text(titles) WHERE ${IS_STAND_IN}) AS "untitledIn"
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
