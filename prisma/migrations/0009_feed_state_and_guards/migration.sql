-- In the order that writers take them, so that the migration cannot deadlock with one.
LOCK tidemark.version, tidemark.pending IN SHARE ROW EXCLUSIVE MODE;

-- The feed's state --------------------------------------------------------------------------------------
--
-- While an old snapshot is open, Postgres keeps every dead version of the feed's row and every deleted row of the
-- queue. Both are now found through an index, at a place where the dead rows are not.

ALTER TABLE tidemark.feed RENAME TO feed_state;
ALTER TABLE tidemark.feed_state
  DROP only_row,
  -- Rises with each batch, so the live row is the last in the index.
  ADD turn bigint NOT NULL DEFAULT 0 PRIMARY KEY,
  -- The ids that tidemark.pending may hold: those above the last that was published, and gaps below it, which are
  -- transactions that have yet to commit or have rolled back.
  ADD pending_ids int8multirange NOT NULL DEFAULT '{[0,)}',
  -- Once every transaction up to gaps_xact has ended, no further row can appear below the id gaps_below.
  ADD gaps_below bigint NOT NULL DEFAULT 0,
  ADD gaps_xact xid8 NOT NULL DEFAULT '0',
  SET (autovacuum_vacuum_scale_factor = 0, vacuum_truncate = false);

CREATE VIEW tidemark.feed AS SELECT *, tableoid FROM tidemark.feed_state ORDER BY turn DESC LIMIT 1;

CREATE OR REPLACE FUNCTION tidemark.is_pruned(seq bigint) RETURNS boolean LANGUAGE sql STABLE
RETURN seq <= (SELECT base_seq FROM tidemark.feed);

-- Guards against writes by hand --------------------------------------------------------------------------

-- The publisher and pruning set tidemark.publishing in the statement that writes, so it is checked afterwards.
CREATE TRIGGER refuse_by_hand AFTER UPDATE ON tidemark.feed_state
  WHEN (current_setting('tidemark.publishing', true) IS DISTINCT FROM 'on')
  EXECUTE FUNCTION tidemark.refuse('only the publisher moves the feed');
CREATE TRIGGER refuse_rewrite BEFORE INSERT OR DELETE OR TRUNCATE ON tidemark.feed_state
  EXECUTE FUNCTION tidemark.refuse('the feed has one state, which every cursor depends on');

CREATE TRIGGER refuse_by_hand AFTER INSERT ON tidemark.event
  WHEN (current_setting('tidemark.publishing', true) IS DISTINCT FROM 'on')
  EXECUTE FUNCTION tidemark.refuse('only the publisher appends to the feed');

CREATE TRIGGER refuse_by_hand AFTER INSERT OR UPDATE OR DELETE ON tidemark.span
  WHEN (current_setting('tidemark.publishing', true) IS DISTINCT FROM 'on')
  EXECUTE FUNCTION tidemark.refuse('mirrors and dumps are read from it, and only the publisher writes it');
CREATE TRIGGER refuse_truncate BEFORE TRUNCATE ON tidemark.span
  EXECUTE FUNCTION tidemark.refuse('mirrors and dumps are read from it');

CREATE TRIGGER refuse_by_hand AFTER UPDATE OR DELETE ON tidemark.pending
  WHEN (current_setting('tidemark.publishing', true) IS DISTINCT FROM 'on')
  EXECUTE FUNCTION tidemark.refuse('its versions would never reach the feed');
CREATE TRIGGER refuse_truncate BEFORE TRUNCATE ON tidemark.pending
  EXECUTE FUNCTION tidemark.refuse('its versions would never reach the feed');

-- Versions come from triggers, from reconciling (which sets tidemark.wrote) and from writers that set tidemark.cause.
CREATE TRIGGER refuse_insert BEFORE INSERT ON tidemark.pending
  WHEN (pg_trigger_depth() = 0 AND concat(current_setting('tidemark.wrote', true), current_setting('tidemark.cause', true)) = '')
  EXECUTE FUNCTION tidemark.refuse('write to the record''s own table, which queues its version');
CREATE TRIGGER refuse_insert BEFORE INSERT ON tidemark.version
  WHEN (pg_trigger_depth() = 0 AND concat(current_setting('tidemark.wrote', true), current_setting('tidemark.cause', true)) = '')
  EXECUTE FUNCTION tidemark.refuse('write to the record''s own table, which appends its version');

CREATE TRIGGER refuse_by_hand BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON tidemark.warning
  WHEN (tidemark.setting('cause') IS NULL)
  EXECUTE FUNCTION tidemark.refuse('closing_soon events would be repeated or lost');

CREATE TRIGGER refuse_rewrite BEFORE UPDATE OF name OR DELETE OR TRUNCATE ON tidemark.subject
  EXECUTE FUNCTION tidemark.refuse('it says who may read a subject''s history');

-- INSERT and other UPDATEs stay open to the SQL that `tidemark track --dry-run` prints.
CREATE TRIGGER refuse_rewrite BEFORE UPDATE OF id, subject OR DELETE OR TRUNCATE ON tidemark.tracking
  WHEN (tidemark.setting('untracking') IS NULL)
  EXECUTE FUNCTION tidemark.refuse('use `tidemark untrack`, which also removes the table''s triggers');

-- Bulk loaders turn ordinary triggers off with session_replication_role.
DO $$
DECLARE
  guard record;
BEGIN
  FOR guard IN SELECT tgrelid::regclass AS relation, tgname FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid
    WHERE tgfoid = 'tidemark.refuse'::regproc AND tgenabled = 'O' AND relnamespace = 'tidemark'::regnamespace
  LOOP
    EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', guard.relation, guard.tgname);
  END LOOP;
END $$;
