-- Documents gain `references`, `extra` and `application_window.may_have_moved`, and sources gain schedules.

-- Documents ------------------------------------------------------------------------------------------

-- The shape of each field of a subject's documents, as tidemark.conform reads it.
-- A user's subject that already had `references` or `extra` keeps its own shape for them.
CREATE FUNCTION tidemark.document_shapes(own_shapes jsonb) RETURNS jsonb LANGUAGE sql IMMUTABLE
RETURN '{"references": ["string"], "extra": "any"}' || jsonb_set(own_shapes, '{related_ids}', '["record_id"]', false) || '{
  "titles": {"*": "string"}, "descriptions": {"*": "string"}, "status": "string", "issuer": "string",
  "regions": ["string"], "topics": ["string"], "url": "string",
  "application_window": {"opens_at": "instant", "closes_at": "deadline", "deadlines": ["deadline"], "may_have_moved": "boolean"},
  "provenance": {"first_seen_at": "instant", "last_checked_at": "instant", "content_hash": "string", "fields": "any"}
}';

-- Creates a subject's table, with the columns that every catalogue subject has.
CREATE OR REPLACE PROCEDURE tidemark.create_table(subject text) LANGUAGE plpgsql AS $install$
BEGIN
  EXECUTE format($code$ CREATE TABLE tidemark.%I (
    id text COLLATE "C" PRIMARY KEY CONSTRAINT id_is_source_colon_key
      CHECK (id ~ '^[a-z0-9][a-z0-9_-]*:[^\x01-\x1f\x7f-\x9f]+$' AND strpos(id, ':') <= 64 AND octet_length(id) <= 564),
    source text COLLATE "C" NOT NULL GENERATED ALWAYS AS (split_part(id, ':', 1)) STORED,
    status text NOT NULL CONSTRAINT status_is_known CHECK (status IN ('announced', 'open', 'closed', 'cancelled')),
    -- What the source or a SQL writer last said, before the clock had its say.
    declared_status text
      CONSTRAINT declared_status_is_known CHECK (declared_status IN ('announced', 'open', 'closed', 'cancelled')),
    -- When the clock must look at the record again.
    due_at timestamptz(3),
    updated_at timestamptz(3) NOT NULL DEFAULT now(),
    -- Of the document as its source last listed it. Lets the importer skip it unread.
    listed_hash text,
    -- Text, because a cast to a time is not immutable. It sorts the same.
    closes_at text COLLATE "C" GENERATED ALWAYS AS (application_window ->> 'closes_at') STORED,
    regions text[] NOT NULL DEFAULT '{}',
    topics text[] NOT NULL DEFAULT '{}',
    issuer text,
    url text,
    application_window jsonb NOT NULL DEFAULT '{}',
    titles jsonb NOT NULL CONSTRAINT has_a_title CHECK (titles <> '{}'),
    descriptions jsonb NOT NULL DEFAULT '{}',
    provenance jsonb NOT NULL DEFAULT '{}',
    "references" text[] NOT NULL DEFAULT '{}',
    extra jsonb CONSTRAINT extra_is_an_object CHECK (jsonb_typeof(extra) = 'object')
  ) $code$, subject);
END $install$;

DO $$
DECLARE
  installer CONSTANT text := pg_get_functiondef('tidemark.install_subject'::regproc);
  installed record;
  added record;
BEGIN
  -- Only the list of shapes changes, so the rest of this long procedure is not written out again.
  EXECUTE regexp_replace(installer, $re$shapes jsonb := [^;]+;$re$, 'shapes jsonb := tidemark.document_shapes(own_shapes);');

  -- Users' own subjects too, whose shapes are recorded nowhere but in their triggers' text.
  FOR installed IN
    SELECT name, jsonb_object_agg(field[1], replace(field[2], '''''', '''')::jsonb) AS shapes
    FROM tidemark.subject JOIN pg_proc ON pronamespace = 'tidemark'::regnamespace AND proname = name || '_normalise',
      regexp_matches(prosrc, $re$tidemark\.conform\('([^']+)', to_jsonb\(NEW\.[^)]+\), '((?:[^']|'')+)', $re$, 'g') field
    GROUP BY name
  LOOP
    FOR added IN SELECT * FROM (VALUES
        ('references', $type$text[] NOT NULL DEFAULT '{}'$type$),
        ('extra', $type$jsonb CONSTRAINT extra_is_an_object CHECK (jsonb_typeof(extra) = 'object')$type$)) columns (name, type)
      WHERE NOT installed.shapes ? name
    LOOP
      -- A column that a user added was never served, and must not start to be.
      IF EXISTS (SELECT FROM pg_attribute WHERE attrelid = format('tidemark.%I', installed.name)::regclass AND attname = added.name) THEN
        EXECUTE format('ALTER TABLE tidemark.%I RENAME %I TO %I', installed.name, added.name, 'own_' || added.name);
      END IF;
      EXECUTE format('ALTER TABLE tidemark.%I ADD %I %s', installed.name, added.name, added.type);
    END LOOP;
    CALL tidemark.install_subject(installed.name, installed.shapes);
  END LOOP;
END $$;

-- Schedules ------------------------------------------------------------------------------------------

-- The sources that `serve` pulls. Apart from tidemark.source, whose row an import keeps locked while a lease is renewed.
CREATE TABLE tidemark.pull_schedule (
  source text COLLATE "C" PRIMARY KEY REFERENCES tidemark.source ON DELETE CASCADE,
  every_ms bigint NOT NULL,
  next_pull_at timestamptz(3) NOT NULL,
  -- In a row. They lengthen the wait.
  failures integer NOT NULL DEFAULT 0,
  -- When a running node last had it in its config.
  configured_at timestamptz(3) NOT NULL DEFAULT now(),
  -- The pull that is running. Once its lease has run out, another node takes over.
  lease uuid,
  leased_until timestamptz(3)
);

-- How a pull finds the notice that a new one cites, and the other corrections of the same call.
CREATE INDEX notice_alias ON tidemark.notice ((provenance #>> '{fields,alias}')) WHERE provenance #>> '{fields,alias}' IS NOT NULL;
CREATE INDEX notice_amends ON tidemark.notice USING gin ((provenance #> '{fields,amends}')) WITH (fastupdate = off)
  WHERE provenance #> '{fields,amends}' IS NOT NULL;
