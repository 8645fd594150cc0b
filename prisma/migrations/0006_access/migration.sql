-- In a plan, a limit that is null does not apply.
CREATE TABLE tidemark.plan (
  name text COLLATE "C" PRIMARY KEY CHECK (name ~ '^[a-z][a-z0-9_-]{0,39}$' AND name NOT IN ('admin', 'local', 'none')),
  features text[] NOT NULL CHECK (features <@ '{search,change_feed,history,as_of}'),
  requests_per_minute integer CHECK (requests_per_minute > 0),
  quota bigint CHECK (quota BETWEEN 0 AND 9007199254740991),
  -- Null is the calendar month.
  quota_seconds integer CHECK (quota_seconds > 0),
  sockets integer CHECK (sockets >= 0)
);

INSERT INTO tidemark.plan VALUES
  ('free', '{search}', 600, 100000, 86400, 10),
  ('developer', '{search,change_feed}', 6000, 5000000, 86400, 100),
  ('pro', '{search,change_feed,history,as_of}', 60000, 100000000, 86400, 2000);

CREATE TABLE tidemark.api_key (
  id text COLLATE "C" PRIMARY KEY,
  -- SHA-256. A key is 256 random bits, so a slow hash would add nothing.
  hash text COLLATE "C" NOT NULL UNIQUE,
  name text,
  is_admin boolean NOT NULL DEFAULT false,
  plan_name text COLLATE "C" REFERENCES tidemark.plan,
  created_at timestamptz(3) NOT NULL DEFAULT now(),
  expires_at timestamptz(3),
  revoked_at timestamptz(3),
  CHECK (is_admin = (plan_name IS NULL))
);

-- The records served to one key or address in one quota period.
CREATE TABLE tidemark.usage (
  account text COLLATE "C",
  resets_at timestamptz(3),
  records bigint NOT NULL,
  PRIMARY KEY (account, resets_at)
) WITH (fillfactor = 70);
