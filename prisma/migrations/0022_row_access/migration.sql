-- Rows for their tenant only. Each tenant has a history and a feed of its own for such a table, as if a row were
-- created when it came to the tenant and removed when it left. Both only point to the stored versions and events.

-- In the order that writers take them, so that the migration cannot deadlock with one.
LOCK tidemark.version, tidemark.pending IN SHARE ROW EXCLUSIVE MODE;

CREATE TABLE tidemark.row_access (
  subject text PRIMARY KEY REFERENCES tidemark.subject,
  -- Each has the column's `names` in documents, the present one first, its `type`, and the `claim` that must equal it.
  columns jsonb NOT NULL,
  -- Part of every tenant's key, so that nothing that was worked out under another rule passes for this one's.
  salt text NOT NULL DEFAULT gen_random_uuid(),
  -- Set while the earlier history is being assigned to tenants, a batch of records at a time.
  last_record_id text COLLATE "C" DEFAULT '',
  -- Why the rule can no longer be applied. No tenant then gets anything.
  problem text
);

CREATE TABLE tidemark.tenant_version (
  valid_from timestamptz(3) NOT NULL,
  recorded_at timestamptz(3) NOT NULL,
  -- When the row first came to the tenant.
  created_at timestamptz(3) NOT NULL,
  -- Counts from 1 for each tenant.
  version integer NOT NULL,
  -- The number, in tidemark.version, of the write that made it.
  written_version integer NOT NULL,
  tenant text COLLATE "C" NOT NULL,
  record_id text COLLATE "C" NOT NULL,
  cause text NOT NULL,
  -- Null if the version before was this tenant's too.
  move text CHECK (move IN ('entered', 'left')),
  PRIMARY KEY (tenant, record_id, version)
);
CREATE INDEX tenant_version_written ON tidemark.tenant_version (record_id, written_version);
CREATE INDEX tenant_version_first ON tidemark.tenant_version (tenant, record_id) WHERE version = 1;
CREATE INDEX tenant_version_by_period ON tidemark.tenant_version (tenant, valid_from, record_id);
CREATE INDEX tenant_version_by_time ON tidemark.tenant_version (tenant, record_id, valid_from) WHERE version > 16;

-- Like tidemark.version. The version with which a row left keeps the tenant's last document, as any removal does.
CREATE VIEW tidemark.tenant_history AS
SELECT t.tenant, t.record_id, t.version, v.version AS stored_version, v.subject, t.valid_from, t.recorded_at, t.created_at,
  CASE WHEN t.move IS NULL THEN v.updated_at ELSE t.valid_from END AS updated_at, t.cause,
  CASE t.move WHEN 'left' THEN 'left_filter' ELSE v.removal END AS removal, v.canonical_id, v.size, v.document
FROM tidemark.tenant_version t, LATERAL (SELECT * FROM tidemark.version
  WHERE record_id = t.record_id AND version = t.written_version - (t.move IS NOT DISTINCT FROM 'left')::integer OFFSET 0) v;

-- Like tidemark.version_at.
CREATE FUNCTION tidemark.tenant_version_at(tenant_key text, id text, instant timestamptz) RETURNS TABLE (version integer)
LANGUAGE sql STABLE ROWS 1 AS $$
  (SELECT t.version FROM tidemark.tenant_version t WHERE t.tenant = tenant_key COLLATE "C" AND t.record_id = id COLLATE "C"
     AND t.version > 16 AND t.valid_from <= instant ORDER BY t.valid_from DESC LIMIT 1)
  UNION ALL
  (SELECT t.version FROM tidemark.tenant_version t WHERE t.tenant = tenant_key COLLATE "C" AND t.record_id = id COLLATE "C"
     AND t.version <= 16 AND t.valid_from <= instant ORDER BY t.version DESC LIMIT 1)
  ORDER BY 1 DESC LIMIT 1
$$;

-- Like tidemark.span. Every event of a tracked table begins a span, so these are a tenant's feed too.
CREATE TABLE tidemark.tenant_span (
  seq bigint NOT NULL,
  until_seq bigint,
  -- 0 once an erasure has taken out whose row it was. The span then only tells copies to drop the row.
  version integer NOT NULL,
  tenant text COLLATE "C" NOT NULL,
  record_id text COLLATE "C" NOT NULL,
  move text,
  PRIMARY KEY (record_id, seq, tenant)
);
CREATE INDEX tenant_span_by_tenant ON tidemark.tenant_span (tenant, seq);
CREATE INDEX tenant_span_open ON tidemark.tenant_span (tenant, seq) WHERE until_seq IS NULL;
CREATE INDEX tenant_span_ended ON tidemark.tenant_span (until_seq, seq) WHERE until_seq IS NOT NULL;
CREATE INDEX tenant_span_erased ON tidemark.tenant_span (seq) WHERE version = 0;

CREATE VIEW tidemark.tenant_history_span AS
SELECT t.tenant, t.seq, t.until_seq, t.record_id, t.version, coalesce(s.size, 0) AS size, s.content_hash
FROM tidemark.tenant_span t LEFT JOIN LATERAL (SELECT * FROM tidemark.span
  WHERE record_id = t.record_id AND seq = t.seq AND t.move IS DISTINCT FROM 'left' OFFSET 0) s ON true;

-- Assigning versions and spans to tenants -----------------------------------------------------------------

-- Null unless the document has a value for each column, and the same under each of its names.
-- `tenantKey` in src/history/row-access.ts makes the same from a caller's claims.
CREATE FUNCTION tidemark.tenant_of(rule tidemark.row_access, document jsonb) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  spelt text := rule.salt;
  name text;
  value text;
BEGIN
  FOR place IN 0..jsonb_array_length(rule.columns) - 1 LOOP
    value := NULL;
    FOR other IN 0..jsonb_array_length(rule.columns -> place -> 'names') - 1 LOOP
      name := rule.columns -> place -> 'names' ->> other;
      CONTINUE WHEN NOT document ? name;
      IF jsonb_typeof(document -> name) NOT IN ('string', 'number') OR value <> document ->> name THEN
        RETURN NULL;
      END IF;
      value := document ->> name;
    END LOOP;
    spelt := spelt || ' ' || length(value) || ':' || value;
  END LOOP;
  RETURN left(encode(sha256(convert_to(spelt, 'UTF8')), 'hex'), 32);
END $$;

-- Takes some records, each once, and assigns their versions from the given numbers on, but for those that have been.
CREATE FUNCTION tidemark.assign_versions(rule tidemark.row_access, ids text[], firsts integer[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off
SET enable_mergejoin = off SET jit = off AS $$
BEGIN
  WITH written AS MATERIALIZED (
    SELECT v.record_id, v.version, v.valid_from, v.recorded_at, v.cause, v.removal, v.version >= due.first AS is_due,
      CASE WHEN v.version >= due.first THEN tidemark.tenant_of(rule, v.document) ELSE (
        SELECT tenant FROM tidemark.tenant_version
        WHERE record_id = v.record_id AND written_version = v.version AND move IS DISTINCT FROM 'left') END COLLATE "C" AS tenant
    FROM unnest(ids, firsts) wanted (id, first),
      LATERAL (SELECT greatest(wanted.first, max(written_version) + 1) AS first FROM tidemark.tenant_version
        WHERE record_id = wanted.id COLLATE "C") due,
      LATERAL (SELECT * FROM tidemark.version WHERE record_id = wanted.id COLLATE "C" AND version >= due.first - 1 OFFSET 0) v
  ), compared AS (
    SELECT *, lag(tenant) OVER by_record AS earlier_tenant, lag(removal) OVER by_record AS earlier_removal
    FROM written WINDOW by_record AS (PARTITION BY record_id ORDER BY version)
  ), moves AS (
    SELECT tenant, CASE WHEN tenant IS DISTINCT FROM earlier_tenant THEN 'entered' END AS move,
      record_id, version, valid_from, recorded_at, cause
    FROM compared WHERE is_due AND tenant IS NOT NULL AND (removal IS NULL OR tenant = earlier_tenant)
    UNION ALL
    SELECT earlier_tenant, 'left', record_id, version, valid_from, recorded_at, cause
    FROM compared WHERE is_due AND earlier_tenant IS NOT NULL AND earlier_removal IS NULL AND tenant IS DISTINCT FROM earlier_tenant
  )
  INSERT INTO tidemark.tenant_version (tenant, record_id, version, written_version, move, valid_from, recorded_at, cause, created_at)
  SELECT m.tenant, m.record_id, coalesce(last.version, 0) + row_number() OVER by_tenant, m.version, m.move, m.valid_from,
    m.recorded_at, m.cause, coalesce(last.created_at, first_value(m.valid_from) OVER by_tenant)
  FROM moves m LEFT JOIN LATERAL (SELECT * FROM tidemark.tenant_version
    WHERE tenant = m.tenant AND record_id = m.record_id ORDER BY version DESC LIMIT 1) last ON true
  WINDOW by_tenant AS (PARTITION BY m.record_id, m.tenant ORDER BY m.version);
END $$;

-- Takes spans that are later than any of their records' that has been assigned.
CREATE FUNCTION tidemark.assign_spans(ids text[], seqs bigint[], versions integer[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off
SET enable_mergejoin = off SET jit = off AS $$
BEGIN
  WITH begun AS MATERIALIZED (
    SELECT s.seq, s.id COLLATE "C" AS record_id, t.*,
      lead(s.seq) OVER by_tenant AS until_seq, row_number() OVER by_tenant = 1 AS is_first
    FROM unnest(ids, seqs, versions) s (id, seq, version), LATERAL (
      SELECT DISTINCT ON (tenant) * FROM (
        SELECT tenant, version, move FROM tidemark.tenant_version WHERE record_id = s.id COLLATE "C" AND written_version = s.version
        UNION ALL
        -- The event of an erasure, which has left the record no versions of this tenant's.
        SELECT tenant, 0, 'left' FROM (SELECT * FROM tidemark.tenant_span
          WHERE record_id = s.id COLLATE "C" ORDER BY seq DESC, move IS NOT DISTINCT FROM 'left' LIMIT 1) last
        WHERE version = 0 AND move IS DISTINCT FROM 'left') found
      ORDER BY tenant, version DESC) t
    WINDOW by_tenant AS (PARTITION BY s.id COLLATE "C", t.tenant ORDER BY s.seq)
  ), ended AS (
    UPDATE tidemark.tenant_span SET until_seq = earlier.next_seq FROM (
      SELECT b.seq AS next_seq, last.place FROM begun b, LATERAL (SELECT ctid AS place FROM tidemark.tenant_span
        WHERE record_id = b.record_id AND tenant || '' = b.tenant ORDER BY seq DESC LIMIT 1) last
      WHERE b.is_first OFFSET 0) earlier
    WHERE ctid = earlier.place
  )
  INSERT INTO tidemark.tenant_span (seq, until_seq, version, tenant, record_id, move)
  SELECT seq, until_seq, version, tenant, record_id, move FROM begun;
END $$;

-- Whether a record's new versions and spans are assigned as they come.
CREATE FUNCTION tidemark.is_assigned(rule tidemark.row_access, id text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN rule.problem IS NULL AND (rule.last_record_id IS NULL OR id COLLATE "C" <= rule.last_record_id);

CREATE FUNCTION tidemark.assign_queued() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF EXISTS (SELECT FROM tidemark.row_access) THEN
    PERFORM tidemark.assign_versions(rule, ids, firsts) FROM (
      SELECT subject, array_agg(id) AS ids, array_agg(first) AS firsts
      FROM (SELECT id, min(version) AS first FROM unnest(NEW.record_ids, NEW.versions) queued (id, version) GROUP BY id) queued
      JOIN tidemark.row_access rule ON rule.subject = tidemark.subject_of_row(id) AND tidemark.is_assigned(rule, id)
      GROUP BY subject) due JOIN tidemark.row_access rule USING (subject);
  END IF;
  RETURN NULL;
END $$;

-- A colon in a table's name stands in quotes. `subjectOfRow` in src/history/row-access.ts does the same.
CREATE FUNCTION tidemark.subject_of_row(id text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN strpos(split_part(id, ':', 1), '"') = 0 THEN split_part(id, ':', 1)
  ELSE substring(id FROM '^(?:"(?:[^"\\]|\\.)*"|[^":])*') END;

-- Triggers fire in the order of their names, and redact_written queues later versions.
CREATE TRIGGER assign_queued AFTER INSERT ON tidemark.pending FOR EACH ROW
  WHEN (strpos(NEW.record_ids[1], '"') > 0 OR strpos(split_part(NEW.record_ids[1], ':', 1), '.') > 0)
  EXECUTE FUNCTION tidemark.assign_queued();

CREATE FUNCTION tidemark.assign_published() RETURNS trigger LANGUAGE plpgsql SET enable_bitmapscan = off AS $$
BEGIN
  IF EXISTS (SELECT FROM tidemark.row_access) THEN
    PERFORM tidemark.assign_spans(array_agg(record_id), array_agg(seq), array_agg(version))
    FROM (SELECT subject, record_id, seq, version FROM tidemark.event WHERE seq > OLD.head_seq AND seq <= NEW.head_seq OFFSET 0) e
    JOIN tidemark.row_access rule USING (subject) WHERE tidemark.is_assigned(rule, record_id) HAVING count(*) > 0;
  END IF;
  RETURN NULL;
END $$;

CREATE TRIGGER assign_published AFTER UPDATE ON tidemark.feed_state FOR EACH ROW
  WHEN (NEW.head_seq > OLD.head_seq) EXECUTE FUNCTION tidemark.assign_published();

-- Setting a rule ------------------------------------------------------------------------------------------

-- Keeps new versions and events away until the transaction ends. A publisher that has read its batch reads it again.
CREATE FUNCTION tidemark.hold_history(subject_name text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM tidemark.lock_inbox();
  PERFORM tidemark.begin_redaction(subject_name, drops_caches => false);
END $$;

CREATE FUNCTION tidemark.forget_tenants(subject_name text) RETURNS void LANGUAGE sql AS $$
  DELETE FROM tidemark.tenant_version WHERE record_id >= subject_name || ':' AND record_id < subject_name || ';';
  DELETE FROM tidemark.tenant_span WHERE record_id >= subject_name || ':' AND record_id < subject_name || ';';
$$;

-- Assigns the next batch of a table's earlier history. False if none is left.
CREATE FUNCTION tidemark.continue_row_access(subject_name text) RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off AS $$
DECLARE
  batch_size CONSTANT integer := 1000;
  rule tidemark.row_access;
  ids text[];
BEGIN
  PERFORM tidemark.hold_history(subject_name);
  SELECT * INTO rule FROM tidemark.row_access WHERE subject = subject_name AND last_record_id IS NOT NULL AND problem IS NULL;
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  ids := ARRAY(SELECT record_id FROM tidemark.version
    WHERE subject = subject_name AND version = 1 AND record_id > rule.last_record_id ORDER BY record_id LIMIT batch_size);
  PERFORM tidemark.assign_versions(rule, ids, array_fill(1, ARRAY[cardinality(ids)]));
  PERFORM tidemark.assign_spans(array_agg(record_id), array_agg(seq), array_agg(version)) FROM tidemark.span WHERE record_id = ANY (ids);
  UPDATE tidemark.row_access SET last_record_id = ids[batch_size] WHERE subject = subject_name;
  RETURN cardinality(ids) = batch_size;
END $$;

-- Null `columns` take the rule away.
CREATE FUNCTION tidemark.set_row_access(subject_name text, columns jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM tidemark.hold_history(subject_name);
  PERFORM tidemark.forget_tenants(subject_name);
  DELETE FROM tidemark.row_access WHERE subject = subject_name;
  IF columns IS NOT NULL THEN
    INSERT INTO tidemark.row_access (subject, columns) VALUES (subject_name, set_row_access.columns);
    PERFORM tidemark.continue_row_access(subject_name);
  END IF;
END $$;

-- What happens to a rule's columns ------------------------------------------------------------------------

CREATE FUNCTION tidemark.break_row_access(subject_name text, why text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM tidemark.hold_history(subject_name);
  PERFORM tidemark.forget_tenants(subject_name);
  UPDATE tidemark.row_access SET problem = why WHERE subject = subject_name;
END $$;

-- A rule follows a column that `track` finds renamed, and never passes to another that takes its name.
CREATE FUNCTION tidemark.follow_access_columns() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  ruled record;
  present tidemark.tracked_column;
  names text[];
BEGIN
  FOR ruled IN SELECT c -> 'names' ->> 0 AS field, ARRAY(SELECT jsonb_array_elements_text(c -> 'names')) AS names, place
    FROM tidemark.row_access, jsonb_array_elements(columns) WITH ORDINALITY listed (c, place)
    WHERE subject = NEW.subject AND problem IS NULL
  LOOP
    SELECT later.* INTO present FROM jsonb_populate_recordset(NULL::tidemark.tracked_column, OLD.columns) earlier
    JOIN jsonb_populate_recordset(NULL::tidemark.tracked_column, NEW.columns) later
      ON CASE WHEN OLD.numbered_in = NEW.numbered_in THEN later.number = earlier.number ELSE later.field = earlier.field END
    WHERE earlier.field = ruled.field AND later.role = 'served';
    names := present.field || array_remove(ruled.names, present.field);
    IF present.field IS NULL THEN
      PERFORM tidemark.break_row_access(NEW.subject, format('its column %s was dropped or is no longer served', ruled.field));
    ELSIF EXISTS (SELECT FROM jsonb_populate_recordset(NULL::tidemark.tracked_column, NEW.columns) other
        WHERE other.number <> present.number AND other.role = 'served' AND other.field = ANY (names)) THEN
      PERFORM tidemark.break_row_access(NEW.subject, format('another column has taken a name that its column %s had', present.field));
    ELSIF names <> ruled.names THEN
      PERFORM set_config('tidemark.redacting', 'on', true);
      UPDATE tidemark.row_access SET columns = jsonb_set(columns, ARRAY[(ruled.place - 1)::text, 'names'], to_jsonb(names))
      WHERE subject = NEW.subject;
    END IF;
  END LOOP;
  RETURN NULL;
END $$;

CREATE TRIGGER follow_access_columns AFTER UPDATE OF columns ON tidemark.tracking FOR EACH ROW
  WHEN (OLD.columns <> NEW.columns) EXECUTE FUNCTION tidemark.follow_access_columns();

-- A row is nobody's once the value that said whose it was is erased.
CREATE FUNCTION tidemark.erase_tenants() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF TG_OP = 'UPDATE' THEN
    UPDATE tidemark.tenant_span SET record_id = NEW.record_id WHERE record_id = OLD.record_id;
  ELSIF NOT EXISTS (SELECT FROM tidemark.row_access, jsonb_array_elements(columns) c
      WHERE subject = NEW.subject AND (NEW.fields IS NULL OR c -> 'names' ?| NEW.fields)) THEN
    RETURN NULL;
  ELSIF NEW.record_id IS NULL THEN
    PERFORM tidemark.break_row_access(NEW.subject, format('its column was erased by erasure %s', NEW.id));
  ELSE
    DELETE FROM tidemark.tenant_version WHERE record_id = NEW.record_id;
    UPDATE tidemark.tenant_span t SET version = 0, move = CASE WHEN EXISTS (
      SELECT FROM tidemark.span s WHERE (s.record_id, s.seq) = (t.record_id, t.seq) AND s.content_hash IS NULL) THEN 'left' ELSE move END
    WHERE record_id = NEW.record_id;
  END IF;
  RETURN NULL;
END $$;

CREATE TRIGGER erase_tenants AFTER INSERT OR UPDATE OF record_id ON tidemark.erasure FOR EACH ROW EXECUTE FUNCTION tidemark.erase_tenants();

-- Guards against writes by hand ---------------------------------------------------------------------------

CREATE TRIGGER refuse_by_hand BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON tidemark.row_access
  WHEN (current_setting('tidemark.redacting', true) IS DISTINCT FROM 'on')
  EXECUTE FUNCTION tidemark.refuse('it says who may read a table''s rows; use `tidemark track`');
CREATE TRIGGER refuse_by_hand BEFORE UPDATE OR DELETE OR TRUNCATE ON tidemark.tenant_version
  WHEN (current_setting('tidemark.redacting', true) IS DISTINCT FROM 'on')
  EXECUTE FUNCTION tidemark.refuse('it says whose each version is');
CREATE TRIGGER refuse_by_hand AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON tidemark.tenant_span
  WHEN (current_setting('tidemark.publishing', true) IS DISTINCT FROM 'on')
  EXECUTE FUNCTION tidemark.refuse('tenants'' feeds and mirrors are read from it');

-- Bulk loaders turn ordinary triggers off with session_replication_role.
ALTER TABLE tidemark.row_access ENABLE ALWAYS TRIGGER refuse_by_hand;
ALTER TABLE tidemark.tenant_version ENABLE ALWAYS TRIGGER refuse_by_hand;
ALTER TABLE tidemark.tenant_span ENABLE ALWAYS TRIGGER refuse_by_hand;
ALTER TABLE tidemark.pending ENABLE ALWAYS TRIGGER assign_queued;
ALTER TABLE tidemark.feed_state ENABLE ALWAYS TRIGGER assign_published;
ALTER TABLE tidemark.tracking ENABLE ALWAYS TRIGGER follow_access_columns;
ALTER TABLE tidemark.erasure ENABLE ALWAYS TRIGGER erase_tenants;
