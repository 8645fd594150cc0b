-- Redaction: taking values out of stored history, to erase them or to keep an ignored column for admins only.

-- In the order that writers take them, so that the migration cannot deadlock with one.
LOCK tidemark.version, tidemark.pending IN SHARE ROW EXCLUSIVE MODE;

-- The fields that were served when the version was written, and have been ignored since.
ALTER TABLE tidemark.version ADD hidden jsonb;
CREATE INDEX version_by_canonical ON tidemark.version (canonical_id) WHERE canonical_id IS NOT NULL;

-- Nodes drop their caches when it rises.
ALTER TABLE tidemark.feed_state ADD redactions integer NOT NULL DEFAULT 0;
CREATE OR REPLACE VIEW tidemark.feed AS
  SELECT head_seq, head_nonce, head_published_at, base_seq, base_nonce, base_published_at, pruned_occurred_at, silent_count,
    turn, pending_ids, gaps_below, gaps_xact, tableoid, redactions
  FROM tidemark.feed_state ORDER BY turn DESC LIMIT 1;

-- The log of erasures, which also says what must not be recorded again ------------------------------------

CREATE TABLE tidemark.erasure (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  erased_at timestamptz(3) NOT NULL DEFAULT tidemark.transaction_start(),
  actor text NOT NULL DEFAULT tidemark.actor(),
  reason text NOT NULL DEFAULT tidemark.reason(),
  subject text NOT NULL REFERENCES tidemark.subject,
  -- Null for every record of the subject.
  record_id text COLLATE "C",
  -- Null for the whole record.
  fields text[],
  versions integer NOT NULL,
  lifted_at timestamptz(3),
  lifted_by text,
  lift_reason text,
  CHECK (record_id IS NOT NULL OR fields IS NOT NULL)
);
CREATE INDEX erasure_by_record ON tidemark.erasure (subject, record_id);

-- Lifted ones too, because history still lacks what they erased.
CREATE FUNCTION tidemark.erasures_of(subject_name text, wanted_id text) RETURNS SETOF tidemark.erasure LANGUAGE sql STABLE AS $$
  SELECT * FROM tidemark.erasure WHERE subject = subject_name AND record_id = wanted_id COLLATE "C"
  UNION ALL SELECT * FROM tidemark.erasure WHERE subject = subject_name AND record_id IS NULL
$$;

CREATE FUNCTION tidemark.has_erasures(subject_name text) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM tidemark.erasure WHERE subject = subject_name AND lifted_at IS NULL);

-- Documents without their erased fields -------------------------------------------------------------------

-- A catalogue document has no empty groups, so those that this empties go too.
CREATE FUNCTION tidemark.without_path(document jsonb, path text[]) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
  IF document #> path IS NULL OR jsonb_typeof(document #> trim_array(path, 1)) <> 'object' THEN
    RETURN document;
  END IF;
  LOOP
    document := document #- path;
    path := trim_array(path, 1);
    EXIT WHEN path = '{}' OR document #> path <> '{}';
  END LOOP;
  RETURN document;
END $$;

-- Null `fields` are all of them. A subsidy's or notice's are dotted paths, and it keeps the fields that it must have.
CREATE FUNCTION tidemark.without_fields(subject_name text, document jsonb, fields text[]) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  untitled CONSTANT jsonb := '{"titles": {"en": "[erased]"}}';
  field text;
  rest jsonb;
BEGIN
  -- Only a tracked table has a dot in its name.
  IF strpos(subject_name, '.') > 0 THEN
    RETURN CASE WHEN fields IS NULL THEN '{}' ELSE document - fields END;
  ELSIF fields IS NULL THEN
    RETURN untitled || jsonb_build_object('id', document -> 'id', 'status', 'closed');
  END IF;
  FOREACH field IN ARRAY fields LOOP
    rest := untitled || tidemark.without_path(document, string_to_array(field, '.'));
    CONTINUE WHEN rest = document;
    -- The source's hash would confirm a guess of the value, and its note on the field may quote it.
    rest := tidemark.without_path(rest, '{provenance,content_hash}');
    rest := tidemark.without_path(rest, ARRAY['provenance', 'fields', split_part(field, '.', 1)]);
    document := tidemark.without_path(rest, ARRAY['provenance', 'fields', field]);
  END LOOP;
  RETURN document;
END $$;

-- What may be recorded of a document. Null for an erased record.
CREATE FUNCTION tidemark.without_erased(subject_name text, id text, document jsonb) RETURNS jsonb LANGUAGE plpgsql STABLE STRICT
SET enable_seqscan = off AS $$
DECLARE
  erased text[];
BEGIN
  FOR erased IN SELECT fields FROM tidemark.erasures_of(subject_name, without_erased.id) WHERE lifted_at IS NULL LOOP
    IF erased IS NULL THEN
      RETURN NULL;
    END IF;
    document := tidemark.without_fields(subject_name, document, erased);
  END LOOP;
  RETURN document;
END $$;

-- Every document of a tracked row passes through this before it is compared or stored.
CREATE OR REPLACE FUNCTION tidemark.admitted_document(subject text, record_id text, document jsonb) RETURNS jsonb LANGUAGE sql STABLE
RETURN CASE WHEN tidemark.has_erasures(subject) THEN tidemark.without_erased(subject, record_id, document) ELSE document END;

-- The earlier names of tracked columns. tidemark.tracking forgets them when a column is dropped, and history does not.
CREATE TABLE tidemark.former_field (subject text, field text, former text, PRIMARY KEY (subject, field, former));

CREATE FUNCTION tidemark.with_former_fields(subject_name text, fields text[]) RETURNS text[] LANGUAGE sql STABLE
RETURN fields || ARRAY(SELECT DISTINCT former FROM tidemark.former_field
  WHERE subject = subject_name AND field = ANY (fields) AND former <> ALL (fields) ORDER BY 1);

-- A column that `track` finds renamed stays erased under its new name.
CREATE FUNCTION tidemark.follow_renames() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO tidemark.former_field SELECT NEW.subject, field, unnest(former_fields)
  FROM jsonb_populate_recordset(NULL::tidemark.tracked_column, NEW.columns) ON CONFLICT DO NOTHING;
  PERFORM set_config('tidemark.redacting', 'on', true);
  UPDATE tidemark.erasure e SET fields = e.fields || ARRAY(
    SELECT later.field FROM jsonb_populate_recordset(NULL::tidemark.tracked_column, OLD.columns) earlier
    JOIN jsonb_populate_recordset(NULL::tidemark.tracked_column, NEW.columns) later USING (number)
    WHERE earlier.field = ANY (e.fields) AND earlier.field = ANY (later.former_fields) AND later.field <> ALL (e.fields))
  WHERE e.subject = NEW.subject AND e.fields IS NOT NULL AND e.lifted_at IS NULL;
  RETURN NULL;
END $$;

CREATE TRIGGER follow_renames AFTER UPDATE OF columns ON tidemark.tracking FOR EACH ROW
  WHEN (OLD.columns <> NEW.columns) EXECUTE FUNCTION tidemark.follow_renames();

-- Every write of a subsidy or notice queues its versions, so one check for each chunk of the queue covers all writers.
-- It runs with the rights and settings of the function that queues, and has none of its own, which would cost each write.
CREATE FUNCTION tidemark.refuse_erased() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  is_fresh CONSTANT boolean := current_setting('transaction_isolation') = 'read committed';
  subject_name text;
  broken record;
BEGIN
  IF is_fresh AND NOT EXISTS (SELECT FROM tidemark.erasure) THEN
    RETURN NULL;
  END IF;
  -- A tracked table has no source.
  subject_name := (SELECT subject FROM tidemark.source WHERE id = split_part(NEW.record_ids[1], ':', 1) COLLATE "C");
  IF subject_name IS NULL OR tidemark.setting('cause') = 'erased' THEN
    RETURN NULL;
  ELSIF NOT is_fresh THEN
    -- An old snapshot would not see an erasure made since, and this then fails as a serialization failure.
    PERFORM FROM tidemark.subject WHERE name = subject_name FOR SHARE;
  END IF;
  -- Far cheaper than the next statement, which few writes need.
  IF NOT EXISTS (SELECT FROM tidemark.erasure WHERE subject = subject_name AND record_id IS NULL AND lifted_at IS NULL)
    AND cardinality(NEW.record_ids) = 1
    AND NOT EXISTS (SELECT FROM tidemark.erasure WHERE subject = subject_name AND record_id = NEW.record_ids[1] COLLATE "C") THEN
    RETURN NULL;
  END IF;
  SELECT queued.id, e.id AS erasure, e.fields INTO broken
  FROM unnest(NEW.record_ids, NEW.versions) queued (id, version),
    LATERAL (SELECT * FROM tidemark.erasures_of(subject_name, queued.id) WHERE lifted_at IS NULL OFFSET 0) e,
    LATERAL (SELECT FROM tidemark.version v WHERE v.record_id = queued.id COLLATE "C" AND v.version = queued.version AND v.removal IS NULL
      AND (e.fields IS NULL OR v.document <> tidemark.without_fields(subject_name, v.document, e.fields)) OFFSET 0) holding
  LIMIT 1;
  IF FOUND THEN
    RAISE '% was erased. Leave it out of this write, or run `tidemark erase --lift %` first.',
      concat_ws(' of ', array_to_string(broken.fields, ', '), broken.id), broken.erasure USING ERRCODE = 'TM001';
  END IF;
  RETURN NULL;
END $$;

CREATE TRIGGER refuse_erased AFTER INSERT ON tidemark.pending FOR EACH ROW EXECUTE FUNCTION tidemark.refuse_erased();

-- Rewriting history ---------------------------------------------------------------------------------------

-- Lets this transaction past the guards, and holds the feed until it ends. A publisher that read its batch before
-- then finds that the turn has moved, and reads it again.
CREATE FUNCTION tidemark.begin_redaction(subject_name text, drops_caches boolean DEFAULT true) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM set_config('tidemark.redacting', 'on', true), set_config('tidemark.publishing', 'on', true), pg_notify('tidemark_feed', '');
  -- For tidemark.refuse_erased.
  UPDATE tidemark.subject SET public = public WHERE name = subject_name;
  UPDATE tidemark.feed_state SET turn = turn + 1, redactions = redactions + drops_caches::integer
  WHERE turn >= (SELECT turn FROM tidemark.feed);
END $$;

-- An event's changes, but for those that lie in one of the fields or hold one. A change of a column named `a.b` goes
-- with the column `a`, because nothing tells it from one inside that column's JSON.
CREATE FUNCTION tidemark.changes_without(subject_name text, changes json, fields text[]) RETURNS json LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  RETURN (SELECT coalesce(json_agg(change ORDER BY place), '[]')
    FROM json_array_elements(changes) WITH ORDINALITY listed (change, place), concat(change ->> 'field', '.') path
    WHERE fields IS NOT NULL AND NOT EXISTS (SELECT FROM unnest(fields) field WHERE starts_with(path, field || '.')
      OR strpos(subject_name, '.') = 0 AND (starts_with(path, field || '[') OR starts_with(field, path))));
END $$;

CREATE FUNCTION tidemark.redact_events(subject_name text, ids text[], fields text[]) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off AS $$
DECLARE
  -- An event's tags name its regions and topics, and the ancestors of its CPV codes.
  labels CONSTANT text[] := ARRAY(SELECT label FROM (VALUES ('regions', 'region'), ('topics', 'topic'), ('topics', 'cpv')) kinds (field, label)
    WHERE fields IS NULL OR field = ANY (fields));
BEGIN
  UPDATE tidemark.event e SET (changes, summary, tags, size, removal, canonical_id) = (
    SELECT next.*,
      -- An event that was stored without a size may be unbounded. 300 bytes stand for its other fields.
      CASE WHEN e.size IS NOT NULL THEN 300 + octet_length(concat(next.changes, next.summary, next.tags)) END,
      CASE WHEN e.removal IS NOT NULL THEN v.removal END, v.canonical_id
    FROM tidemark.version v, LATERAL (
      SELECT tidemark.changes_without(subject_name, e.changes, fields) AS changes,
        CASE WHEN e.summary IS NOT NULL THEN json_strip_nulls(json_build_object('title', v.document -> 'titles',
          'status', v.document -> 'status', 'instrumentType', v.document -> 'instrument_type', 'issuer', v.document -> 'issuer',
          'closesAt', v.document #> '{application_window,closes_at}',
          'mayHaveMoved', v.document #> '{application_window,may_have_moved}', 'regions', coalesce(v.document -> 'regions', '[]'),
          'topics', coalesce(v.document -> 'topics', '[]'), 'url', v.document -> 'url', 'sourceId', e.summary -> 'sourceId')) END AS summary,
        ARRAY(SELECT tag FROM unnest(e.tags) tag WHERE split_part(tag, '=', 1) <> ALL (labels)) AS tags
      OFFSET 0) next
    WHERE v.record_id = e.record_id AND v.version = e.version)
  WHERE e.record_id = ANY (ids);
END $$;

-- Takes fields, or with null all of them, out of the versions, events and spans of some records, and gives the number
-- of versions that held any. `redaction` is 'erased', or 'column_ignored', which keeps the values in `hidden`.
CREATE FUNCTION tidemark.redact(subject_name text, ids text[], fields text[], redaction text) RETURNS integer LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off AS $$
DECLARE
  erases CONSTANT boolean := redaction = 'erased';
  earlier_cause CONSTANT text := coalesce(tidemark.setting('cause'), '');
  rewritten integer;
BEGIN
  WITH done AS (
    UPDATE tidemark.version v SET
      (document, size) = (SELECT rest, pg_column_size(rest) FROM tidemark.without_fields(subject_name, v.document, fields) rest),
      hidden = CASE WHEN erases THEN nullif(hidden - fields, '{}')
        -- A record's last version is the same for admins and others, so that one digest serves both.
        WHEN NOT (cause = redaction AND tidemark.is_uncommitted(xact, recorded_at)) THEN coalesce(hidden, '{}')
        || (SELECT jsonb_object_agg(field, document -> field) FROM unnest(fields) field WHERE document ? field) END,
      removal = CASE WHEN fields IS NULL THEN 'erased' ELSE removal END,
      canonical_id = CASE WHEN fields IS NOT NULL THEN canonical_id END,
      declared_status = CASE WHEN fields IS NOT NULL THEN declared_status END,
      row_dates = CASE WHEN fields IS NOT NULL THEN row_dates END,
      -- A writer's reason may quote the record.
      reason = CASE WHEN fields IS NOT NULL OR cause = 'erased' THEN reason END
    WHERE record_id = ANY (ids) AND (document <> tidemark.without_fields(subject_name, document, fields)
      OR erases AND hidden ?| fields OR fields IS NULL AND removal IS DISTINCT FROM 'erased')
    RETURNING record_id, cause = redaction AND tidemark.is_uncommitted(xact, recorded_at) AS is_own)
  SELECT count(*) FILTER (WHERE NOT is_own), array_agg(DISTINCT record_id) INTO rewritten, ids FROM done;
  IF ids IS NULL THEN
    RETURN 0;
  END IF;

  PERFORM tidemark.redact_events(subject_name, ids, fields);
  -- A hash would confirm a guess. The mark also tells sync that a copy may hold the record, whatever its filter.
  UPDATE tidemark.span s SET (content_hash, size) = (
    SELECT CASE WHEN s.content_hash IS NOT NULL AND (erases OR v.hidden ?| fields) THEN 'redacted' ELSE s.content_hash END, v.size
    FROM tidemark.version v WHERE v.record_id = s.record_id AND v.version = s.version)
  WHERE s.record_id = ANY (ids);

  -- Mirrors fetch a record only when it has a new version.
  PERFORM set_config('tidemark.cause', redaction, true);
  WITH appended AS (
    INSERT INTO tidemark.version (record_id, version, subject, valid_from, recorded_at, created_at, updated_at,
                                  xact, cause, removal, size, document)
    SELECT last.record_id, last.version + 1, subject_name,
      greatest(tidemark.transaction_start(), last.valid_from + interval '1 millisecond'), tidemark.transaction_start(),
      last.created_at, last.updated_at, pg_current_xact_id(), redaction, last.removal, last.size, last.document
    FROM unnest(ids) redacted (id),
      LATERAL (SELECT * FROM tidemark.version WHERE record_id = redacted.id COLLATE "C" ORDER BY version DESC LIMIT 1) last
    WHERE (last.removal IS NULL OR fields IS NULL) AND (erases OR last.hidden ?| fields)
      AND NOT (last.cause = redaction AND tidemark.is_uncommitted(last.xact, last.recorded_at))
    RETURNING record_id, version, size + 500 AS weight)
  INSERT INTO tidemark.pending (record_ids, versions, weight)
  SELECT array_agg(record_id), array_agg(version), sum(weight)
  FROM (SELECT *, sum(weight) OVER (ROWS UNBOUNDED PRECEDING) / 1000000 AS chunk FROM appended) weighed
  GROUP BY chunk;
  PERFORM set_config('tidemark.cause', earlier_cause, true);
  RETURN rewritten;
END $$;

-- Fields of every record ----------------------------------------------------------------------------------

-- Fields that are being taken out of a subject's whole history, a batch of records at a time. A row goes with its last batch.
CREATE TABLE tidemark.redaction (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  subject text NOT NULL,
  fields text[] NOT NULL,
  -- Null if the fields are only hidden.
  erasure integer,
  -- For its versions, whoever finishes it.
  actor text DEFAULT tidemark.actor(),
  reason text DEFAULT tidemark.reason(),
  last_record_id text COLLATE "C" NOT NULL DEFAULT ''
);

CREATE FUNCTION tidemark.apply_redaction(begun tidemark.redaction, ids text[], is_last boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  own_actor CONSTANT text := coalesce(tidemark.setting('actor'), '');
  own_reason CONSTANT text := coalesce(tidemark.setting('reason'), '');
  rewritten integer;
BEGIN
  -- Caches are dropped once, at the end: filling them again after each batch would slow every reader.
  PERFORM tidemark.begin_redaction(begun.subject, drops_caches => is_last);
  PERFORM set_config('tidemark.actor', begun.actor, true), set_config('tidemark.reason', coalesce(begun.reason, ''), true);
  rewritten := tidemark.redact(begun.subject, ids, begun.fields, CASE WHEN begun.erasure IS NULL THEN 'column_ignored' ELSE 'erased' END);
  PERFORM set_config('tidemark.actor', own_actor, true), set_config('tidemark.reason', own_reason, true);
  UPDATE tidemark.erasure SET versions = versions + rewritten WHERE id = begun.erasure;
END $$;

-- Does the next batch of a subject's oldest redaction. False if it has none.
CREATE FUNCTION tidemark.continue_redaction(subject_name text) RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off AS $$
DECLARE
  batch_size CONSTANT integer := 500;
  begun tidemark.redaction;
  ids text[];
BEGIN
  -- Only the holder of the inbox appends versions of tracked rows.
  IF strpos(subject_name, '.') > 0 THEN
    PERFORM tidemark.lock_inbox();
  END IF;
  SELECT * INTO begun FROM tidemark.redaction WHERE subject = subject_name ORDER BY id LIMIT 1;
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  ids := ARRAY(SELECT record_id FROM tidemark.version
    WHERE subject = subject_name AND version = 1 AND record_id > begun.last_record_id ORDER BY record_id LIMIT batch_size);
  PERFORM tidemark.apply_redaction(begun, ids, is_last => cardinality(ids) < batch_size);
  IF cardinality(ids) < batch_size THEN
    DELETE FROM tidemark.redaction WHERE id = begun.id;
  ELSE
    UPDATE tidemark.redaction SET last_record_id = ids[batch_size] WHERE id = begun.id;
  END IF;
  RETURN true;
END $$;

-- A row that is written before its batch is redacted at once, or its event would give the old value as `before`.
CREATE FUNCTION tidemark.redact_written() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  begun tidemark.redaction;
  ids text[];
BEGIN
  FOR begun IN SELECT * FROM tidemark.redaction ORDER BY id LOOP
    EXIT WHEN tidemark.setting('cause') IN ('erased', 'column_ignored');
    ids := ARRAY(SELECT DISTINCT id FROM unnest(NEW.record_ids) id
      WHERE starts_with(id, begun.subject || ':') AND id > begun.last_record_id);
    CONTINUE WHEN ids = '{}';
    PERFORM tidemark.apply_redaction(begun, ids, is_last => false);
  END LOOP;
  RETURN NULL;
END $$;

CREATE TRIGGER redact_written AFTER INSERT ON tidemark.pending FOR EACH ROW
  WHEN (strpos(split_part(NEW.record_ids[1], ':', 1), '.') > 0) EXECUTE FUNCTION tidemark.redact_written();

-- Does all the batches in this transaction.
CREATE FUNCTION tidemark.finish_redactions(subject_name text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  WHILE tidemark.continue_redaction(subject_name) LOOP END LOOP;
END $$;

-- Has the past values of a tracked table's columns kept for admins only.
CREATE FUNCTION tidemark.begin_hiding(subject_name text, fields text[]) RETURNS void LANGUAGE sql AS $$
  INSERT INTO tidemark.redaction (subject, fields) SELECT subject_name, tidemark.with_former_fields(subject_name, fields)
  WHERE cardinality(fields) > 0 AND EXISTS (SELECT FROM tidemark.version WHERE subject = subject_name AND version = 1)
$$;

-- Guards against writes by hand ---------------------------------------------------------------------------

DO $$
DECLARE
  guarded record;
  by_hand CONSTANT text := $when$current_setting('tidemark.redacting', true) IS DISTINCT FROM 'on'$when$;
BEGIN
  FOR guarded IN SELECT name, why || '; only `tidemark erase` takes a value out of it' AS why, may_delete FROM (VALUES
    ('version', 'history is append-only', 'tidemark.is_uncommitted(OLD.xact, OLD.recorded_at)'),
    ('event', 'the feed is append-only', 'tidemark.is_pruned(OLD.seq)')) tables (name, why, may_delete)
  LOOP
    EXECUTE format($code$
      CREATE OR REPLACE TRIGGER refuse_rewrite BEFORE UPDATE OR TRUNCATE ON tidemark.%1$I
        WHEN (%4$s) EXECUTE FUNCTION tidemark.refuse(%2$L);
      CREATE OR REPLACE TRIGGER refuse_delete BEFORE DELETE ON tidemark.%1$I
        FOR EACH ROW WHEN (NOT %3$s) EXECUTE FUNCTION tidemark.refuse(%2$L);
      ALTER TABLE tidemark.%1$I ENABLE ALWAYS TRIGGER refuse_rewrite, ENABLE ALWAYS TRIGGER refuse_delete;
    $code$, guarded.name, guarded.why, guarded.may_delete, by_hand);
  END LOOP;
  EXECUTE format($code$
    CREATE TRIGGER refuse_by_hand BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON tidemark.erasure
      WHEN (%s) EXECUTE FUNCTION tidemark.refuse('only `tidemark erase` writes the log of erasures');
  $code$, by_hand);
END $$;

-- Bulk loaders turn ordinary triggers off with session_replication_role.
ALTER TABLE tidemark.erasure ENABLE ALWAYS TRIGGER refuse_by_hand;
ALTER TABLE tidemark.pending ENABLE ALWAYS TRIGGER refuse_erased, ENABLE ALWAYS TRIGGER redact_written;

-- Columns that are ignored already ------------------------------------------------------------------------

SELECT tidemark.begin_hiding(subject, ARRAY(SELECT c ->> 'field' FROM jsonb_array_elements(columns) c WHERE c ->> 'role' = 'ignored'))
FROM tidemark.tracking;
SELECT tidemark.finish_redactions(subject) FROM tidemark.tracking;
