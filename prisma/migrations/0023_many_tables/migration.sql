-- pg_trigger has no index on a trigger's function, so finding one table's triggers read those of all. pg_depend has one.

CREATE OR REPLACE FUNCTION tidemark.find_table(tracking_id integer) RETURNS regclass LANGUAGE sql STABLE
RETURN (SELECT tgrelid FROM pg_trigger
  WHERE oid = ANY (ARRAY(SELECT objid FROM pg_depend WHERE classid = 'pg_trigger'::regclass AND refclassid = 'pg_proc'::regclass
    AND refobjid = (SELECT to_regproc(format('tidemark.tracked_%s_capture', tracking_id)))))
  AND tgname = 'tidemark_write' AND tgparentid = 0 ORDER BY oid LIMIT 1);

CREATE OR REPLACE FUNCTION tidemark.own_triggers(tracking_id integer)
RETURNS TABLE (target regclass, name text, enabled "char", is_capture boolean, has_condition boolean, state text)
LANGUAGE sql STABLE AS $$
  SELECT tgrelid, tgname, tgenabled, job = 'capture', tgqual IS NOT NULL, oid || ':' || pg_trigger.xmin
  FROM unnest('{capture, dates}'::text[]) job
  JOIN pg_trigger ON oid = ANY (ARRAY(SELECT objid FROM pg_depend WHERE classid = 'pg_trigger'::regclass AND refclassid = 'pg_proc'::regclass
    AND refobjid = (SELECT to_regproc(format('tidemark.tracked_%s_%s', tracking_id, job)))))
$$;
