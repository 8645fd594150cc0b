-- Saved searches, their owners and their matches.

-- Null is no limit. A match shows a change, so a plan that was defined without the feed gets none.
ALTER TABLE tidemark.plan ADD saved_searches integer CHECK (saved_searches >= 0), ADD webhooks integer CHECK (webhooks >= 0);
UPDATE tidemark.plan SET saved_searches =
  CASE WHEN name = 'free' THEN 3 WHEN NOT 'change_feed' = ANY (features) THEN 0 WHEN name = 'pro' THEN 1000 ELSE 100 END,
  webhooks = CASE WHEN name = 'free' THEN 1 WHEN NOT 'change_feed' = ANY (features) THEN 0 WHEN name = 'pro' THEN 100 ELSE 10 END;

-- Whoever has saved something, with what a background job needs to act with their rights.
CREATE TABLE tidemark.owner (
  -- `key:<id>`, `user:<id>`, `admin` or `local`.
  account text COLLATE "C" PRIMARY KEY,
  key_id text COLLATE "C" REFERENCES tidemark.api_key ON DELETE CASCADE,
  -- A user's plan, and claims as JSON, as of `known_at`. Only their requests tell them.
  plan_name text COLLATE "C",
  claims text,
  known_at timestamptz(3) NOT NULL DEFAULT now()
);

CREATE TABLE tidemark.saved_search (
  id text COLLATE "C" PRIMARY KEY,
  -- Rises in the order of commits.
  ordinal bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
  owner text COLLATE "C" NOT NULL REFERENCES tidemark.owner ON DELETE CASCADE ON UPDATE CASCADE,
  name text NOT NULL,
  subject text NOT NULL,
  q text,
  filter jsonb NOT NULL,
  -- Its matches are those of later events and times.
  since_seq bigint NOT NULL,
  created_at timestamptz(3) NOT NULL,
  -- Its last match, and the last that was pruned, or number 0. A cursor must repeat the nonce.
  head_number bigint NOT NULL DEFAULT 0,
  head_nonce text NOT NULL,
  base_number bigint NOT NULL DEFAULT 0,
  base_nonce text NOT NULL,
  -- The last match that its owner has marked as seen.
  seen_number bigint NOT NULL DEFAULT 0,
  seen_cursor text
) WITH (fillfactor = 70);
CREATE INDEX saved_search_by_owner ON tidemark.saved_search (owner, ordinal);

CREATE TRIGGER refuse_rewrite BEFORE UPDATE OF id, subject, q, filter, since_seq, created_at ON tidemark.saved_search
  EXECUTE FUNCTION tidemark.refuse('its matches were judged by these. Save another search');

-- It holds nothing of a record's content, which is read from the event or the version.
CREATE TABLE tidemark.match (
  -- 1, 2, 3 within its search.
  number bigint NOT NULL,
  -- The event that made the version that was judged, or the closing_soon.
  seq bigint NOT NULL,
  occurred_at timestamptz(3) NOT NULL,
  recorded_at timestamptz(3) NOT NULL DEFAULT now(),
  version integer NOT NULL,
  -- Whether time alone moved the record into or out of `closesWithin`.
  by_time boolean NOT NULL,
  -- A trigger deletes a search's matches. Checking a foreign key would double the cost of writing them.
  search_id text COLLATE "C" NOT NULL,
  kind text NOT NULL,
  nonce text NOT NULL,
  record_id text COLLATE "C" NOT NULL,
  PRIMARY KEY (search_id, number)
);

-- Matching ------------------------------------------------------------------------------------------------

CREATE FUNCTION tidemark.new_nonce() RETURNS text LANGUAGE sql VOLATILE RETURN left(md5(gen_random_uuid()::text), 12);

-- How far events and time have been matched. It stands still while there is no saved search.
CREATE TABLE tidemark.matching (
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  seq bigint NOT NULL DEFAULT 0,
  at timestamptz(3) NOT NULL DEFAULT 'epoch',
  -- Changes with all that a batch is worked out from, but the searches. A batch that began with another is dropped.
  nonce text NOT NULL DEFAULT tidemark.new_nonce(),
  -- Changes when a search is saved or deleted.
  searches_nonce text NOT NULL DEFAULT tidemark.new_nonce(),
  keeps_deadlines boolean NOT NULL DEFAULT false
) WITH (autovacuum_vacuum_scale_factor = 0, vacuum_truncate = false);
INSERT INTO tidemark.matching DEFAULT VALUES;

CREATE TRIGGER refuse_rewrite BEFORE DELETE OR TRUNCATE ON tidemark.matching
  EXECUTE FUNCTION tidemark.refuse('saved searches would get no more matches');

-- The deadlines to come, as of the last event matched. Kept only while a search has `closesWithin`, so that imports
-- need not keep up an index on them.
CREATE TABLE tidemark.matching_deadline (
  record_id text COLLATE "C" PRIMARY KEY,
  subject text NOT NULL,
  version integer NOT NULL,
  seq bigint NOT NULL,
  closes_at timestamptz(3) NOT NULL
);
CREATE INDEX matching_deadline_by_time ON tidemark.matching_deadline (closes_at);

-- The searches that a version met before an erasure rewrote it. Kept until the record's next event is matched.
CREATE TABLE tidemark.matching_verdict (
  record_id text COLLATE "C",
  version integer,
  search_ids text[] NOT NULL,
  closes_at timestamptz(3),
  PRIMARY KEY (record_id, version)
);

-- Gives no row if the owner has used up the allowance. The lock keeps matching from passing the search's start unaware.
CREATE FUNCTION tidemark.save_search(new_id text, account text, allowance integer, new_name text, new_subject text, new_q text, new_filter jsonb)
RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  first_nonce CONSTANT text := tidemark.new_nonce();
  head bigint;
  saved_at timestamptz;
BEGIN
  PERFORM FROM tidemark.owner WHERE owner.account = save_search.account FOR KEY SHARE;
  UPDATE tidemark.matching SET searches_nonce = first_nonce;
  IF allowance IS NOT NULL AND (SELECT count(*) FROM tidemark.saved_search WHERE owner = account) >= allowance THEN
    RETURN;
  END IF;
  SELECT head_seq, date_trunc('milliseconds', clock_timestamp()) INTO head, saved_at FROM tidemark.feed;
  IF NOT EXISTS (SELECT FROM tidemark.saved_search) THEN
    UPDATE tidemark.matching SET seq = head, at = saved_at, nonce = first_nonce;
  END IF;
  INSERT INTO tidemark.saved_search (id, owner, name, subject, q, filter, since_seq, created_at, head_nonce, base_nonce)
  VALUES (new_id, account, new_name, new_subject, new_q, new_filter, head, saved_at, first_nonce, first_nonce);
  PERFORM pg_notify('tidemark_matches', '');
  RETURN NEXT new_id;
END $$;

-- Before, so that it takes its locks in the order that matching does.
CREATE FUNCTION tidemark.before_searches_deleted() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  UPDATE tidemark.matching SET searches_nonce = tidemark.new_nonce();
  PERFORM pg_notify('tidemark_matches', '');
  RETURN NULL;
END $$;

CREATE FUNCTION tidemark.after_searches_deleted() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM tidemark.match WHERE search_id = ANY (ARRAY(SELECT id FROM deleted));
  IF NOT EXISTS (SELECT FROM tidemark.saved_search) THEN
    UPDATE tidemark.matching SET keeps_deadlines = false, nonce = tidemark.new_nonce();
    DELETE FROM tidemark.matching_deadline;
    DELETE FROM tidemark.matching_verdict;
  END IF;
  RETURN NULL;
END $$;

CREATE TRIGGER before_deleted BEFORE DELETE ON tidemark.saved_search EXECUTE FUNCTION tidemark.before_searches_deleted();
CREATE TRIGGER after_deleted AFTER DELETE ON tidemark.saved_search REFERENCING OLD TABLE AS deleted
  EXECUTE FUNCTION tidemark.after_searches_deleted();

-- Reads the deadlines of some records as they stood at a place in the feed.
CREATE FUNCTION tidemark.note_deadlines(ids text[], at_seq bigint, since timestamptz) RETURNS void LANGUAGE sql AS $$
  DELETE FROM tidemark.matching_deadline WHERE record_id = ANY (ids);
  INSERT INTO tidemark.matching_deadline
  SELECT s.record_id, s.subject, s.version, s.seq, v.closes_at FROM unnest(ids) id,
    LATERAL (SELECT * FROM tidemark.span WHERE record_id = id COLLATE "C" AND seq <= at_seq ORDER BY seq DESC LIMIT 1) s,
    LATERAL (SELECT coalesce(
        (SELECT closes_at FROM tidemark.matching_verdict WHERE record_id = s.record_id AND version = s.version),
        CASE WHEN removal IS NULL THEN (document #>> '{application_window,closes_at}')::timestamptz END) AS closes_at
      FROM tidemark.version WHERE record_id = s.record_id AND version = s.version OFFSET 0) v
  WHERE v.closes_at >= since;
$$;

-- Fills or empties tidemark.matching_deadline.
CREATE FUNCTION tidemark.keep_deadlines(read_nonce text, keeps boolean, subjects text[]) RETURNS void LANGUAGE plpgsql
SET jit = off AS $$
DECLARE
  state tidemark.matching;
  subject_name text;
  ids text[];
BEGIN
  UPDATE tidemark.matching SET keeps_deadlines = keeps, nonce = tidemark.new_nonce() WHERE nonce = read_nonce RETURNING * INTO state;
  IF FOUND AND NOT keeps THEN
    DELETE FROM tidemark.matching_deadline;
  ELSIF FOUND THEN
    FOREACH subject_name IN ARRAY subjects LOOP
      -- A record that was written since may have had another deadline then.
      EXECUTE format($code$SELECT ARRAY(SELECT id FROM tidemark.%I WHERE closes_at >= tidemark.iso($1)
        UNION SELECT record_id FROM tidemark.event WHERE seq > $2 AND subject = $3
        UNION SELECT queued COLLATE "C" FROM tidemark.pending, unnest(record_ids) queued
          WHERE split_part(queued, ':', 1) IN (SELECT id FROM tidemark.source WHERE subject = $3))$code$, subject_name)
      INTO ids USING state.at, state.seq, subject_name;
      PERFORM tidemark.note_deadlines(ids, state.seq, state.at);
    END LOOP;
  END IF;
END $$;

-- Moves matching on and appends a batch's matches, unless another node was first or the batch overlooked a search.
-- It is one call, so no node holds a lock while it thinks, stalls or dies. Gives the new nonce, or null.
-- A match names its search, its kind, and a place in the five arrays that describe what happened.
CREATE FUNCTION tidemark.append_matches(
  read_nonce text, last_ordinal bigint, through_seq bigint, through_nonce text, through_time timestamptz, subjects text[],
  search_ids text[], kinds text[], places integer[],
  seqs bigint[], record_ids text[], versions integer[], times_ms bigint[], are_by_time boolean[])
RETURNS text LANGUAGE plpgsql SET jit = off SET enable_seqscan = off AS $$
DECLARE
  next_nonce CONSTANT text := tidemark.new_nonce();
  state tidemark.matching;
BEGIN
  SELECT * INTO state FROM tidemark.matching WHERE only_row AND nonce = read_nonce FOR UPDATE;
  IF NOT FOUND
    OR EXISTS (SELECT FROM tidemark.saved_search WHERE ordinal > last_ordinal AND (since_seq < through_seq OR created_at < through_time))
    -- The database was restored meanwhile.
    OR through_seq > state.seq AND NOT EXISTS (SELECT FROM tidemark.event WHERE seq = through_seq AND nonce = through_nonce)
  THEN
    RETURN NULL;
  END IF;
  UPDATE tidemark.matching SET seq = through_seq, at = through_time, nonce = next_nonce WHERE only_row;

  -- The planner cannot know the arrays' lengths, so none is joined with another.
  WITH moved AS (
    UPDATE tidemark.saved_search s SET head_number = head_number + cardinality(own_kinds), head_nonce = next_nonce
    FROM (SELECT search_id COLLATE "C", array_agg(kind ORDER BY turn) AS own_kinds, array_agg(place ORDER BY turn) AS own_places
      FROM unnest(search_ids, kinds, places) WITH ORDINALITY listed (search_id, kind, place, turn) GROUP BY 1) grouped
    WHERE s.id = search_id
    RETURNING search_id, head_number - cardinality(own_kinds) AS last_number, own_kinds, own_places)
  INSERT INTO tidemark.match (search_id, number, nonce, kind, seq, record_id, version, occurred_at, by_time)
  SELECT search_id, last_number + rank, next_nonce, kind, seqs[place], record_ids[place], versions[place],
    to_timestamp(times_ms[place] / 1000::float8), are_by_time[place]
  FROM moved, unnest(own_kinds, own_places) WITH ORDINALITY own (kind, place, rank);

  IF state.keeps_deadlines THEN
    DELETE FROM tidemark.matching_deadline WHERE closes_at < through_time;
    PERFORM tidemark.note_deadlines(ARRAY(SELECT DISTINCT record_id FROM tidemark.event
      WHERE seq > state.seq AND seq <= through_seq AND subject = ANY (subjects)), through_seq, through_time);
  END IF;
  IF EXISTS (SELECT FROM tidemark.matching_verdict WHERE record_id > '') THEN
    DELETE FROM tidemark.matching_verdict WHERE ctid = ANY (ARRAY(SELECT old.ctid FROM tidemark.event e, LATERAL (
      SELECT ctid FROM tidemark.matching_verdict WHERE record_id = e.record_id AND version < e.version OFFSET 0) old
      WHERE e.seq > state.seq AND e.seq <= through_seq));
  END IF;
  PERFORM pg_notify('tidemark_matches', '');
  RETURN next_nonce;
END $$;

-- Pruning -------------------------------------------------------------------------------------------------

-- The last event that saved searches can do without.
CREATE FUNCTION tidemark.matched_seq() RETURNS bigint LANGUAGE sql STABLE
RETURN coalesce((SELECT seq FROM tidemark.matching WHERE EXISTS (SELECT FROM tidemark.saved_search)), 9223372036854775807);

-- Deletes a batch of the matches that are older than the retention, and gives their number.
CREATE FUNCTION tidemark.prune_matches(retention interval) RETURNS bigint LANGUAGE plpgsql SET jit = off AS $$
DECLARE
  search record;
  last tidemark.match;
  pruned bigint := 0;
BEGIN
  FOR search IN SELECT id, base_number FROM tidemark.saved_search s WHERE
    (SELECT recorded_at FROM tidemark.match WHERE search_id = s.id AND number = s.base_number + 1) < now() - retention
  LOOP
    -- Whoever writes to several searches locks this first.
    PERFORM FROM tidemark.matching FOR UPDATE;
    SELECT * INTO last FROM tidemark.match
    WHERE search_id = search.id AND number <= search.base_number + 20000 AND recorded_at < now() - retention ORDER BY number DESC LIMIT 1;
    CONTINUE WHEN NOT FOUND;
    UPDATE tidemark.saved_search SET base_number = last.number, base_nonce = last.nonce WHERE id = search.id;
    DELETE FROM tidemark.match WHERE search_id = search.id AND number <= last.number;
    pruned := pruned + last.number - search.base_number;
    EXIT WHEN pruned >= 20000;
  END LOOP;
  RETURN pruned;
END $$;
