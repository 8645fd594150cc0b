-- Tracked tables as a graph, now and in the past.

-- In the order that writers take them, so that the migration cannot deadlock with one.
SELECT tidemark.lock_inbox();
LOCK tidemark.version IN ACCESS EXCLUSIVE MODE;

-- What a node knows of a table -------------------------------------------------------------------------------

CREATE TABLE tidemark.table_graph (
  subject text PRIMARY KEY,
  -- {name, rename, index}, as `track` was given them.
  options jsonb NOT NULL DEFAULT '{}',
  -- When its history holds every row.
  periods tstzmultirange NOT NULL DEFAULT '{}'
);

-- All that a statement on a live table assumes of it. It claims to be immutable, so that Postgres works it out once,
-- when it plans that statement, which it does again after any change of the table. The snapshot can be older than
-- that change, so names are asked of functions that see the present.
CREATE FUNCTION tidemark.served_shape(relation regclass, numbers smallint[]) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  RETURN (SELECT md5(concat_ws(' ', oid, relrowsecurity, row_security_active(oid), ARRAY(
    SELECT ((pg_identify_object_as_address('pg_class'::regclass, relation, attnum)).object_names[3], atttypid, attcollation, attnotnull)
    FROM pg_attribute WHERE attrelid = relation AND attnum = ANY (numbers) AND has_column_privilege(relation, attnum, 'SELECT')
    ORDER BY attnum), ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = relation AND indisvalid ORDER BY 1))) FROM pg_class WHERE oid = relation);
END $$;

-- Every statement on a table checks that its row in tidemark.tracking is the one that the node has read.
CREATE FUNCTION tidemark.revise_table() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  UPDATE tidemark.tracking SET is_active = is_active WHERE subject = coalesce(NEW.subject, OLD.subject);
  RETURN NULL;
END $$;

CREATE TRIGGER revise_table AFTER INSERT OR UPDATE ON tidemark.table_graph FOR EACH ROW EXECUTE FUNCTION tidemark.revise_table();
CREATE TRIGGER revise_table AFTER INSERT OR UPDATE OF fields, lifted_at ON tidemark.erasure FOR EACH ROW
  WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION tidemark.revise_table();
ALTER TABLE tidemark.erasure ENABLE ALWAYS TRIGGER revise_table;

-- The instant of a transaction -------------------------------------------------------------------------------
--
-- A transaction counts from its start, or from the latest start of one that ended before it. So all its versions count
-- from one instant, and never from before those that they build on. Neither holds for `valid_from`.

-- Null if that is `recorded_at`.
ALTER TABLE tidemark.version ADD counts_from timestamptz(3);
-- Of the transactions that have been taken in.
ALTER TABLE tidemark.inbox_state ADD latest_start timestamptz;

-- Earlier history tells of the order of transactions only where they wrote the same row.
DO $$
BEGIN
  PERFORM set_config('tidemark.redacting', 'on', true);
  LOOP
    UPDATE tidemark.version v SET counts_from = late.instant FROM (
      SELECT xact, recorded_at, max(instant) AS instant FROM (
        SELECT xact, recorded_at, counts_from, max(coalesce(counts_from, recorded_at)) OVER (PARTITION BY record_id ORDER BY version) AS instant
        FROM tidemark.version WHERE subject IN (SELECT name FROM tidemark.subject WHERE strpos(name, '.') > 0)) versions
      WHERE instant > coalesce(counts_from, recorded_at) GROUP BY xact, recorded_at) late
    WHERE (v.xact, v.recorded_at) = (late.xact, late.recorded_at) AND strpos(v.subject, '.') > 0;
    EXIT WHEN NOT FOUND;
  END LOOP;
  PERFORM set_config('tidemark.redacting', '', true);
END $$;

-- Short histories are searched through the primary key, so that most writes skip this index.
CREATE INDEX version_by_instant ON tidemark.version (record_id, coalesce(counts_from, recorded_at), version)
  WHERE version > 16 AND strpos(subject, '.') > 0;

-- A tracked row's version at an instant, which may be a removal.
CREATE FUNCTION tidemark.row_at(id text, instant timestamptz) RETURNS SETOF tidemark.version LANGUAGE sql STABLE ROWS 1 AS $$
  (SELECT * FROM tidemark.version v WHERE v.record_id = id COLLATE "C" AND v.version > 16 AND strpos(v.subject, '.') > 0
     AND coalesce(v.counts_from, v.recorded_at) <= instant ORDER BY coalesce(v.counts_from, v.recorded_at) DESC, v.version DESC LIMIT 1)
  UNION ALL
  (SELECT * FROM tidemark.version v WHERE v.record_id = id COLLATE "C" AND v.version <= 16
     AND coalesce(v.counts_from, v.recorded_at) <= instant ORDER BY v.version DESC LIMIT 1)
  LIMIT 1
$$;

-- A redaction's version repeats the one before, whose transaction may have begun later.
CREATE FUNCTION tidemark.follow_last_version() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  SELECT nullif(greatest(NEW.recorded_at, counts_from, recorded_at), NEW.recorded_at) INTO NEW.counts_from
  FROM tidemark.version WHERE record_id = NEW.record_id AND version = NEW.version - 1;
  RETURN NEW;
END $$;

CREATE TRIGGER follow_last_version BEFORE INSERT ON tidemark.version FOR EACH ROW
  WHEN (NEW.cause = 'erased' OR NEW.cause = 'column_ignored') EXECUTE FUNCTION tidemark.follow_last_version();

-- When a table's history is whole ----------------------------------------------------------------------------

CREATE FUNCTION tidemark.open_period() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF OLD.is_scanned AND NOT EXISTS (SELECT FROM tidemark.difference WHERE subject = OLD.subject) THEN
    -- A row that was written during the comparison has no version from before that write.
    INSERT INTO tidemark.table_graph AS known (subject, periods)
    SELECT OLD.subject, tstzmultirange(tstzrange(greatest(date_trunc('milliseconds', OLD.started_at, 'UTC'), (
      SELECT latest_start FROM tidemark.inbox_state WHERE EXISTS (SELECT FROM tidemark.overtaken WHERE subject = OLD.subject)
      ORDER BY turn DESC LIMIT 1)), NULL))
    ON CONFLICT (subject) DO UPDATE SET periods = known.periods + excluded.periods WHERE NOT upper_inf(known.periods);
  END IF;
  RETURN NULL;
END $$;

CREATE TRIGGER open_period AFTER DELETE ON tidemark.comparison FOR EACH ROW EXECUTE FUNCTION tidemark.open_period();

-- A property of each of a key's columns, in order.
CREATE FUNCTION tidemark.key_parts(columns jsonb, property text) RETURNS text[] LANGUAGE sql IMMUTABLE
RETURN ARRAY(SELECT c ->> property FROM jsonb_array_elements(columns) c WHERE c ->> 'key_position' IS NOT NULL ORDER BY c -> 'key_position');

CREATE FUNCTION tidemark.close_period() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF OLD.is_active AND NOT NEW.is_active THEN
    UPDATE tidemark.table_graph SET periods = periods - tstzmultirange(tstzrange(tidemark.transaction_start(), NULL)) WHERE subject = NEW.subject;
  -- Under another key, earlier rows have other ids. A rename changes only names, and a restore only numbers.
  ELSIF tidemark.key_parts(OLD.columns, 'name') <> tidemark.key_parts(NEW.columns, 'name')
    AND tidemark.key_parts(OLD.columns, 'number') <> tidemark.key_parts(NEW.columns, 'number') THEN
    UPDATE tidemark.table_graph SET periods = '{}' WHERE subject = NEW.subject;
  END IF;
  RETURN NULL;
END $$;

CREATE TRIGGER close_period AFTER UPDATE ON tidemark.tracking FOR EACH ROW
  WHEN (OLD.is_active <> NEW.is_active OR OLD.columns <> NEW.columns) EXECUTE FUNCTION tidemark.close_period();

INSERT INTO tidemark.table_graph (subject, periods)
SELECT subject, tstzmultirange(tstzrange(coalesce(began, tidemark.transaction_start()), CASE WHEN NOT is_active THEN coalesce(ended, tidemark.transaction_start()) END))
FROM tidemark.tracking t, LATERAL (SELECT min(valid_from) AS began, max(valid_from) AS ended FROM tidemark.version WHERE subject = t.subject) history
WHERE fingerprint IS NOT NULL OR NOT EXISTS (SELECT FROM tidemark.comparison WHERE subject = t.subject);

-- Indexes of the past ----------------------------------------------------------------------------------------

CREATE TABLE tidemark.past_index (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  subject text NOT NULL,
  -- Three expressions on the version `v`: the text that rows are found by, and the number and the text that order them.
  entry_sql text NOT NULL,
  -- The fields of a document that those read.
  fields text[] NOT NULL,
  -- How far it is built. Null once it is whole.
  last_record_id text COLLATE "C" DEFAULT ''
);
CREATE INDEX past_index_by_subject ON tidemark.past_index (subject);

CREATE TRIGGER revise_table AFTER DELETE ON tidemark.past_index FOR EACH ROW EXECUTE FUNCTION tidemark.revise_table();
CREATE TRIGGER revise_table_when_whole AFTER UPDATE ON tidemark.past_index FOR EACH ROW
  WHEN (NEW.last_record_id IS NULL) EXECUTE FUNCTION tidemark.revise_table();

-- A stretch of time in which a row had one place in an index. Versions that change other columns add none.
CREATE TABLE tidemark.past_entry (
  -- A hash of the index's id and the text that the row is found by.
  term bigint NOT NULL,
  -- tidemark.bucket_of(since, until).
  bucket bigint NOT NULL,
  since timestamptz NOT NULL,
  until timestamptz NOT NULL,
  index_id integer NOT NULL,
  -- The first of the stretch.
  version integer NOT NULL,
  record_id text COLLATE "C" NOT NULL,
  number numeric,
  text text,
  PRIMARY KEY (record_id, index_id, version)
);
CREATE INDEX past_entry_by_term ON tidemark.past_entry (term, bucket, number, text, since, until);

-- Time is cut into buckets of 64 ms, of 64 times that, and so on for seven levels. A stretch that has ended is filed
-- under the smallest that holds it, and one that lasts under 0. So a search for an instant looks into eight buckets,
-- and meets few stretches of other times, however many there are.
CREATE FUNCTION tidemark.bucket_at(instant timestamptz, level integer) RETURNS bigint LANGUAGE sql STABLE
RETURN (((date_part('epoch', instant) * 1000)::bigint >> 6 * level) << 3) + level;

CREATE FUNCTION tidemark.bucket_of(since timestamptz, until timestamptz) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
  FOR level IN 1..7 LOOP
    EXIT WHEN until = 'infinity';
    IF tidemark.bucket_at(since, level) = tidemark.bucket_at(until, level) THEN
      RETURN tidemark.bucket_at(since, level);
    END IF;
  END LOOP;
  RETURN 0;
END $$;

CREATE FUNCTION tidemark.buckets_at(instant timestamptz) RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
  buckets bigint[] := '{0}';
BEGIN
  FOR level IN 1..7 LOOP
    buckets := buckets || tidemark.bucket_at(instant, level);
  END LOOP;
  RETURN buckets;
END $$;

-- These two take a value as documents spell it, and give a number that never falls as the value rises.

CREATE FUNCTION tidemark.uuid_number(spelt text) RETURNS numeric LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
  digits text := replace(spelt, '-', '');
BEGIN
  RETURN (('x' || left(digits, 11))::bit(44)::bigint::numeric * 17592186044416 + ('x' || substr(digits, 12, 11))::bit(44)::bigint)
    * 1099511627776 + ('x' || right(digits, 10))::bit(40)::bigint;
END $$;

CREATE FUNCTION tidemark.time_number(spelt text) RETURNS numeric LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
  RETURN CASE WHEN spelt LIKE '-%' OR spelt LIKE '% BC' THEN -1 WHEN spelt = 'infinity' OR strpos(spelt, '-') > 5 THEN 1e20
    ELSE rpad(translate(spelt, '-T:.Z', ''), 20, '0')::numeric END;
END $$;

-- Enters the versions of some records of a table, from the given numbers on, in its indexes or in only some of them.
-- An index that is being built takes only the records that it has reached. The caller has locked the inbox.
CREATE FUNCTION tidemark.index_versions(of_subject text, ids text[], firsts integer[], only_indexes integer[] DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off
SET enable_mergejoin = off SET jit = off SET work_mem = '32MB' AS $$
DECLARE
  entries text := (SELECT string_agg(format('(%s, %L, %s)', id, last_record_id, entry_sql), ', ')
    FROM tidemark.past_index WHERE subject = of_subject AND (id = ANY (only_indexes)) IS NOT FALSE);
BEGIN
  IF entries IS NULL THEN
    RETURN;
  END IF;
  EXECUTE format($code$
    WITH placed AS MATERIALIZED (
      SELECT v.record_id, i.index_id, v.version, v.version >= due.first AS is_due, coalesce(v.counts_from, v.recorded_at) AS since,
        CASE WHEN v.removal IS NULL THEN hashtextextended(i.term COLLATE "C", i.index_id) END AS term, i.number, i.text
      FROM unnest($1, $2) due (id, first),
        LATERAL (SELECT * FROM tidemark.version WHERE record_id = due.id COLLATE "C" AND version >= due.first - 1 OFFSET 0) v,
        LATERAL (VALUES %s) i (index_id, reached, term, number, text)
      WHERE i.reached IS NULL OR v.record_id <= i.reached
    ), moves AS MATERIALIZED (
      SELECT *, lead(since, 1, 'infinity') OVER by_row AS until, row_number() OVER by_row = 1 AS is_first FROM (
        SELECT *, (term, number, text) IS DISTINCT FROM (lag(term) OVER by_row, lag(number) OVER by_row, lag(text) OVER by_row) AS is_move
        FROM placed WINDOW by_row AS (PARTITION BY record_id, index_id ORDER BY version)) compared
      WHERE is_due AND is_move WINDOW by_row AS (PARTITION BY record_id, index_id ORDER BY version ROWS UNBOUNDED PRECEDING)
    ), ended AS (
      UPDATE tidemark.past_entry e SET until = lasting.until, bucket = tidemark.bucket_of(e.since, lasting.until) FROM (
        SELECT last.place, m.since AS until FROM moves m, LATERAL (SELECT ctid AS place, until FROM tidemark.past_entry
          WHERE record_id = m.record_id AND index_id = m.index_id AND version < m.version ORDER BY version DESC LIMIT 1) last
        WHERE m.is_first AND m.version > 1 AND last.until = 'infinity' OFFSET 0) lasting
      WHERE e.ctid = lasting.place
    )
    INSERT INTO tidemark.past_entry (term, bucket, since, until, index_id, version, record_id, number, text)
    SELECT term, CASE until WHEN 'infinity' THEN 0 ELSE tidemark.bucket_of(since, until) END, since, until, index_id, version, record_id, number, text
    FROM moves WHERE term IS NOT NULL AND since < until
      -- A redaction that these versions set off has entered them already.
      AND (version = 1 AND $3 OR NOT EXISTS (SELECT FROM tidemark.past_entry e
        WHERE (e.record_id, e.index_id, e.version) = (moves.record_id, moves.index_id, moves.version) OFFSET 0))
  $code$, entries) USING ids, firsts, only_indexes IS NOT NULL;
END $$;

-- Builds the next batch of a table's unfinished indexes. False if it has none.
CREATE FUNCTION tidemark.continue_past_indexes(of_subject text) RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
  -- Counted in versions, since a record may have very many.
  batch_size CONSTANT integer := 3000;
  reached text;
  ids text[];
  behind integer[];
BEGIN
  PERFORM tidemark.lock_inbox();
  SELECT last_record_id, array_agg(id) INTO reached, behind FROM tidemark.past_index
  WHERE subject = of_subject AND last_record_id IS NOT NULL GROUP BY 1 ORDER BY 1 LIMIT 1;
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  SELECT array_agg(DISTINCT record_id), CASE WHEN count(*) = batch_size THEN max(record_id) END INTO ids, reached FROM (
    SELECT record_id FROM tidemark.version
    WHERE record_id > reached COLLATE "C" AND record_id >= of_subject || ':' AND record_id < of_subject || ';'
    ORDER BY record_id LIMIT batch_size) batch;
  UPDATE tidemark.past_index SET last_record_id = reached WHERE id = ANY (behind);
  PERFORM tidemark.index_versions(of_subject, ids, array_fill(1, ARRAY[coalesce(cardinality(ids), 0)]), behind);
  RETURN true;
END $$;

-- An entry holds values of a row, so it must follow a redaction.
CREATE FUNCTION tidemark.index_redacted() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
  redacted record;
BEGIN
  FOR redacted IN
    SELECT subject, array_agg(DISTINCT record_id) AS ids FROM (
      SELECT subject, record_id FROM (SELECT 1 AS side, * FROM old_versions UNION ALL SELECT -1, * FROM new_versions) v,
        LATERAL (SELECT DISTINCT unnest(fields) AS field FROM tidemark.past_index WHERE subject = v.subject) indexed
      WHERE strpos(subject, '.') > 0 GROUP BY subject, record_id, version, removal, field, document -> field HAVING sum(side) <> 0) changed
    GROUP BY subject
  LOOP
    DELETE FROM tidemark.past_entry WHERE record_id = ANY (redacted.ids);
    PERFORM tidemark.index_versions(redacted.subject, redacted.ids, array_fill(1, ARRAY[cardinality(redacted.ids)]));
  END LOOP;
  RETURN NULL;
END $$;

CREATE TRIGGER index_redacted AFTER UPDATE ON tidemark.version REFERENCING OLD TABLE AS old_versions NEW TABLE AS new_versions
  EXECUTE FUNCTION tidemark.index_redacted();
ALTER TABLE tidemark.version ENABLE ALWAYS TRIGGER index_redacted;

-- Taking in notes, which now also gives each version its instant and its entries -----------------------------

CREATE OR REPLACE FUNCTION tidemark.append_notes(subjects text[], difference_batch integer DEFAULT NULL) RETURNS bigint LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off
SET enable_mergejoin = off SET jit = off SET work_mem = '32MB' AS $$
DECLARE
  state tidemark.inbox_state := (SELECT s FROM tidemark.inbox_state s ORDER BY turn DESC LIMIT 1);
  -- A clock that was once wrong must not hold every later transaction in the future.
  earliest timestamptz := CASE WHEN state.latest_start > clock_timestamp() THEN tidemark.transaction_start() ELSE state.latest_start END;
  result record;
BEGIN
  PERFORM set_config('tidemark.wrote', 'on', true), set_config('tidemark.taking_in', 'on', true);
  WITH noted AS (
    DELETE FROM tidemark.inbox USING (
      SELECT place FROM tidemark.waiting_note
      WHERE difference_batch IS NULL AND subject = ANY (subjects)
        -- A restored note can have this transaction's id.
        AND (xact <> pg_current_xact_id() OR started_at <> now()) OFFSET 0) waiting
    WHERE ctid = waiting.place RETURNING inbox.*
  ), differing AS (
    DELETE FROM tidemark.difference WHERE subject = subjects[1] AND batch = difference_batch RETURNING *
  ), missed AS (
    UPDATE tidemark.tracking t SET missed = lost.reason, fingerprint = NULL
    FROM (SELECT subject, min(reason) AS reason FROM noted WHERE record_id IS NULL GROUP BY subject) lost WHERE t.subject = lost.subject
  ), overtaking AS (
    INSERT INTO tidemark.overtaken SELECT subject, record_id FROM noted
    WHERE record_id IS NOT NULL AND subject = ANY (ARRAY(SELECT subject FROM tidemark.comparison)) ON CONFLICT DO NOTHING
  ), ordered AS (
    -- A transaction writes its last note after the commit of any that it built on.
    SELECT *, greatest(earliest, max(started_at) OVER (ORDER BY era, last_position)) AS counts_from FROM (
      SELECT *, array_position(ARRAY(SELECT server FROM noted GROUP BY server ORDER BY min(started_at)), server) AS era,
        max(position) OVER (PARTITION BY xact, server) AS last_position
      FROM noted WHERE record_id IS NOT NULL) ended
  ), counted AS (
    SELECT *, count(*) OVER by_transaction AS notes, first_value(file) OVER by_transaction AS last_file FROM ordered
    WINDOW by_transaction AS (PARTITION BY record_id, xact, server ORDER BY position DESC
      ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
  ), outcome AS (
    SELECT era, position, xact, started_at, counts_from, subject, record_id, cause, actor, reason, document FROM counted WHERE notes = 1
    UNION ALL (
      -- A nested statement's triggers fire before those of the statement around it, so the last note need not be the last
      -- write. What a transaction leaves is the tuple that it made and did not end.
      SELECT DISTINCT ON (record_id, xact, era) era, position, xact, started_at, counts_from, subject, record_id, cause, actor, reason,
        CASE WHEN is_left THEN document END
      FROM (SELECT counted.*, made = 1 AND sum(made) OVER (PARTITION BY record_id, xact, era, place) > 0 AS is_left
            FROM counted, LATERAL (VALUES (new_place, 1), (old_place, -1)) tuples (place, made)
            WHERE notes > 1 AND file = last_file AND place IS NOT NULL) tuples
      ORDER BY record_id, xact, era, is_left DESC, position DESC)
    UNION ALL
    SELECT 0, '0/0', xact, started_at, started_at, subject, record_id, cause, actor, reason, document
    FROM differing JOIN tidemark.comparison USING (subject)
    WHERE NOT EXISTS (SELECT FROM tidemark.overtaken WHERE (subject, record_id) = (differing.subject, differing.record_id) OFFSET 0)
  ), with_erasures AS (
    SELECT subject FROM (SELECT subject FROM noted UNION SELECT subjects[1] OFFSET 0) taken WHERE tidemark.has_erasures(subject)
  ), compared AS (
    SELECT admitted.*, last.version AS last_version, last.valid_from AS last_valid_from, last.created_at,
      coalesce(last.counts_from, last.recorded_at) AS last_counts_from,
      lag(admitted.document, 1, CASE WHEN last.removal IS NULL THEN last.document END) OVER by_record AS previous
    FROM (SELECT era, position, xact, date_trunc('milliseconds', started_at, 'UTC') AS started_at, subject, record_id, cause, actor,
            date_trunc('milliseconds', counts_from, 'UTC') AS counts_from,
            reason, CASE WHEN subject = ANY (ARRAY(TABLE with_erasures))
              THEN tidemark.admitted_document(subject, record_id, document) ELSE document END AS document
          FROM outcome ORDER BY record_id, era, position OFFSET 0) admitted
    LEFT JOIN LATERAL (SELECT * FROM tidemark.version WHERE record_id = admitted.record_id ORDER BY version DESC LIMIT 1) last ON true
    WINDOW by_record AS (PARTITION BY admitted.record_id ORDER BY era, position)
  ), changed AS (
    -- Concatenating takes a document out of its compression, for its size.
    SELECT *, row_number() OVER (PARTITION BY record_id ORDER BY era, position) AS step,
      pg_column_size(coalesce(document, previous) || '{}') AS size
    FROM compared WHERE document IS DISTINCT FROM previous
  ), dated AS (
    -- A version starts with its transaction, and at least a millisecond after the one before.
    SELECT *, coalesce(last_version, 0) + step::integer AS version, step * interval '1 millisecond'
      + greatest(last_valid_from, max(started_at - step * interval '1 millisecond') OVER by_record) AS valid_from,
      first_value(started_at) OVER by_record AS first_started_at,
      greatest(last_counts_from, max(counts_from) OVER by_record) AS instant
    FROM changed WINDOW by_record AS (PARTITION BY record_id ORDER BY era, position ROWS UNBOUNDED PRECEDING)
  ), versions AS (
    INSERT INTO tidemark.version (record_id, version, subject, valid_from, recorded_at, created_at, updated_at,
                                  xact, cause, actor, reason, removal, size, document, counts_from)
    SELECT record_id, version, subject, valid_from, started_at, coalesce(created_at, first_started_at), valid_from,
      xact, coalesce(nullif(cause, ''), 'sql'), actor, reason, CASE WHEN document IS NULL THEN 'deleted' END, size,
      coalesce(document, previous), nullif(instant, started_at)
    FROM dated
  ), queued AS (
    INSERT INTO tidemark.pending (record_ids, versions, weight)
    SELECT array_agg(record_id ORDER BY through), array_agg(version ORDER BY through), sum(size + 500)
    FROM (SELECT record_id, version, size, sum(size + 500) OVER (ORDER BY era, position ROWS UNBOUNDED PRECEDING) AS through FROM dated) weighed
    GROUP BY through / 1000000 ORDER BY through / 1000000
  ), indexed AS (
    SELECT jsonb_object_agg(subject, ARRAY(SELECT DISTINCT unnest(fields) FROM tidemark.past_index i WHERE i.subject = taken.subject)) AS fields
    FROM (SELECT DISTINCT subject FROM dated) taken
  ), moved AS (
    SELECT subject, record_id, min(version) AS version FROM dated
    WHERE (TABLE indexed) -> subject <> '[]' AND (document IS NULL OR previous IS NULL OR EXISTS (
      SELECT FROM jsonb_array_elements_text((TABLE indexed) -> subject) field WHERE document -> field IS DISTINCT FROM previous -> field))
    GROUP BY subject, record_id
  )
  SELECT * INTO result FROM (SELECT count(*) AS appended, max(instant) AS latest_start FROM dated) made,
    (SELECT array_agg(subject) AS subjects, array_agg(record_id) AS ids, array_agg(version) AS versions FROM moved) moves;

  IF result.latest_start > coalesce(earliest, '-infinity') THEN
    INSERT INTO tidemark.inbox_state VALUES (coalesce(state.turn, 0), '0', '{}', NULL, result.latest_start)
    ON CONFLICT (turn) DO UPDATE SET latest_start = excluded.latest_start;
  END IF;
  PERFORM tidemark.index_versions(subject, array_agg(id), array_agg(version))
  FROM unnest(result.subjects, result.ids, result.versions) moved (subject, id, version) GROUP BY subject;
  RETURN result.appended;
END $$;
