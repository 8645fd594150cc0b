-- The status rules, the versions that passing dates make, and one spelling for SQL and imports.

-- Status ---------------------------------------------------------------------------------------------

-- An application window whose closes_at is the next of its deadlines, or the last once all have passed.
CREATE FUNCTION tidemark.window_at(dates jsonb, instant timestamptz) RETURNS jsonb LANGUAGE sql STABLE
RETURN CASE WHEN dates #> '{deadlines,0}' IS NULL THEN dates ELSE jsonb_set(dates, '{closes_at}', coalesce(
  jsonb_path_query_first(dates, '$.deadlines[*] ? (@ > $now)', jsonb_build_object('now', tidemark.iso(instant))),
  dates #> '{deadlines,-1}')) END;

-- The status that is served. `declared` is what a source or a SQL writer said, or null if they said nothing.
CREATE FUNCTION tidemark.status_at(declared text, dates jsonb, instant timestamptz) RETURNS text LANGUAGE sql STABLE
RETURN CASE
  WHEN declared NOT IN ('announced', 'open') THEN declared
  WHEN coalesce(dates #>> '{deadlines,-1}', dates ->> 'closes_at')::timestamptz <= instant THEN 'closed'
  WHEN declared = 'open' OR (dates ->> 'opens_at')::timestamptz <= instant THEN 'open'
  WHEN declared = 'announced' OR dates ? 'opens_at' THEN 'announced'
  ELSE 'open' END;

-- When a served status or closes_at next changes.
CREATE FUNCTION tidemark.changes_at(status text, dates jsonb) RETURNS timestamptz LANGUAGE sql STABLE
RETURN least(
  CASE WHEN status = 'announced' THEN (dates ->> 'opens_at')::timestamptz END,
  CASE WHEN status IN ('announced', 'open') OR dates ->> 'closes_at' <> dates #>> '{deadlines,-1}'
    THEN coalesce(dates ->> 'closes_at', dates #>> '{deadlines,0}')::timestamptz END);

-- When an open record's closing_soon is due, which may be in the past.
CREATE FUNCTION tidemark.warns_at(closes_at text, closing_soon_ms float8) RETURNS timestamptz LANGUAGE sql STABLE
RETURN closes_at::timestamptz - closing_soon_ms * interval '1 millisecond';

-- Where a record stands at an instant.
CREATE FUNCTION tidemark.schedule(declared text, dates jsonb, instant timestamptz, closing_soon_ms float8)
RETURNS TABLE (status text, application_window jsonb, changes_at timestamptz, warns_at timestamptz)
LANGUAGE sql STABLE ROWS 1 AS $$
  SELECT served.status, served.dates, tidemark.changes_at(served.status, served.dates),
    CASE WHEN served.status = 'open' THEN tidemark.warns_at(served.dates ->> 'closes_at', closing_soon_ms) END
  FROM (SELECT tidemark.status_at(declared, dates, instant) AS status, tidemark.window_at(dates, instant) AS dates OFFSET 0) served
$$;

-- Passing dates --------------------------------------------------------------------------------------

-- The last instant that a write settles. A date that passes just as a record is written is part of that write.
CREATE FUNCTION tidemark.settled_through() RETURNS timestamptz LANGUAGE sql STABLE
RETURN tidemark.write_time() - CASE tidemark.setting('cause') WHEN 'date_passed' THEN interval '0' ELSE interval '1 millisecond' END;

-- Each opening, phase and closing that a write has to settle, for a record that has stood as given since an instant.
CREATE FUNCTION tidemark.passed_dates(INOUT status text, INOUT application_window jsonb, INOUT valid_from timestamptz)
RETURNS SETOF record LANGUAGE plpgsql STABLE ROWS 1 AS $$
DECLARE
  through CONSTANT timestamptz := tidemark.settled_through();
  passed_at timestamptz;
BEGIN
  LOOP
    passed_at := tidemark.changes_at(status, application_window);
    EXIT WHEN passed_at IS NULL OR passed_at > through;
    valid_from := greatest(passed_at, valid_from + interval '1 millisecond');
    status := tidemark.status_at(status, application_window, valid_from);
    application_window := tidemark.window_at(application_window, valid_from);
    RETURN NEXT;
  END LOOP;
END $$;

-- Appends a version for each date that has passed since the last version of each record, whose rows the caller has locked.
-- They would be the same whoever wrote them, so they carry no transaction id, and no later write takes them back.
CREATE FUNCTION tidemark.append_passed_dates(ids text[]) RETURNS void LANGUAGE plpgsql STRICT
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  WITH appended AS (
    INSERT INTO tidemark.version (record_id, version, subject, valid_from, recorded_at, created_at, updated_at,
                                  xact, cause, size, document)
    SELECT last.record_id, last.version + passed.ordinality, last.subject, passed.valid_from, tidemark.transaction_start(),
      last.created_at, passed.valid_from, '0', 'date_passed', pg_column_size(next.document), next.document
    FROM unnest(ids) due (id),
      LATERAL (SELECT * FROM tidemark.version WHERE record_id = due.id COLLATE "C" ORDER BY version DESC LIMIT 1) last,
      tidemark.passed_dates(last.document ->> 'status', last.document -> 'application_window', last.valid_from) WITH ORDINALITY passed,
      LATERAL (SELECT last.document
        || jsonb_build_object('status', passed.status, 'application_window', passed.application_window) AS document OFFSET 0) next
    WHERE last.removal IS NULL
    RETURNING record_id, version, valid_from, size + 500 AS weight
  )
  INSERT INTO tidemark.pending (record_ids, versions, weight)
  SELECT array_agg(record_id ORDER BY through), array_agg(version ORDER BY through), sum(weight)
  FROM (SELECT *, sum(weight) OVER (ORDER BY valid_from, record_id) AS through FROM appended) weighed
  GROUP BY through / 1000000 ORDER BY through / 1000000;
END $$;

-- Spelling -------------------------------------------------------------------------------------------
-- test/history/spelling.test.ts holds these to src/records/fields.ts.

-- In NFC, and trimmed of what JavaScript trims.
CREATE FUNCTION tidemark.clean_text(words text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN btrim(normalize(words), E' \t\n\u000b\f\r\u00a0\u1680\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a'
  '\u2028\u2029\u202f\u205f\u3000\ufeff');

-- Sorts bytewise as the text does in JavaScript, where U+E000 to U+FFFF come after all other characters.
CREATE FUNCTION tidemark.sort_key(words text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN regexp_replace(words COLLATE "C", '[\ue000-\uffff]', E'\U0010ffff\U0010ffff\\&', 'g');

-- Free-form JSON with clean text, without null members, and with numbers as a double holds them.
CREATE FUNCTION tidemark.clean_json(path text, value jsonb, depth integer DEFAULT 1) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
  IF depth > 32 THEN
    RAISE '%: is nested more than 32 levels deep', path USING ERRCODE = 'check_violation';
  END IF;
  CASE jsonb_typeof(value)
    WHEN 'string' THEN
      RETURN to_jsonb(tidemark.clean_text(value #>> '{}'));
    WHEN 'number' THEN
      IF abs(value::numeric) > 1.7976931348623158e308 THEN
        RAISE '%: holds a number too large for JSON', path USING ERRCODE = 'check_violation';
      END IF;
      RETURN CASE WHEN abs(value::numeric) < 2.4703282292062328e-324 THEN '0'
        -- The cast keeps 15 digits. Postgres would print 1e23 as 9.999999999999999e22.
        WHEN value::float8::numeric = value::numeric THEN to_jsonb(trim_scale(value::numeric))
        ELSE to_jsonb(value::float8) END;
    WHEN 'array' THEN
      RETURN (SELECT coalesce(jsonb_agg(tidemark.clean_json(path, item, depth + 1) ORDER BY place), '[]')
              FROM jsonb_array_elements(value) WITH ORDINALITY items (item, place));
    WHEN 'object' THEN
      RETURN (SELECT coalesce(jsonb_object_agg(tidemark.clean_text(name), tidemark.clean_json(path, item, depth + 1)
                ORDER BY tidemark.sort_key(name) COLLATE "C"), '{}')
              FROM jsonb_each(value) members (name, item) WHERE item <> 'null');
    ELSE
      RETURN value;
  END CASE;
END $$;

-- ISO 8601 with a zone, cut to milliseconds, or null. A cast would round, and take 24:00 and leap seconds.
CREATE FUNCTION tidemark.read_instant(words text) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
  parts CONSTANT text[] := regexp_match(words COLLATE "C", '^(\d{4})-(\d\d)-(\d\d)[T ]([01]\d|2[0-3]):([0-5]\d)'
    '(?::([0-5]\d)(?:[.,](\d+))?)? ?(?:Z|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)$', 'i');
  -- ISO 8601's year 0 is 1 BC.
  utc CONSTANT timestamp := make_date(CASE parts[1] WHEN '0000' THEN -1 ELSE parts[1]::integer END, parts[2]::integer, parts[3]::integer)
    + (parts[4] || ':' || parts[5] || ':' || coalesce(parts[6], '00') || '.' || coalesce(left(parts[7], 3), '0'))::time
    - coalesce(parts[8] || parts[9] || ':' || coalesce(parts[10], '00'), '0')::interval;
BEGIN
  RETURN CASE WHEN utc >= '0001-01-01' AND utc < '10000-01-01' THEN tidemark.iso(utc AT TIME ZONE 'UTC') END;
END $$;

DROP FUNCTION tidemark.conform;

-- Checks a value written by hand against a shape, and spells it as the importer would. Null if it is empty.
-- A shape is [shape] for a set, {field: shape}, where "*" is any language and "!" lists the required fields, or one of:
-- string, number, boolean, currency, instant, deadline, record_id (a bare key is one of `source`),
-- any (free-form JSON) and any_or_empty (in which "", [] and {} are values).
CREATE FUNCTION tidemark.conform(path text, value jsonb, shape jsonb, source text) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
  kind text := CASE jsonb_typeof(shape) WHEN 'string' THEN shape #>> '{}' ELSE jsonb_typeof(shape) END;
  is_text boolean := kind IN ('string', 'currency', 'instant', 'deadline', 'record_id');
  words text;
  field text;
  member jsonb;
  conformed jsonb;
  problem text;
BEGIN
  IF value IS NULL OR value = 'null' THEN
    RETURN NULL;
  ELSIF kind NOT IN ('any', 'any_or_empty') AND jsonb_typeof(value) <> (CASE WHEN is_text THEN 'string' ELSE kind END) THEN
    problem := format('expected %s, received %s', kind, jsonb_typeof(value));
  ELSIF is_text THEN
    words := tidemark.clean_text(value #>> '{}');
    IF words = '' THEN
      RETURN NULL;
    ELSIF kind = 'currency' THEN
      words := upper(words COLLATE "C");
      IF words COLLATE "C" !~ '^[A-Z]{3}$' THEN
        problem := 'must be a three-letter currency code such as EUR';
      END IF;
    ELSIF kind = 'record_id' AND strpos(words, ':') = 0 THEN
      words := source || ':' || words;
    ELSIF kind IN ('instant', 'deadline') THEN
      words := tidemark.read_instant(
        words || CASE WHEN length(words) > 10 THEN '' WHEN kind = 'deadline' THEN 'T23:59:59Z' ELSE 'T00:00Z' END);
      IF words IS NULL THEN
        problem := format('must be a date, or a time with its zone such as 2026-03-04T17:00:00+01:00; got %s', value);
      END IF;
    END IF;
    conformed := to_jsonb(words);
  ELSIF kind = 'array' THEN
    SELECT jsonb_agg(item ORDER BY tidemark.sort_key(key) COLLATE "C") FILTER (WHERE item IS NOT NULL),
      CASE WHEN shape -> 0 ? '!' THEN CASE
        WHEN bool_or(item IS NULL) THEN format('each item needs %s', shape -> 0 -> '!')
        WHEN sum(repeats) > count(DISTINCT key) THEN 'has one id twice' END END
    INTO conformed, problem
    FROM (SELECT item, coalesce(item ->> 'id', item #>> '{}') AS key, count(*) AS repeats
          FROM jsonb_array_elements(value) given, tidemark.conform(path || '[]', given, shape -> 0, source) item
          GROUP BY item) items;
  ELSIF kind = 'object' THEN
    FOR field, member IN SELECT * FROM jsonb_each(value) LOOP
      field := CASE WHEN shape ? '*' THEN lower(field COLLATE "C") ELSE field END;
      IF field = '!' OR NOT (shape ? field AND field <> '*' OR shape ? '*' AND field ~ '^[a-z]{2,3}(-[a-z0-9]{1,8})*$') THEN
        RAISE '%.%: is not a known %', path, field, CASE WHEN shape ? '*' THEN 'language code, such as en' ELSE 'field' END
          USING ERRCODE = 'check_violation';
      END IF;
      member := tidemark.conform(path || '.' || field, member, coalesce(shape -> field, shape -> '*'), source);
      CONTINUE WHEN member IS NULL;
      IF conformed -> field <> member THEN
        problem := format('has two different texts for %s', field);
      END IF;
      conformed := coalesce(conformed, '{}') || jsonb_build_object(field, member);
    END LOOP;
    IF shape ? '!' AND NOT conformed ?& ARRAY(SELECT jsonb_array_elements_text(shape -> '!')) THEN
      problem := format('needs %s', shape -> '!');
    END IF;
  ELSE
    conformed := tidemark.clean_json(path, value);
    IF kind = 'any' AND conformed IN ('""', '[]', '{}') THEN
      RETURN NULL;
    END IF;
  END IF;
  IF problem IS NOT NULL THEN
    RAISE '%: %', path, problem USING ERRCODE = 'check_violation';
  END IF;
  RETURN conformed;
END $$;

-- An id that has history stays as it is, so that its record can still be written.
CREATE FUNCTION tidemark.conform_id(id text) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
  cleaned CONSTANT text := tidemark.clean_text(id);
  is_long CONSTANT boolean := octet_length(substr(cleaned, strpos(cleaned, ':') + 1)) > 500;
BEGIN
  IF cleaned = id AND NOT is_long THEN
    RETURN id;
  ELSIF EXISTS (SELECT FROM tidemark.version WHERE record_id = id COLLATE "C") THEN
    RETURN id;
  ELSIF is_long THEN
    RAISE 'id: is longer than 500 bytes' USING ERRCODE = 'check_violation';
  END IF;
  RETURN cleaned;
END $$;

-- Counts neither the status, which the clock changes, nor the spaces that Postgres prints between values.
CREATE FUNCTION tidemark.check_size(document jsonb) RETURNS void LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  printed CONSTANT text := (document - 'status')::text;
BEGIN
  IF octet_length(printed) > 1000000 AND octet_length(printed)
      - length(regexp_replace(printed COLLATE "C", '"(?:[^"\\]|\\.)*"|[^" ]+', '', 'g')) > 1000000 THEN
    RAISE 'A record holds at most 1 MB of JSON.' USING ERRCODE = 'check_violation';
  END IF;
END $$;

-- Triggers -------------------------------------------------------------------------------------------

CREATE FUNCTION tidemark.declare_status() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  NEW.declared_status := NEW.status;
  RETURN NEW;
END $$;

-- Makes a catalogue subject of a table: gives it `tidemark.document(row)` and its triggers, or renews them.
-- `own_shapes` has the shape of each field that the table adds to the shared ones.
CREATE OR REPLACE PROCEDURE tidemark.install_subject(subject text, own_shapes jsonb) LANGUAGE plpgsql AS $install$
DECLARE
  shapes jsonb := jsonb_set(own_shapes, '{related_ids}', '["record_id"]', false) || '{
    "titles": {"*": "string"}, "descriptions": {"*": "string"}, "status": "string", "issuer": "string",
    "regions": ["string"], "topics": ["string"], "url": "string",
    "application_window": {"opens_at": "instant", "closes_at": "deadline", "deadlines": ["deadline"]},
    "provenance": {"first_seen_at": "instant", "last_checked_at": "instant", "content_hash": "string", "fields": "any"}
  }';
  document_fields text;
  defaulting text;
  conforming text;
  same_content text;
BEGIN
  IF to_regproc(format('tidemark.%s_prepare', subject)) IS NULL THEN
    INSERT INTO tidemark.subject (name, public) VALUES (subject, true);
    EXECUTE format('CREATE INDEX %1$s_due ON tidemark.%1$I (due_at) WHERE due_at IS NOT NULL', subject);
  END IF;

  SELECT
    string_agg(format('%L, ' || CASE jsonb_typeof(shape)
      WHEN 'string' THEN CASE shape WHEN '"instant"' THEN 'tidemark.iso(r.%1$I)' ELSE 'r.%1$I' END
      ELSE 'nullif(r.%1$I, ''{}'')' END, field), ', '),
    string_agg(format('NEW.%1$I := coalesce(NEW.%1$I, ''{}'');', field), E'\n') FILTER (WHERE jsonb_typeof(shape) <> 'string'),
    string_agg(format('IF NEW.%1$I IS DISTINCT FROM OLD.%1$I THEN NEW.%1$I := %2$s; END IF;', field, format(
      CASE WHEN jsonb_typeof(shape) = 'object' THEN 'coalesce(%s, ''{}'')'
        WHEN jsonb_typeof(shape) = 'array' THEN 'ARRAY(SELECT jsonb_array_elements_text(%s))'
        WHEN shape IN ('"any"', '"any_or_empty"') THEN '%s'
        ELSE '%s #>> ''{}''' END,
      format('tidemark.conform(%1$L, to_jsonb(NEW.%1$I), %2$L, split_part(NEW.id, '':'', 1))', field, shape))), E'\n'),
    -- Column by column, which is quicker than making two documents.
    string_agg(format(CASE field
      WHEN 'eligibility' THEN 'tidemark.content(jsonb_build_object(%1$L, NEW.%1$I)) = tidemark.content(jsonb_build_object(%1$L, OLD.%1$I))'
      ELSE 'NEW.%1$I IS NOT DISTINCT FROM OLD.%1$I' END, field), ' AND ') FILTER (WHERE field <> 'provenance')
  INTO document_fields, defaulting, conforming, same_content
  FROM jsonb_each(shapes) AS fields (field, shape);

  EXECUTE format($code$
    -- A writer that gives no status declares none.
    ALTER TABLE tidemark.%1$I ALTER status DROP DEFAULT, ALTER declared_status DROP DEFAULT, ALTER declared_status DROP NOT NULL;

    CREATE OR REPLACE FUNCTION tidemark.document(r tidemark.%1$I) RETURNS jsonb LANGUAGE sql STABLE
    AS $$ SELECT jsonb_strip_nulls(jsonb_build_object('id', r.id, %2$s)) $$;

    -- Does for a SQL writer what the importer does before it writes.
    CREATE OR REPLACE FUNCTION tidemark.%1$s_normalise() RETURNS trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off SET extra_float_digits = 1 AS $$
    DECLARE
      written_at timestamptz := tidemark.write_time();
    BEGIN
      IF TG_OP = 'INSERT' THEN
        NEW.id := tidemark.conform_id(NEW.id);
      ELSIF NEW.id <> OLD.id THEN
        RAISE 'id: is stable for life. Insert the new record and delete the old one.' USING ERRCODE = 'check_violation';
      END IF;
      IF TG_OP = 'INSERT' OR NEW.status IS DISTINCT FROM OLD.status THEN
        NEW.declared_status := nullif(lower(tidemark.clean_text(NEW.status) COLLATE "C"), '');
      END IF;
      %4$s
      IF tidemark.document(NEW) IS DISTINCT FROM tidemark.document(OLD) THEN
        PERFORM tidemark.check_size(tidemark.document(NEW));
        NEW.listed_hash := NULL;
      ELSIF NEW.declared_status IS DISTINCT FROM OLD.declared_status THEN
        NEW.listed_hash := NULL;
      END IF;

      IF TG_OP = 'UPDATE' AND (NEW.status, NEW.declared_status, NEW.application_window)
            IS NOT DISTINCT FROM (OLD.status, OLD.declared_status, OLD.application_window)
          AND (tidemark.changes_at(OLD.status, OLD.application_window) <= written_at) IS NOT TRUE THEN
        RETURN NEW;
      END IF;
      IF NEW.application_window <> '{}' THEN
        -- A transaction that began before the last version must not undo the dates that have passed since.
        written_at := greatest(written_at,
          (SELECT valid_from FROM tidemark.version WHERE record_id = NEW.id ORDER BY version DESC LIMIT 1));
        NEW.application_window := tidemark.window_at(NEW.application_window, written_at);
      END IF;
      NEW.status := tidemark.status_at(NEW.declared_status, NEW.application_window, written_at);
      -- ON CONFLICT reads this row as `excluded`, and setting a status from it must not declare what only the dates say.
      IF TG_OP = 'INSERT' AND NEW.application_window <> '{}' THEN
        IF EXISTS (SELECT FROM tidemark.%1$I WHERE id = NEW.id) THEN
          NEW.status := tidemark.status_at(NEW.declared_status, NEW.application_window, '-infinity');
        END IF;
      END IF;
      IF (NEW.status, NEW.application_window) IS DISTINCT FROM (OLD.status, OLD.application_window) THEN
        -- Only the clock knows how long before a deadline closing_soon is due.
        NEW.due_at := CASE WHEN NEW.status = 'open' AND NEW.application_window ? 'closes_at' THEN 'epoch'
          ELSE tidemark.changes_at(NEW.status, NEW.application_window) END;
      END IF;
      RETURN NEW;
    END $$;

    CREATE OR REPLACE FUNCTION tidemark.%1$s_prepare() RETURNS trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    BEGIN
      %3$s
      -- The write follows the versions that passed dates are about to get.
      IF TG_OP = 'UPDATE' AND tidemark.changes_at(OLD.status, OLD.application_window) <= tidemark.settled_through() THEN
        SELECT * INTO OLD.status, OLD.application_window, OLD.updated_at
        FROM tidemark.passed_dates(OLD.status, OLD.application_window, OLD.updated_at) ORDER BY valid_from DESC LIMIT 1;
      END IF;
      NEW.updated_at := CASE
        WHEN TG_OP = 'UPDATE' AND %9$s THEN OLD.updated_at
        -- Only a row that this transaction has changed, or that a SQL writer has deleted, can return.
        ELSE coalesce(CASE WHEN TG_OP = 'INSERT' AND tidemark.setting('cause') IS NULL OR OLD.updated_at >= tidemark.write_time()
          THEN tidemark.kept_update_time(NEW.id, tidemark.document(NEW)) END,
          greatest(tidemark.write_time(), OLD.updated_at)) END;
      RETURN NEW;
    END $$;

    -- Plans outlive the table sizes they were made for, so every join is held to an index look-up.
    CREATE OR REPLACE FUNCTION tidemark.%1$s_version() RETURNS trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
    BEGIN
      IF TG_OP = 'INSERT' THEN
        PERFORM tidemark.admit(source, %1$L) FROM (SELECT DISTINCT source FROM written) sources;
      ELSIF TG_OP = 'UPDATE' THEN
        PERFORM %6$s replaced WHERE %7$s;
      ELSE
        PERFORM %6$s written WHERE %7$s;
        DELETE FROM tidemark.absence WHERE record_id = ANY (ARRAY(SELECT id FROM written));
      END IF;
      %5$s
      RETURN NULL;
    END $$;

    -- Row triggers fire in order of name. Only this one can tell that an UPDATE names the status that a record has.
    CREATE OR REPLACE TRIGGER declare_status BEFORE UPDATE OF status ON tidemark.%1$I FOR EACH ROW
      WHEN (%8$s AND NEW.status = OLD.status AND NEW.declared_status IS NOT DISTINCT FROM OLD.declared_status)
      EXECUTE FUNCTION tidemark.declare_status();
    CREATE OR REPLACE TRIGGER normalise BEFORE INSERT OR UPDATE ON tidemark.%1$I
      FOR EACH ROW WHEN (%8$s) EXECUTE FUNCTION tidemark.%1$s_normalise();
    CREATE OR REPLACE TRIGGER prepare BEFORE INSERT OR UPDATE ON tidemark.%1$I
      FOR EACH ROW EXECUTE FUNCTION tidemark.%1$s_prepare();
    CREATE OR REPLACE TRIGGER version_insert AFTER INSERT ON tidemark.%1$I
      REFERENCING NEW TABLE AS written EXECUTE FUNCTION tidemark.%1$s_version();
    CREATE OR REPLACE TRIGGER version_update AFTER UPDATE ON tidemark.%1$I
      REFERENCING OLD TABLE AS replaced NEW TABLE AS written EXECUTE FUNCTION tidemark.%1$s_version();
    CREATE OR REPLACE TRIGGER version_delete AFTER DELETE ON tidemark.%1$I
      REFERENCING OLD TABLE AS written EXECUTE FUNCTION tidemark.%1$s_version();
    CREATE OR REPLACE TRIGGER refuse_truncate BEFORE TRUNCATE ON tidemark.%1$I
      EXECUTE FUNCTION tidemark.refuse('it would leave no history; use DELETE');

    -- Bulk loaders turn ordinary triggers off with session_replication_role.
    ALTER TABLE tidemark.%1$I ENABLE ALWAYS TRIGGER declare_status, ENABLE ALWAYS TRIGGER normalise,
      ENABLE ALWAYS TRIGGER prepare, ENABLE ALWAYS TRIGGER version_insert, ENABLE ALWAYS TRIGGER version_update,
      ENABLE ALWAYS TRIGGER version_delete, ENABLE ALWAYS TRIGGER refuse_truncate;
  $code$, subject, document_fields, defaulting, conforming,
    tidemark.versioning_code(
      subject,
      format('SELECT written.id, present.document, written.declared_status FROM written LEFT JOIN LATERAL (
        SELECT tidemark.document(r) AS document FROM tidemark.%I r WHERE r.id = written.id OFFSET 0) present ON true', subject),
      'tidemark.content(touched.document) = tidemark.content(last.document)'),
    'tidemark.append_passed_dates(array_agg(id)) FROM',
    'tidemark.changes_at(status, application_window) <= (SELECT tidemark.settled_through())',
    -- Not tidemark.setting, which Postgres would inline anew for every statement.
    $$coalesce(current_setting('tidemark.cause', true), '') = ''$$,
    same_content);
END $install$;

-- Renews every subject, users' own too. Their shapes are recorded nowhere but in their triggers' text.
DO $$
DECLARE
  installed record;
BEGIN
  FOR installed IN
    SELECT name, jsonb_object_agg(field[1], replace(field[2], '''''', '''')::jsonb) AS shapes
    FROM tidemark.subject JOIN pg_proc ON pronamespace = 'tidemark'::regnamespace AND proname = name || '_prepare',
      regexp_matches(prosrc, $re$tidemark\.conform\('([^']+)', to_jsonb\(NEW\.[^)]+\), '((?:[^']|'')+)'\)$re$, 'g') field
    GROUP BY name
  LOOP
    CALL tidemark.install_subject(installed.name, CASE installed.name
      WHEN 'subsidy' THEN jsonb_set(installed.shapes, '{eligibility,rules,0,value}', '"any_or_empty"') ELSE installed.shapes END);
  END LOOP;
END $$;
