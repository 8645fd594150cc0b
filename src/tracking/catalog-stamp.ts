import { onlyRow, type Reader } from "../db/sql.ts";
import { withPartitionsSql } from "../tables/catalog-sql.ts";

// A catalog row that changes gets a new xmin. ANALYZE and VACUUM write theirs in place, so they do not count.
const STAMP = `
  WITH RECURSIVE tables AS MATERIALIZED (
    SELECT tidemark.find_table(id)::oid AS oid FROM tidemark.tracking WHERE is_active),
  columns AS MATERIALIZED (
    SELECT a.* FROM tables, LATERAL (SELECT xmin, atttypid FROM pg_attribute WHERE attrelid = tables.oid AND attnum > 0 OFFSET 0) a),
  types AS (
    SELECT DISTINCT atttypid AS oid FROM columns
    UNION SELECT part FROM types JOIN pg_type t USING (oid), LATERAL (VALUES (t.typbasetype), (t.typelem)) parts (part))
  SELECT count(*) || ' ' || coalesce(sum(hashtext(xmin::text)), 0) AS stamp FROM (
    SELECT xmin FROM tidemark.tracking UNION ALL SELECT xmin FROM tidemark.subject UNION ALL SELECT xmin FROM columns
    UNION ALL SELECT own.xmin FROM tables, LATERAL (
      SELECT xmin FROM pg_class WHERE oid = tables.oid
      UNION ALL SELECT xmin FROM pg_constraint WHERE conrelid = ANY (ARRAY(${withPartitionsSql("tables.oid")}))
      UNION ALL SELECT (SELECT xmin FROM pg_description WHERE objoid = c.oid LIMIT 1) FROM pg_constraint c WHERE conrelid = tables.oid
      UNION ALL SELECT xmin FROM pg_index WHERE indrelid = tables.oid
      UNION ALL SELECT xmin FROM pg_description WHERE objoid = tables.oid OFFSET 0) own
    UNION ALL SELECT own.xmin FROM types, LATERAL (
      SELECT xmin FROM pg_type WHERE oid = types.oid
      UNION ALL SELECT xmin FROM pg_enum WHERE enumtypid = types.oid
      UNION ALL SELECT xmin FROM pg_description WHERE objoid = types.oid OFFSET 0) own
    UNION ALL SELECT xmin FROM pg_namespace
      WHERE oid IN (SELECT (SELECT relnamespace FROM pg_class WHERE oid = tables.oid) FROM tables)) catalog`;

/** Changes whenever the tracking or the definition of a tracked table does. It takes no lock on any of them. */
export const readCatalogStamp = async (db: Reader) => (await onlyRow(db.lookup<{ stamp: string }>(STAMP))).stamp;
