-- What changed in a period, and when a source last listed a record.

CREATE INDEX version_by_period ON tidemark.version (subject, valid_from, record_id);

-- Each source's latest listing.
CREATE TABLE tidemark.listing (
  source text COLLATE "C" PRIMARY KEY,
  listed_at timestamptz(3) NOT NULL,
  -- The same for two listings of the same records, in whatever order.
  ids_hash text NOT NULL,
  -- Of the latest complete listing.
  grace_ms bigint
);

-- Each record that a listing has named.
CREATE TABLE tidemark.listed_record (
  record_id text COLLATE "C" PRIMARY KEY,
  -- Null while its source's latest listing has it, so that listing it again writes nothing.
  last_listed_at timestamptz(3)
);

CREATE INDEX listed_record_latest ON tidemark.listed_record (record_id) WHERE last_listed_at IS NULL;
