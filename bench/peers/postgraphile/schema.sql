-- PostGraphile's view of Tidemark's tables. Every view and function is inlined, and reads an index in order.
DROP SCHEMA IF EXISTS peer CASCADE;
CREATE SCHEMA peer;

CREATE VIEW peer.change AS
SELECT seq, categories[1] AS type, record_id AS subject_id, version, occurred_at, changes,
  summary #>> '{title,en}' AS title, upper(summary ->> 'status') AS status, summary ->> 'closesAt' AS closes_at
FROM tidemark.event;
COMMENT ON VIEW peer.change IS '@primaryKey seq';

CREATE VIEW peer.subsidy AS
SELECT id AS key, titles ->> 'en' AS title, descriptions ->> 'en' AS description, upper(status) AS status, issuer,
  regions, topics, url, closes_at, (funding -> 'amount_max')::float8 AS amount_max, funding ->> 'currency' AS currency
FROM tidemark.subsidy;
COMMENT ON VIEW peer.subsidy IS '@primaryKey key';

CREATE INDEX IF NOT EXISTS peer_closes_soonest ON tidemark.subsidy (status, coalesce(closes_at, 'never'), id);

CREATE FUNCTION peer.open_subsidies(region text, closes_after text) RETURNS SETOF peer.subsidy LANGUAGE sql STABLE AS $$
  SELECT id, titles ->> 'en', descriptions ->> 'en', upper(status), issuer,
    regions, topics, url, closes_at, (funding -> 'amount_max')::float8, funding ->> 'currency'
  FROM tidemark.subsidy
  WHERE status = 'open' AND regions && ARRAY[region] AND coalesce(closes_at, 'never') >= closes_after
  ORDER BY coalesce(closes_at, 'never'), id
$$;

CREATE VIEW peer.version AS
SELECT record_id, version, valid_from, document #>> '{titles,en}' AS title, upper(document ->> 'status') AS status,
  document #>> '{application_window,closes_at}' AS closes_at, (document #> '{funding,amount_max}')::float8 AS amount_max
FROM tidemark.version;
COMMENT ON VIEW peer.version IS '@primaryKey record_id,version
@foreignKey (record_id) references peer.subsidy (key)|@foreignConnectionFieldName versions';

-- A set, because Postgres inlines no query that returns a single row.
CREATE FUNCTION peer.subsidy_as_of(subsidy peer.subsidy, at timestamptz) RETURNS SETOF peer.version LANGUAGE sql STABLE AS $$
  SELECT * FROM peer.version WHERE record_id = subsidy.key AND valid_from <= at ORDER BY version DESC LIMIT 1
$$;

-- Current versions in order of change. Unlike a pass, it is pinned to no position and has no tombstones.
CREATE VIEW peer.sync_entry AS
SELECT span.seq, record_id AS subject_id, version, document
FROM tidemark.span JOIN tidemark.version USING (record_id, version)
WHERE span.subject = 'subsidy' AND until_seq IS NULL;
COMMENT ON VIEW peer.sync_entry IS '@primaryKey seq';
