-- Subjects, their append-only versions, and the code that every subject's trigger runs.

CREATE TABLE tidemark.subject (
  name text PRIMARY KEY,
  -- A private subject is served to admins only.
  public boolean NOT NULL
);

CREATE TABLE tidemark.version (
  valid_from timestamptz(3) NOT NULL,
  recorded_at timestamptz(3) NOT NULL,
  -- The record's own two dates, as of this version.
  created_at timestamptz(3) NOT NULL,
  updated_at timestamptz(3) NOT NULL,
  xact xid8 NOT NULL,
  version integer NOT NULL,
  -- Of the document, uncompressed: bounds batches and caches.
  size integer NOT NULL,
  -- Short enough for every index that the publisher writes.
  record_id text COLLATE "C" NOT NULL CHECK (octet_length(record_id) <= 2000),
  subject text NOT NULL,
  cause text NOT NULL,
  removal text,
  canonical_id text,
  -- Kept by a removal, so that a restored record answers to the clock as it did before.
  declared_status text,
  -- Kept by a removal, so that a tracked row that its transaction puts back gets its two dates back.
  row_dates timestamptz[],
  document jsonb NOT NULL,
  PRIMARY KEY (record_id, version)
);

CREATE INDEX version_first ON tidemark.version (subject, record_id) INCLUDE (valid_from) WHERE version = 1;
-- Short histories are searched through the primary key, so that most writes skip this index.
CREATE INDEX version_by_time ON tidemark.version (record_id, valid_from) WHERE version > 16;

-- Versions that await the publisher, in chunks.
CREATE TABLE tidemark.pending (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  record_ids text[] NOT NULL,
  versions integer[] NOT NULL,
  weight bigint NOT NULL,
  -- Set when the chunk is closing_soon events on versions that exist already.
  closing_soon_at timestamptz(3)
) WITH (autovacuum_vacuum_scale_factor = 0, vacuum_truncate = false);
ALTER TABLE tidemark.pending ALTER record_ids SET STORAGE EXTERNAL, ALTER versions SET STORAGE EXTERNAL;

CREATE FUNCTION tidemark.transaction_start() RETURNS timestamptz LANGUAGE sql STABLE
RETURN date_trunc('milliseconds', now(), 'UTC');

-- Tidemark's own writers describe themselves in transaction-local settings. Null for anyone else.
CREATE FUNCTION tidemark.setting(name text) RETURNS text LANGUAGE sql STABLE
RETURN nullif(current_setting('tidemark.' || name, true), '');

CREATE FUNCTION tidemark.write_time() RETURNS timestamptz LANGUAGE sql STABLE
RETURN least(tidemark.setting('valid_from')::timestamptz, tidemark.transaction_start());

-- The time counts too, because transaction ids start again in a database restored from a dump.
CREATE FUNCTION tidemark.is_uncommitted(xact xid8, recorded_at timestamptz) RETURNS boolean LANGUAGE sql STABLE
RETURN xact = pg_current_xact_id() AND recorded_at = tidemark.transaction_start();

CREATE FUNCTION tidemark.iso(instant timestamptz) RETURNS text LANGUAGE sql STABLE
RETURN to_char(instant AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"');

CREATE FUNCTION tidemark.refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE '% on %.% is refused: %', TG_OP, TG_TABLE_SCHEMA, TG_TABLE_NAME, TG_ARGV[0] USING ERRCODE = 'restrict_violation';
END $$;

CREATE TRIGGER refuse_rewrite BEFORE UPDATE OR TRUNCATE ON tidemark.version
  EXECUTE FUNCTION tidemark.refuse('history is append-only');
CREATE TRIGGER refuse_delete BEFORE DELETE ON tidemark.version
  FOR EACH ROW WHEN (NOT tidemark.is_uncommitted(OLD.xact, OLD.recorded_at))
  EXECUTE FUNCTION tidemark.refuse('history is append-only');

-- NOTIFY makes commits queue for one lock, so of the commits within 5 ms only the first sends it.
-- A woken publisher looks again shortly after, and finds the others.
CREATE UNLOGGED SEQUENCE tidemark.last_wake;

CREATE FUNCTION tidemark.wake_publisher() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  now_ms bigint := date_part('epoch', clock_timestamp()) * 1000;
BEGIN
  IF abs(now_ms - coalesce(pg_sequence_last_value('tidemark.last_wake'), 0)) >= 5 THEN
    PERFORM setval('tidemark.last_wake', now_ms), pg_notify('tidemark_pending', '');
  END IF;
  RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER wake_publisher AFTER INSERT ON tidemark.pending
  DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION tidemark.wake_publisher();

-- The PL/pgSQL statements that append a subject's versions. They are generated, and not called,
-- because only a trigger's own function sees its transition tables.
--
-- `touched` is a query for (id, document, <kept>): each record that a statement may have
-- changed, once, with its document as the table holds it now, or null if it is gone. Transition rows
-- would not do: a nested trigger may have changed them since.
-- `same_content` compares `touched.document` with `last.document`, bookkeeping aside.
-- `kept` is the column that a removal keeps. With a null `subject`, `touched` has that column too.
CREATE FUNCTION tidemark.versioning_code(
  subject text, touched text, same_content text DEFAULT 'false', kept text DEFAULT 'declared_status')
RETURNS text LANGUAGE sql IMMUTABLE RETURN format($code$
  -- An old snapshot still sees a row that was deleted since, and not the version that removed it.
  IF current_setting('transaction_isolation') <> 'read committed' THEN
    IF EXISTS (SELECT FROM (%2$s) touched GROUP BY id HAVING count(*) > 1) THEN
      RAISE 'could not serialize access due to concurrent delete' USING ERRCODE = 'serialization_failure';
    END IF;
  END IF;

  -- One version per transaction: take back its earlier one, and compare with what was committed.
  IF tidemark.setting('wrote') IS NULL THEN
    PERFORM set_config('tidemark.wrote', 'on', true);
  ELSE
    DELETE FROM tidemark.version WHERE ctid = ANY (ARRAY(
      SELECT last.ctid FROM (%2$s) touched, LATERAL (
        SELECT v.ctid, v.xact, v.recorded_at FROM tidemark.version v
        WHERE v.record_id = touched.id COLLATE "C" ORDER BY v.version DESC LIMIT 1) last
      WHERE tidemark.is_uncommitted(last.xact, last.recorded_at)));
  END IF;

  WITH appended AS (
    INSERT INTO tidemark.version (record_id, version, subject, valid_from, recorded_at, created_at, updated_at,
                                  xact, cause, removal, canonical_id, %4$I, size, document)
    SELECT touched.id, coalesce(last.version, 0) + 1, %1$s, next.valid_from, writer.started_at,
      coalesce(last.created_at, next.valid_from),
      CASE WHEN last.removal IS NULL AND %3$s THEN last.updated_at ELSE next.valid_from END,
      writer.xact, writer.cause,
      CASE WHEN touched.document IS NULL THEN coalesce(writer.removal, 'deleted') END,
      CASE WHEN touched.document IS NULL THEN writer.canonical_id END,
      CASE WHEN touched.document IS NULL THEN touched.%4$I END,
      coalesce(pg_column_size(touched.document), last.size), coalesce(touched.document, last.document)
    FROM (SELECT tidemark.write_time() AS valid_from, tidemark.transaction_start() AS started_at,
            pg_current_xact_id() AS xact, coalesce(tidemark.setting('cause'), 'sql') AS cause,
            tidemark.setting('removal') AS removal, tidemark.setting('canonical_id') AS canonical_id OFFSET 0) writer
    CROSS JOIN LATERAL (SELECT * FROM (%2$s) once WHERE writer.cause IS NOT NULL OFFSET 0) touched
    LEFT JOIN LATERAL (
      SELECT v.* FROM tidemark.version v
      WHERE v.record_id = touched.id COLLATE "C" ORDER BY v.version DESC LIMIT 1) last ON true
    CROSS JOIN LATERAL (
      SELECT greatest(writer.valid_from, last.valid_from + interval '1 millisecond') AS valid_from) next
    WHERE CASE
      WHEN touched.document IS NOT NULL THEN last.removal IS NOT NULL OR touched.document IS DISTINCT FROM last.document
      WHEN last.removal IS NULL THEN last.version IS NOT NULL
      ELSE writer.removal IS NOT NULL
        AND (writer.removal, writer.canonical_id) IS DISTINCT FROM (last.removal, last.canonical_id)
    END
    RETURNING record_id, version, size + 500 AS weight
  )
  INSERT INTO tidemark.pending (record_ids, versions, weight)
  SELECT array_agg(record_id), array_agg(version), sum(weight)
  FROM (SELECT *, sum(weight) OVER (ROWS UNBOUNDED PRECEDING) / 1000000 AS chunk FROM appended) weighed
  GROUP BY chunk;
$code$, coalesce(quote_literal(subject), 'touched.subject'), touched, same_content, kept);

-- The number of the version in force at an instant.
CREATE FUNCTION tidemark.version_at(id text, instant timestamptz) RETURNS TABLE (version integer)
LANGUAGE sql STABLE ROWS 1 AS $$
  (SELECT v.version FROM tidemark.version v
   WHERE v.record_id = id COLLATE "C" AND v.version > 16 AND v.valid_from <= instant ORDER BY v.valid_from DESC LIMIT 1)
  UNION ALL
  (SELECT v.version FROM tidemark.version v
   WHERE v.record_id = id COLLATE "C" AND v.version <= 16 AND v.valid_from <= instant ORDER BY v.version DESC LIMIT 1)
  ORDER BY 1 DESC LIMIT 1
$$;
