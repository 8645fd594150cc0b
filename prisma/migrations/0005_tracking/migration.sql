-- Tracked tables: how a row becomes a document, and the SQL that their triggers are made of.
--
-- `track` compiles that SQL into each table's trigger functions (src/tracking/triggers.ts). Nothing in the
-- catalog depends on a column, so any ALTER TABLE goes through. The triggers then notice that the table's
-- shape has changed, and run the SQL for its present shape until they are compiled again.

CREATE TABLE tidemark.tracking (
  id integer PRIMARY KEY,
  subject text NOT NULL UNIQUE REFERENCES tidemark.subject,
  -- As last seen. The table itself is found through its triggers, which follow a rename or a restore.
  table_name text NOT NULL,
  -- [{field, name, number, role, key_position, dates_parent}]. `field` is the name when `track` last ran.
  columns jsonb NOT NULL,
  -- Column numbers follow a rename, but hold only until a restore, which changes this.
  numbered_in text NOT NULL,
  -- Of the session that ran `track`, for the application's own triggers on a parent.
  search_path text NOT NULL,
  -- The catalog's state when the table was last reconciled.
  fingerprint text
);

-- Values ---------------------------------------------------------------------------------------------

-- A string holds at most 8 MB. A longer one is replaced by its hash.
CREATE FUNCTION tidemark.bounded(value text) RETURNS text LANGUAGE sql STABLE
RETURN CASE WHEN octet_length(value) > 8000000 THEN 'sha256:' || encode(sha256(convert_to(value, 'UTF8')), 'hex') ELSE value END;

CREATE FUNCTION tidemark.spell_bytes(value bytea) RETURNS text LANGUAGE sql STABLE
RETURN CASE WHEN octet_length(value) > 4000000 THEN 'sha256:' || encode(sha256(value), 'hex') ELSE E'\\x' || encode(value, 'hex') END;

-- Milliseconds, or microseconds where it has them.
CREATE FUNCTION tidemark.spell_time(utc timestamp) RETURNS text LANGUAGE sql STABLE
RETURN CASE WHEN utc >= '0001-01-01' AND utc < '10000-01-01'
  THEN replace(to_char(utc, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), '000Z', 'Z') ELSE to_jsonb(utc) #>> '{}' END;

-- Any value as Postgres prints it, whatever the session's settings.
CREATE FUNCTION tidemark.spell(value anyelement) RETURNS text LANGUAGE plpgsql STABLE STRICT
SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'iso_8601' SET bytea_output = 'hex' SET lc_monetary = 'C'
AS $$ BEGIN RETURN format('%s', value); END $$;

CREATE FUNCTION tidemark.bounded_json(value jsonb) RETURNS jsonb LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
  RETURN CASE WHEN pg_column_size(value) > 8000000 THEN to_jsonb(tidemark.bounded(value::text)) ELSE value END;
END $$;

-- Turns each number that a double would change into a string.
CREATE FUNCTION tidemark.keep_digits(value jsonb) RETURNS jsonb LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
  IF value::text !~ '[0-9.]{16}' THEN
    RETURN value;
  END IF;
  CASE jsonb_typeof(value)
    WHEN 'object' THEN
      RETURN (SELECT jsonb_object_agg(name, tidemark.keep_digits(item)) FROM jsonb_each(value) items (name, item));
    WHEN 'array' THEN
      RETURN (SELECT jsonb_agg(tidemark.keep_digits(item) ORDER BY place)
              FROM jsonb_array_elements(value) WITH ORDINALITY items (item, place));
    WHEN 'number' THEN
      IF abs(value::numeric) BETWEEN 1e-300 AND 1e300 OR value::numeric = 0 THEN
        IF value::float8::text::numeric = value::numeric THEN
          RETURN value;
        END IF;
      END IF;
      RETURN to_jsonb(trim_scale(value::numeric)::text);
    ELSE
      RETURN value;
  END CASE;
END $$;

-- JSON that any reader can parse without loss. What is nested too deep for that becomes its text.
CREATE FUNCTION tidemark.spell_json(value jsonb) RETURNS jsonb LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
  written text := value::text;
BEGIN
  IF octet_length(written) > 8000000 OR value @? 'strict $.**{65}' THEN
    RETURN to_jsonb(tidemark.bounded(written));
  END IF;
  RETURN CASE WHEN written ~ '[0-9.]{16}' THEN tidemark.keep_digits(value) ELSE value END;
END $$;

CREATE FUNCTION tidemark.spell_json(value json) RETURNS jsonb LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
  RETURN tidemark.spell_json(value::jsonb);
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
  -- `json` takes what `jsonb` refuses, such as \u0000.
  RETURN to_jsonb(tidemark.bounded(value::text));
END $$;

-- A key that is safe in an index and on a line of a digest. No other key can be spelled the same.
CREATE FUNCTION tidemark.spell_key(key text, is_list boolean) RETURNS text LANGUAGE sql STABLE
RETURN CASE
  WHEN octet_length(key) > 1000 THEN '"sha256"' || encode(sha256(convert_to(key, 'UTF8')), 'hex')
  WHEN is_list OR key COLLATE "C" !~ '^"|[\x01-\x1f]' THEN key
  WHEN octet_length(to_json(key)::text) > 1000 THEN '"sha256"' || encode(sha256(convert_to(key, 'UTF8')), 'hex')
  ELSE to_json(key)::text END;

-- SQL for values ---------------------------------------------------------------------------------------

-- A type under its domains. `kind` is its name if it is built in, else array, enum or other.
CREATE FUNCTION tidemark.base_type(type oid, OUT base oid, OUT kind text, OUT element oid) LANGUAGE plpgsql STABLE AS $$
DECLARE
  found_type pg_type;
BEGIN
  LOOP
    SELECT * INTO found_type FROM pg_type WHERE oid = coalesce(found_type.typbasetype, type);
    EXIT WHEN found_type.typtype IS DISTINCT FROM 'd';
  END LOOP;
  base := found_type.oid;
  element := found_type.typelem;
  kind := CASE WHEN found_type.typinput = 'array_in'::regproc THEN 'array' WHEN found_type.typtype = 'e' THEN 'enum'
    WHEN found_type.typnamespace = 'pg_catalog'::regnamespace THEN found_type.typname ELSE 'other' END;
END $$;

-- The expression for a value in a document.
CREATE FUNCTION tidemark.value_sql(value text, type oid) RETURNS text LANGUAGE plpgsql STABLE AS $$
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
    WHEN base.kind = 'timestamptz' THEN 'tidemark.spell_time(%s AT TIME ZONE ''UTC'')'
    WHEN base.kind = 'bytea' THEN 'tidemark.spell_bytes(%s)'
    WHEN base.kind IN ('json', 'jsonb') THEN 'tidemark.spell_json(%s)'
    ELSE 'tidemark.bounded(tidemark.spell(%s))' END, value);
END $$;

-- The condition that two values would differ in a document.
CREATE FUNCTION tidemark.differ_sql(a text, b text, type oid) RETURNS text LANGUAGE sql STABLE
RETURN (SELECT format(CASE
    WHEN kind IN ('bool', 'int2', 'int4', 'int8', 'float4', 'float8', 'date', 'uuid', 'timestamp', 'timestamptz', 'bytea')
      THEN '%1$s IS DISTINCT FROM %2$s'
    WHEN kind IN ('text', 'varchar', 'bpchar', 'numeric', 'enum') THEN '%1$s::text COLLATE "C" IS DISTINCT FROM %2$s::text'
    ELSE '(record_image_ne(ROW(%1$s), ROW(%2$s)) AND coalesce(to_jsonb(%3$s), ''null'') <> coalesce(to_jsonb(%4$s), ''null''))' END,
  a, b, tidemark.value_sql(a, type), tidemark.value_sql(b, type)) FROM tidemark.base_type(type));

CREATE FUNCTION tidemark.operator_sql(operator oid) RETURNS text LANGUAGE sql STABLE
RETURN (SELECT format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) FROM pg_operator WHERE oid = operator);

-- A table as it is now -----------------------------------------------------------------------------------

CREATE FUNCTION tidemark.find_table(tracking_id integer) RETURNS regclass LANGUAGE sql STABLE
RETURN (SELECT tgrelid FROM pg_trigger
  WHERE tgfoid = to_regproc(format('tidemark.tracked_%s_dates', tracking_id)) AND tgparentid = 0 ORDER BY oid LIMIT 1);

CREATE FUNCTION tidemark.numbering(relation regclass) RETURNS text LANGUAGE sql STABLE
RETURN relation::oid || ' ' || 'tidemark.tracking'::regclass::oid;

CREATE FUNCTION tidemark.column_type(relation regclass, name text) RETURNS oid LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
  type oid;
BEGIN
  EXECUTE format('SELECT pg_typeof((NULL::%s).%I)', relation, name) INTO type;
  RETURN type;
END $$;

CREATE TYPE tidemark.tracked_column AS (
  field text, name text, number smallint,
  -- served, ignored, created_at, updated_at, or added (since `track` last ran).
  role text,
  key_position integer, dates_parent boolean, type oid, is_generated boolean
);

-- A writer's snapshot can be older than a change of the table. So where a catalog row has been replaced,
-- the name and type are asked of functions that see the present.
CREATE FUNCTION tidemark.columns_of(t tidemark.tracking, relation regclass) RETURNS SETOF tidemark.tracked_column
LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN QUERY SELECT known.field, present.name, a.attnum,
    -- A column that replaces an ignored one of its name is ignored too.
    coalesce(known.role, CASE WHEN t.columns @> jsonb_build_array(jsonb_build_object('name', present.name, 'role', 'ignored'))
      THEN 'ignored' ELSE 'added' END), known.key_position,
    coalesce(known.dates_parent, false),
    CASE WHEN a.xmax = 0 THEN a.atttypid ELSE tidemark.column_type(relation, present.name) END, a.attgenerated <> ''
  FROM pg_attribute a
  CROSS JOIN LATERAL (SELECT CASE WHEN a.xmax = 0 THEN a.attname::text
    ELSE (pg_identify_object_as_address('pg_class'::regclass, relation, a.attnum)).object_names[3] END COLLATE "default" AS name) present
  LEFT JOIN jsonb_populate_recordset(NULL::tidemark.tracked_column, t.columns) known
    ON CASE WHEN t.numbered_in = tidemark.numbering(relation) THEN known.number = a.attnum ELSE known.name = present.name END
  WHERE a.attrelid = relation AND a.attnum > 0 AND has_column_privilege(relation, a.attnum, 'SELECT') IS NOT NULL
  ORDER BY a.attnum;
END $$;

-- The indexes that can identify a row, the best first.
CREATE FUNCTION tidemark.keys_of(relation regclass) RETURNS TABLE (index oid, numbers smallint[]) LANGUAGE sql STABLE AS $$
  SELECT i.indexrelid, key.numbers
  FROM pg_index i, LATERAL (SELECT (i.indkey::smallint[])[0:i.indnkeyatts - 1] AS numbers) key
  WHERE i.indrelid = relation AND i.indisunique AND i.indisvalid AND i.indimmediate AND i.indpred IS NULL AND i.indexprs IS NULL
    AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = relation AND attnum = ANY (key.numbers) AND NOT attnotnull)
  ORDER BY i.indisprimary DESC, i.indnkeyatts, i.indexrelid
$$;

CREATE FUNCTION tidemark.key_index(t tidemark.tracking, relation regclass) RETURNS oid LANGUAGE sql STABLE AS $$
  SELECT index FROM tidemark.keys_of(relation),
    (SELECT array_agg(number) AS key FROM tidemark.columns_of(t, relation) WHERE key_position IS NOT NULL) chosen
  WHERE numbers @> key AND numbers <@ key
    AND cardinality(key) = (SELECT count(c ->> 'key_position') FROM jsonb_array_elements(t.columns) c)
  LIMIT 1
$$;

-- Why the table's versions could not be trusted, or null.
CREATE FUNCTION tidemark.obstacle(t tidemark.tracking, relation regclass) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT CASE
    WHEN tidemark.key_index(t, relation) IS NULL THEN 'its key is no longer unique and NOT NULL'
    WHEN NOT has_table_privilege(relation, 'SELECT') THEN format('the role %I may not read it', current_user)
    WHEN row_security_active(relation)
      THEN format('row-level security hides rows from the role %1$I (ALTER ROLE %1$I BYPASSRLS)', current_user)
    WHEN EXISTS (SELECT FROM pg_inherits JOIN pg_class ON oid = inhparent
                 WHERE inhrelid = relation OR inhparent = relation AND relkind <> 'p')
      THEN 'it inherits from a table or is inherited from'
    -- Triggers run in order of name. 3 is BEFORE and FOR EACH ROW.
    ELSE (SELECT format('its trigger %I would run after Tidemark''s (rename it to start with a letter from a to z)', min(tgname))
          FROM pg_trigger WHERE tgrelid = relation AND tgtype & 3 = 3 AND tgname > '~tidemark_dates' HAVING count(*) > 0)
  END
$$;

-- Changes with any change of schema that could alter rows or let a write pass unseen.
CREATE FUNCTION tidemark.fingerprint(relation regclass) RETURNS text LANGUAGE sql STABLE AS $$
  WITH RECURSIVE tree AS (SELECT relation::oid AS oid UNION SELECT relid FROM pg_partition_tree(relation)),
  types AS (
    SELECT atttypid AS oid FROM pg_attribute WHERE attrelid = relation
    UNION SELECT part FROM types JOIN pg_type t USING (oid), LATERAL (
      VALUES (t.typbasetype), (t.typelem) UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid) parts (part))
  SELECT md5(string_agg(state, ' ' ORDER BY state)) FROM (
    SELECT oid || ':' || xmin FROM pg_class WHERE oid IN (TABLE tree)
    UNION ALL SELECT xmin::text FROM pg_trigger WHERE tgrelid IN (TABLE tree)
    UNION ALL SELECT xmin::text FROM pg_index WHERE indrelid = relation AND indisunique
    UNION ALL SELECT xmin::text FROM pg_enum WHERE enumtypid IN (TABLE types)
    UNION ALL SELECT xmin::text FROM pg_attribute
      WHERE attrelid = relation OR attrelid IN (SELECT typrelid FROM pg_type WHERE oid IN (TABLE types))) catalog (state)
$$;

-- The next three claim to be immutable, so that a trigger works them out once, when it plans the expression
-- that calls them. That expression keeps `tracked_table` as a constant, so Postgres plans it again after any
-- change of the table.

CREATE FUNCTION tidemark.tracked_table(tracking_id integer) RETURNS regclass LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  relation regclass := tidemark.find_table(tracking_id);
BEGIN
  IF relation IS NULL OR current_setting('transaction_isolation') <> 'read committed' AND EXISTS (
      SELECT FROM pg_proc WHERE oid = to_regproc(format('tidemark.tracked_%s_dates', tracking_id))
        AND strpos(pg_get_functiondef(oid), prosrc) = 0) THEN
    RAISE 'could not serialize access due to concurrent tidemark track' USING ERRCODE = 'serialization_failure';
  END IF;
  RETURN relation;
END $$;

-- All that compiled triggers assume.
CREATE FUNCTION tidemark.shape(tracking_id integer, relation regclass) RETURNS text LANGUAGE sql IMMUTABLE
SET search_path = pg_catalog, pg_temp AS $$
  SELECT md5(concat(relation, tidemark.obstacle(t, relation),
    (SELECT array_agg((field, name, role, key_position, type::regtype, is_generated)) FROM tidemark.columns_of(t, relation))))
  FROM tidemark.tracking t WHERE id = tracking_id
$$;

-- SQL for a table. Its rows are NEW, OLD, `r` (in the table) and `written` (a statement's rows).
CREATE TYPE tidemark.layout AS (
  subject text, obstacle text, has_parents boolean,
  -- The names of the two date columns, where it has them.
  created_at text, updated_at text,
  -- Conditions on NEW and OLD.
  changed text, rekeyed text,
  -- Expressions: NEW's two dates, the id of OLD, and the id and document of `r`.
  dates_on_insert text, old_dates text, old_id text, id text, document text,
  -- Queries for `versioning_code`: one that reads the table, and one that trusts the statement's rows.
  touched text, touched_as_written text,
  -- The condition that an update has changed a row of `written`.
  was_changed text
);

CREATE FUNCTION tidemark.id_sql(subject text, columns tidemark.tracked_column[], alias text) RETURNS text
LANGUAGE sql STABLE AS $$
  SELECT format('(%L || %s) COLLATE "C"', subject || ':', CASE
    WHEN count(*) > 1
      THEN format('tidemark.spell_key(array_to_json(ARRAY[%s])::text, true)', string_agg(part, ', ' ORDER BY key_position))
    WHEN bool_and(kind IN ('int2', 'int4', 'int8', 'uuid')) THEN min(part)
    ELSE format('tidemark.spell_key(%s, false)', min(part)) END)
  FROM unnest(columns) c, tidemark.base_type(c.type), format('%s.%I', alias, c.name) value,
    format(CASE WHEN kind IN ('int2', 'int4', 'int8', 'uuid', 'text', 'varchar') THEN '%s::text COLLATE "C"'
      ELSE '(to_jsonb(%2$s) #>> ''{}'') COLLATE "C"' END, value, tidemark.value_sql(value, c.type)) part
  WHERE key_position IS NOT NULL
$$;

-- A function takes at most 100 arguments.
CREATE FUNCTION tidemark.document_sql(columns tidemark.tracked_column[], alias text) RETURNS text LANGUAGE sql STABLE AS $$
  SELECT coalesce('(' || string_agg(fields, ' || ' ORDER BY part) || ')', '''{}''::jsonb') FROM (
    SELECT ordinality / 50 AS part, format('jsonb_build_object(%s)', string_agg(
      format('%L, %s', field, tidemark.value_sql(format('%s.%I', alias, name), type)), ', ' ORDER BY ordinality)) AS fields
    FROM unnest(columns) WITH ORDINALITY WHERE role = 'served' GROUP BY 1) parts
$$;

-- A date column as an instant. One without a zone holds UTC.
CREATE FUNCTION tidemark.date_sql(columns tidemark.tracked_column[], date_role text, alias text) RETURNS text
LANGUAGE sql STABLE AS $$
  SELECT coalesce(min(format(CASE kind WHEN 'timestamp' THEN '(%s.%I AT TIME ZONE ''UTC'')' ELSE '%s.%I' END, alias, name)),
    'NULL::timestamptz')
  FROM unnest(columns) c, tidemark.base_type(c.type) WHERE role = date_role AND kind IN ('timestamp', 'timestamptz')
$$;

CREATE FUNCTION tidemark.layout_of(tracking_id integer, relation regclass) RETURNS tidemark.layout
LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  t tidemark.tracking := (SELECT tracking FROM tidemark.tracking WHERE id = tracking_id);
  columns tidemark.tracked_column[] := ARRAY(SELECT c FROM tidemark.columns_of(t, relation) c);
  key_index oid := tidemark.key_index(t, relation);
  layout tidemark.layout;
  same_key text;
BEGIN
  layout.subject := t.subject;
  layout.obstacle := tidemark.obstacle(t, relation);
  layout.id := tidemark.id_sql(t.subject, columns, 'r');
  layout.old_id := CASE WHEN layout.obstacle IS NULL THEN tidemark.id_sql(t.subject, columns, 'OLD') ELSE 'NULL' END;
  layout.document := tidemark.document_sql(columns, 'r');
  layout.old_dates := format('ARRAY[%s, %s]',
    tidemark.date_sql(columns, 'created_at', 'OLD'), tidemark.date_sql(columns, 'updated_at', 'OLD'));

  -- A BEFORE trigger cannot see generated columns. They follow from the others.
  SELECT bool_or(dates_parent),
    min(name) FILTER (WHERE role = 'created_at' AND kind IN ('timestamp', 'timestamptz')),
    min(name) FILTER (WHERE role = 'updated_at' AND kind IN ('timestamp', 'timestamptz')),
    coalesce(string_agg(differs, ' OR ') FILTER (WHERE role IN ('served', 'added') AND NOT is_generated), 'false'),
    coalesce(string_agg(CASE WHEN is_generated THEN 'true' ELSE differs END, ' OR ')
      FILTER (WHERE key_position IS NOT NULL AND layout.obstacle IS NULL), 'false'),
    CASE WHEN layout.obstacle IS NULL THEN format('tidemark.kept_dates(%s, %s)',
      tidemark.id_sql(t.subject, columns, 'NEW'),
      -- History cannot tell whether an added column is as it was.
      CASE WHEN bool_or(role = 'added') THEN 'NULL'
        ELSE tidemark.document_sql(array_agg(c) FILTER (WHERE NOT is_generated), 'NEW') END) ELSE 'NULL::timestamptz[]' END
  INTO layout.has_parents, layout.created_at, layout.updated_at, layout.changed, layout.rekeyed, layout.dates_on_insert
  FROM unnest(columns) c, tidemark.base_type(c.type),
    tidemark.differ_sql(format('NEW.%I', c.name), format('OLD.%I', c.name), c.type) differs;

  -- The index's own equality finds the row. It may be laxer than ids are, as between 1.0 and 1.00.
  SELECT string_agg(format('r.%1$I %2$s written.%1$I%3$s AND NOT %4$s', c.name, tidemark.operator_sql(o.amopopr),
    ' COLLATE ' || nullif(i.indcollation[place], 0)::regcollation,
    tidemark.differ_sql(format('r.%I', c.name), format('written.%I', c.name), c.type)), ' AND ')
  INTO same_key
  FROM pg_index i, generate_series(0, i.indnkeyatts - 1) place, unnest(columns) c, pg_opclass class, pg_amop o
  WHERE i.indexrelid = key_index AND c.number = i.indkey[place] AND class.oid = i.indclass[place] AND o.amopstrategy = 3
    AND (o.amopfamily, o.amoplefttype, o.amoprighttype) = (class.opcfamily, class.opcintype, class.opcintype);

  -- A cascade can put one row twice among a statement's rows.
  SELECT format('SELECT once.id, present.document, once.row_dates
    FROM (SELECT DISTINCT ON (1) %s AS id, ARRAY[%s, %s] AS row_dates, %s FROM written) once
    LEFT JOIN LATERAL (SELECT %s AS document FROM (SELECT %s) written, %s r WHERE %s OFFSET 0) present ON true',
    tidemark.id_sql(t.subject, columns, 'written'),
    tidemark.date_sql(columns, 'created_at', 'written'), tidemark.date_sql(columns, 'updated_at', 'written'),
    string_agg(format('written.%I AS key_%s', name, key_position), ', '), layout.document,
    string_agg(format('once.key_%s AS %I', key_position, name), ', '), relation, same_key)
  INTO layout.touched FROM unnest(columns) WHERE key_position IS NOT NULL;
  -- A statement's rows lack virtual generated columns.
  layout.touched_as_written := CASE WHEN EXISTS (SELECT FROM unnest(columns) WHERE is_generated) THEN layout.touched
    ELSE format('SELECT %s AS id, %s AS document, NULL::timestamptz[] AS row_dates FROM written r', layout.id, layout.document) END;
  layout.was_changed := CASE WHEN layout.updated_at IS NULL THEN 'true'
    ELSE tidemark.date_sql(columns, 'updated_at', 'written') || ' >= (SELECT tidemark.transaction_start())' END;
  RETURN layout;
END $$;

-- Narrows a query for `versioning_code` to the rows that an update has changed.
CREATE FUNCTION tidemark.only_changed(touched text, was_changed text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN format('WITH written AS (SELECT * FROM written WHERE %s) %s', was_changed, touched);

-- Writing ------------------------------------------------------------------------------------------------

-- The dates of a row that this transaction deleted: both if it comes back as it was, else only the first.
CREATE FUNCTION tidemark.kept_dates(id text, returning_as jsonb) RETURNS timestamptz[] LANGUAGE plpgsql
SET enable_seqscan = off AS $$
BEGIN
  RETURN (SELECT ARRAY[row_dates[1], CASE WHEN document || returning_as = document THEN row_dates[2] END, row_dates[2]]
    FROM (SELECT * FROM tidemark.version WHERE record_id = id COLLATE "C" ORDER BY version DESC LIMIT 1) last
    WHERE row_dates IS NOT NULL AND tidemark.is_uncommitted(xact, recorded_at));
END $$;

-- The date of a change. `rounding` makes a column with less than millisecond precision round up, never below a
-- dump's watermark.
CREATE FUNCTION tidemark.next_date(previous timestamptz, rounding interval) RETURNS timestamptz LANGUAGE sql STABLE
RETURN CASE WHEN previous > tidemark.transaction_start() + rounding THEN previous + interval '1 millisecond'
  ELSE tidemark.transaction_start() + rounding END;

CREATE TYPE tidemark.touched AS (id text, document jsonb, row_dates timestamptz[]);

DO $do$ BEGIN EXECUTE format($code$
  CREATE FUNCTION tidemark.append_versions(subject_name text, touched_rows tidemark.touched[]) RETURNS void LANGUAGE plpgsql
  SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
  BEGIN
    PERFORM set_config('tidemark.links', 'on', true);
    %s
  END $$$code$,
  tidemark.versioning_code(NULL, 'SELECT subject_name AS subject, * FROM unnest(touched_rows)', kept => 'row_dates'));
END $do$;

-- Gathers the rows of a query for `append_versions`, a few megabytes at a time.
CREATE FUNCTION tidemark.in_batches(touched text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN format('SELECT array_agg((id, document, row_dates)::tidemark.touched) AS touched_rows FROM (
  SELECT *, sum(coalesce(pg_column_size(document), 0) + 200) OVER (ROWS UNBOUNDED PRECEDING) / 4000000 AS batch
  FROM (%s) touched) weighed GROUP BY batch', touched);

-- Runs an UPDATE that moves `updated_at` although no column changes.
CREATE FUNCTION tidemark.redate(t tidemark.tracking, statement text, ids text[], versions integer[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM set_config('tidemark.redating', t.id::text, true), set_config('search_path', t.search_path, true);
  EXECUTE statement USING ids, versions;
  PERFORM pg_catalog.set_config('tidemark.redating', '', true), pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
END $$;

-- The chunks queued after one, by this transaction or by others that have committed. Under SERIALIZABLE none,
-- because reading the queue would conflict with every other writer.
CREATE FUNCTION tidemark.queued_after(chunk bigint) RETURNS SETOF tidemark.pending LANGUAGE plpgsql STABLE
SET enable_seqscan = off AS $$
BEGIN
  IF current_setting('transaction_isolation') <> 'serializable' THEN
    RETURN QUERY SELECT * FROM tidemark.pending WHERE id > chunk;
  END IF;
END $$;

-- At commit, so that links which a transaction deletes and puts back date nothing. The first chunk of links does
-- the work of all: were each to lock its own parents, two transactions could take them in opposite orders.
CREATE FUNCTION tidemark.date_parents() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  last_chunk bigint;
  first_ids text[];
  reference record;
BEGIN
  IF NEW.id <= tidemark.setting('dated_through')::bigint OR NOT EXISTS (SELECT FROM tidemark.tracking t
      WHERE starts_with(NEW.record_ids[1], t.subject || ':') AND t.columns @> '[{"dates_parent": true}]') THEN
    RETURN NULL;
  END IF;
  SELECT max(id), array_agg(record_ids[1]) || NEW.record_ids[1] INTO last_chunk, first_ids FROM tidemark.queued_after(NEW.id);
  IF last_chunk IS NOT NULL THEN
    PERFORM set_config('tidemark.dated_through', last_chunk::text, true);
  END IF;
  FOR reference IN
    WITH links AS MATERIALIZED (
      SELECT link, tidemark.find_table(link.id) AS relation FROM tidemark.tracking link
      WHERE link.columns @> '[{"dates_parent": true}]' AND EXISTS (
        SELECT FROM unnest(first_ids) first_id WHERE starts_with(first_id, link.subject || ':')))
    SELECT parent, f.confrelid::regclass AS parent_table, dated.name AS updated_at, pairs.same_key, pairs.parent_key,
      string_agg(format('SELECT %s FROM tidemark.link_documents(%L, $1, $2, %s) v (document)',
        pairs.keys, (link).subject, NEW.id), ' UNION ALL ') AS linked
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
    -- The version before names the parent that a link has left. Parents are locked in key order.
    PERFORM tidemark.redate(reference.parent, format(
      'UPDATE %1$s r SET %2$I = tidemark.transaction_start() FROM (
         SELECT %5$s FROM %1$s r WHERE EXISTS (SELECT FROM (%3$s OFFSET 0) linked WHERE %4$s)
         ORDER BY %5$s FOR NO KEY UPDATE) linked
       WHERE %4$s', reference.parent_table, reference.updated_at, reference.linked, reference.same_key, reference.parent_key),
      NEW.record_ids, NEW.versions);
  END LOOP;
  RETURN NULL;
END $$;

-- Both sides of a subject's versions that this transaction has queued, in a chunk or after it, and not taken back.
CREATE FUNCTION tidemark.link_documents(link_subject text, ids text[], numbers integer[], chunk bigint) RETURNS SETOF jsonb
LANGUAGE sql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
  SELECT side.document
  FROM (SELECT ids, numbers UNION ALL SELECT record_ids, versions FROM tidemark.queued_after(chunk)) chunks (ids, numbers),
    unnest(chunks.ids, chunks.numbers) queued (id, version),
    LATERAL (SELECT FROM tidemark.version WHERE record_id = queued.id AND version = queued.version
      AND cause <> 'tracking_started' AND tidemark.is_uncommitted(xact, recorded_at) OFFSET 0) made,
    LATERAL (SELECT document FROM tidemark.version WHERE record_id = queued.id
      AND version BETWEEN queued.version - 1 AND queued.version AND removal IS NULL OFFSET 0) side
  WHERE starts_with(chunks.ids[1], link_subject || ':')
$$;

CREATE CONSTRAINT TRIGGER date_parents AFTER INSERT ON tidemark.pending DEFERRABLE INITIALLY DEFERRED
  FOR EACH ROW WHEN (current_setting('tidemark.links', true) = 'on') EXECUTE FUNCTION tidemark.date_parents();
ALTER TABLE tidemark.pending ENABLE ALWAYS TRIGGER date_parents;

REVOKE EXECUTE ON FUNCTION tidemark.date_parents, tidemark.wake_publisher FROM PUBLIC;

-- Appends the versions by which a table differs from its history. The caller keeps writers out.
-- Without its table, every record is removed. Gives the number of versions.
CREATE FUNCTION tidemark.reconcile(tracking_id integer) RETURNS bigint LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET extra_float_digits = 1 AS $$
DECLARE
  t tidemark.tracking := (SELECT tracking FROM tidemark.tracking WHERE id = tracking_id);
  relation regclass := tidemark.find_table(tracking_id);
  layout tidemark.layout := CASE WHEN relation IS NOT NULL THEN tidemark.layout_of(tracking_id, relation) END;
  had_history boolean := t.fingerprint IS NOT NULL OR EXISTS (SELECT FROM tidemark.version WHERE subject = t.subject AND version = 1);
  differing tidemark.touched[];
  appended bigint := 0;
BEGIN
  FOR differing IN EXECUTE tidemark.in_batches(format(
    'SELECT id, present.document, NULL::timestamptz[] AS row_dates FROM (%s) present FULL JOIN (
       SELECT born.record_id AS id, last.document FROM tidemark.version born, LATERAL (
         SELECT * FROM tidemark.version WHERE record_id = born.record_id ORDER BY version DESC LIMIT 1) last
       WHERE born.subject = %L AND born.version = 1 AND last.removal IS NULL) known USING (id)
     WHERE present.document IS DISTINCT FROM known.document',
    CASE WHEN relation IS NULL THEN 'SELECT NULL::text COLLATE "C" AS id, NULL::jsonb AS document WHERE false'
      ELSE format('SELECT %s AS id, %s AS document FROM %s r', layout.id, layout.document, relation) END, t.subject))
  LOOP
    PERFORM tidemark.append_versions(t.subject, differing);
    appended := appended + cardinality(differing);
  END LOOP;
  IF had_history AND appended > 0 AND layout.updated_at IS NOT NULL THEN
    PERFORM tidemark.redate(t, format(
      'UPDATE %s r SET %I = tidemark.transaction_start() WHERE (SELECT tidemark.is_uncommitted(xact, recorded_at) FROM tidemark.version
         WHERE record_id = %s ORDER BY version DESC LIMIT 1)', relation, layout.updated_at, layout.id), NULL, NULL);
  END IF;
  UPDATE tidemark.tracking SET fingerprint = tidemark.fingerprint(relation) WHERE id = tracking_id;
  RETURN appended;
END $$;
