-- Deleting a source waits for its first write, and must then see that write.
ALTER FUNCTION tidemark.has_history VOLATILE;

CREATE TRIGGER refuse_old_snapshot BEFORE DELETE ON tidemark.source
  FOR EACH ROW WHEN (current_setting('transaction_isolation') <> 'read committed')
  EXECUTE FUNCTION tidemark.refuse('this snapshot may lack its records; use READ COMMITTED');
ALTER TABLE tidemark.source ENABLE ALWAYS TRIGGER refuse_old_snapshot;

CREATE OR REPLACE FUNCTION tidemark.admit(source_id text, subject_name text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  known tidemark.source;
BEGIN
  -- The lock may wait for the source's deletion, and then finds no row.
  LOOP
    SELECT * INTO known FROM tidemark.source WHERE id = source_id FOR KEY SHARE;
    EXIT WHEN FOUND;
    INSERT INTO tidemark.source (id, subject) VALUES (source_id, subject_name) ON CONFLICT DO NOTHING;
  END LOOP;
  IF known.subject <> subject_name THEN
    RAISE 'Source % feeds the subject %, not %. Use another source id.', source_id, known.subject, subject_name
      USING ERRCODE = 'TM001';
  ELSIF NOT known.enabled THEN
    RAISE 'Source % is disabled. Run `tidemark source enable %` first.', source_id, source_id USING ERRCODE = 'TM001';
  END IF;
END $$;
