-- The catalogue as an application would keep it for search: a plain table with GIN indexes.
DROP SCHEMA IF EXISTS peer CASCADE;
CREATE SCHEMA peer;
CREATE TABLE peer.source AS SELECT id FROM tidemark.source;
CREATE TABLE peer.call AS
SELECT id AS key, source AS source_id, titles ->> 'en' AS title, upper(status) AS status, regions, topics, closes_at::timestamptz, amount,
  descriptions ->> 'en' AS description, issuer, url, instrument_type, updated_at,
  (funding -> 'amount_min')::float8 AS amount_min, funding ->> 'currency' AS currency,
  setweight(to_tsvector('english', (SELECT string_agg(value, ' ') FROM jsonb_each_text(titles))), 'A')
    || to_tsvector('english', concat(issuer, ' ', descriptions ->> 'en')) AS words
FROM tidemark.subsidy;
ALTER TABLE peer.source ADD PRIMARY KEY (id);
ALTER TABLE peer.call ADD PRIMARY KEY (key), ADD FOREIGN KEY (source_id) REFERENCES peer.source;
CREATE INDEX ON peer.call USING gin (words);
CREATE INDEX ON peer.call USING gin (regions, topics);
CREATE INDEX ON peer.call (closes_at, key);
CREATE INDEX ON peer.call (amount);
CREATE INDEX ON peer.call (source_id);
COMMENT ON COLUMN peer.call.words IS '@behavior -*';

CREATE FUNCTION peer.search(q text) RETURNS SETOF peer.call LANGUAGE sql STABLE AS $$
  SELECT * FROM peer.call WHERE words @@ websearch_to_tsquery('english', q)
  ORDER BY ts_rank(words, websearch_to_tsquery('english', q)) DESC, key
$$;

CREATE FUNCTION peer.filtered(region text, topic text, least_amount float8) RETURNS SETOF peer.call LANGUAGE sql STABLE AS $$
  SELECT * FROM peer.call WHERE regions && ARRAY[region] AND topics && ARRAY[topic] AND amount >= least_amount
  ORDER BY closes_at, key
$$;

CREATE FUNCTION peer.counts(q text) RETURNS TABLE (field text, value text, count bigint) LANGUAGE sql STABLE AS $$
  SELECT field, value, count(*) FROM peer.call, LATERAL (
    VALUES ('status', status), ('source', source_id) UNION ALL SELECT 'region', unnest(regions) UNION ALL SELECT 'topic', unnest(topics)
  ) labels (field, value)
  WHERE words @@ websearch_to_tsquery('english', q) GROUP BY field, value ORDER BY field, count(*) DESC
$$;
