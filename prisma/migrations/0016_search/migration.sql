-- The search index moves out of the subjects' tables, into segments that src/search writes and each node reads.

-- In the order that writers take them, so that the migration cannot deadlock with one.
DO $$
DECLARE
  subject text;
BEGIN
  FOR subject IN SELECT relname FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid
    WHERE tgname = 'words_insert' AND relnamespace = 'tidemark'::regnamespace ORDER BY 1 DESC
  LOOP
    EXECUTE format($code$
      DROP TRIGGER words_insert ON tidemark.%1$I;
      DROP TRIGGER words_update ON tidemark.%1$I;
      DROP INDEX tidemark.%1$s_labels, tidemark.%1$s_closes_soonest, tidemark.%1$s_recently_updated, tidemark.%1$s_amount_desc;
      ALTER TABLE tidemark.%1$I DROP words;
    $code$, subject);
  END LOOP;
END $$;

DROP INDEX tidemark.subsidy_instrument_type;
DROP FUNCTION tidemark.index_words, tidemark.words, tidemark.words_query, tidemark.fold, tidemark.language, tidemark.labels;

CREATE OR REPLACE PROCEDURE tidemark.install_search(subject text) LANGUAGE plpgsql AS $$
BEGIN
  -- Compressing an ordinary row would cost more than the space is worth.
  EXECUTE format('ALTER TABLE tidemark.%1$I SET (toast_tuple_target = 8160); CREATE INDEX %1$s_source ON tidemark.%1$I (source)', subject);
END $$;

-- In any snapshot, each record's last version is in a segment or in this queue.
CREATE TABLE tidemark.search_queue (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  subject text NOT NULL,
  record_ids text[] NOT NULL,
  versions integer[] NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

-- A segment never changes. src/search/index/encoding.ts has the format.
CREATE TABLE tidemark.search_segment (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  subject text NOT NULL,
  weight bigint NOT NULL,
  record_ids text[] NOT NULL,
  versions integer[] NOT NULL,
  -- Some of those, as {id: version}, which tell how much of the segment is out of date.
  sample jsonb NOT NULL,
  header text NOT NULL,
  numbers bytea NOT NULL
);

-- A stretch of a segment's sorted terms, with the places where they occur.
CREATE TABLE tidemark.search_block (
  segment_id bigint REFERENCES tidemark.search_segment ON DELETE CASCADE,
  number integer,
  terms text NOT NULL,
  places bytea NOT NULL,
  PRIMARY KEY (segment_id, number)
) WITH (toast_tuple_target = 8160);

ALTER TABLE tidemark.search_queue ALTER record_ids SET STORAGE EXTERNAL, ALTER versions SET STORAGE EXTERNAL;
ALTER TABLE tidemark.search_segment ALTER numbers SET STORAGE EXTERNAL;
ALTER TABLE tidemark.search_block ALTER terms SET STORAGE EXTERNAL, ALTER places SET STORAGE EXTERNAL;

CREATE FUNCTION tidemark.queue_for_search() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  INSERT INTO tidemark.search_queue (subject, record_ids, versions)
  SELECT subject, NEW.record_ids, NEW.versions FROM tidemark.source WHERE id = split_part(NEW.record_ids[1], ':', 1) COLLATE "C";
  RETURN NULL;
END $$;

-- Only a tracked row's id has a dot before its first colon.
CREATE TRIGGER queue_for_search AFTER INSERT ON tidemark.pending FOR EACH ROW
  WHEN (NEW.closing_soon_at IS NULL AND strpos(split_part(NEW.record_ids[1], ':', 1), '.') = 0)
  EXECUTE FUNCTION tidemark.queue_for_search();

-- Has a subject's records indexed afresh.
CREATE PROCEDURE tidemark.reindex(subject_name text) LANGUAGE plpgsql AS $$
BEGIN
  -- Waits for the segments that are being written.
  PERFORM FROM tidemark.subject WHERE name = subject_name FOR NO KEY UPDATE;
  -- One statement, so that it deletes nothing which it does not queue again.
  WITH segments AS (DELETE FROM tidemark.search_segment WHERE subject = subject_name),
    chunks AS (DELETE FROM tidemark.search_queue WHERE subject = subject_name)
  INSERT INTO tidemark.search_queue (subject, record_ids, versions)
  SELECT subject_name, array_agg(record_id), array_agg(version)
  FROM (SELECT record_id, max(version) AS version, row_number() OVER (ORDER BY record_id) / 1024 AS chunk
    FROM tidemark.version WHERE subject = subject_name GROUP BY record_id) last
  GROUP BY chunk ORDER BY chunk;
END $$;

DO $$
DECLARE
  subject_name text;
BEGIN
  FOR subject_name IN SELECT DISTINCT subject FROM tidemark.source LOOP
    CALL tidemark.reindex(subject_name);
  END LOOP;
END $$;

-- Any segment that lists an erased record may hold its words, so its records are indexed again.
-- An erasure holds its subject's row, which keeps segments from being written meanwhile.
CREATE FUNCTION tidemark.erase_from_search() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF TG_OP = 'INSERT' THEN
    WITH dropped AS (
      DELETE FROM tidemark.search_segment WHERE subject = NEW.subject AND (NEW.record_id IS NULL OR NEW.record_id = ANY (record_ids))
      RETURNING subject, record_ids, versions)
    INSERT INTO tidemark.search_queue (subject, record_ids, versions) TABLE dropped;
  ELSE
    UPDATE tidemark.search_queue SET record_ids = array_replace(record_ids, OLD.record_id, NEW.record_id)
    WHERE OLD.record_id = ANY (record_ids);
  END IF;
  RETURN NULL;
END $$;

CREATE TRIGGER erase_from_search AFTER INSERT OR UPDATE OF record_id ON tidemark.erasure
  FOR EACH ROW EXECUTE FUNCTION tidemark.erase_from_search();

-- Bulk loaders turn ordinary triggers off with session_replication_role.
ALTER TABLE tidemark.pending ENABLE ALWAYS TRIGGER queue_for_search;
ALTER TABLE tidemark.erasure ENABLE ALWAYS TRIGGER erase_from_search;

-- Events are tagged with the NUTS regions that hold theirs, as src/feed/selection.ts now does.
SELECT set_config('tidemark.redacting', 'on', true);
UPDATE tidemark.event SET tags = tags || ARRAY(
  SELECT left(tag, length) FROM unnest(tags) tag, generate_series(9, length(tag) - 1) length WHERE tag ~ nuts
  EXCEPT SELECT unnest(tags))
FROM (VALUES ('^region=((AL|AT|BA|BE|BG|CH|CY|CZ|DE|DK|EE|EL|ES|FI|FR|HR|HU|IE|IS|IT|LI|LT|LU|LV|ME|MK|MT|NL|NO|PL|PT|RO|RS'
  '|SE|SI|SK|TR|UA|UK|XK)[0-9Z]|DE[A-G]|FR[B-MY]|IT[C-I]|TR[A-C]|UK[C-N])[0-9A-Z]{0,2}$')) pattern (nuts)
WHERE EXISTS (SELECT FROM unnest(tags) tag WHERE tag LIKE 'region=%' AND tag ~ nuts);
SELECT set_config('tidemark.redacting', '', true);
