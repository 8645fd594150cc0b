-- What a source last said of a record that was edited. An edit is a field in which the record differs from that.

-- A record with no row here has its source's status, and history has the rest: see tidemark.last_imported.
CREATE TABLE tidemark.edited_record (
  record_id text COLLATE "C" PRIMARY KEY,
  -- The status that the source declared, which versions do not hold.
  listed_status text,
  -- The source's other fields. Null while history has them.
  listed jsonb,
  pinned text[] NOT NULL DEFAULT '{}',
  -- The last listing's hash and the edits that it left standing. They hold while the record's listed_hash is 'edited'.
  listed_hash text,
  kept text[] NOT NULL DEFAULT '{}'
);

CREATE FUNCTION tidemark.without_clock(document jsonb) RETURNS jsonb LANGUAGE sql STABLE
RETURN document - 'status' || jsonb_build_object('application_window', tidemark.window_at(document -> 'application_window', '-infinity'));

-- The last version that an import wrote. importRecords shares its cause with restoreRecord, which repeats a removal's document.
CREATE FUNCTION tidemark.last_imported(id text) RETURNS SETOF tidemark.version LANGUAGE sql STABLE ROWS 1 AS $$
  SELECT * FROM tidemark.version v
  WHERE v.record_id = id COLLATE "C" AND v.removal IS NULL AND (v.cause = 'import' OR v.cause = 'api' AND (
    SELECT earlier.removal IS NOT NULL AND tidemark.without_clock(earlier.document) = tidemark.without_clock(v.document)
    FROM tidemark.version earlier WHERE earlier.record_id = v.record_id AND earlier.version = v.version - 1) IS NOT TRUE)
  ORDER BY v.version DESC LIMIT 1
$$;

-- Keeps the source's status when an editor first declares another.
CREATE FUNCTION tidemark.keep_listed_status() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
  IF TG_OP = 'UPDATE' THEN
    INSERT INTO tidemark.edited_record (record_id, listed_status) VALUES (OLD.id, OLD.declared_status) ON CONFLICT DO NOTHING;
  ELSE
    INSERT INTO tidemark.edited_record (record_id, listed_status)
    SELECT written.id, last.declared_status FROM written,
      LATERAL (SELECT removal, declared_status FROM tidemark.version WHERE record_id = written.id ORDER BY version DESC LIMIT 1) last
    WHERE last.removal IS NOT NULL AND last.declared_status IS DISTINCT FROM written.declared_status
    ON CONFLICT DO NOTHING;
  END IF;
  RETURN NULL;
END $$;

-- Any of the deadlines passes, as a writer may have read the record in an earlier phase.
CREATE FUNCTION tidemark.check_closes_at() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF (OLD.application_window -> 'deadlines' @> tidemark.conform('application_window.closes_at',
      NEW.application_window -> 'closes_at', '"deadline"', OLD.source)) IS NOT FALSE THEN
    RETURN NEW;
  END IF;
  RAISE check_violation USING
    MESSAGE = format('%s: application_window.closes_at follows from the record''s deadlines, so this change would be lost', NEW.id),
    HINT = 'Change application_window.deadlines, or remove them.';
END $$;

CREATE PROCEDURE tidemark.install_edits(subject text) LANGUAGE plpgsql AS $install$
BEGIN
  -- Triggers fire in order of name, so a removal is still the last version when these do.
  EXECUTE format($code$
    CREATE TRIGGER keep_status_insert AFTER INSERT ON tidemark.%1$I REFERENCING NEW TABLE AS written
      WHEN (%2$s) EXECUTE FUNCTION tidemark.keep_listed_status();
    CREATE TRIGGER keep_status_update AFTER UPDATE ON tidemark.%1$I FOR EACH ROW
      WHEN (NEW.declared_status IS DISTINCT FROM OLD.declared_status AND %2$s) EXECUTE FUNCTION tidemark.keep_listed_status();
    -- Named to fire before `normalise`, which derives closes_at.
    CREATE TRIGGER check_closes_at BEFORE UPDATE OF application_window ON tidemark.%1$I FOR EACH ROW
      WHEN (NEW.application_window -> 'deadlines' = OLD.application_window -> 'deadlines'
        AND NEW.application_window -> 'closes_at' <> OLD.application_window -> 'closes_at' AND %2$s)
      EXECUTE FUNCTION tidemark.check_closes_at();
    ALTER TABLE tidemark.%1$I ENABLE ALWAYS TRIGGER keep_status_insert, ENABLE ALWAYS TRIGGER keep_status_update,
      ENABLE ALWAYS TRIGGER check_closes_at;
  $code$, subject, $$coalesce(current_setting('tidemark.cause', true), '') IN ('', 'revert')$$);
END $install$;

DO $$
DECLARE
  installed text;
BEGIN
  FOR installed IN SELECT name FROM tidemark.subject WHERE strpos(name, '.') = 0 LOOP
    CALL tidemark.install_edits(installed);
    -- Statuses that SQL has set already. The source is taken to have declared none if its dates explain what was served,
    -- unless SQL reopened the call, which would then be no edit.
    EXECUTE format($code$
      INSERT INTO tidemark.edited_record (record_id, listed_status)
      SELECT r.id, CASE WHEN imported.document ->> 'status' = 'closed' AND r.declared_status IN ('announced', 'open') THEN 'closed'
        ELSE nullif(imported.document ->> 'status',
          tidemark.status_at(NULL, imported.document -> 'application_window', imported.valid_from)) END
      FROM tidemark.%I r, tidemark.last_imported(r.id) imported
      WHERE r.listed_hash IS NULL AND EXISTS (
        SELECT FROM tidemark.version edit JOIN tidemark.version earlier ON (earlier.record_id, earlier.version) = (edit.record_id, edit.version - 1)
        WHERE edit.record_id = r.id AND edit.version > imported.version AND edit.cause = 'sql'
          AND edit.document ->> 'status' = r.declared_status AND earlier.document ->> 'status' <> r.declared_status)
    $code$, installed);
  END LOOP;
END $$;

CREATE FUNCTION tidemark.erase_listed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF NEW.fields IS NULL THEN
    DELETE FROM tidemark.edited_record WHERE record_id = NEW.record_id;
  ELSE
    UPDATE tidemark.edited_record e SET listed_hash = NULL, kept = '{}',
      -- It is empty if no source has listed the record, and must not gain the title that stands for an erased one.
      listed = CASE WHEN listed <> '{}' THEN tidemark.without_fields(NEW.subject, listed, NEW.fields) ELSE listed END,
      pinned = ARRAY(SELECT pin FROM unnest(pinned) pin WHERE NOT EXISTS (
        SELECT FROM unnest(NEW.fields) field WHERE starts_with(pin || '.', field || '.') OR starts_with(pin, field || '[')))
    WHERE e.record_id = ANY (CASE WHEN NEW.record_id IS NOT NULL THEN ARRAY[NEW.record_id] ELSE ARRAY(
      SELECT record_id FROM tidemark.edited_record JOIN tidemark.source s ON s.id = split_part(record_id, ':', 1)
      WHERE s.subject = NEW.subject) END);
  END IF;
  RETURN NULL;
END $$;

CREATE TRIGGER erase_listed AFTER INSERT ON tidemark.erasure FOR EACH ROW EXECUTE FUNCTION tidemark.erase_listed();
ALTER TABLE tidemark.erasure ENABLE ALWAYS TRIGGER erase_listed;
