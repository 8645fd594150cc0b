-- Capturing tracked tables. A trigger only notes each written row in an inbox. Versions are worked out from the notes
-- later, outside the writer's transaction.

-- The inbox ----------------------------------------------------------------------------------------------

ALTER TABLE tidemark.tracking
  -- The row outlasts `untrack`, so that tracking the table again serves no more than before.
  ADD is_active boolean NOT NULL DEFAULT true,
  -- Why the notes of this table cannot be taken in. They wait, and other tables go on.
  ADD failure text,
  -- Why a write could not be noted, until a comparison has made up for it.
  ADD missed text,
  -- Whether triggers keep created_at and updated_at, as they did for every table until now.
  ADD dates boolean NOT NULL DEFAULT true,
  -- Whether it may be public although it has row-level security.
  ADD every_row boolean NOT NULL DEFAULT false,
  -- Set when it was made private because row-level security was turned on, until `track` says what is meant.
  ADD is_withdrawn boolean NOT NULL DEFAULT false,
  -- tidemark.structure() when its triggers were last compiled.
  ADD structure text;
ALTER TABLE tidemark.tracking ALTER dates SET DEFAULT false;

CREATE TABLE tidemark.inbox (
  xact xid8 NOT NULL DEFAULT pg_current_xact_id(),
  started_at timestamptz NOT NULL DEFAULT now(),
  -- These two order the notes of a row. A sequence would change what lastval() gives the application, and log
  -- positions alone start again in a restored database.
  server timestamptz DEFAULT pg_postmaster_start_time(),
  position pg_lsn NOT NULL DEFAULT pg_current_wal_insert_lsn(),
  -- The table's file, or 0 once that is truncated, and the places in it of the tuple that the write ended and the one that it made.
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

-- Changes with a restore, after which transaction ids mean something else.
CREATE FUNCTION tidemark.inbox_stamp() RETURNS text LANGUAGE sql STABLE
RETURN date_part('epoch', pg_postmaster_start_time())::bigint::text || ' ' || 'tidemark.inbox'::regclass::oid::text;

CREATE VIEW tidemark.waiting_note AS
SELECT note.* FROM (SELECT) once LEFT JOIN (SELECT * FROM tidemark.inbox_state ORDER BY turn DESC LIMIT 1) state ON true, LATERAL (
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
  -- Whether history was stale when it began, and so is until it ends.
  is_mending boolean NOT NULL,
  fingerprint text NOT NULL,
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

-- The subjects whose comparison began after the last crash, which empties this like every unlogged table.
CREATE UNLOGGED TABLE tidemark.compared_since_crash (subject text PRIMARY KEY);

-- The dates of rows that open transactions have deleted, in case they put them back. Only for tables with `dates`.
CREATE UNLOGGED TABLE tidemark.deleted_row (
  xact xid8 DEFAULT pg_current_xact_id(),
  started_at timestamptz DEFAULT now(),
  record_id text COLLATE "C",
  dates timestamptz[] NOT NULL,
  content_hash bigint,
  PRIMARY KEY (xact, started_at, record_id)
) WITH (autovacuum_vacuum_scale_factor = 0, vacuum_truncate = false);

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
  ), with_erasures AS (
    SELECT subject FROM (SELECT subject FROM noted UNION SELECT subjects[1] OFFSET 0) taken WHERE tidemark.has_erasures(subject)
  ), compared AS (
    SELECT admitted.*, last.version AS last_version, last.valid_from AS last_valid_from, last.created_at,
      lag(admitted.document, 1, CASE WHEN last.removal IS NULL THEN last.document END) OVER by_record AS previous
    FROM (SELECT era, position, xact, date_trunc('milliseconds', started_at, 'UTC') AS started_at, subject, record_id, cause, actor,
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
  state tidemark.inbox_state;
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
  SELECT * INTO state FROM tidemark.inbox_state ORDER BY turn DESC LIMIT 1 FOR UPDATE;
  IF NOT FOUND THEN
    INSERT INTO tidemark.inbox_state VALUES (0, '0', '{}', NULL) ON CONFLICT DO NOTHING RETURNING * INTO state;
  END IF;
  DELETE FROM tidemark.deleted_row WHERE xact >= state.next_xact AND xact <> pg_current_xact_id();
  DELETE FROM tidemark.deleted_row WHERE xact = ANY (state.open_xacts) AND xact <> pg_current_xact_id();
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
  FROM least(pg_snapshot_xmax(seen), pg_current_xact_id()) next WHERE turn = state.turn;
  RETURN true;
END $$;

-- For a caller with a deadline. Gives done, large, or busy if the lock did not come in time.
CREATE FUNCTION tidemark.try_inbox(most_bytes bigint) RETURNS text LANGUAGE plpgsql SET lock_timeout = '500ms' AS $$
BEGIN
  RETURN CASE WHEN tidemark.take_in_inbox(most_bytes) THEN 'done' ELSE 'large' END;
EXCEPTION WHEN lock_not_available OR serialization_failure THEN
  RETURN 'busy';
END $$;

-- Looks at the whole inbox again, for notes that could not be taken in, or that a restore loaded late.
CREATE FUNCTION tidemark.retry_inbox() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM tidemark.lock_inbox();
  UPDATE tidemark.tracking SET failure = NULL WHERE failure IS NOT NULL;
  UPDATE tidemark.inbox_state SET turn = turn + 1, stamp = NULL WHERE EXISTS (SELECT FROM tidemark.inbox);
  PERFORM tidemark.take_in_inbox();
END $$;

-- Leaves none of a table's notes in the inbox, while its writers are kept out. Those that still cannot be taken in are lost.
CREATE FUNCTION tidemark.empty_inbox(of_subject text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM tidemark.take_in_inbox();
  IF EXISTS (SELECT FROM tidemark.tracking WHERE subject = of_subject AND failure IS NOT NULL) THEN
    PERFORM tidemark.retry_inbox(), set_config('tidemark.taking_in', 'on', true);
    DELETE FROM tidemark.inbox WHERE subject = of_subject;
    UPDATE tidemark.tracking SET failure = NULL, fingerprint = '' WHERE subject = of_subject AND failure IS NOT NULL;
  END IF;
END $$;

CREATE TRIGGER refuse_by_hand BEFORE UPDATE OR DELETE OR TRUNCATE ON tidemark.inbox
  WHEN (current_setting('tidemark.taking_in', true) IS DISTINCT FROM 'on')
  EXECUTE FUNCTION tidemark.refuse('its writes would never get their versions');
ALTER TABLE tidemark.inbox ENABLE ALWAYS TRIGGER refuse_by_hand;

-- Waking the publisher -------------------------------------------------------------------------------------

-- NOTIFY makes commits queue for one lock, so in each 5 ms only the first write sends it.
-- A woken publisher looks again shortly after, and finds the others.
CREATE FUNCTION tidemark.is_wake_due() RETURNS boolean LANGUAGE sql
RETURN (date_part('epoch', clock_timestamp()) * 200)::bigint IS DISTINCT FROM pg_sequence_last_value('tidemark.last_wake');

-- A transaction that has sent NOTIFY cannot be prepared. Where that may happen, the publisher's polling has to do.
CREATE FUNCTION tidemark.wake(may_prepare boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF NOT may_prepare OR current_setting('max_prepared_transactions') = '0' THEN
    PERFORM setval('tidemark.last_wake', (date_part('epoch', clock_timestamp()) * 200)::bigint), pg_notify('tidemark_pending', '');
  END IF;
END $$;

CREATE OR REPLACE FUNCTION tidemark.wake_publisher() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF tidemark.is_wake_due() THEN
    PERFORM tidemark.wake(may_prepare => current_query() ~* 'prepare\s+transaction');
  END IF;
  RETURN NULL;
END $$;

-- A table as it is now -----------------------------------------------------------------------------------

DROP TRIGGER date_parents ON tidemark.pending;
DROP FUNCTION tidemark.date_parents, tidemark.link_documents, tidemark.queued_after, tidemark.redate, tidemark.reconcile,
  tidemark.in_batches, tidemark.append_versions, tidemark.kept_dates, tidemark.only_changed, tidemark.layout_of,
  tidemark.date_sql, tidemark.shape, tidemark.tracked_table;
DROP TYPE tidemark.touched, tidemark.layout;

ALTER TYPE tidemark.tracked_column
  -- The names under which history has it, besides `field`.
  ADD ATTRIBUTE former_fields text[],
  -- Its length or precision.
  ADD ATTRIBUTE modifier integer,
  -- Of a virtual generated column, which a trigger's rows lack.
  ADD ATTRIBUTE expression text;

-- Names such as regclass values' are spelled in full.
ALTER FUNCTION tidemark.spell SET search_path = pg_catalog, pg_temp;

CREATE OR REPLACE FUNCTION tidemark.find_table(tracking_id integer) RETURNS regclass LANGUAGE sql STABLE
RETURN (SELECT tgrelid FROM pg_trigger
  WHERE tgfoid = to_regproc(format('tidemark.tracked_%s_capture', tracking_id)) AND tgname = 'tidemark_write' AND tgparentid = 0
  ORDER BY oid LIMIT 1);

-- A writer's snapshot can be older than a change of the table. So where a catalog row has been replaced,
-- the name and type are asked of functions that see the present.
CREATE OR REPLACE FUNCTION tidemark.columns_of(t tidemark.tracking, relation regclass) RETURNS SETOF tidemark.tracked_column
LANGUAGE plpgsql STABLE ROWS 20 AS $$
BEGIN
  RETURN QUERY SELECT known.field, present.name, a.attnum,
    -- A column that replaces an ignored one of its name is ignored too.
    coalesce(known.role, CASE WHEN t.columns @> jsonb_build_array(jsonb_build_object('name', present.name, 'role', 'ignored'))
      THEN 'ignored' ELSE 'added' END), known.key_position,
    coalesce(known.dates_parent, false),
    CASE WHEN a.xmax = 0 THEN a.atttypid ELSE tidemark.column_type(relation, present.name) END, a.attgenerated <> '',
    coalesce(known.former_fields, '{}'), greatest(a.atttypmod, (SELECT typtypmod FROM pg_type WHERE oid = a.atttypid)),
    CASE a.attgenerated WHEN 'v' THEN (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE (adrelid, adnum) = (relation, a.attnum)) END
  FROM pg_attribute a
  CROSS JOIN LATERAL (SELECT CASE WHEN a.xmax = 0 THEN a.attname::text
    ELSE (pg_identify_object_as_address('pg_class'::regclass, relation, a.attnum)).object_names[3] END COLLATE "default" AS name) present
  LEFT JOIN jsonb_populate_recordset(NULL::tidemark.tracked_column, t.columns) known
    ON CASE WHEN t.numbered_in = tidemark.numbering(relation) THEN known.number = a.attnum ELSE known.name = present.name END
  WHERE a.attrelid = relation AND a.attnum > 0 AND has_column_privilege(relation, a.attnum, 'SELECT') IS NOT NULL
  ORDER BY a.attnum;
END $$;

-- The same as tidemark.tracking keeps them.
CREATE FUNCTION tidemark.columns_json(t tidemark.tracking, relation regclass) RETURNS jsonb LANGUAGE sql STABLE
RETURN (SELECT coalesce(jsonb_agg(to_jsonb(c) - '{type, is_generated, modifier, expression}'::text[]
  || jsonb_build_object('field', coalesce(field, name))), '[]') FROM tidemark.columns_of(t, relation) c);

CREATE FUNCTION tidemark.tree(relation regclass) RETURNS SETOF pg_class LANGUAGE sql STABLE ROWS 5 AS $$
  SELECT * FROM pg_class WHERE oid = ANY (relation::oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(relation)))
$$;

-- Whether a trigger's condition may compare whole rows. That would compute virtual columns, whose expressions can fail.
CREATE FUNCTION tidemark.can_compare_rows(relation regclass) RETURNS boolean LANGUAGE sql STABLE
RETURN pg_partition_root(relation) IS NULL AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = relation AND attgenerated = 'v');

-- The triggers that a table and its partitions should have. Postgres copies row triggers to partitions, and no others.
CREATE FUNCTION tidemark.wanted_triggers(t tidemark.tracking, relation regclass)
RETURNS TABLE (target regclass, name text, event text, level text, function text) LANGUAGE sql STABLE AS $$
  WITH root AS (SELECT bool_or(role IN ('created_at', 'updated_at')) AS has_dates FROM tidemark.columns_of(t, relation))
  -- A condition on the whole row spares an identical one the call, and depends on no column. A tuple of the writer's own
  -- is always followed, so that its notes tell which tuple it left.
  SELECT relation, name, event, 'FOR EACH ROW' || coalesce(' WHEN (' || condition || ')', ''), format('tidemark.tracked_%s_%s', t.id, job)
  FROM root, LATERAL (VALUES
    ('tidemark_write', 'AFTER INSERT OR DELETE', NULL, 'capture'),
    ('tidemark_update', 'AFTER UPDATE', CASE WHEN tidemark.can_compare_rows(relation) THEN 'OLD.* *<> NEW.* OR age(OLD.xmin) <= 0' END, 'capture'),
    -- Triggers run in order of name, and these two have the last word.
    ('~tidemark_created', 'BEFORE INSERT OR DELETE', NULL, 'dates'),
    -- With such a condition here, a backup would not restore once the table has gained a generated column.
    ('~tidemark_dates', 'BEFORE UPDATE', NULL, 'dates')
  ) wanted (name, event, condition, job) WHERE job = 'capture' OR has_dates
  UNION ALL SELECT oid, 'tidemark_truncate', 'BEFORE TRUNCATE', 'FOR EACH STATEMENT', format('tidemark.tracked_%s_capture', t.id)
  FROM tidemark.tree(relation) WHERE oid = relation OR relkind = 'r'
$$;

-- The triggers that it has.
CREATE FUNCTION tidemark.own_triggers(tracking_id integer)
RETURNS TABLE (target regclass, name text, enabled "char", is_capture boolean, has_condition boolean, state text) LANGUAGE sql STABLE AS $$
  SELECT tgrelid, tgname, tgenabled, job = 'capture', tgqual IS NOT NULL, oid || ':' || pg_trigger.xmin FROM unnest('{capture, dates}'::text[]) job
  JOIN pg_trigger ON tgfoid = to_regproc(format('tidemark.tracked_%s_%s', tracking_id, job))
$$;

-- Why the table's versions could not be trusted, or null.
CREATE OR REPLACE FUNCTION tidemark.obstacle(t tidemark.tracking, relation regclass) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT CASE
    WHEN tidemark.key_index(t, relation) IS NULL THEN 'its key is no longer unique and NOT NULL, or has become deferrable'
    WHEN EXISTS (SELECT FROM pg_inherits JOIN pg_class ON oid = inhparent
                 WHERE inhrelid = relation OR inhparent = relation AND relkind <> 'p')
      THEN 'it inherits from a table or is inherited from'
    WHEN EXISTS (SELECT FROM tidemark.tree(relation) WHERE relkind = 'f') THEN 'one of its partitions is a foreign table'
    -- Triggers run in order of name. 3 is BEFORE and FOR EACH ROW.
    WHEN t.dates THEN (
      SELECT format('its trigger %I would run after Tidemark''s (rename it to start with a letter from a to z)', min(tgname))
      FROM pg_trigger WHERE tgrelid = relation AND tgtype & 3 = 3 AND tgname > '~tidemark_dates' HAVING count(*) > 0)
  END
$$;

-- Why this role cannot compare the table with its history, or null. Its triggers need not read it.
CREATE FUNCTION tidemark.unreadable(relation regclass) RETURNS text LANGUAGE sql STABLE
RETURN CASE WHEN NOT has_table_privilege(relation, 'SELECT') THEN format('the role %I may not read it', current_user)
  WHEN row_security_active(relation) THEN format('row-level security hides rows from the role %1$I (ALTER ROLE %1$I BYPASSRLS)', current_user) END;

-- Changes when the triggers should be compiled again.
CREATE FUNCTION tidemark.structure(tracking_id integer, relation regclass) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT md5(string_agg(state, ' ' ORDER BY state)) FROM (
    SELECT tidemark.numbering(relation) UNION ALL SELECT oid || ':' || relowner FROM tidemark.tree(relation)
    UNION ALL SELECT state FROM tidemark.own_triggers(tracking_id)
    UNION ALL SELECT xmin::text FROM pg_attribute WHERE attrelid = relation) catalog (state)
$$;

-- Changes with the enums and composite types of served columns, which are altered without waiting for the table's writers.
-- Null if there are none.
CREATE FUNCTION tidemark.types_fingerprint(t tidemark.tracking, relation regclass) RETURNS text LANGUAGE sql STABLE AS $$
  WITH RECURSIVE types AS (
    SELECT type AS oid FROM tidemark.columns_of(t, relation) WHERE role = 'served'
    UNION SELECT part FROM types JOIN pg_type t USING (oid), LATERAL (
      VALUES (t.typbasetype), (t.typelem) UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid) parts (part))
  SELECT md5(string_agg(state, ' ' ORDER BY state)) FROM (
    SELECT xmin::text FROM pg_enum WHERE enumtypid IN (TABLE types)
    UNION ALL SELECT xmin::text FROM pg_attribute WHERE attrelid IN (SELECT typrelid FROM pg_type WHERE oid IN (TABLE types))) catalog (state)
$$;

-- Changes with anything that could alter documents or let a write pass unseen, and not with grants, indexes or other columns.
CREATE FUNCTION tidemark.fingerprint(t tidemark.tracking, relation regclass) RETURNS text LANGUAGE sql STABLE AS $$
  WITH served AS (SELECT * FROM tidemark.columns_of(t, relation) WHERE role = 'served'),
  triggers AS (SELECT * FROM tidemark.own_triggers(t.id) WHERE is_capture)
  SELECT concat_ws(' ', md5(concat(string_agg(state, ' ' ORDER BY state))), tidemark.types_fingerprint(t, relation)) FROM (
    -- TRUNCATE gives a table a new file.
    SELECT concat(oid, CASE WHEN oid NOT IN (SELECT target FROM triggers WHERE name = 'tidemark_truncate') THEN ':' || relfilenode END)
    FROM tidemark.tree(relation)
    UNION ALL SELECT state FROM triggers
    UNION ALL SELECT tidemark.key_index(t, relation)::text
    UNION ALL SELECT concat_ws(':', field, key_position, a.xmin, (SELECT xmin FROM pg_attrdef WHERE is_generated AND (adrelid, adnum) = (relation, number)))
      FROM served JOIN pg_attribute a ON (attrelid, attnum) = (relation, number)) catalog (state)
$$;

-- The open transactions whose notes may spell a value as its type was before a change.
CREATE FUNCTION tidemark.outdated_writers(t tidemark.tracking, relation regclass) RETURNS xid[] LANGUAGE sql
RETURN ARRAY(
  WITH locks AS MATERIALIZED (SELECT * FROM pg_locks)
  SELECT own.transactionid FROM locks own JOIN locks writing USING (virtualtransaction)
  WHERE tidemark.types_fingerprint(t, outdated_writers.relation) <> split_part(coalesce(t.fingerprint, ''), ' ', 2)
    AND own.locktype = 'transactionid' AND own.mode = 'ExclusiveLock' AND writing.mode = 'RowExclusiveLock'
    AND writing.database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND writing.relation IN (SELECT oid FROM tidemark.tree(outdated_writers.relation)));

-- Whether a crash or a failover may have emptied an unlogged table. A replica cannot tell.
CREATE FUNCTION tidemark.may_be_emptied(of_subject text, relation regclass) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
  IF pg_is_in_recovery() OR NOT EXISTS (SELECT FROM tidemark.tree(relation) WHERE relpersistence = 'u') THEN
    RETURN false;
  END IF;
  RETURN NOT EXISTS (SELECT FROM tidemark.compared_since_crash WHERE subject = of_subject);
END $$;

-- Whether history may differ from the table until the two have been compared.
CREATE FUNCTION tidemark.is_stale(t tidemark.tracking, relation regclass) RETURNS boolean LANGUAGE sql STABLE
RETURN t.missed IS NOT NULL OR t.fingerprint IS DISTINCT FROM tidemark.fingerprint(t, relation) OR tidemark.may_be_emptied(t.subject, relation)
  OR EXISTS (SELECT FROM tidemark.comparison WHERE subject = t.subject AND is_mending);

-- Why history is not whole and will not be until a person acts, or null.
CREATE FUNCTION tidemark.problem(t tidemark.tracking, relation regclass) RETURNS text LANGUAGE sql STABLE
RETURN (SELECT CASE
    WHEN t.failure IS NOT NULL THEN format('its writes cannot be made into versions (%s)', t.failure)
    WHEN relation IS NULL THEN CASE WHEN namesake IS NOT NULL OR EXISTS (
      SELECT FROM pg_class WHERE relkind IN ('r', 'p') AND tidemark.numbering(oid) = t.numbered_in) THEN 'it has lost its triggers' END
    WHEN namesake <> relation THEN format('it is now called %s, and another table has its name', relation)
    WHEN EXISTS (SELECT FROM tidemark.own_triggers(t.id) WHERE enabled IN ('D', 'R')) THEN 'its triggers are disabled'
    ELSE coalesce(tidemark.obstacle(t, relation), CASE WHEN tidemark.unreadable(relation) IS NOT NULL AND tidemark.is_stale(t, relation)
      THEN 'it must be compared with its history, and ' || tidemark.unreadable(relation) END) END
  FROM (SELECT (SELECT oid FROM pg_class WHERE relname = (parse_ident(t.table_name))[2]::name AND relkind IN ('r', 'p')
    AND relnamespace = to_regnamespace(quote_ident((parse_ident(t.table_name))[1])))) named (namesake));

-- A restore of the whole database changes every fingerprint, and is no sign that a write was missed.
CREATE FUNCTION tidemark.is_restored(t tidemark.tracking) RETURNS boolean LANGUAGE sql STABLE
RETURN t.missed IS NULL AND coalesce(t.fingerprint, '') <> ''
  AND (t.fingerprint = 'restored' OR split_part(t.numbered_in, ' ', 2) <> 'tidemark.tracking'::regclass::oid::text);

-- Where each tracked table stands. History is whole if it has no problem and is not stale.
CREATE VIEW tidemark.tracked_table AS
SELECT id, subject, relation, tidemark.problem(t, relation), tidemark.is_stale(t, relation), tidemark.is_restored(t)
FROM tidemark.tracking t, tidemark.find_table(id) relation WHERE is_active;

-- SQL for a table ------------------------------------------------------------------------------------------

-- Each transaction prepares every function call of a trigger's expression anew, so rare cases are one call.

CREATE FUNCTION tidemark.spell_hash(value text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN 'sha256:' || encode(sha256(convert_to(value, 'UTF8')), 'hex');
END $$;

CREATE OR REPLACE FUNCTION tidemark.bounded(value text) RETURNS text LANGUAGE sql STABLE
RETURN CASE WHEN octet_length(value) > 8000000 THEN tidemark.spell_hash(value) ELSE value END;

CREATE FUNCTION tidemark.spell_any_instant(value timestamptz) RETURNS text LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
  RETURN tidemark.spell_time(value AT TIME ZONE 'UTC');
END $$;

CREATE FUNCTION tidemark.spell_instant(value timestamptz) RETURNS text LANGUAGE sql STABLE
RETURN CASE WHEN value >= '0001-01-01 00:00Z' AND value < '10000-01-01 00:00Z'
  THEN replace(to_char(value AT TIME ZONE interval '0', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), '000Z', 'Z') ELSE tidemark.spell_any_instant(value) END;

CREATE OR REPLACE FUNCTION tidemark.value_sql(value text, type oid) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
  base record := tidemark.base_type(type);
BEGIN
  IF base.kind = 'array' THEN
    RETURN format(CASE WHEN (tidemark.base_type(base.element)).kind IN ('bool', 'int2', 'int4', 'float4', 'float8', 'text', 'varchar')
      THEN 'tidemark.bounded_json(to_jsonb(%1$s))'
      ELSE 'tidemark.bounded_json(CASE WHEN array_ndims(%1$s) > 1 THEN to_jsonb(tidemark.spell(%1$s)::text[])
        WHEN %1$s IS NOT NULL THEN to_jsonb(ARRAY(SELECT %2$s FROM (SELECT unnest(%1$s) AS item) items)) END)' END,
      value, tidemark.value_sql('items.item', base.element));
  END IF;
  RETURN format(CASE
    WHEN base.kind IN ('bool', 'int2', 'int4', 'float4', 'float8', 'date') THEN '%s'
    WHEN base.kind IN ('int8', 'numeric', 'uuid', 'enum') THEN '%s::text'
    WHEN base.kind IN ('text', 'varchar', 'bpchar') THEN 'tidemark.bounded(%s::text)'
    WHEN base.kind = 'timestamp' THEN 'tidemark.spell_time(%s)'
    WHEN base.kind = 'timestamptz' THEN 'tidemark.spell_instant(%s)'
    WHEN base.kind = 'bytea' THEN 'tidemark.spell_bytes(%s)'
    WHEN base.kind IN ('json', 'jsonb') THEN 'tidemark.spell_json(%s)'
    ELSE 'tidemark.bounded(tidemark.spell(%s))' END, value);
END $$;

-- Always quoted: PL/pgSQL reserves words that SQL does not.
CREATE FUNCTION tidemark.column_sql(c tidemark.tracked_column, alias text) RETURNS text LANGUAGE sql STABLE
RETURN CASE WHEN c.expression IS NULL THEN format('%s."%s"', alias, replace(c.name, '"', '""'))
  ELSE format('(SELECT (%s)::%s FROM (SELECT %s.*) stored)', c.expression, format_type(c.type, c.modifier), alias) END;

CREATE OR REPLACE FUNCTION tidemark.id_sql(subject text, columns tidemark.tracked_column[], alias text) RETURNS text
LANGUAGE sql STABLE AS $$
  SELECT format('(%L || %s) COLLATE "C"', subject || ':', CASE
    WHEN count(*) > 1
      THEN format('tidemark.spell_key(array_to_json(ARRAY[%s])::text, true)', string_agg(part, ', ' ORDER BY key_position))
    WHEN bool_and(kind IN ('int2', 'int4', 'int8', 'uuid')) THEN min(part)
    ELSE format('tidemark.spell_key(%s, false)', min(part)) END)
  FROM unnest(columns) c, tidemark.base_type(c.type), tidemark.column_sql(c, alias) value,
    format(CASE WHEN kind IN ('int2', 'int4', 'int8', 'uuid', 'text', 'varchar') THEN '%s::text COLLATE "C"'
      ELSE '(to_jsonb(%2$s) #>> ''{}'') COLLATE "C"' END, value, tidemark.value_sql(value, c.type)) part
  WHERE key_position IS NOT NULL
$$;

-- A function takes at most 100 arguments.
CREATE OR REPLACE FUNCTION tidemark.document_sql(columns tidemark.tracked_column[], alias text) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT coalesce('(' || string_agg(fields, ' || ' ORDER BY part) || ')', '''{}''::jsonb') FROM (
    SELECT place / 50 AS part, format('jsonb_build_object(%s)', string_agg(
      format('%L, %s', c.field, tidemark.value_sql(tidemark.column_sql(c, alias), c.type)), ', ' ORDER BY place)) AS fields
    FROM generate_subscripts(columns, 1) place, unnest(columns[place:place]) c WHERE c.role = 'served' GROUP BY 1) parts
$$;

-- Expressions on one row.
CREATE TYPE tidemark.row_sql AS (id text, document text, dates text, content_hash text);

-- A date column's name and expressions. One without a zone holds UTC. `rounding` is for tidemark.next_date.
CREATE FUNCTION tidemark.date_column(columns tidemark.tracked_column[], date_role text, alias text,
  OUT name text, OUT instant text, OUT assignment text, OUT rounding text) LANGUAGE sql STABLE AS $$
  SELECT min(c.name), coalesce(min(value || zone), 'NULL::timestamptz'),
    min(format('%s := dates[%s]%s;', value, CASE date_role WHEN 'created_at' THEN 1 ELSE 2 END, zone)),
    quote_literal(coalesce(min(CASE c.modifier WHEN 0 THEN 499 WHEN 1 THEN 49 WHEN 2 THEN 4 END), 0) || ' ms')
  FROM unnest(columns) c, tidemark.base_type(c.type), tidemark.column_sql(c, alias) value,
    concat(CASE kind WHEN 'timestamp' THEN ' AT TIME ZONE ''UTC''' END) zone
  WHERE role = date_role AND kind IN ('timestamp', 'timestamptz') AND NOT is_generated
$$;

CREATE FUNCTION tidemark.row_sql_of(t tidemark.tracking, columns tidemark.tracked_column[], alias text) RETURNS tidemark.row_sql
LANGUAGE plpgsql STABLE AS $$
DECLARE
  -- A BEFORE trigger cannot see generated columns. They follow from the others.
  content tidemark.tracked_column[] := ARRAY(SELECT jsonb_populate_record(c, jsonb_build_object('role', 'served', 'field', c.name))
    FROM unnest(columns) c WHERE t.dates AND role IN ('served', 'added') AND NOT is_generated);
BEGIN
  RETURN (
    CASE WHEN (SELECT count(key_position) FROM unnest(columns)) = (SELECT count(c ->> 'key_position') FROM jsonb_array_elements(t.columns) c)
      THEN tidemark.id_sql(t.subject, columns, alias) ELSE 'NULL::text' END,
    tidemark.document_sql(columns, alias),
    format('ARRAY[%s, %s]', (tidemark.date_column(columns, 'created_at', alias)).instant, (tidemark.date_column(columns, 'updated_at', alias)).instant),
    format('jsonb_hash_extended(%s, 0)', tidemark.document_sql(content, alias)));
END $$;

CREATE TYPE tidemark.layout AS (
  subject text,
  -- The table's row is `r`.
  r tidemark.row_sql, new_row tidemark.row_sql, old_row tidemark.row_sql,
  has_parents boolean,
  -- The names of the two date columns where it has them, and the statements that set them from the array `dates`.
  created_at text, updated_at text, set_dates text,
  -- Expressions for that array, from NEW and OLD.
  dates_on_insert text, dates_on_update text, dates_on_delete text
);

-- A trigger carries its table's settings, because a writer's snapshot could show it an earlier row of tidemark.tracking.
CREATE FUNCTION tidemark.trigger_settings(t tidemark.tracking) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_build_object('id', t.id, 'subject', t.subject, 'columns', t.columns, 'numbered_in', t.numbered_in, 'dates', t.dates);

-- The tracked table that a trigger on `target` works for, or null if it was put on another one.
CREATE FUNCTION tidemark.tracked_root(tracking_id integer, target regclass) RETURNS regclass LANGUAGE plpgsql STABLE AS $$
DECLARE
  root regclass := coalesce(pg_partition_root(target), target);
  -- A snapshot from before `track` finds none.
  tracked regclass := coalesce(tidemark.find_table(tracking_id), root);
BEGIN
  RETURN CASE WHEN tracked IN (target, root) THEN tracked END;
END $$;

-- The next three claim to be immutable, so that a trigger works them out once, when it plans the expression that calls
-- them. That expression keeps the table as a constant, so Postgres plans it again after any change of the table.

CREATE FUNCTION tidemark.table_of(no_row anyelement) RETURNS regclass LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  -- A snapshot older than the table finds it only by name.
  RETURN coalesce((SELECT typrelid::regclass FROM pg_type WHERE oid = pg_typeof(no_row)), pg_typeof(no_row)::text::regclass);
END $$;

-- All that compiled triggers assume.
CREATE FUNCTION tidemark.shape(settings jsonb, target regclass) RETURNS text LANGUAGE plpgsql IMMUTABLE
SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  t tidemark.tracking := jsonb_populate_record(NULL::tidemark.tracking, settings);
BEGIN
  RETURN (SELECT md5(string_agg(state, ' ') FILTER (WHERE role = 'served' OR reads_all)) FROM (
    SELECT role, (field, name, role, type, is_generated, modifier, expression)::text AS state,
      t.dates OR count(expression) OVER () > 0 AS reads_all
    FROM tidemark.columns_of(t, tidemark.tracked_root(t.id, target))) columns);
END $$;

CREATE FUNCTION tidemark.layout_of(settings jsonb, target regclass) RETURNS tidemark.layout LANGUAGE plpgsql IMMUTABLE
SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  t tidemark.tracking := jsonb_populate_record(NULL::tidemark.tracking, settings);
  relation regclass := tidemark.tracked_root(t.id, target);
  columns tidemark.tracked_column[] := ARRAY(SELECT c FROM tidemark.columns_of(t, relation) c);
  created record := tidemark.date_column(columns, 'created_at', 'NEW');
  updated record := tidemark.date_column(columns, 'updated_at', 'NEW');
  layout tidemark.layout;
  changed text;
BEGIN
  IF relation IS NULL THEN
    RETURN NULL;
  END IF;
  layout.subject := t.subject;
  layout.r := tidemark.row_sql_of(t, columns, 'r');
  layout.new_row := tidemark.row_sql_of(t, columns, 'NEW');
  layout.old_row := tidemark.row_sql_of(t, columns, 'OLD');
  layout.has_parents := t.columns @> '[{"dates_parent": true}]';
  layout.created_at := created.name;
  layout.updated_at := updated.name;
  layout.set_dates := concat_ws(' ', created.assignment, updated.assignment);

  SELECT coalesce(string_agg(tidemark.differ_sql(tidemark.column_sql(c, 'NEW'), tidemark.column_sql(c, 'OLD'), c.type), ' OR '), 'false')
  INTO changed FROM unnest(columns) c WHERE role IN ('served', 'added') AND NOT is_generated;
  layout.dates_on_insert := format('CASE WHEN current_setting(''tidemark.deleted'', true) = ''on'' THEN tidemark.returning_dates(%s, %s, %3$s, %4$s)
    ELSE ARRAY[tidemark.next_date(NULL, %3$s), tidemark.next_date(NULL, %4$s)] END',
    (layout.new_row).id, (layout.new_row).content_hash, created.rounding, updated.rounding);
  layout.dates_on_update := format('ARRAY[%s, CASE WHEN %s OR current_setting(''tidemark.redating'', true) = %L THEN tidemark.next_date(%4$s, %5$s) ELSE %4$s END]',
    (tidemark.date_column(columns, 'created_at', 'OLD')).instant, changed, t.id,
    (tidemark.date_column(columns, 'updated_at', 'OLD')).instant, updated.rounding);
  IF pg_partition_root(relation) IS NOT NULL THEN
    -- A row that moves to another partition is inserted there, under its new key.
    layout.dates_on_update := format('CASE WHEN %1$s = %2$s THEN %3$s ELSE tidemark.keep_dates(%1$s, %3$s, NULL) END',
      (layout.new_row).id, (layout.old_row).id, layout.dates_on_update);
  END IF;
  layout.dates_on_delete := format('tidemark.keep_dates(%s, %s, %s)', (layout.old_row).id, (layout.old_row).dates, (layout.old_row).content_hash);
  RETURN layout;
END $$;

-- Dates ------------------------------------------------------------------------------------------------------

-- Remembers the dates of a row that is deleted, and gives them back.
CREATE FUNCTION tidemark.keep_dates(id text, row_dates timestamptz[], hash bigint) RETURNS timestamptz[] LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO tidemark.deleted_row (record_id, dates, content_hash)
  SELECT id, row_dates, hash WHERE id IS NOT NULL AND set_config('tidemark.deleted', 'on', true) = 'on' ON CONFLICT DO NOTHING;
  RETURN row_dates;
END $$;

-- The dates of an inserted row. If this transaction deleted it, it keeps the first, and both if it comes back as it was.
CREATE FUNCTION tidemark.returning_dates(id text, hash bigint, created_rounding interval, updated_rounding interval)
RETURNS timestamptz[] LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
  kept tidemark.deleted_row;
BEGIN
  SELECT * INTO kept FROM tidemark.deleted_row WHERE xact = pg_current_xact_id() AND started_at = now() AND record_id = id COLLATE "C";
  RETURN ARRAY[coalesce(kept.dates[1], tidemark.next_date(NULL, created_rounding)),
    coalesce(CASE WHEN kept.content_hash = hash THEN kept.dates[2] END, tidemark.next_date(kept.dates[2], updated_rounding))];
END $$;

-- Runs an UPDATE that moves `updated_at` although no column changes, and gives its number of rows.
CREATE FUNCTION tidemark.redate(t tidemark.tracking, statement text, places tid[], ids text[] DEFAULT NULL) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  redated bigint;
BEGIN
  PERFORM set_config('tidemark.redating', t.id::text, true), set_config('search_path', t.search_path, true);
  EXECUTE statement USING places, ids;
  GET DIAGNOSTICS redated = ROW_COUNT;
  PERFORM pg_catalog.set_config('tidemark.redating', '', true), pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
  RETURN redated;
END $$;

-- The writes of open transactions to tables that date a parent. Each names the one before it, because reading one's own
-- rows by their place, unlike any search, conflicts with no other SERIALIZABLE writer.
CREATE UNLOGGED TABLE tidemark.link_write (previous tid, subject text NOT NULL, old_document jsonb, new_document jsonb)
WITH (autovacuum_vacuum_scale_factor = 0, vacuum_truncate = false);

CREATE FUNCTION tidemark.note_link(subject text, old_document jsonb, new_document jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  place text;
BEGIN
  IF old_document IS DISTINCT FROM new_document THEN
    INSERT INTO tidemark.link_write VALUES (tidemark.setting('last_link')::tid, subject, old_document, new_document)
    RETURNING set_config('tidemark.last_link', ctid::text, true) INTO place;
  END IF;
END $$;

-- Both sides of the links that those writes have changed, all in all.
CREATE FUNCTION tidemark.changed_links(link_subject text, places tid[]) RETURNS SETOF jsonb
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
  SELECT document FROM tidemark.link_write, LATERAL (VALUES (old_document, -1), (new_document, 1)) sides (document, count)
  WHERE ctid = ANY (places) AND subject = link_subject AND document IS NOT NULL GROUP BY document HAVING sum(count) <> 0
$$;

CREATE FUNCTION tidemark.link_writes() RETURNS TABLE (places tid[], subjects text[]) LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off AS $$
BEGIN
  RETURN QUERY WITH RECURSIVE chain (place, previous, subject) AS (
    SELECT NULL::tid, tidemark.setting('last_link')::tid, NULL::text
    UNION ALL SELECT link.* FROM chain, LATERAL (SELECT ctid, previous, subject FROM tidemark.link_write WHERE ctid = chain.previous OFFSET 0) link)
  SELECT array_agg(place), array_agg(DISTINCT subject) FROM chain WHERE place IS NOT NULL;
END $$;

CREATE FUNCTION tidemark.forget_links(places tid[]) RETURNS void LANGUAGE sql SET enable_seqscan = off SET jit = off
AS $$ DELETE FROM tidemark.link_write WHERE ctid = ANY (places) $$;

-- At commit, so that links which a transaction deletes and puts back date nothing, and for all its links at once: were
-- each to lock its own parents, two transactions could take them in opposite orders.
CREATE FUNCTION tidemark.date_parents() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  written record;
  reference record;
BEGIN
  SELECT * INTO written FROM tidemark.link_writes();
  PERFORM set_config('tidemark.last_link', '', true);
  FOR reference IN
    WITH links AS MATERIALIZED (
      SELECT link, tidemark.find_table(link.id) AS relation FROM tidemark.tracking link WHERE link.subject = ANY (written.subjects))
    SELECT parent, f.confrelid::regclass AS parent_table, dated.name AS updated_at, pairs.same_key, pairs.parent_key,
      string_agg(format('SELECT %s FROM tidemark.changed_links(%L, $1) v (document)', pairs.keys, (link).subject), ' UNION ALL ') AS linked
    FROM links
    JOIN pg_constraint f ON f.conrelid = relation AND f.contype = 'f' AND f.conparentid = 0
    JOIN tidemark.tracking parent ON tidemark.find_table(parent.id) = f.confrelid
    JOIN tidemark.columns_of(parent, f.confrelid) dated ON dated.role = 'updated_at'
      AND (tidemark.base_type(dated.type)).kind IN ('timestamp', 'timestamptz')
    CROSS JOIN LATERAL (
      SELECT bool_or(c.dates_parent) AND bool_and(c.role = 'served') AS is_chosen,
        string_agg(format('(v.document OPERATOR(pg_catalog.->>) %L)::%s AS %I', c.field,
          format_type((tidemark.base_type(c.type)).base, -1), a.attname), ', ') AS keys,
        string_agg(format('r.%1$I %2$s linked.%1$I', a.attname, tidemark.operator_sql(pair.equals)), ' AND ') AS same_key,
        string_agg(format('r.%I', a.attname), ', ') AS parent_key
      FROM unnest(f.conkey, f.confkey, f.conpfeqop) pair (own, other, equals)
      JOIN tidemark.columns_of(link, relation) c ON c.number = pair.own
      JOIN pg_attribute a ON a.attrelid = f.confrelid AND a.attnum = pair.other) pairs
    WHERE pairs.is_chosen
    GROUP BY 1, 2, 3, 4, 5 ORDER BY 2, 4
  LOOP
    BEGIN
      -- Parents are locked in key order.
      PERFORM tidemark.redate(reference.parent, format(
        'UPDATE %1$s r SET %2$I = tidemark.transaction_start() FROM (
           SELECT %5$s FROM %1$s r WHERE EXISTS (SELECT FROM (%3$s OFFSET 0) linked WHERE %4$s)
           ORDER BY %5$s FOR NO KEY UPDATE) linked
         WHERE %4$s', reference.parent_table, reference.updated_at, reference.linked, reference.same_key, reference.parent_key),
        written.places);
    EXCEPTION WHEN data_exception THEN
      -- The transaction changed the key's type after it wrote the links. The comparison that follows dates the parents.
      NULL;
    END;
  END LOOP;
  PERFORM tidemark.forget_links(written.places);
  RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER date_parents AFTER INSERT ON tidemark.link_write DEFERRABLE INITIALLY DEFERRED
  FOR EACH ROW WHEN (NEW.previous IS NULL) EXECUTE FUNCTION tidemark.date_parents();
ALTER TABLE tidemark.link_write ENABLE ALWAYS TRIGGER date_parents;
REVOKE EXECUTE ON FUNCTION tidemark.date_parents FROM PUBLIC;

-- Triggers -----------------------------------------------------------------------------------------------

-- Notes the removal of each row that TRUNCATE is about to take. A partitioned table answers for its partitions that have
-- no trigger of their own yet. What cannot be noted is left to a comparison.
CREATE FUNCTION tidemark.note_truncate(settings jsonb, target regclass) RETURNS void LANGUAGE plpgsql SET row_security = off AS $$
DECLARE
  layout tidemark.layout;
  leaf regclass;
  missed text := CASE WHEN current_setting('transaction_isolation') <> 'read committed'
    THEN 'TRUNCATE may have taken rows that its snapshot did not show' END;
BEGIN
  BEGIN
    layout := tidemark.layout_of(settings, target);
    IF layout.subject IS NULL THEN
      RETURN;
    END IF;
    FOR leaf IN SELECT oid FROM tidemark.tree(target) WHERE relkind = 'r'
      AND (oid = target OR NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = tree.oid AND tgname = 'tidemark_truncate'))
    LOOP
      -- A file that this transaction made is emptied in place, so later writes take the places that earlier notes name.
      IF (SELECT age(xmin) <= 0 FROM pg_class WHERE oid = leaf) THEN
        PERFORM set_config('tidemark.taking_in', 'on', true);
        UPDATE tidemark.inbox SET file = 0, old_place = coalesce(old_place, new_place), new_place = NULL, document = NULL
        WHERE xact = pg_current_xact_id() AND started_at = now() AND file = pg_relation_filenode(leaf);
        PERFORM set_config('tidemark.taking_in', '', true);
      END IF;
      EXECUTE format('INSERT INTO tidemark.inbox (subject, record_id, file, old_place) SELECT $1, %s, 0, r.ctid FROM ONLY %s r',
        (layout.r).id, leaf) USING layout.subject;
      IF layout.set_dates <> '' THEN
        EXECUTE format('SELECT count(tidemark.keep_dates(%s, %s, %s)) FROM ONLY %s r', (layout.r).id, (layout.r).dates, (layout.r).content_hash, leaf);
      END IF;
      IF layout.has_parents THEN
        EXECUTE format('SELECT count(tidemark.note_link($1, %s, NULL)) FROM ONLY %s r', (layout.r).document, leaf) USING layout.subject;
      END IF;
    END LOOP;
  EXCEPTION WHEN OTHERS THEN
    missed := SQLERRM;
  END;
  INSERT INTO tidemark.inbox (subject, reason) SELECT settings ->> 'subject', missed WHERE missed IS NOT NULL;
END $$;

-- The statements that give a table its triggers, or bring them up to date. They lock it only if one is missing.
--
-- Nothing in the catalog depends on a column, so any ALTER TABLE goes through. A trigger then notices that the table's
-- shape has changed, and runs the SQL for its present shape until it is compiled again.
CREATE FUNCTION tidemark.triggers_sql(tracking_id integer, relation regclass) RETURNS SETOF text LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp AS $make$
DECLARE
  t tidemark.tracking := (SELECT tracking FROM tidemark.tracking WHERE id = tracking_id);
  settings jsonb := tidemark.trigger_settings(t);
  layout tidemark.layout := tidemark.layout_of(settings, relation);
  own_table text := 'tidemark.table_of(CASE WHEN false THEN NEW END)';
  fits text := format('TG_RELID::regclass = %1$s AND tidemark.shape(%2$L, %1$s) = %3$L', own_table, settings, tidemark.shape(settings, relation));
  present_layout text := format('CASE WHEN TG_RELID::regclass = %1$s THEN tidemark.layout_of(%2$L, %1$s) END', own_table, settings);
  is_partitioned boolean := (SELECT relkind = 'p' FROM pg_class WHERE oid = relation);
  capture text := format($code$
#variable_conflict use_column
DECLARE
  new_id text;
  old_id text;
  new_document jsonb;
  old_document jsonb;
  missed text;
BEGIN
  IF TG_OP = 'TRUNCATE' THEN
    PERFORM tidemark.note_truncate(%1$L, TG_RELID);
  ELSE%10$s
    -- No fault in here may fail the write. It writes nothing, so it takes no transaction id of its own.
    BEGIN
      IF %3$s THEN
        IF TG_OP <> 'DELETE' THEN
          new_id := %5$s;
          new_document := %6$s;
        END IF;
        IF TG_OP <> 'INSERT' THEN
          old_id := %7$s;%8$s
        END IF;
      ELSE
        DECLARE
          layout tidemark.layout := %4$s;
          query text := format('SELECT %%s, %%s FROM (SELECT ($1).*) r', (layout.r).id, (layout.r).document);
        BEGIN
          IF layout.subject IS NULL THEN RETURN NULL; END IF;
          IF TG_OP <> 'DELETE' THEN EXECUTE query INTO new_id, new_document USING NEW; END IF;
          IF TG_OP <> 'INSERT' THEN EXECUTE query INTO old_id, old_document USING OLD; END IF;
        END;
      END IF;
    EXCEPTION WHEN OTHERS THEN
      missed := SQLERRM;
    END;
    IF missed IS NOT NULL OR coalesce(new_id, old_id) IS NULL THEN
      INSERT INTO tidemark.inbox (subject, reason) VALUES (%2$L, coalesce(missed, 'a row has no key'));
    ELSE
      IF old_id IS DISTINCT FROM new_id AND old_id IS NOT NULL THEN
        INSERT INTO tidemark.inbox (subject, record_id, file, old_place) VALUES (%2$L, old_id, pg_relation_filenode(TG_RELID), OLD.ctid);
      END IF;
      IF new_id IS NOT NULL THEN
        INSERT INTO tidemark.inbox (subject, record_id, file, old_place, new_place, document)
        VALUES (%2$L, new_id, pg_relation_filenode(TG_RELID), CASE WHEN old_id = new_id THEN OLD.ctid END, NEW.ctid, new_document);
      END IF;%9$s
    END IF;
  END IF;
  IF tidemark.is_wake_due() THEN PERFORM tidemark.wake(may_prepare => true); END IF;
  RETURN NULL;
END$code$, settings, t.subject, fits, present_layout, (layout.new_row).id, (layout.new_row).document, (layout.old_row).id,
    CASE WHEN layout.has_parents THEN format(E'\n          old_document := %s;', (layout.old_row).document) END,
    CASE WHEN layout.has_parents THEN format(E'\n      PERFORM tidemark.note_link(%L, old_document, new_document);', t.subject) END,
    CASE WHEN NOT tidemark.can_compare_rows(relation) THEN E'\n    IF TG_OP = ''UPDATE'' THEN IF OLD *= NEW AND age(OLD.xmin) > 0 THEN RETURN NULL; END IF; END IF;' END);
  dating text := format($code$
#variable_conflict use_column
DECLARE
  dates timestamptz[];
BEGIN
  IF TG_OP = 'UPDATE' AND OLD *= NEW AND coalesce(current_setting('tidemark.redating', true), '') = '' THEN
    RETURN NEW;
  ELSIF %s THEN
    IF TG_OP = 'INSERT' THEN
      dates := %s;
    ELSIF TG_OP = 'UPDATE' THEN
      dates := %s;
    ELSE
      dates := %s;
      RETURN OLD;
    END IF;
    %s
    RETURN NEW;
  END IF;
  DECLARE
    layout tidemark.layout := %s;
  BEGIN
    IF layout.subject IS NOT NULL THEN
      EXECUTE format('SELECT %%s FROM (SELECT ($1).*) new, (SELECT ($2).*) old',
        CASE TG_OP WHEN 'INSERT' THEN layout.dates_on_insert WHEN 'UPDATE' THEN layout.dates_on_update ELSE layout.dates_on_delete END)
      INTO dates USING coalesce(NEW, OLD), coalesce(OLD, NEW);
    END IF;
    IF TG_OP = 'DELETE' THEN RETURN OLD; END IF;
    RETURN jsonb_populate_record(NEW, jsonb_build_object(
      coalesce(layout.created_at, ''), tidemark.spell_time(dates[1] AT TIME ZONE 'UTC'),
      coalesce(layout.updated_at, ''), tidemark.spell_time(dates[2] AT TIME ZONE 'UTC')));
  END;
END$code$, fits, layout.dates_on_insert, layout.dates_on_update, layout.dates_on_delete, layout.set_dates, present_layout);
  made record;
  missing text[];
BEGIN
  FOR made IN SELECT name, code, EXISTS (SELECT FROM tidemark.wanted_triggers(t, relation) WHERE function = name_of.name) AS is_wanted
    FROM (VALUES (format('tidemark.tracked_%s_capture', t.id), capture), (format('tidemark.tracked_%s_dates', t.id), dating)) name_of (name, code)
  LOOP
    IF made.is_wanted THEN
      RETURN NEXT format(E'CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER\n'
        'SET search_path = pg_catalog, pg_temp SET extra_float_digits = 1 AS %2$s%3$s %2$s', made.name, '$code_' || left(md5(made.code), 8) || '$', made.code);
      RETURN NEXT format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC', made.name);
      -- Whoever adds a partition copies the row triggers to it.
      RETURN QUERY SELECT format('GRANT EXECUTE ON FUNCTION %s TO %s', made.name, relowner::regrole) FROM pg_class WHERE oid = relation AND is_partitioned;
    ELSIF to_regproc(made.name) IS NOT NULL THEN
      RETURN NEXT format('DROP FUNCTION %s CASCADE', made.name);
    END IF;
  END LOOP;
  missing := ARRAY(SELECT (target, name)::text FROM tidemark.wanted_triggers(t, relation)
    WHERE (target, name, level LIKE '% WHEN %') NOT IN (SELECT target, name, has_condition FROM tidemark.own_triggers(t.id)));
  RETURN QUERY SELECT format('CREATE OR REPLACE TRIGGER %I %s ON %s %s EXECUTE FUNCTION %s()', name, event, target, level, function)
  FROM tidemark.wanted_triggers(t, relation) WHERE (target, name)::text = ANY (missing);
  -- ALWAYS, because logical replication and bulk loaders turn ordinary triggers off with session_replication_role.
  RETURN QUERY SELECT format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', target, name) FROM (
    SELECT target, name FROM tidemark.wanted_triggers(t, relation) WHERE (target, name)::text = ANY (missing)
    UNION SELECT target, name FROM tidemark.own_triggers(t.id)
    WHERE enabled <> 'A' AND name IN (SELECT name FROM tidemark.wanted_triggers(t, relation)) AND target IN (SELECT oid FROM tidemark.tree(relation))) off;
  -- A detached partition keeps its statement trigger.
  RETURN QUERY SELECT format('DROP TRIGGER %I ON %s', name, target) FROM tidemark.own_triggers(t.id) JOIN pg_class ON oid = target
  WHERE name = 'tidemark_truncate' AND target NOT IN (SELECT oid FROM tidemark.tree(relation)) AND pg_has_role(relowner, 'USAGE');
  RETURN NEXT format('UPDATE tidemark.tracking SET structure = tidemark.structure(id, %L) WHERE id = %s', relation, t.id);
END $make$;

-- Follows a change of schema: renamed columns, new partitions, a restore.
CREATE FUNCTION tidemark.recompile(tracking_id integer, relation regclass) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  statement text;
BEGIN
  -- Without its key, the list must go on saying which columns that had.
  UPDATE tidemark.tracking t SET numbered_in = tidemark.numbering(relation), columns = tidemark.columns_json(t, relation),
    fingerprint = CASE WHEN tidemark.is_restored(t) THEN 'restored' ELSE fingerprint END
  WHERE id = tracking_id AND tidemark.key_index(t, relation) IS NOT NULL;
  FOR statement IN SELECT tidemark.triggers_sql(tracking_id, relation) LOOP
    EXECUTE statement;
  END LOOP;
END $$;

-- Comparing a table with its history -----------------------------------------------------------------------
--
-- In transactions of their own, none of which keeps a writer out: begin_comparison, scan_table, and then
-- append_differences until it gives null.

-- The query for the records whose row and last version differ. Without a table, they are all gone.
CREATE FUNCTION tidemark.differences_sql(t tidemark.tracking, relation regclass) RETURNS text LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp
RETURN format('SELECT record_id, present.document, present.place FROM (%s) present FULL JOIN (
    SELECT born.record_id, last.document FROM tidemark.version born, LATERAL (
      SELECT * FROM tidemark.version WHERE record_id = born.record_id ORDER BY version DESC LIMIT 1) last
    WHERE born.subject = %L AND born.version = 1 AND last.removal IS NULL) known USING (record_id)
  WHERE present.document IS DISTINCT FROM known.document',
  (SELECT CASE WHEN relation IS NULL THEN 'SELECT NULL::text COLLATE "C" AS record_id, NULL::jsonb AS document, NULL::tid AS place WHERE false'
    ELSE format('SELECT record_id, tidemark.admitted_document(%L, record_id, document) AS document, place
      FROM (SELECT %s AS record_id, %s AS document, r.ctid AS place FROM %s r OFFSET 0) spelled OFFSET 0', t.subject, (r).id, (r).document, relation) END
   FROM tidemark.layout_of(tidemark.trigger_settings(t), relation)), t.subject);

CREATE FUNCTION tidemark.end_comparison(of_subject text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM tidemark.lock_inbox();
  DELETE FROM tidemark.comparison WHERE subject = of_subject;
  DELETE FROM tidemark.difference WHERE subject = of_subject;
  DELETE FROM tidemark.overtaken WHERE subject = of_subject;
END $$;

-- Every write from before the table had this fingerprint must have ended, or its note would overrule the scan. A caller
-- that keeps writers out need not give one.
CREATE FUNCTION tidemark.begin_comparison(tracking_id integer, settled_fingerprint text DEFAULT NULL) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  t tidemark.tracking;
  was_stale boolean;
BEGIN
  PERFORM tidemark.take_in_inbox();
  SELECT tidemark.is_stale(tracking, tidemark.find_table(id)) INTO was_stale FROM tidemark.tracking WHERE id = tracking_id;
  UPDATE tidemark.tracking SET missed = NULL WHERE id = tracking_id RETURNING * INTO t;
  PERFORM tidemark.end_comparison(t.subject);
  INSERT INTO tidemark.compared_since_crash VALUES (t.subject) ON CONFLICT DO NOTHING;
  INSERT INTO tidemark.comparison (subject, is_mending, fingerprint, redates)
  VALUES (t.subject, was_stale, coalesce(settled_fingerprint, tidemark.fingerprint(t, tidemark.find_table(t.id))),
    t.dates AND (t.fingerprint IS NOT NULL OR EXISTS (SELECT FROM tidemark.version WHERE subject = t.subject AND version = 1)));
END $$;

CREATE FUNCTION tidemark.scan_table(tracking_id integer) RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET extra_float_digits = 1 SET row_security = off SET work_mem = '32MB' AS $$
DECLARE
  t tidemark.tracking := (SELECT tracking FROM tidemark.tracking WHERE id = tracking_id);
  relation regclass := tidemark.find_table(tracking_id);
BEGIN
  IF relation IS NOT NULL THEN
    EXECUTE format('LOCK %s IN ACCESS SHARE MODE', relation);
  END IF;
  EXECUTE format('INSERT INTO tidemark.difference (batch, place, subject, record_id, document)
    SELECT sum(coalesce(pg_column_size(document), 0) + 500) OVER (ROWS UNBOUNDED PRECEDING) / 4000000, place, $1, record_id, document
    FROM (%s) differences', tidemark.differences_sql(t, relation)) USING t.subject;
  UPDATE tidemark.comparison SET is_scanned = true WHERE subject = t.subject;
END $$;

-- Gives the number of versions in one batch. It waits only briefly for a row that it must date, so that in a deadlock
-- it is the one to give up.
CREATE FUNCTION tidemark.append_differences(tracking_id integer) RETURNS bigint LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET extra_float_digits = 1 SET lock_timeout = '200ms' AS $$
DECLARE
  t tidemark.tracking := (SELECT tracking FROM tidemark.tracking WHERE id = tracking_id);
  begun tidemark.comparison := (SELECT comparison FROM tidemark.comparison WHERE subject = t.subject);
  next_batch integer := (SELECT batch FROM tidemark.difference WHERE subject = t.subject ORDER BY batch LIMIT 1);
  relation regclass := tidemark.find_table(tracking_id);
  layout tidemark.layout := CASE WHEN begun.redates THEN tidemark.layout_of(tidemark.trigger_settings(t), relation) END;
  redating text := format('UPDATE %s r SET %s = tidemark.transaction_start() WHERE %s = ANY ($2) AND ', relation, quote_ident(layout.updated_at), (layout.r).id);
  places tid[];
  ids text[];
BEGIN
  IF next_batch IS NULL THEN
    PERFORM tidemark.end_comparison(t.subject);
    UPDATE tidemark.tracking SET fingerprint = begun.fingerprint WHERE id = tracking_id;
    RETURN NULL;
  END IF;
  IF layout.updated_at IS NOT NULL THEN
    SELECT array_agg(place), array_agg(record_id) INTO places, ids FROM tidemark.difference
    WHERE subject = t.subject AND batch = next_batch AND document IS NOT NULL;
    IF ids IS NOT NULL AND tidemark.redate(t, redating || 'r.ctid = ANY ($1)', places, ids) < cardinality(ids) THEN
      -- Some have moved since the scan.
      PERFORM tidemark.redate(t, redating || format('((%s)[2] >= tidemark.transaction_start()) IS NOT TRUE', (layout.r).dates), places, ids);
    END IF;
  END IF;
  PERFORM tidemark.take_in_inbox();
  RETURN tidemark.append_notes(ARRAY[t.subject], next_batch);
END $$;

-- How many records differ, of those whose writes have all been taken in, and one of them.
CREATE FUNCTION tidemark.count_differences(tracking_id integer, OUT count bigint, OUT example text) LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET extra_float_digits = 1 SET row_security = off SET work_mem = '32MB' AS $$
DECLARE
  t tidemark.tracking := (SELECT tracking FROM tidemark.tracking WHERE id = tracking_id);
BEGIN
  EXECUTE format('SELECT count(*), min(record_id) FROM (SELECT record_id FROM (%s) differences EXCEPT SELECT record_id FROM tidemark.waiting_note) settled',
    tidemark.differences_sql(t, tidemark.find_table(tracking_id))) INTO count, example;
END $$;

-- Tables that were tracked before ----------------------------------------------------------------------------

DO $$
DECLARE
  t tidemark.tracking;
  earlier pg_proc;
  relation regclass;
  was_level boolean;
BEGIN
  FOR t IN SELECT * FROM tidemark.tracking ORDER BY id LOOP
    SELECT * INTO earlier FROM pg_proc WHERE oid = to_regproc(format('tidemark.tracked_%s_dates', t.id));
    relation := (SELECT tgrelid FROM pg_trigger WHERE tgfoid = earlier.oid AND tgparentid = 0 ORDER BY oid LIMIT 1);
    was_level := t.fingerprint = tidemark.fingerprint(relation);
    BEGIN
      EXECUTE format('DROP FUNCTION IF EXISTS tidemark.tracked_%1$s_dates, tidemark.tracked_%1$s_versions CASCADE', t.id);
      CONTINUE WHEN relation IS NULL;
      PERFORM tidemark.recompile(t.id, relation);
    EXCEPTION WHEN insufficient_privilege THEN
      RAISE 'The upgrade replaces the triggers of %, which the role % may not do (%). Nothing was changed. Run it as a member of that table''s owner.',
        t.table_name, current_user, SQLERRM USING ERRCODE = 'TM001';
    END;
    UPDATE tidemark.tracking tracked SET fingerprint = CASE WHEN was_level THEN tidemark.fingerprint(tracked, relation) ELSE fingerprint END,
      every_row = (SELECT relrowsecurity FROM pg_class WHERE oid = relation) AND (SELECT public FROM tidemark.subject WHERE name = t.subject)
    WHERE id = t.id;
  END LOOP;
END $$;

DROP FUNCTION tidemark.fingerprint(regclass);
