-- Lets a reader bound what it loads before it loads it. Null on events that were published without it.
ALTER TABLE tidemark.event ADD size integer;

-- Dates a disabled source's events for callers who may not see them: their own dates can be deadlines.
ALTER TABLE tidemark.source ADD disabled_at timestamptz(3);
UPDATE tidemark.source SET disabled_at = coalesce((
  SELECT max(valid_from) FROM tidemark.version
  WHERE record_id > id || ':' COLLATE "C" AND record_id < id || ';' COLLATE "C" AND cause = 'source_disabled'), now())
WHERE NOT enabled;
