-- A job that one node does at a time, and until when it is that node's.
CREATE TABLE tidemark.lease (
  name text COLLATE "C" PRIMARY KEY,
  holder uuid NOT NULL,
  expires_at timestamptz(3) NOT NULL
);

CREATE TABLE tidemark.webhook (
  id text COLLATE "C" PRIMARY KEY,
  owner text COLLATE "C" NOT NULL REFERENCES tidemark.owner ON DELETE CASCADE ON UPDATE CASCADE,
  created_at timestamptz(3) NOT NULL DEFAULT now(),

  -- What its owner chose. Without a saved search it follows the feed.
  url text NOT NULL,
  saved_search_id text COLLATE "C" REFERENCES tidemark.saved_search ON DELETE CASCADE,
  filter json,
  batch_size integer,
  snapshots boolean NOT NULL DEFAULT false,
  -- Signing needs the secrets themselves, so a hash will not do.
  secret text NOT NULL,
  old_secret text,
  old_secret_until timestamptz(3),
  -- Drawn anew by each change of the owner's, and by each rewind. What a sender saves counts only if it knew of them.
  revision uuid NOT NULL DEFAULT gen_random_uuid(),
  rewind uuid NOT NULL DEFAULT gen_random_uuid(),

  -- What its sender saves. All up to the cursor has been delivered.
  cursor text NOT NULL,
  -- The size of the batch after the cursor, once that may have been sent.
  open_batch integer,
  status text NOT NULL DEFAULT 'ACTIVE',
  failures integer NOT NULL DEFAULT 0,
  failing_since timestamptz(3),
  next_attempt_at timestamptz(3),
  last_error text,
  -- The latest first. They hold nothing of a record, so erasure has nothing to take out.
  attempts json NOT NULL DEFAULT '[]'
) WITH (fillfactor = 50);
CREATE INDEX webhook_by_owner ON tidemark.webhook (owner);
CREATE INDEX webhook_by_saved_search ON tidemark.webhook (saved_search_id);

CREATE FUNCTION tidemark.announce_webhooks() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pg_notify('tidemark_webhooks', '');
  RETURN NULL;
END $$;

CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE OF revision, owner ON tidemark.webhook
  FOR EACH ROW EXECUTE FUNCTION tidemark.announce_webhooks();
