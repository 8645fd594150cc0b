-- A table that was empty when it was tracked has no version from that time, so its past began only with its first row.
-- Its row in tidemark.subject names a transaction by which it was tracked, and other tables' versions date that one.
WITH was_empty AS MATERIALIZED (
  SELECT name, age(s.xmin) AS age FROM tidemark.subject s JOIN tidemark.table_graph g ON g.subject = name
  WHERE NOT isempty(periods) AND age(s.xmin) >= 0
    AND NOT EXISTS (SELECT FROM tidemark.version WHERE subject = name AND version = 1 AND cause = 'tracking_started')
), transactions AS MATERIALIZED (
  SELECT age(xmin) AS age, min(valid_from) AS began FROM tidemark.version
  -- A restore writes all rows again, and its transactions tell nothing.
  WHERE EXISTS (TABLE was_empty) AND strpos(subject, '.') > 0 AND xmin = xact::xid AND age(xmin) >= 0 GROUP BY 1
)
UPDATE tidemark.table_graph SET periods = periods + tstzmultirange(tstzrange(began, lower(periods)))
FROM (SELECT name, min(began) AS began FROM was_empty e JOIN transactions t ON t.age <= e.age GROUP BY name) dated
WHERE subject = name AND began < lower(periods);
