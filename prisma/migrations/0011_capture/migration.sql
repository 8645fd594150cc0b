-- Capturing tracked tables. A trigger only notes each written row in an inbox. Versions are worked out from the notes
-- later, outside the writer's transaction.

-- The inbox ----------------------------------------------------------------------------------------------

ALTER TABLE tidemark.tracking
  -- The row outlasts `untrack`, so that tracking the table again serves no more than before.
  ADD is_active boolean NOT NULL DEFAULT true,
  -- Why the notes of this table cannot be taken in. They wait, and other tables go on.
  ADD failure text,
  -- Why a write could not be noted, until a comparison has made up for it.
  ADD missed text;

CREATE TABLE tidemark.inbox (
  xact xid8 NOT NULL DEFAULT pg_current_xact_id(),
  started_at timestamptz NOT NULL DEFAULT now(),
  -- These two order the notes of a row. A sequence would change what lastval() gives the application, and log
  -- positions alone start again in a restored database.
  server timestamptz DEFAULT pg_postmaster_start_time(),
  position pg_lsn NOT NULL DEFAULT pg_current_wal_insert_lsn(),
  -- The table's file, and the places in it of the tuple that the write ended and the one that it made.
  file oid,
  old_place tid,
  new_place tid,
  subject text NOT NULL,
  -- Null if the write could not be noted. `reason` then says why.
  record_id text COLLATE "C",
  cause text DEFAULT current_setting('tidemark.cause', true),
  actor text DEFAULT tidemark.actor(),
  reason text DEFAULT tidemark.reason(),
  -- The served columns. Null if the row is gone.
  document jsonb
) WITH (autovacuum_vacuum_scale_factor = 0, vacuum_truncate = false);
CREATE INDEX inbox_by_transaction ON tidemark.inbox (xact);
-- For a database that publishes all its tables.
ALTER TABLE tidemark.inbox REPLICA IDENTITY FULL;

-- The transactions that may still have notes. Readers skip the others' dead rows, which an old snapshot keeps.
CREATE TABLE tidemark.inbox_state (
  -- Rises with each change, so the live row is the last in the index.
  turn bigint PRIMARY KEY,
  next_xact xid8 NOT NULL,
  open_xacts xid8[] NOT NULL,
  -- The rest holds only while this is tidemark.inbox_stamp().
  stamp text
) WITH (autovacuum_vacuum_scale_factor = 0, vacuum_truncate = false);
INSERT INTO tidemark.inbox_state VALUES (0, '0', '{}', NULL);

-- Changes with a restore, after which transaction ids mean something else.
CREATE FUNCTION tidemark.inbox_stamp() RETURNS text LANGUAGE sql STABLE
RETURN date_part('epoch', pg_postmaster_start_time())::bigint::text || ' ' || 'tidemark.inbox'::regclass::oid::text;

CREATE VIEW tidemark.waiting_note AS
SELECT note.* FROM (SELECT * FROM tidemark.inbox_state ORDER BY turn DESC LIMIT 1) state, LATERAL (
  SELECT ctid AS place, * FROM tidemark.inbox WHERE xact >= CASE state.stamp WHEN tidemark.inbox_stamp() THEN state.next_xact ELSE '0' END
  UNION ALL SELECT ctid, * FROM tidemark.inbox WHERE xact = ANY (state.open_xacts) AND state.stamp = tidemark.inbox_stamp()
  OFFSET 0) note;

CREATE FUNCTION tidemark.has_notes() RETURNS boolean LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
  RETURN EXISTS (SELECT FROM tidemark.waiting_note);
END $$;

-- A comparison of a table with its history that is under way. Its versions are those of the transaction that began it.
CREATE TABLE tidemark.comparison (
  subject text PRIMARY KEY,
  xact xid8 NOT NULL DEFAULT pg_current_xact_id(),
  started_at timestamptz NOT NULL DEFAULT now(),
  cause text DEFAULT tidemark.setting('cause'),
  actor text DEFAULT tidemark.actor(),
  reason text DEFAULT tidemark.reason(),
  -- Whether rows that differ get a new updated_at.
  redates boolean NOT NULL,
  is_scanned boolean NOT NULL DEFAULT false
);

-- What its scan found, and has yet to be appended.
CREATE TABLE tidemark.difference (
  batch integer NOT NULL,
  place tid,
  subject text NOT NULL,
  record_id text COLLATE "C" NOT NULL,
  document jsonb
);
CREATE INDEX difference_by_batch ON tidemark.difference (subject, batch);
ALTER TABLE tidemark.difference REPLICA IDENTITY FULL;

-- The records written since it began. Their notes are newer than the scan, or as new.
CREATE TABLE tidemark.overtaken (subject text, record_id text COLLATE "C", PRIMARY KEY (subject, record_id));

-- Every document of a tracked row passes through here before it is compared with history. Null stands for no row.
CREATE FUNCTION tidemark.admitted_document(subject text, record_id text, document jsonb) RETURNS jsonb LANGUAGE sql STABLE
RETURN document;

CREATE FUNCTION tidemark.lock_inbox() RETURNS void LANGUAGE sql
RETURN pg_advisory_xact_lock(hashtext('tidemark.inbox'));

-- Turns the committed notes of some subjects, or one batch of their differences, into versions, and gives their number.
-- The caller has locked the inbox. Plans outlive the table sizes they were made for, so it sorts and looks up, and never joins.
CREATE FUNCTION tidemark.append_notes(subjects text[], difference_batch integer DEFAULT NULL) RETURNS bigint LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off
SET enable_mergejoin = off SET jit = off SET work_mem = '32MB' AS $$
DECLARE
  appended bigint;
BEGIN
  PERFORM set_config('tidemark.wrote', 'on', true), set_config('tidemark.taking_in', 'on', true);
  WITH noted AS (
    DELETE FROM tidemark.inbox USING (
      SELECT place FROM tidemark.waiting_note
      WHERE difference_batch IS NULL AND subject = ANY (subjects) AND xact <> pg_current_xact_id() OFFSET 0) waiting
    WHERE ctid = waiting.place RETURNING inbox.*
  ), differing AS (
    DELETE FROM tidemark.difference WHERE subject = subjects[1] AND batch = difference_batch RETURNING *
  ), missed AS (
    UPDATE tidemark.tracking t SET missed = lost.reason, fingerprint = NULL
    FROM (SELECT subject, min(reason) AS reason FROM noted WHERE record_id IS NULL GROUP BY subject) lost WHERE t.subject = lost.subject
  ), overtaking AS (
    INSERT INTO tidemark.overtaken SELECT subject, record_id FROM noted
    WHERE record_id IS NOT NULL AND subject = ANY (ARRAY(SELECT subject FROM tidemark.comparison)) ON CONFLICT DO NOTHING
  ), counted AS (
    SELECT *, array_position(ARRAY(SELECT server FROM noted GROUP BY server ORDER BY min(started_at)), server) AS era,
      count(*) OVER by_transaction AS notes, first_value(file) OVER by_transaction AS last_file
    FROM noted WHERE record_id IS NOT NULL
    WINDOW by_transaction AS (PARTITION BY record_id, xact, server ORDER BY position DESC
      ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
  ), outcome AS (
    SELECT era, position, xact, started_at, subject, record_id, cause, actor, reason, document FROM counted WHERE notes = 1
    UNION ALL (
      -- A nested statement's triggers fire before those of the statement around it, so the last note need not be the last
      -- write. What a transaction leaves is the tuple that it made and did not end.
      SELECT DISTINCT ON (record_id, xact, era) era, position, xact, started_at, subject, record_id, cause, actor, reason,
        CASE WHEN is_left THEN document END
      FROM (SELECT counted.*, made = 1 AND sum(made) OVER (PARTITION BY record_id, xact, era, place) > 0 AS is_left
            FROM counted, LATERAL (VALUES (new_place, 1), (old_place, -1)) tuples (place, made)
            WHERE notes > 1 AND file = last_file AND place IS NOT NULL) tuples
      ORDER BY record_id, xact, era, is_left DESC, position DESC)
    UNION ALL
    SELECT 0, '0/0', xact, started_at, subject, record_id, cause, actor, reason, document
    FROM differing JOIN tidemark.comparison USING (subject)
    WHERE NOT EXISTS (SELECT FROM tidemark.overtaken WHERE (subject, record_id) = (differing.subject, differing.record_id) OFFSET 0)
  ), compared AS (
    SELECT admitted.*, last.version AS last_version, last.valid_from AS last_valid_from, last.created_at,
      lag(admitted.document, 1, CASE WHEN last.removal IS NULL THEN last.document END) OVER by_record AS previous
    FROM (SELECT era, position, xact, date_trunc('milliseconds', started_at, 'UTC') AS started_at, subject, record_id, cause, actor,
            reason, tidemark.admitted_document(subject, record_id, document) AS document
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
      first_value(started_at) OVER by_record AS first_started_at
    FROM changed WINDOW by_record AS (PARTITION BY record_id ORDER BY era, position ROWS UNBOUNDED PRECEDING)
  ), versions AS (
    INSERT INTO tidemark.version (record_id, version, subject, valid_from, recorded_at, created_at, updated_at,
                                  xact, cause, actor, reason, removal, size, document)
    SELECT record_id, version, subject, valid_from, started_at, coalesce(created_at, first_started_at), valid_from,
      xact, coalesce(nullif(cause, ''), 'sql'), actor, reason, CASE WHEN document IS NULL THEN 'deleted' END, size,
      coalesce(document, previous)
    FROM dated
  ), queued AS (
    INSERT INTO tidemark.pending (record_ids, versions, weight)
    SELECT array_agg(record_id ORDER BY through), array_agg(version ORDER BY through), sum(size + 500)
    FROM (SELECT record_id, version, size, sum(size + 500) OVER (ORDER BY era, position ROWS UNBOUNDED PRECEDING) AS through FROM dated) weighed
    GROUP BY through / 1000000 ORDER BY through / 1000000
    RETURNING cardinality(versions) AS count
  )
  SELECT coalesce(sum(count), 0) INTO appended FROM queued;
  RETURN appended;
END $$;

-- Takes in every note that has committed, whole transactions at a time, and keeps the inbox locked for the rest of the
-- transaction. With `most_bytes`, it does nothing and gives false if more than that is waiting.
CREATE FUNCTION tidemark.take_in_inbox(most_bytes bigint DEFAULT NULL) RETURNS boolean LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
  seen pg_snapshot;
  subjects text[];
  one text;
BEGIN
  PERFORM tidemark.lock_inbox();
  seen := pg_current_snapshot();
  IF NOT tidemark.has_notes() THEN
    RETURN true;
  ELSIF most_bytes IS NOT NULL AND most_bytes < (SELECT sum(coalesce(pg_column_size(document), 0) + 500)
      FROM (SELECT document FROM tidemark.waiting_note LIMIT most_bytes / 500 + 1) notes) THEN
    RETURN false;
  END IF;
  -- First, so that a transaction above READ COMMITTED whose snapshot is older than the lock fails here.
  PERFORM FROM tidemark.inbox_state ORDER BY turn DESC LIMIT 1 FOR UPDATE;
  subjects := ARRAY(SELECT subject FROM tidemark.tracking WHERE failure IS NULL);
  BEGIN
    PERFORM tidemark.append_notes(subjects);
  EXCEPTION WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded OR plpgsql_error THEN
    FOREACH one IN ARRAY subjects LOOP
      BEGIN
        PERFORM tidemark.append_notes(ARRAY[one]);
      EXCEPTION WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded OR plpgsql_error THEN
        UPDATE tidemark.tracking SET failure = SQLERRM WHERE subject = one;
      END;
    END LOOP;
  END;
  -- A snapshot does not list its own transaction as open.
  UPDATE tidemark.inbox_state SET turn = turn + 1, stamp = tidemark.inbox_stamp(), next_xact = next,
    open_xacts = ARRAY(SELECT xact FROM pg_snapshot_xip(seen) xact WHERE xact < next)
  FROM least(pg_snapshot_xmax(seen), pg_current_xact_id()) next WHERE turn = (SELECT max(turn) FROM tidemark.inbox_state);
  RETURN true;
END $$;

-- For a caller with a deadline. Gives done, large, or busy if the lock did not come in time.
CREATE FUNCTION tidemark.try_inbox(most_bytes bigint) RETURNS text LANGUAGE plpgsql SET lock_timeout = '500ms' AS $$
BEGIN
  RETURN CASE WHEN tidemark.take_in_inbox(most_bytes) THEN 'done' ELSE 'large' END;
EXCEPTION WHEN lock_not_available OR serialization_failure THEN
  RETURN 'busy';
END $$;

CREATE TRIGGER refuse_by_hand BEFORE UPDATE OR DELETE OR TRUNCATE ON tidemark.inbox
  WHEN (current_setting('tidemark.taking_in', true) IS DISTINCT FROM 'on')
  EXECUTE FUNCTION tidemark.refuse('its writes would never get their versions');
ALTER TABLE tidemark.inbox ENABLE ALWAYS TRIGGER refuse_by_hand;
