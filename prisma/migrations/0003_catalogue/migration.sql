-- Sources, and the two subjects that ship with Tidemark.

CREATE TABLE tidemark.source (
  id text COLLATE "C" PRIMARY KEY,
  subject text NOT NULL REFERENCES tidemark.subject,
  enabled boolean NOT NULL DEFAULT true,
  -- When the last imported listing was read.
  last_import_at timestamptz(3),
  -- Until then the clock leaves the source to a replay.
  replaying_until timestamptz(3),
  last_pull_at timestamptz(3),
  last_error text,
  last_error_at timestamptz(3),
  pull_state jsonb
);

-- A source that changed without its records would leave ghosts in mirrors, or serve what was hidden.
CREATE FUNCTION tidemark.has_history(source_id text) RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM tidemark.version
  WHERE record_id > source_id || ':' COLLATE "C" AND record_id < source_id || ';' COLLATE "C");

CREATE TRIGGER refuse_switch BEFORE UPDATE OF enabled ON tidemark.source
  FOR EACH ROW WHEN (NEW.enabled <> OLD.enabled AND tidemark.setting('cause') IS NULL)
  EXECUTE FUNCTION tidemark.refuse('use `tidemark source disable` or `enable`, which also tell mirrors');
CREATE TRIGGER refuse_rename BEFORE UPDATE OF id, subject ON tidemark.source
  FOR EACH ROW WHEN ((NEW.id, NEW.subject) <> (OLD.id, OLD.subject))
  EXECUTE FUNCTION tidemark.refuse('a source keeps its id and subject; import into a new one');
CREATE TRIGGER refuse_delete BEFORE DELETE ON tidemark.source
  FOR EACH ROW WHEN (tidemark.has_history(OLD.id))
  EXECUTE FUNCTION tidemark.refuse('the source has history; use `tidemark source disable`');
CREATE TRIGGER refuse_truncate BEFORE TRUNCATE ON tidemark.source
  EXECUTE FUNCTION tidemark.refuse('use `tidemark source disable`');

-- Records that complete listings have lacked, while their grace period runs.
CREATE TABLE tidemark.absence (
  record_id text COLLATE "C" PRIMARY KEY,
  since timestamptz(3) NOT NULL
);

-- The deadlines for which closing_soon has fired.
CREATE TABLE tidemark.warning (
  record_id text COLLATE "C",
  closes_at timestamptz(3),
  PRIMARY KEY (record_id, closes_at)
);

-- A document without its bookkeeping.
CREATE FUNCTION tidemark.content(document jsonb) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
  IF document @? '$.eligibility.rules[*].provenance' THEN
    document := jsonb_set(document, '{eligibility,rules}', (
      SELECT jsonb_agg(rule - 'provenance') FROM jsonb_array_elements(document #> '{eligibility,rules}') rule));
  END IF;
  RETURN document - 'provenance';
END $$;

-- A record's updated_at as last committed, if that is the content which a transaction now returns it to.
CREATE FUNCTION tidemark.kept_update_time(id text, returning_as jsonb) RETURNS timestamptz LANGUAGE plpgsql
SET enable_seqscan = off AS $$
BEGIN
  RETURN (SELECT updated_at FROM (
      SELECT * FROM tidemark.version WHERE record_id = id COLLATE "C" AND NOT tidemark.is_uncommitted(xact, recorded_at)
      ORDER BY version DESC LIMIT 1) last
    WHERE removal IS NULL AND tidemark.content(document) = tidemark.content(returning_as));
END $$;

-- Checks a value written by hand against a shape, and spells it as the importer would. Null if it is empty.
-- A shape is a type's name, [shape] for a set, or {field: shape}, where "*" is any language and "!" lists
-- the required fields.
CREATE FUNCTION tidemark.conform(path text, value jsonb, shape jsonb) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
  kind text := CASE jsonb_typeof(shape) WHEN 'string' THEN shape #>> '{}' ELSE jsonb_typeof(shape) END;
  -- What JavaScript trims.
  white_space CONSTANT text := E' \t\n\u000b\f\r\u00a0\u1680\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a'
    '\u2028\u2029\u202f\u205f\u3000\ufeff';
  words text;
  instant timestamptz;
  field text;
  member jsonb;
  conformed jsonb;
  problem text;
BEGIN
  IF value IS NULL OR value = 'null' THEN
    RETURN NULL;
  ELSIF kind <> 'any' AND jsonb_typeof(value) <> regexp_replace(kind, 'instant|deadline|currency', 'string') THEN
    problem := format('expected %s, received %s', kind, jsonb_typeof(value));
  ELSIF kind IN ('any', 'number') THEN
    IF value @? 'strict $.**{33 to last}' THEN
      problem := 'is nested more than 32 levels deep';
    ELSIF value @? 'strict $.** ? (@.type() == "number" && @.abs() > 1.7e308)' THEN
      problem := 'holds a number too large for JSON';
    END IF;
    conformed := jsonb_strip_nulls(value);
  ELSIF kind IN ('string', 'currency') THEN
    words := nullif(btrim(normalize(value #>> '{}'), white_space), '');
    IF kind = 'currency' AND words !~ '^[A-Za-z]{3}$' THEN
      problem := 'must be a three-letter currency code such as EUR';
    END IF;
    conformed := to_jsonb(CASE kind WHEN 'currency' THEN upper(words COLLATE "C") ELSE words END);
  ELSIF kind IN ('instant', 'deadline') THEN
    words := value #>> '{}';
    IF words ~* '^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[+-]\d\d(:?\d\d)?))?$' THEN
      instant := words || CASE WHEN length(words) > 10 THEN '' WHEN kind = 'deadline' THEN 'T23:59:59Z' ELSE 'T00:00Z' END;
    END IF;
    IF instant >= '0001-01-01Z' AND instant < '10000-01-01Z' THEN
      conformed := to_jsonb(tidemark.iso(instant));
    ELSE
      problem := format('must be a date, or a time with its zone such as 2026-03-04T17:00:00+01:00; got %s', value);
    END IF;
  ELSIF kind = 'array' THEN
    SELECT jsonb_agg(item ORDER BY key), CASE WHEN count(*) > count(DISTINCT key) THEN 'has one id twice' END
    INTO conformed, problem
    FROM (SELECT DISTINCT item, coalesce(item ->> 'id', item #>> '{}') COLLATE "C" AS key
          FROM jsonb_array_elements(value) given, tidemark.conform(path || '[]', given, shape -> 0) item
          WHERE item IS NOT NULL) items;
  ELSE
    FOR field, member IN SELECT * FROM jsonb_each(value) LOOP
      field := CASE WHEN shape ? '*' THEN lower(field COLLATE "C") ELSE field END;
      IF field = '!' OR NOT (shape ? field AND field <> '*' OR shape ? '*' AND field ~ '^[a-z]{2,3}(-[a-z0-9]{1,8})*$') THEN
        RAISE '%.%: is not a known %', path, field, CASE WHEN shape ? '*' THEN 'language code, such as en' ELSE 'field' END
          USING ERRCODE = 'check_violation';
      END IF;
      member := tidemark.conform(path || '.' || field, member, coalesce(shape -> field, shape -> '*'));
      CONTINUE WHEN member IS NULL;
      IF conformed -> field <> member THEN
        problem := format('has two different texts for %s', field);
      END IF;
      conformed := coalesce(conformed, '{}') || jsonb_build_object(field, member);
    END LOOP;
    IF shape ? '!' AND NOT conformed ?& ARRAY(SELECT jsonb_array_elements_text(shape -> '!')) THEN
      problem := format('needs %s', shape -> '!');
    END IF;
  END IF;
  IF problem IS NOT NULL THEN
    RAISE '%: %', path, problem USING ERRCODE = 'check_violation';
  END IF;
  RETURN conformed;
END $$;

-- Creates a source on its first record, and keeps it from being disabled until the writer commits.
CREATE FUNCTION tidemark.admit(source_id text, subject_name text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  known tidemark.source;
BEGIN
  IF NOT EXISTS (SELECT FROM tidemark.source WHERE id = source_id) THEN
    INSERT INTO tidemark.source (id, subject) VALUES (source_id, subject_name) ON CONFLICT DO NOTHING;
  END IF;
  SELECT * INTO known FROM tidemark.source WHERE id = source_id FOR KEY SHARE;
  IF known.subject <> subject_name THEN
    RAISE 'Source % feeds the subject %, not %. Use another source id.', source_id, known.subject, subject_name
      USING ERRCODE = 'TM001';
  ELSIF NOT known.enabled THEN
    RAISE 'Source % is disabled. Run `tidemark source enable %` first.', source_id, source_id USING ERRCODE = 'TM001';
  END IF;
END $$;

-- Makes a catalogue subject of a table: gives it `tidemark.document(row)` and its triggers.
-- `own_shapes` has the shape of each field that the table adds to the shared ones.
CREATE PROCEDURE tidemark.install_subject(subject text, own_shapes jsonb) LANGUAGE plpgsql AS $install$
DECLARE
  shapes jsonb := own_shapes || '{
    "titles": {"*": "string"}, "descriptions": {"*": "string"}, "status": "string", "issuer": "string",
    "regions": ["string"], "topics": ["string"], "url": "string",
    "application_window": {"opens_at": "instant", "closes_at": "deadline", "deadlines": ["deadline"]},
    "provenance": {"first_seen_at": "instant", "last_checked_at": "instant", "content_hash": "string", "fields": "any"}
  }';
  document_fields text;
  defaulting text;
  conforming text;
  operation text;
BEGIN
  INSERT INTO tidemark.subject (name, public) VALUES (subject, true);

  SELECT
    string_agg(format('%L, ' || CASE jsonb_typeof(shape)
      WHEN 'string' THEN CASE shape WHEN '"instant"' THEN 'tidemark.iso(r.%1$I)' ELSE 'r.%1$I' END
      ELSE 'nullif(r.%1$I, ''{}'')' END, field), ', '),
    string_agg(format('NEW.%1$I := coalesce(NEW.%1$I, ''{}'');', field), E'\n') FILTER (WHERE jsonb_typeof(shape) <> 'string'),
    string_agg(format('IF NEW.%1$I IS DISTINCT FROM OLD.%1$I THEN NEW.%1$I := %2$s; END IF;', field, format(
      CASE jsonb_typeof(shape)
        WHEN 'object' THEN 'coalesce(%s, ''{}'')'
        WHEN 'array' THEN 'ARRAY(SELECT jsonb_array_elements_text(%s))'
        ELSE '%s #>> ''{}''' END,
      format('tidemark.conform(%1$L, to_jsonb(NEW.%1$I), %2$L)', field, shape))), E'\n')
  INTO document_fields, defaulting, conforming
  FROM jsonb_each(shapes) AS fields (field, shape);

  EXECUTE format($code$
    CREATE FUNCTION tidemark.document(r tidemark.%1$I) RETURNS jsonb LANGUAGE sql STABLE
    AS $$ SELECT jsonb_strip_nulls(jsonb_build_object('id', r.id, %2$s)) $$;

    CREATE FUNCTION tidemark.%1$s_prepare() RETURNS trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    BEGIN
      %3$s
      IF tidemark.setting('cause') IS NULL THEN
        IF NEW.id <> OLD.id THEN
          RAISE 'id: is stable for life. Insert the new record and delete the old one.' USING ERRCODE = 'check_violation';
        END IF;
        %4$s
        IF tidemark.document(NEW) IS DISTINCT FROM tidemark.document(OLD) THEN
          IF octet_length(tidemark.document(NEW)::text) > 1000000 THEN
            RAISE 'A record holds at most 1 MB of JSON.' USING ERRCODE = 'check_violation';
          END IF;
          NEW.listed_hash := NULL;
        END IF;
        IF NEW.status IS DISTINCT FROM OLD.status THEN
          NEW.declared_status := NEW.status;
        ELSIF NEW.declared_status <> OLD.declared_status THEN
          NEW.listed_hash := NULL;
        END IF;
        IF (NEW.status, NEW.declared_status, NEW.application_window)
            IS DISTINCT FROM (OLD.status, OLD.declared_status, OLD.application_window) THEN
          NEW.due_at := 'epoch';
        END IF;
      END IF;
      NEW.updated_at := CASE
        WHEN TG_OP = 'UPDATE' AND tidemark.content(tidemark.document(NEW)) = tidemark.content(tidemark.document(OLD))
        THEN OLD.updated_at
        -- Only a row that this transaction has changed, or that a SQL writer has deleted, can return.
        ELSE coalesce(CASE WHEN TG_OP = 'INSERT' AND tidemark.setting('cause') IS NULL OR OLD.updated_at >= tidemark.write_time()
          THEN tidemark.kept_update_time(NEW.id, tidemark.document(NEW)) END,
          greatest(tidemark.write_time(), OLD.updated_at)) END;
      RETURN NEW;
    END $$;

    CREATE TRIGGER prepare BEFORE INSERT OR UPDATE ON tidemark.%1$I
      FOR EACH ROW EXECUTE FUNCTION tidemark.%1$s_prepare();

    -- Plans outlive the table sizes they were made for, so every join is held to an index look-up.
    CREATE FUNCTION tidemark.%1$s_version() RETURNS trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
    BEGIN
      IF TG_OP = 'INSERT' THEN
        PERFORM tidemark.admit(source, %1$L) FROM (SELECT DISTINCT source FROM written) sources;
      ELSIF TG_OP = 'DELETE' THEN
        DELETE FROM tidemark.absence WHERE record_id = ANY (ARRAY(SELECT id FROM written));
      END IF;
      %5$s
      RETURN NULL;
    END $$;

    CREATE TRIGGER refuse_truncate BEFORE TRUNCATE ON tidemark.%1$I
      EXECUTE FUNCTION tidemark.refuse('it would leave no history; use DELETE');
  $code$, subject, document_fields, defaulting, conforming, tidemark.versioning_code(
    subject,
    format('SELECT written.id, present.document, written.declared_status FROM written LEFT JOIN LATERAL (
      SELECT tidemark.document(r) AS document FROM tidemark.%I r WHERE r.id = written.id OFFSET 0) present ON true', subject),
    'tidemark.content(touched.document) = tidemark.content(last.document)'));

  FOREACH operation IN ARRAY '{insert,update,delete}'::text[] LOOP
    EXECUTE format(
      'CREATE TRIGGER version_%2$s AFTER %2$s ON tidemark.%1$I REFERENCING %3$s TABLE AS written
       EXECUTE FUNCTION tidemark.%1$s_version()', subject, operation, CASE operation WHEN 'delete' THEN 'OLD' ELSE 'NEW' END);
  END LOOP;

  -- Bulk loaders turn ordinary triggers off with session_replication_role.
  EXECUTE format('ALTER TABLE tidemark.%I %s', subject, (
    SELECT string_agg(format('ENABLE ALWAYS TRIGGER %I', tgname), ', ') FROM pg_trigger
    WHERE tgrelid = format('tidemark.%I', subject)::regclass AND NOT tgisinternal));

  EXECUTE format('CREATE INDEX %1$s_due ON tidemark.%1$I (due_at) WHERE due_at IS NOT NULL', subject);
END $install$;

-- Creates a subject's table, with the columns that every catalogue subject has.
CREATE PROCEDURE tidemark.create_table(subject text) LANGUAGE plpgsql AS $install$
BEGIN
  EXECUTE format($code$ CREATE TABLE tidemark.%I (
    id text COLLATE "C" PRIMARY KEY CONSTRAINT id_is_source_colon_key
      CHECK (id ~ '^[a-z0-9][a-z0-9_-]*:[^\x01-\x1f\x7f-\x9f]+$' AND strpos(id, ':') <= 64 AND octet_length(id) <= 564),
    source text COLLATE "C" NOT NULL GENERATED ALWAYS AS (split_part(id, ':', 1)) STORED,
    status text NOT NULL DEFAULT 'open' CONSTRAINT status_is_known CHECK (status IN ('announced', 'open', 'closed', 'cancelled')),
    -- What the source or a SQL writer last said, before the clock had its say.
    declared_status text NOT NULL DEFAULT 'open'
      CONSTRAINT declared_status_is_known CHECK (declared_status IN ('announced', 'open', 'closed', 'cancelled')),
    -- When the clock must look at the record again.
    due_at timestamptz(3),
    updated_at timestamptz(3) NOT NULL DEFAULT now(),
    -- Of the document as its source last listed it. Lets the importer skip it unread.
    listed_hash text,
    -- Text, because a cast to a time is not immutable. It sorts the same.
    closes_at text COLLATE "C" GENERATED ALWAYS AS (application_window ->> 'closes_at') STORED,
    regions text[] NOT NULL DEFAULT '{}',
    topics text[] NOT NULL DEFAULT '{}',
    issuer text,
    url text,
    application_window jsonb NOT NULL DEFAULT '{}',
    titles jsonb NOT NULL CONSTRAINT has_a_title CHECK (titles <> '{}'),
    descriptions jsonb NOT NULL DEFAULT '{}',
    provenance jsonb NOT NULL DEFAULT '{}'
  ) $code$, subject);
END $install$;

CALL tidemark.create_table('subsidy');
ALTER TABLE tidemark.subsidy
  ADD instrument_type text,
  ADD funding jsonb NOT NULL DEFAULT '{}',
  ADD eligibility jsonb NOT NULL DEFAULT '{}',
  ADD amount double precision GENERATED ALWAYS AS (coalesce(funding -> 'amount_max', funding -> 'amount_min')::float8) STORED;

CALL tidemark.install_subject('subsidy', '{
  "instrument_type": "string",
  "funding": {"amount_min": "number", "amount_max": "number", "budget_total": "number", "rate_max": "number", "currency": "currency"},
  "eligibility": {"rules": [
    {"!": ["id"], "id": "string", "field": "string", "operator": "string", "value": "any", "text": "string", "provenance": "any"}
  ]}
}');

CALL tidemark.create_table('notice');
ALTER TABLE tidemark.notice
  ADD notice_type text,
  ADD contract_nature text,
  ADD published_at timestamptz(3),
  ADD estimated_value jsonb NOT NULL DEFAULT '{}',
  ADD related_ids text[] NOT NULL DEFAULT '{}',
  ADD amount double precision GENERATED ALWAYS AS ((estimated_value -> 'amount')::float8) STORED;

CALL tidemark.install_subject('notice', '{
  "notice_type": "string", "contract_nature": "string", "published_at": "instant", "related_ids": ["string"],
  "estimated_value": {"!": ["amount", "currency"], "amount": "number", "currency": "currency"}
}');
