-- A plain table that announces each update with what a Tidemark subscriber gets. It keeps no versions.
CREATE TABLE subsidy (
  id text PRIMARY KEY, titles jsonb, descriptions jsonb, status text, issuer text, regions text[], topics text[],
  url text, instrument_type text, funding jsonb, application_window jsonb, version integer
);
CREATE SEQUENCE seq;

CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  seq bigint := nextval('seq');
BEGIN
  NEW.version := coalesce(OLD.version, 1) + 1;
  PERFORM pg_notify('changes', json_build_object(
    'seq', seq, 'cursor', left(md5(seq::text), 28), 'type', 'subsidy.updated', 'subjectId', NEW.id, 'version', NEW.version,
    'occurredAt', to_char(now(), 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'), 'topics', NEW.topics,
    'changes', json_build_array(json_build_object('field', 'issuer', 'before', OLD.issuer, 'after', NEW.issuer)),
    'summary', json_build_object('title', json_build_object('en', NEW.titles ->> 'en'), 'status', upper(NEW.status),
      'closesAt', NEW.application_window ->> 'closes_at'))::text);
  RETURN NEW;
END $$;

CREATE TRIGGER announce BEFORE UPDATE ON subsidy FOR EACH ROW EXECUTE FUNCTION announce();
