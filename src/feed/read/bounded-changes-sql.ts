import { MAX_CHANGES_BYTES } from "../../records/bounded-changes.ts";

/** What a change takes beside its field's name and its values, at most. */
const FRAME_BYTES = 100;

// Values are sent from the smallest up, while they fit. A null is never omitted.
const LARGEST_OMITTED = `
  SELECT json_agg(CASE WHEN omitted IS NULL THEN json_build_object('field', field, 'before', before, 'after', after)
    ELSE json_build_object('field', field, 'before', CASE WHEN 'before' <> ALL (omitted) THEN before END,
      'after', CASE WHEN 'after' <> ALL (omitted) THEN after END, 'omitted', omitted) END ORDER BY place)
  FROM item LEFT JOIN (
    SELECT place, array_agg(side ORDER BY side DESC) AS omitted FROM (
      SELECT place, side, sum(bytes) OVER (ORDER BY bytes, place DESC, side) AS through
      FROM item, LATERAL (VALUES ('before', octet_length(before::text)), ('after', octet_length(after::text))) v (side, bytes)
      WHERE bytes IS NOT NULL) sized
    WHERE through > room GROUP BY place) excess USING (place)`;

const TOP_LEVEL_FIELDS = `
  SELECT json_agg(json_build_object('field', name, 'before', null, 'after', null, 'omitted', '{before,after}'::text[])
    ORDER BY first)
  FROM (SELECT split_part(field, '.', 1) AS name, min(place) AS first FROM item GROUP BY 1) named`;

/**
 * The `changes` of a row of `tidemark.event`, within `MAX_CHANGES_BYTES`. An event without a `size` was stored
 * unbounded, and may be too large to load, so Postgres does here what `boundChanges` does.
 */
export const BOUNDED_CHANGES_SQL = `CASE WHEN size IS NOT NULL OR octet_length(changes::text) <= ${MAX_CHANGES_BYTES}
  THEN changes ELSE (
    WITH item AS (
      SELECT * FROM ROWS FROM (json_to_recordset(changes) AS (field text, before json, after json))
        WITH ORDINALITY listed (field, before, after, place))
    SELECT CASE WHEN room >= 0 THEN (${LARGEST_OMITTED}) ELSE (${TOP_LEVEL_FIELDS}) END
    FROM (SELECT ${MAX_CHANGES_BYTES} - sum(octet_length(to_json(field)::text) + ${FRAME_BYTES}) AS room FROM item) names
  ) END`;
