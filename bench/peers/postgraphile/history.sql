-- Beside plain.sql: the history and the change log as an application would keep them, with a column for each field.
CREATE TABLE peer.version AS
SELECT record_id, version, valid_from, document #>> '{titles,en}' AS title, document #>> '{descriptions,en}' AS description,
  upper(document ->> 'status') AS status, document ->> 'issuer' AS issuer, document ->> 'url' AS url,
  document ->> 'instrument_type' AS instrument_type,
  ARRAY(SELECT jsonb_array_elements_text(document -> 'regions')) AS regions,
  ARRAY(SELECT jsonb_array_elements_text(document -> 'topics')) AS topics,
  (document #>> '{application_window,closes_at}')::timestamptz AS closes_at, (document #> '{funding,amount_max}')::float8 AS amount,
  (document #> '{funding,amount_min}')::float8 AS amount_min, document #>> '{funding,currency}' AS currency
FROM tidemark.version;
ALTER TABLE peer.version ADD PRIMARY KEY (record_id, version), ADD CONSTRAINT record FOREIGN KEY (record_id) REFERENCES peer.call;
COMMENT ON CONSTRAINT record ON peer.version IS '@foreignConnectionFieldName versions';

CREATE TABLE peer.change AS
SELECT seq, categories[1] AS type, record_id AS subject_id, version, occurred_at, cause, changes,
  summary #>> '{title,en}' AS title, upper(summary ->> 'status') AS status, summary ->> 'closesAt' AS closes_at
FROM tidemark.event;
ALTER TABLE peer.change ADD PRIMARY KEY (seq),
  ADD CONSTRAINT snapshot FOREIGN KEY (subject_id, version) REFERENCES peer.version,
  ADD CONSTRAINT record FOREIGN KEY (subject_id) REFERENCES peer.call;
CREATE INDEX ON peer.change (subject_id, version);
COMMENT ON CONSTRAINT snapshot ON peer.change IS '@fieldName snapshot';
COMMENT ON CONSTRAINT record ON peer.change IS '@fieldName record';

CREATE INDEX ON peer.call (updated_at DESC, key);
CREATE INDEX ON peer.call (amount DESC, key);
