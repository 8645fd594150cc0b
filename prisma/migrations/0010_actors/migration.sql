-- Who wrote each version, why, and in which transaction.

-- In a SECURITY DEFINER trigger current_user is the function's owner, but the setting `role` is still the writer's.
-- Both texts are cut and not refused, so that they can never fail a write.
CREATE FUNCTION tidemark.actor() RETURNS text LANGUAGE sql STABLE
RETURN left(coalesce(nullif(current_setting('tidemark.actor', true), ''), nullif(current_setting('role'), 'none'), session_user::text), 500);

CREATE FUNCTION tidemark.reason() RETURNS text LANGUAGE sql STABLE
RETURN left(nullif(current_setting('tidemark.reason', true), ''), 2000);

-- The defaults come second, so that existing versions read null.
ALTER TABLE tidemark.version ADD actor text, ADD reason text;
ALTER TABLE tidemark.version ALTER actor SET DEFAULT tidemark.actor(), ALTER reason SET DEFAULT tidemark.reason();

-- The public id of a version's transaction. It holds the start time too, because transaction ids start again in a
-- database restored from a dump. Null for the versions that passing dates make.
CREATE FUNCTION tidemark.transaction_id(xact xid8, recorded_at timestamptz) RETURNS text LANGUAGE sql STABLE
RETURN (date_part('epoch', recorded_at) * 1000)::bigint::text || '-' || nullif(xact, '0')::text;

-- The id that the open transaction's versions get, for an application to keep.
CREATE FUNCTION tidemark.transaction_id() RETURNS text LANGUAGE sql
RETURN tidemark.transaction_id(pg_current_xact_id(), tidemark.transaction_start());

CREATE INDEX version_by_transaction ON tidemark.version (xact);

-- Appends a version for each date that has passed since the last version of each record, whose rows the caller has locked.
-- They would be the same whoever wrote them, so they carry no transaction id or actor, and no later write takes them back.
CREATE OR REPLACE FUNCTION tidemark.append_passed_dates(ids text[]) RETURNS void LANGUAGE plpgsql STRICT
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  WITH appended AS (
    INSERT INTO tidemark.version (record_id, version, subject, valid_from, recorded_at, created_at, updated_at,
                                  xact, actor, reason, cause, size, document)
    SELECT last.record_id, last.version + passed.ordinality, last.subject, passed.valid_from, tidemark.transaction_start(),
      last.created_at, passed.valid_from, '0', NULL, NULL, 'date_passed', pg_column_size(next.document), next.document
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
