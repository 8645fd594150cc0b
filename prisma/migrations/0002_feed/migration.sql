-- What the publisher writes.

-- The two ends of the feed. A nonce is drawn for each publication, and a cursor must repeat it.
CREATE TABLE tidemark.feed (
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  head_seq bigint NOT NULL,
  head_nonce text NOT NULL,
  head_published_at timestamptz(3) NOT NULL,
  -- The last pruned event, or position 0.
  base_seq bigint NOT NULL,
  base_nonce text NOT NULL,
  base_published_at timestamptz(3) NOT NULL,
  -- The latest occurred_at among pruned events.
  pruned_occurred_at timestamptz(3),
  -- Rises when the publisher passes over a write that makes no event, so that nodes check what they remember.
  silent_count bigint NOT NULL DEFAULT 0
);

INSERT INTO tidemark.feed (head_seq, head_nonce, head_published_at, base_seq, base_nonce, base_published_at)
SELECT 0, nonce, 'epoch', 0, nonce, 'epoch' FROM left(md5(gen_random_uuid()::text), 12) nonce;

CREATE TABLE tidemark.event (
  seq bigint PRIMARY KEY,
  occurred_at timestamptz(3) NOT NULL,
  -- Rises with seq, and is never before occurred_at.
  published_at timestamptz(3) NOT NULL,
  version integer NOT NULL,
  record_id text COLLATE "C" NOT NULL,
  nonce text NOT NULL,
  subject text NOT NULL,
  cause text NOT NULL,
  removal text,
  canonical_id text,
  categories text[] NOT NULL,
  -- What filters match, such as `source=eu` and `region=flanders`.
  tags text[] COLLATE "C" NOT NULL,
  changes json NOT NULL,
  summary json
);

CREATE INDEX event_by_record ON tidemark.event (record_id, seq);
CREATE INDEX event_by_publication ON tidemark.event (published_at);
CREATE INDEX event_by_tag ON tidemark.event USING gin (tags) WITH (gin_pending_list_limit = 512);

CREATE FUNCTION tidemark.is_pruned(seq bigint) RETURNS boolean LANGUAGE sql STABLE
RETURN seq <= (SELECT base_seq FROM tidemark.feed);

CREATE TRIGGER refuse_rewrite BEFORE UPDATE OR TRUNCATE ON tidemark.event
  EXECUTE FUNCTION tidemark.refuse('the feed is append-only');
CREATE TRIGGER refuse_delete BEFORE DELETE ON tidemark.event
  FOR EACH ROW WHEN (NOT tidemark.is_pruned(OLD.seq)) EXECUTE FUNCTION tidemark.refuse('the feed is append-only');

-- The stretch of the feed, [seq, until_seq), in which a version was its record's latest.
-- Sync reads spans and not events, so pruning events takes nothing from a full copy.
CREATE TABLE tidemark.span (
  seq bigint NOT NULL,
  until_seq bigint,
  version integer NOT NULL,
  size integer NOT NULL,
  record_id text COLLATE "C" NOT NULL,
  subject text NOT NULL,
  -- Null while the record is removed.
  content_hash text,
  PRIMARY KEY (record_id, seq)
);

CREATE INDEX span_open ON tidemark.span (subject, seq) WHERE until_seq IS NULL;
CREATE INDEX span_ended ON tidemark.span (until_seq, seq) WHERE until_seq IS NOT NULL;
