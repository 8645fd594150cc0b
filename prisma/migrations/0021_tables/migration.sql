-- Tracked tables as a graph, now and in the past.

CREATE TABLE tidemark.table_graph (
  subject text PRIMARY KEY,
  -- {name, rename, index}, as `track` was given them.
  options jsonb NOT NULL DEFAULT '{}',
  -- When its history holds every row.
  periods tstzmultirange NOT NULL DEFAULT '{}'
);

-- All that a statement on a live table assumes of it. It claims to be immutable, so that Postgres works it out once,
-- when it plans that statement, which it does again after any change of the table.
CREATE FUNCTION tidemark.served_shape(relation regclass, numbers smallint[]) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  RETURN (SELECT md5(concat_ws(' ', oid, relrowsecurity, row_security_active(oid), ARRAY(
    SELECT (attname, atttypid, attcollation, attnotnull) FROM pg_attribute WHERE attrelid = relation AND attnum = ANY (numbers) ORDER BY attnum)))
    FROM pg_class WHERE oid = relation);
END $$;

-- An index of a table's past.
CREATE TABLE tidemark.past_index (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  subject text NOT NULL,
  -- The term, number and text of the entry for the version `v`.
  entry_sql text NOT NULL,
  -- The fields of a document that this reads.
  fields text[] NOT NULL,
  -- How far it is built. Null once it is whole.
  last_record_id text COLLATE "C" DEFAULT ''
);
