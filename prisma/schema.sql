-- The schema that prisma/migrations makes, for reading. `npm run schema -- --database` writes it; nothing runs it.
-- The triggers of tracked tables depend on their columns, and are made by tidemark.triggers_sql.

-- Composite types

CREATE TYPE tidemark.layout AS (
  subject text,
  r tidemark.row_sql,
  new_row tidemark.row_sql,
  old_row tidemark.row_sql,
  has_parents boolean,
  created_at text,
  updated_at text,
  set_dates text,
  dates_on_insert text,
  dates_on_update text,
  dates_on_delete text
);

CREATE TYPE tidemark.row_sql AS (
  id text,
  document text,
  dates text,
  content_hash text
);

CREATE TYPE tidemark.tracked_column AS (
  field text,
  name text,
  number smallint,
  role text,
  key_position integer,
  dates_parent boolean,
  type oid,
  is_generated boolean,
  former_fields text[],
  modifier integer,
  expression text
);

-- Sequences

CREATE UNLOGGED SEQUENCE tidemark.last_wake;

CREATE SEQUENCE tidemark.spelled_hash;

CREATE SEQUENCE tidemark.spelled_json_null;

-- Tables, each with its indexes and triggers

CREATE TABLE tidemark.absence (
  record_id text COLLATE "C" NOT NULL,
  since timestamp(3) with time zone NOT NULL,
  CONSTRAINT absence_pkey PRIMARY KEY (record_id)
);

CREATE TABLE tidemark.api_key (
  id text COLLATE "C" NOT NULL,
  hash text COLLATE "C" NOT NULL,
  name text,
  is_admin boolean DEFAULT false NOT NULL,
  plan_name text COLLATE "C",
  created_at timestamp(3) with time zone DEFAULT now() NOT NULL,
  expires_at timestamp(3) with time zone,
  revoked_at timestamp(3) with time zone,
  CONSTRAINT api_key_check CHECK (is_admin = (plan_name IS NULL)),
  CONSTRAINT api_key_hash_key UNIQUE (hash),
  CONSTRAINT api_key_pkey PRIMARY KEY (id),
  CONSTRAINT api_key_plan_name_fkey FOREIGN KEY (plan_name) REFERENCES tidemark.plan(name)
);

CREATE UNLOGGED TABLE tidemark.compared_since_crash (
  subject text NOT NULL,
  CONSTRAINT compared_since_crash_pkey PRIMARY KEY (subject)
);

CREATE TABLE tidemark.comparison (
  subject text NOT NULL,
  xact xid8 DEFAULT pg_current_xact_id() NOT NULL,
  started_at timestamp with time zone DEFAULT now() NOT NULL,
  cause text DEFAULT tidemark.setting('cause'::text),
  actor text DEFAULT tidemark.actor(),
  reason text DEFAULT tidemark.reason(),
  redates boolean NOT NULL,
  is_mending boolean NOT NULL,
  fingerprint text NOT NULL,
  is_scanned boolean DEFAULT false NOT NULL,
  CONSTRAINT comparison_pkey PRIMARY KEY (subject)
);
CREATE TRIGGER open_period AFTER DELETE ON tidemark.comparison FOR EACH ROW EXECUTE FUNCTION tidemark.open_period();

CREATE UNLOGGED TABLE tidemark.deleted_row (
  xact xid8 DEFAULT pg_current_xact_id() NOT NULL,
  started_at timestamp with time zone DEFAULT now() NOT NULL,
  record_id text COLLATE "C" NOT NULL,
  dates timestamp with time zone[] NOT NULL,
  content_hash bigint,
  CONSTRAINT deleted_row_pkey PRIMARY KEY (xact, started_at, record_id)
) WITH (autovacuum_vacuum_scale_factor=0, vacuum_truncate=false);

CREATE TABLE tidemark.difference (
  batch integer NOT NULL,
  place tid,
  subject text NOT NULL,
  record_id text COLLATE "C" NOT NULL,
  document jsonb,
  stand_ins jsonb
);
CREATE INDEX difference_by_batch ON tidemark.difference USING btree (subject, batch);

CREATE TABLE tidemark.edited_record (
  record_id text COLLATE "C" NOT NULL,
  listed_status text,
  listed jsonb,
  pinned text[] DEFAULT '{}'::text[] NOT NULL,
  listed_hash text,
  kept text[] DEFAULT '{}'::text[] NOT NULL,
  CONSTRAINT edited_record_pkey PRIMARY KEY (record_id)
);

CREATE TABLE tidemark.erasure (
  id integer GENERATED ALWAYS AS IDENTITY NOT NULL,
  erased_at timestamp(3) with time zone DEFAULT tidemark.transaction_start() NOT NULL,
  actor text DEFAULT tidemark.actor() NOT NULL,
  reason text DEFAULT tidemark.reason() NOT NULL,
  subject text NOT NULL,
  record_id text COLLATE "C",
  fields text[],
  versions integer NOT NULL,
  lifted_at timestamp(3) with time zone,
  lifted_by text,
  lift_reason text,
  CONSTRAINT erasure_check CHECK (record_id IS NOT NULL OR fields IS NOT NULL),
  CONSTRAINT erasure_pkey PRIMARY KEY (id),
  CONSTRAINT erasure_subject_fkey FOREIGN KEY (subject) REFERENCES tidemark.subject(name)
);
CREATE INDEX erasure_by_record ON tidemark.erasure USING btree (subject, record_id);
CREATE TRIGGER erase_from_search AFTER INSERT OR UPDATE OF record_id ON tidemark.erasure FOR EACH ROW EXECUTE FUNCTION tidemark.erase_from_search(); -- ENABLE ALWAYS
CREATE TRIGGER erase_listed AFTER INSERT ON tidemark.erasure FOR EACH ROW EXECUTE FUNCTION tidemark.erase_listed(); -- ENABLE ALWAYS
CREATE TRIGGER erase_tenants AFTER INSERT OR UPDATE OF record_id ON tidemark.erasure FOR EACH ROW EXECUTE FUNCTION tidemark.erase_tenants(); -- ENABLE ALWAYS
CREATE TRIGGER refuse_by_hand BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON tidemark.erasure FOR EACH STATEMENT WHEN (current_setting('tidemark.redacting'::text, true) IS DISTINCT FROM 'on'::text) EXECUTE FUNCTION tidemark.refuse('only `tidemark erase` writes the log of erasures'); -- ENABLE ALWAYS
CREATE TRIGGER revise_table AFTER INSERT OR UPDATE OF fields, lifted_at ON tidemark.erasure FOR EACH ROW WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION tidemark.revise_table(); -- ENABLE ALWAYS

CREATE TABLE tidemark.event (
  seq bigint NOT NULL,
  occurred_at timestamp(3) with time zone NOT NULL,
  published_at timestamp(3) with time zone NOT NULL,
  version integer NOT NULL,
  record_id text COLLATE "C" NOT NULL,
  nonce text NOT NULL,
  subject text NOT NULL,
  cause text NOT NULL,
  removal text,
  canonical_id text,
  categories text[] NOT NULL,
  tags text[] COLLATE "C" NOT NULL,
  changes json NOT NULL,
  summary json,
  size integer,
  CONSTRAINT event_pkey PRIMARY KEY (seq)
);
CREATE INDEX event_by_publication ON tidemark.event USING btree (published_at);
CREATE INDEX event_by_record ON tidemark.event USING btree (record_id, seq);
CREATE INDEX event_by_tag ON tidemark.event USING gin (tags) WITH (gin_pending_list_limit='512');
CREATE TRIGGER refuse_by_hand AFTER INSERT ON tidemark.event FOR EACH STATEMENT WHEN (current_setting('tidemark.publishing'::text, true) IS DISTINCT FROM 'on'::text) EXECUTE FUNCTION tidemark.refuse('only the publisher appends to the feed'); -- ENABLE ALWAYS
CREATE TRIGGER refuse_delete BEFORE DELETE ON tidemark.event FOR EACH ROW WHEN (NOT tidemark.is_pruned(old.seq)) EXECUTE FUNCTION tidemark.refuse('the feed is append-only; only `tidemark erase` takes a value out of it'); -- ENABLE ALWAYS
CREATE TRIGGER refuse_rewrite BEFORE UPDATE OR TRUNCATE ON tidemark.event FOR EACH STATEMENT WHEN (current_setting('tidemark.redacting'::text, true) IS DISTINCT FROM 'on'::text) EXECUTE FUNCTION tidemark.refuse('the feed is append-only; only `tidemark erase` takes a value out of it'); -- ENABLE ALWAYS

CREATE TABLE tidemark.feed_state (
  head_seq bigint NOT NULL,
  head_nonce text NOT NULL,
  head_published_at timestamp(3) with time zone NOT NULL,
  base_seq bigint NOT NULL,
  base_nonce text NOT NULL,
  base_published_at timestamp(3) with time zone NOT NULL,
  pruned_occurred_at timestamp(3) with time zone,
  silent_count bigint DEFAULT 0 NOT NULL,
  turn bigint DEFAULT 0 NOT NULL,
  pending_ids int8multirange DEFAULT '{[0,)}'::int8multirange NOT NULL,
  gaps_below bigint DEFAULT 0 NOT NULL,
  gaps_xact xid8 DEFAULT '0'::xid8 NOT NULL,
  redactions integer DEFAULT 0 NOT NULL,
  CONSTRAINT feed_state_pkey PRIMARY KEY (turn)
) WITH (autovacuum_vacuum_scale_factor=0, vacuum_truncate=false);
CREATE TRIGGER assign_published AFTER UPDATE ON tidemark.feed_state FOR EACH ROW WHEN (new.head_seq > old.head_seq) EXECUTE FUNCTION tidemark.assign_published(); -- ENABLE ALWAYS
CREATE TRIGGER refuse_by_hand AFTER UPDATE ON tidemark.feed_state FOR EACH STATEMENT WHEN (current_setting('tidemark.publishing'::text, true) IS DISTINCT FROM 'on'::text) EXECUTE FUNCTION tidemark.refuse('only the publisher moves the feed'); -- ENABLE ALWAYS
CREATE TRIGGER refuse_rewrite BEFORE INSERT OR DELETE OR TRUNCATE ON tidemark.feed_state FOR EACH STATEMENT EXECUTE FUNCTION tidemark.refuse('the feed has one state, which every cursor depends on'); -- ENABLE ALWAYS

CREATE TABLE tidemark.former_field (
  subject text NOT NULL,
  field text NOT NULL,
  former text NOT NULL,
  CONSTRAINT former_field_pkey PRIMARY KEY (subject, field, former)
);

CREATE TABLE tidemark.inbox (
  xact xid8 DEFAULT pg_current_xact_id() NOT NULL,
  started_at timestamp with time zone DEFAULT now() NOT NULL,
  server timestamp with time zone DEFAULT pg_postmaster_start_time(),
  "position" pg_lsn DEFAULT pg_current_wal_insert_lsn() NOT NULL,
  file oid,
  old_place tid,
  new_place tid,
  subject text NOT NULL,
  record_id text COLLATE "C",
  cause text DEFAULT current_setting('tidemark.cause'::text, true),
  actor text DEFAULT tidemark.actor(),
  reason text DEFAULT tidemark.reason(),
  document jsonb,
  stand_ins jsonb,
  is_secured boolean
) WITH (autovacuum_vacuum_scale_factor=0, vacuum_truncate=false);
CREATE INDEX inbox_by_transaction ON tidemark.inbox USING btree (xact);
CREATE TRIGGER refuse_by_hand BEFORE DELETE OR UPDATE OR TRUNCATE ON tidemark.inbox FOR EACH STATEMENT WHEN (current_setting('tidemark.taking_in'::text, true) IS DISTINCT FROM 'on'::text) EXECUTE FUNCTION tidemark.refuse('its writes would never get their versions'); -- ENABLE ALWAYS

CREATE TABLE tidemark.inbox_state (
  turn bigint NOT NULL,
  next_xact xid8 NOT NULL,
  open_xacts xid8[] NOT NULL,
  stamp text,
  latest_start timestamp with time zone,
  CONSTRAINT inbox_state_pkey PRIMARY KEY (turn)
) WITH (autovacuum_vacuum_scale_factor=0, vacuum_truncate=false);

CREATE TABLE tidemark.lease (
  name text COLLATE "C" NOT NULL,
  holder uuid NOT NULL,
  expires_at timestamp(3) with time zone NOT NULL,
  CONSTRAINT lease_pkey PRIMARY KEY (name)
);

CREATE UNLOGGED TABLE tidemark.link_write (
  previous tid,
  subject text NOT NULL,
  old_document jsonb,
  new_document jsonb
) WITH (autovacuum_vacuum_scale_factor=0, vacuum_truncate=false);
CREATE CONSTRAINT TRIGGER date_parents AFTER INSERT ON tidemark.link_write DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN (new.previous IS NULL) EXECUTE FUNCTION tidemark.date_parents(); -- ENABLE ALWAYS

CREATE TABLE tidemark.listed_record (
  record_id text COLLATE "C" NOT NULL,
  last_listed_at timestamp(3) with time zone,
  CONSTRAINT listed_record_pkey PRIMARY KEY (record_id)
);
CREATE INDEX listed_record_latest ON tidemark.listed_record USING btree (record_id) WHERE (last_listed_at IS NULL);

CREATE TABLE tidemark.listing (
  source text COLLATE "C" NOT NULL,
  listed_at timestamp(3) with time zone NOT NULL,
  ids_hash text NOT NULL,
  grace_ms bigint,
  CONSTRAINT listing_pkey PRIMARY KEY (source)
);

CREATE TABLE tidemark.mail_confirmation (
  secret text COLLATE "C" NOT NULL,
  mailbox text NOT NULL,
  account text NOT NULL,
  requested_at timestamp(3) with time zone NOT NULL,
  CONSTRAINT mail_confirmation_pkey PRIMARY KEY (secret)
);
CREATE INDEX mail_confirmation_account_idx ON tidemark.mail_confirmation USING btree (account);
CREATE INDEX mail_confirmation_mailbox_idx ON tidemark.mail_confirmation USING btree (mailbox);
CREATE INDEX mail_confirmation_requested_at_idx ON tidemark.mail_confirmation USING btree (requested_at);

CREATE TABLE tidemark.match (
  number bigint NOT NULL,
  seq bigint NOT NULL,
  occurred_at timestamp(3) with time zone NOT NULL,
  recorded_at timestamp(3) with time zone DEFAULT now() NOT NULL,
  version integer NOT NULL,
  by_time boolean NOT NULL,
  search_id text COLLATE "C" NOT NULL,
  kind text NOT NULL,
  nonce text NOT NULL,
  record_id text COLLATE "C" NOT NULL,
  CONSTRAINT match_pkey PRIMARY KEY (search_id, number)
);

CREATE TABLE tidemark.matching (
  only_row boolean DEFAULT true NOT NULL,
  seq bigint DEFAULT 0 NOT NULL,
  at timestamp(3) with time zone DEFAULT '1970-01-01 00:00:00+00'::timestamp with time zone NOT NULL,
  nonce text DEFAULT tidemark.new_nonce() NOT NULL,
  searches_nonce text DEFAULT tidemark.new_nonce() NOT NULL,
  keeps_deadlines boolean DEFAULT false NOT NULL,
  CONSTRAINT matching_only_row_check CHECK (only_row),
  CONSTRAINT matching_pkey PRIMARY KEY (only_row)
) WITH (autovacuum_vacuum_scale_factor=0, vacuum_truncate=false);
CREATE TRIGGER refuse_rewrite BEFORE DELETE OR TRUNCATE ON tidemark.matching FOR EACH STATEMENT EXECUTE FUNCTION tidemark.refuse('saved searches would get no more matches');

CREATE TABLE tidemark.matching_deadline (
  record_id text COLLATE "C" NOT NULL,
  subject text NOT NULL,
  version integer NOT NULL,
  seq bigint NOT NULL,
  closes_at timestamp(3) with time zone NOT NULL,
  CONSTRAINT matching_deadline_pkey PRIMARY KEY (record_id)
);
CREATE INDEX matching_deadline_by_time ON tidemark.matching_deadline USING btree (closes_at);

CREATE TABLE tidemark.matching_verdict (
  record_id text COLLATE "C" NOT NULL,
  version integer NOT NULL,
  search_ids text[] NOT NULL,
  closes_at timestamp(3) with time zone,
  CONSTRAINT matching_verdict_pkey PRIMARY KEY (record_id, version)
);

CREATE TABLE tidemark.migration (
  name text NOT NULL,
  checksum text NOT NULL,
  applied_at timestamp(3) with time zone DEFAULT now() NOT NULL,
  CONSTRAINT migration_pkey PRIMARY KEY (name)
);

CREATE TABLE tidemark.naming (
  subject text NOT NULL,
  present integer,
  earlier_names jsonb NOT NULL,
  CONSTRAINT naming_pkey PRIMARY KEY (subject)
);

CREATE TABLE tidemark.notice (
  id text COLLATE "C" NOT NULL,
  source text COLLATE "C" GENERATED ALWAYS AS (split_part(id, ':'::text, 1)) STORED NOT NULL,
  status text NOT NULL,
  declared_status text,
  due_at timestamp(3) with time zone,
  updated_at timestamp(3) with time zone DEFAULT now() NOT NULL,
  listed_hash text,
  closes_at text COLLATE "C" GENERATED ALWAYS AS (application_window ->> 'closes_at'::text) STORED,
  regions text[] DEFAULT '{}'::text[] NOT NULL,
  topics text[] DEFAULT '{}'::text[] NOT NULL,
  issuer text,
  url text,
  application_window jsonb DEFAULT '{}'::jsonb NOT NULL,
  titles jsonb NOT NULL,
  descriptions jsonb DEFAULT '{}'::jsonb NOT NULL,
  provenance jsonb DEFAULT '{}'::jsonb NOT NULL,
  notice_type text,
  contract_nature text,
  published_at timestamp(3) with time zone,
  estimated_value jsonb DEFAULT '{}'::jsonb NOT NULL,
  related_ids text[] DEFAULT '{}'::text[] NOT NULL,
  amount double precision GENERATED ALWAYS AS ((estimated_value -> 'amount'::text)::double precision) STORED,
  "references" text[] DEFAULT '{}'::text[] NOT NULL,
  extra jsonb,
  CONSTRAINT declared_status_is_known CHECK (declared_status = ANY (ARRAY['announced'::text, 'open'::text, 'closed'::text, 'cancelled'::text])),
  CONSTRAINT extra_is_an_object CHECK (jsonb_typeof(extra) = 'object'::text),
  CONSTRAINT has_a_title CHECK (titles <> '{}'::jsonb),
  CONSTRAINT id_is_source_colon_key CHECK (id ~ '^[a-z0-9][a-z0-9_-]*:[^\x01-\x1f\x7f-\x9f]+$'::text AND strpos(id, ':'::text) <= 64 AND octet_length(id) <= 564),
  CONSTRAINT notice_pkey PRIMARY KEY (id),
  CONSTRAINT status_is_known CHECK (status = ANY (ARRAY['announced'::text, 'open'::text, 'closed'::text, 'cancelled'::text]))
) WITH (toast_tuple_target=8160);
CREATE INDEX notice_alias ON tidemark.notice USING btree (((provenance #>> '{fields,alias}'::text[]))) WHERE ((provenance #>> '{fields,alias}'::text[]) IS NOT NULL);
CREATE INDEX notice_amends ON tidemark.notice USING gin (((provenance #> '{fields,amends}'::text[]))) WITH (fastupdate=off) WHERE ((provenance #> '{fields,amends}'::text[]) IS NOT NULL);
CREATE INDEX notice_due ON tidemark.notice USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX notice_source ON tidemark.notice USING btree (source);
CREATE TRIGGER check_closes_at BEFORE UPDATE OF application_window ON tidemark.notice FOR EACH ROW WHEN ((new.application_window -> 'deadlines'::text) = (old.application_window -> 'deadlines'::text) AND (new.application_window -> 'closes_at'::text) <> (old.application_window -> 'closes_at'::text) AND (COALESCE(current_setting('tidemark.cause'::text, true), ''::text) = ANY (ARRAY[''::text, 'revert'::text]))) EXECUTE FUNCTION tidemark.check_closes_at(); -- ENABLE ALWAYS
CREATE TRIGGER declare_status BEFORE UPDATE OF status ON tidemark.notice FOR EACH ROW WHEN (COALESCE(current_setting('tidemark.cause'::text, true), ''::text) = ''::text AND new.status = old.status AND NOT new.declared_status IS DISTINCT FROM old.declared_status) EXECUTE FUNCTION tidemark.declare_status(); -- ENABLE ALWAYS
CREATE TRIGGER keep_status_insert AFTER INSERT ON tidemark.notice REFERENCING NEW TABLE AS written FOR EACH STATEMENT WHEN (COALESCE(current_setting('tidemark.cause'::text, true), ''::text) = ANY (ARRAY[''::text, 'revert'::text])) EXECUTE FUNCTION tidemark.keep_listed_status(); -- ENABLE ALWAYS
CREATE TRIGGER keep_status_update AFTER UPDATE ON tidemark.notice FOR EACH ROW WHEN (new.declared_status IS DISTINCT FROM old.declared_status AND (COALESCE(current_setting('tidemark.cause'::text, true), ''::text) = ANY (ARRAY[''::text, 'revert'::text]))) EXECUTE FUNCTION tidemark.keep_listed_status(); -- ENABLE ALWAYS
CREATE TRIGGER normalise BEFORE INSERT OR UPDATE ON tidemark.notice FOR EACH ROW WHEN (COALESCE(current_setting('tidemark.cause'::text, true), ''::text) = ''::text) EXECUTE FUNCTION tidemark.notice_normalise(); -- ENABLE ALWAYS
CREATE TRIGGER prepare BEFORE INSERT OR UPDATE ON tidemark.notice FOR EACH ROW EXECUTE FUNCTION tidemark.notice_prepare(); -- ENABLE ALWAYS
CREATE TRIGGER refuse_truncate BEFORE TRUNCATE ON tidemark.notice FOR EACH STATEMENT EXECUTE FUNCTION tidemark.refuse('it would leave no history; use DELETE'); -- ENABLE ALWAYS
CREATE TRIGGER version_delete AFTER DELETE ON tidemark.notice REFERENCING OLD TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION tidemark.notice_version(); -- ENABLE ALWAYS
CREATE TRIGGER version_insert AFTER INSERT ON tidemark.notice REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION tidemark.notice_version(); -- ENABLE ALWAYS
CREATE TRIGGER version_update AFTER UPDATE ON tidemark.notice REFERENCING OLD TABLE AS replaced NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION tidemark.notice_version(); -- ENABLE ALWAYS

CREATE TABLE tidemark.overtaken (
  subject text NOT NULL,
  record_id text COLLATE "C" NOT NULL,
  CONSTRAINT overtaken_pkey PRIMARY KEY (subject, record_id)
);

CREATE TABLE tidemark.owner (
  account text COLLATE "C" NOT NULL,
  key_id text COLLATE "C",
  plan_name text COLLATE "C",
  claims text,
  known_at timestamp(3) with time zone DEFAULT now() NOT NULL,
  CONSTRAINT owner_key_id_fkey FOREIGN KEY (key_id) REFERENCES tidemark.api_key(id) ON DELETE CASCADE,
  CONSTRAINT owner_pkey PRIMARY KEY (account)
);

CREATE TABLE tidemark.past_access (
  number bigint GENERATED ALWAYS AS IDENTITY NOT NULL,
  subject text NOT NULL,
  rule jsonb,
  CONSTRAINT past_access_pkey PRIMARY KEY (number)
);

CREATE TABLE tidemark.past_entry (
  term bigint NOT NULL,
  bucket bigint NOT NULL,
  since timestamp with time zone NOT NULL,
  until timestamp with time zone NOT NULL,
  index_id integer NOT NULL,
  version integer NOT NULL,
  record_id text COLLATE "C" NOT NULL,
  number numeric,
  text text,
  CONSTRAINT past_entry_pkey PRIMARY KEY (record_id, index_id, version)
);
CREATE INDEX past_entry_by_term ON tidemark.past_entry USING btree (term, bucket, number, text, since, until);

CREATE TABLE tidemark.past_index (
  id integer GENERATED ALWAYS AS IDENTITY NOT NULL,
  subject text NOT NULL,
  entry_sql text NOT NULL,
  fields text[] NOT NULL,
  last_record_id text COLLATE "C" DEFAULT ''::text,
  CONSTRAINT past_index_pkey PRIMARY KEY (id)
);
CREATE INDEX past_index_by_subject ON tidemark.past_index USING btree (subject);
CREATE TRIGGER revise_table AFTER DELETE ON tidemark.past_index FOR EACH ROW EXECUTE FUNCTION tidemark.revise_table();
CREATE TRIGGER revise_table_when_whole AFTER UPDATE ON tidemark.past_index FOR EACH ROW WHEN (new.last_record_id IS NULL) EXECUTE FUNCTION tidemark.revise_table();

CREATE TABLE tidemark.pending (
  id bigint GENERATED ALWAYS AS IDENTITY NOT NULL,
  record_ids text[] STORAGE EXTERNAL NOT NULL,
  versions integer[] STORAGE EXTERNAL NOT NULL,
  weight bigint NOT NULL,
  closing_soon_at timestamp(3) with time zone,
  CONSTRAINT pending_pkey PRIMARY KEY (id)
) WITH (autovacuum_vacuum_scale_factor=0, vacuum_truncate=false);
CREATE TRIGGER assign_queued AFTER INSERT ON tidemark.pending FOR EACH ROW WHEN (strpos(new.record_ids[1], '"'::text) > 0 OR strpos(split_part(new.record_ids[1], ':'::text, 1), '.'::text) > 0) EXECUTE FUNCTION tidemark.assign_queued(); -- ENABLE ALWAYS
CREATE TRIGGER queue_for_search AFTER INSERT ON tidemark.pending FOR EACH ROW WHEN (new.closing_soon_at IS NULL AND strpos(split_part(new.record_ids[1], ':'::text, 1), '.'::text) = 0) EXECUTE FUNCTION tidemark.queue_for_search(); -- ENABLE ALWAYS
CREATE TRIGGER redact_written AFTER INSERT ON tidemark.pending FOR EACH ROW WHEN (strpos(split_part(new.record_ids[1], ':'::text, 1), '.'::text) > 0) EXECUTE FUNCTION tidemark.redact_written(); -- ENABLE ALWAYS
CREATE TRIGGER refuse_by_hand AFTER DELETE OR UPDATE ON tidemark.pending FOR EACH STATEMENT WHEN (current_setting('tidemark.publishing'::text, true) IS DISTINCT FROM 'on'::text) EXECUTE FUNCTION tidemark.refuse('its versions would never reach the feed'); -- ENABLE ALWAYS
CREATE TRIGGER refuse_erased AFTER INSERT ON tidemark.pending FOR EACH ROW EXECUTE FUNCTION tidemark.refuse_erased(); -- ENABLE ALWAYS
CREATE TRIGGER refuse_insert BEFORE INSERT ON tidemark.pending FOR EACH STATEMENT WHEN (pg_trigger_depth() = 0 AND concat(current_setting('tidemark.wrote'::text, true), current_setting('tidemark.cause'::text, true)) = ''::text) EXECUTE FUNCTION tidemark.refuse('write to the record''s own table, which queues its version'); -- ENABLE ALWAYS
CREATE TRIGGER refuse_truncate BEFORE TRUNCATE ON tidemark.pending FOR EACH STATEMENT EXECUTE FUNCTION tidemark.refuse('its versions would never reach the feed'); -- ENABLE ALWAYS
CREATE CONSTRAINT TRIGGER wake_publisher AFTER INSERT ON tidemark.pending DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION tidemark.wake_publisher();

CREATE TABLE tidemark.plan (
  name text COLLATE "C" NOT NULL,
  features text[] NOT NULL,
  requests_per_minute integer,
  quota bigint,
  quota_seconds integer,
  sockets integer,
  saved_searches integer,
  webhooks integer,
  CONSTRAINT plan_features_check CHECK (features <@ '{search,change_feed,history,as_of}'::text[]),
  CONSTRAINT plan_name_check CHECK (name ~ '^[a-z][a-z0-9_-]{0,39}$'::text AND (name <> ALL (ARRAY['admin'::text, 'local'::text, 'none'::text]))),
  CONSTRAINT plan_pkey PRIMARY KEY (name),
  CONSTRAINT plan_quota_check CHECK (quota >= 0 AND quota <= '9007199254740991'::bigint),
  CONSTRAINT plan_quota_seconds_check CHECK (quota_seconds > 0),
  CONSTRAINT plan_requests_per_minute_check CHECK (requests_per_minute > 0),
  CONSTRAINT plan_saved_searches_check CHECK (saved_searches >= 0),
  CONSTRAINT plan_sockets_check CHECK (sockets >= 0),
  CONSTRAINT plan_webhooks_check CHECK (webhooks >= 0)
);

CREATE TABLE tidemark.pull_schedule (
  source text COLLATE "C" NOT NULL,
  every_ms bigint NOT NULL,
  next_pull_at timestamp(3) with time zone NOT NULL,
  failures integer DEFAULT 0 NOT NULL,
  configured_at timestamp(3) with time zone DEFAULT now() NOT NULL,
  lease uuid,
  leased_until timestamp(3) with time zone,
  CONSTRAINT pull_schedule_pkey PRIMARY KEY (source),
  CONSTRAINT pull_schedule_source_fkey FOREIGN KEY (source) REFERENCES tidemark.source(id) ON DELETE CASCADE
);

CREATE TABLE tidemark.redaction (
  id integer GENERATED ALWAYS AS IDENTITY NOT NULL,
  subject text NOT NULL,
  fields text[] NOT NULL,
  erasure integer,
  actor text DEFAULT tidemark.actor(),
  reason text DEFAULT tidemark.reason(),
  last_record_id text COLLATE "C" DEFAULT ''::text NOT NULL,
  CONSTRAINT redaction_pkey PRIMARY KEY (id)
);

CREATE TABLE tidemark.row_access (
  subject text NOT NULL,
  columns jsonb NOT NULL,
  salt text DEFAULT gen_random_uuid() NOT NULL,
  last_record_id text COLLATE "C" DEFAULT ''::text,
  problem text,
  CONSTRAINT row_access_pkey PRIMARY KEY (subject),
  CONSTRAINT row_access_subject_fkey FOREIGN KEY (subject) REFERENCES tidemark.subject(name)
);
CREATE TRIGGER note_rule_change AFTER INSERT OR DELETE OR UPDATE OF problem ON tidemark.row_access FOR EACH ROW EXECUTE FUNCTION tidemark.note_rule_change(); -- ENABLE ALWAYS
CREATE TRIGGER refuse_by_hand BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON tidemark.row_access FOR EACH STATEMENT WHEN (current_setting('tidemark.redacting'::text, true) IS DISTINCT FROM 'on'::text) EXECUTE FUNCTION tidemark.refuse('it says who may read a table''s rows; use `tidemark track`'); -- ENABLE ALWAYS

CREATE TABLE tidemark.saved_search (
  id text COLLATE "C" NOT NULL,
  ordinal bigint GENERATED ALWAYS AS IDENTITY NOT NULL,
  owner text COLLATE "C" NOT NULL,
  name text NOT NULL,
  subject text NOT NULL,
  q text,
  filter jsonb NOT NULL,
  since_seq bigint NOT NULL,
  created_at timestamp(3) with time zone NOT NULL,
  head_number bigint DEFAULT 0 NOT NULL,
  head_nonce text NOT NULL,
  base_number bigint DEFAULT 0 NOT NULL,
  base_nonce text NOT NULL,
  seen_number bigint DEFAULT 0 NOT NULL,
  seen_cursor text,
  feed_secret text COLLATE "C" DEFAULT replace(gen_random_uuid()::text, '-'::text, ''::text) NOT NULL,
  calendar_secret text COLLATE "C" DEFAULT replace(gen_random_uuid()::text, '-'::text, ''::text) NOT NULL,
  CONSTRAINT saved_search_calendar_secret_key UNIQUE (calendar_secret),
  CONSTRAINT saved_search_feed_secret_key UNIQUE (feed_secret),
  CONSTRAINT saved_search_ordinal_key UNIQUE (ordinal),
  CONSTRAINT saved_search_owner_fkey FOREIGN KEY (owner) REFERENCES tidemark.owner(account) ON UPDATE CASCADE ON DELETE CASCADE,
  CONSTRAINT saved_search_pkey PRIMARY KEY (id)
) WITH (fillfactor=70);
CREATE INDEX saved_search_by_owner ON tidemark.saved_search USING btree (owner, ordinal);
CREATE TRIGGER after_deleted AFTER DELETE ON tidemark.saved_search REFERENCING OLD TABLE AS deleted FOR EACH STATEMENT EXECUTE FUNCTION tidemark.after_searches_deleted();
CREATE TRIGGER before_deleted BEFORE DELETE ON tidemark.saved_search FOR EACH STATEMENT EXECUTE FUNCTION tidemark.before_searches_deleted();
CREATE TRIGGER refuse_rewrite BEFORE UPDATE OF id, subject, q, filter, since_seq, created_at ON tidemark.saved_search FOR EACH STATEMENT EXECUTE FUNCTION tidemark.refuse('its matches were judged by these. Save another search');

CREATE TABLE tidemark.search_block (
  segment_id bigint NOT NULL,
  number integer NOT NULL,
  terms text STORAGE EXTERNAL NOT NULL,
  places bytea STORAGE EXTERNAL NOT NULL,
  CONSTRAINT search_block_pkey PRIMARY KEY (segment_id, number),
  CONSTRAINT search_block_segment_id_fkey FOREIGN KEY (segment_id) REFERENCES tidemark.search_segment(id) ON DELETE CASCADE
) WITH (toast_tuple_target=8160);

CREATE TABLE tidemark.search_mail (
  search_id text COLLATE "C" NOT NULL,
  address text NOT NULL,
  every text NOT NULL,
  time_zone text NOT NULL,
  status text NOT NULL,
  has_unsubscribed boolean DEFAULT false NOT NULL,
  unsubscribe_secret text COLLATE "C" NOT NULL,
  confirm_secret text COLLATE "C",
  confirm_by timestamp(3) with time zone,
  cursor text NOT NULL,
  sending_until text,
  due_at timestamp(3) with time zone,
  attempt_at timestamp(3) with time zone,
  failures integer DEFAULT 0 NOT NULL,
  last_sent_at timestamp(3) with time zone,
  last_error text,
  CONSTRAINT search_mail_confirm_secret_key UNIQUE (confirm_secret),
  CONSTRAINT search_mail_pkey PRIMARY KEY (search_id),
  CONSTRAINT search_mail_search_id_fkey FOREIGN KEY (search_id) REFERENCES tidemark.saved_search(id) ON DELETE CASCADE,
  CONSTRAINT search_mail_status_check CHECK (status = ANY (ARRAY['unconfirmed'::text, 'active'::text, 'unsubscribed'::text])),
  CONSTRAINT search_mail_unsubscribe_secret_key UNIQUE (unsubscribe_secret)
);
CREATE INDEX search_mail_attempt_at_idx ON tidemark.search_mail USING btree (attempt_at);

CREATE TABLE tidemark.search_queue (
  id bigint GENERATED ALWAYS AS IDENTITY NOT NULL,
  subject text NOT NULL,
  record_ids text[] STORAGE EXTERNAL NOT NULL,
  versions integer[] STORAGE EXTERNAL NOT NULL,
  CONSTRAINT search_queue_pkey PRIMARY KEY (id)
) WITH (autovacuum_vacuum_scale_factor=0, autovacuum_vacuum_threshold=1000, vacuum_truncate=false);

CREATE TABLE tidemark.search_segment (
  id bigint GENERATED ALWAYS AS IDENTITY NOT NULL,
  subject text NOT NULL,
  weight bigint NOT NULL,
  record_ids text[] NOT NULL,
  versions integer[] NOT NULL,
  sample jsonb NOT NULL,
  header text NOT NULL,
  numbers bytea STORAGE EXTERNAL NOT NULL,
  CONSTRAINT search_segment_pkey PRIMARY KEY (id)
);

CREATE TABLE tidemark.source (
  id text COLLATE "C" NOT NULL,
  subject text NOT NULL,
  enabled boolean DEFAULT true NOT NULL,
  last_import_at timestamp(3) with time zone,
  replaying_until timestamp(3) with time zone,
  last_pull_at timestamp(3) with time zone,
  last_error text,
  last_error_at timestamp(3) with time zone,
  pull_state jsonb,
  disabled_at timestamp(3) with time zone,
  import_options jsonb,
  last_commit jsonb,
  CONSTRAINT source_pkey PRIMARY KEY (id),
  CONSTRAINT source_subject_fkey FOREIGN KEY (subject) REFERENCES tidemark.subject(name)
);
CREATE TRIGGER refuse_delete BEFORE DELETE ON tidemark.source FOR EACH ROW WHEN (tidemark.has_history(old.id)) EXECUTE FUNCTION tidemark.refuse('the source has history; use `tidemark source disable`'); -- ENABLE ALWAYS
CREATE TRIGGER refuse_old_snapshot BEFORE DELETE ON tidemark.source FOR EACH ROW WHEN (current_setting('transaction_isolation'::text) <> 'read committed'::text) EXECUTE FUNCTION tidemark.refuse('this snapshot may lack its records; use READ COMMITTED'); -- ENABLE ALWAYS
CREATE TRIGGER refuse_rename BEFORE UPDATE OF id, subject ON tidemark.source FOR EACH ROW WHEN (new.id <> old.id OR new.subject <> old.subject) EXECUTE FUNCTION tidemark.refuse('a source keeps its id and subject; import into a new one'); -- ENABLE ALWAYS
CREATE TRIGGER refuse_switch BEFORE UPDATE OF enabled ON tidemark.source FOR EACH ROW WHEN (new.enabled <> old.enabled AND tidemark.setting('cause'::text) IS NULL) EXECUTE FUNCTION tidemark.refuse('use `tidemark source disable` or `enable`, which also tell mirrors'); -- ENABLE ALWAYS
CREATE TRIGGER refuse_truncate BEFORE TRUNCATE ON tidemark.source FOR EACH STATEMENT EXECUTE FUNCTION tidemark.refuse('use `tidemark source disable`'); -- ENABLE ALWAYS

CREATE TABLE tidemark.span (
  seq bigint NOT NULL,
  until_seq bigint,
  version integer NOT NULL,
  size integer NOT NULL,
  record_id text COLLATE "C" NOT NULL,
  subject text NOT NULL,
  content_hash text,
  CONSTRAINT span_pkey PRIMARY KEY (record_id, seq)
);
CREATE INDEX span_ended ON tidemark.span USING btree (until_seq, seq) WHERE (until_seq IS NOT NULL);
CREATE INDEX span_open ON tidemark.span USING btree (subject, seq) WHERE (until_seq IS NULL);
CREATE TRIGGER refuse_by_hand AFTER INSERT OR DELETE OR UPDATE ON tidemark.span FOR EACH STATEMENT WHEN (current_setting('tidemark.publishing'::text, true) IS DISTINCT FROM 'on'::text) EXECUTE FUNCTION tidemark.refuse('mirrors and dumps are read from it, and only the publisher writes it'); -- ENABLE ALWAYS
CREATE TRIGGER refuse_truncate BEFORE TRUNCATE ON tidemark.span FOR EACH STATEMENT EXECUTE FUNCTION tidemark.refuse('mirrors and dumps are read from it'); -- ENABLE ALWAYS

CREATE TABLE tidemark.subject (
  name text NOT NULL,
  public boolean NOT NULL,
  access_changed_at timestamp(3) with time zone,
  CONSTRAINT subject_pkey PRIMARY KEY (name)
);
CREATE TRIGGER note_public_change AFTER UPDATE OF public ON tidemark.subject FOR EACH ROW WHEN (old.public <> new.public) EXECUTE FUNCTION tidemark.note_public_change(); -- ENABLE ALWAYS
CREATE TRIGGER refuse_rewrite BEFORE DELETE OR UPDATE OF name OR TRUNCATE ON tidemark.subject FOR EACH STATEMENT EXECUTE FUNCTION tidemark.refuse('it says who may read a subject''s history'); -- ENABLE ALWAYS

CREATE TABLE tidemark.subsidy (
  id text COLLATE "C" NOT NULL,
  source text COLLATE "C" GENERATED ALWAYS AS (split_part(id, ':'::text, 1)) STORED NOT NULL,
  status text NOT NULL,
  declared_status text,
  due_at timestamp(3) with time zone,
  updated_at timestamp(3) with time zone DEFAULT now() NOT NULL,
  listed_hash text,
  closes_at text COLLATE "C" GENERATED ALWAYS AS (application_window ->> 'closes_at'::text) STORED,
  regions text[] DEFAULT '{}'::text[] NOT NULL,
  topics text[] DEFAULT '{}'::text[] NOT NULL,
  issuer text,
  url text,
  application_window jsonb DEFAULT '{}'::jsonb NOT NULL,
  titles jsonb NOT NULL,
  descriptions jsonb DEFAULT '{}'::jsonb NOT NULL,
  provenance jsonb DEFAULT '{}'::jsonb NOT NULL,
  instrument_type text,
  funding jsonb DEFAULT '{}'::jsonb NOT NULL,
  eligibility jsonb DEFAULT '{}'::jsonb NOT NULL,
  amount double precision GENERATED ALWAYS AS (COALESCE(funding -> 'amount_max'::text, funding -> 'amount_min'::text)::double precision) STORED,
  "references" text[] DEFAULT '{}'::text[] NOT NULL,
  extra jsonb,
  CONSTRAINT declared_status_is_known CHECK (declared_status = ANY (ARRAY['announced'::text, 'open'::text, 'closed'::text, 'cancelled'::text])),
  CONSTRAINT extra_is_an_object CHECK (jsonb_typeof(extra) = 'object'::text),
  CONSTRAINT has_a_title CHECK (titles <> '{}'::jsonb),
  CONSTRAINT id_is_source_colon_key CHECK (id ~ '^[a-z0-9][a-z0-9_-]*:[^\x01-\x1f\x7f-\x9f]+$'::text AND strpos(id, ':'::text) <= 64 AND octet_length(id) <= 564),
  CONSTRAINT status_is_known CHECK (status = ANY (ARRAY['announced'::text, 'open'::text, 'closed'::text, 'cancelled'::text])),
  CONSTRAINT subsidy_pkey PRIMARY KEY (id)
) WITH (toast_tuple_target=8160);
CREATE INDEX subsidy_due ON tidemark.subsidy USING btree (due_at) WHERE (due_at IS NOT NULL);
CREATE INDEX subsidy_source ON tidemark.subsidy USING btree (source);
CREATE TRIGGER check_closes_at BEFORE UPDATE OF application_window ON tidemark.subsidy FOR EACH ROW WHEN ((new.application_window -> 'deadlines'::text) = (old.application_window -> 'deadlines'::text) AND (new.application_window -> 'closes_at'::text) <> (old.application_window -> 'closes_at'::text) AND (COALESCE(current_setting('tidemark.cause'::text, true), ''::text) = ANY (ARRAY[''::text, 'revert'::text]))) EXECUTE FUNCTION tidemark.check_closes_at(); -- ENABLE ALWAYS
CREATE TRIGGER declare_status BEFORE UPDATE OF status ON tidemark.subsidy FOR EACH ROW WHEN (COALESCE(current_setting('tidemark.cause'::text, true), ''::text) = ''::text AND new.status = old.status AND NOT new.declared_status IS DISTINCT FROM old.declared_status) EXECUTE FUNCTION tidemark.declare_status(); -- ENABLE ALWAYS
CREATE TRIGGER keep_status_insert AFTER INSERT ON tidemark.subsidy REFERENCING NEW TABLE AS written FOR EACH STATEMENT WHEN (COALESCE(current_setting('tidemark.cause'::text, true), ''::text) = ANY (ARRAY[''::text, 'revert'::text])) EXECUTE FUNCTION tidemark.keep_listed_status(); -- ENABLE ALWAYS
CREATE TRIGGER keep_status_update AFTER UPDATE ON tidemark.subsidy FOR EACH ROW WHEN (new.declared_status IS DISTINCT FROM old.declared_status AND (COALESCE(current_setting('tidemark.cause'::text, true), ''::text) = ANY (ARRAY[''::text, 'revert'::text]))) EXECUTE FUNCTION tidemark.keep_listed_status(); -- ENABLE ALWAYS
CREATE TRIGGER normalise BEFORE INSERT OR UPDATE ON tidemark.subsidy FOR EACH ROW WHEN (COALESCE(current_setting('tidemark.cause'::text, true), ''::text) = ''::text) EXECUTE FUNCTION tidemark.subsidy_normalise(); -- ENABLE ALWAYS
CREATE TRIGGER prepare BEFORE INSERT OR UPDATE ON tidemark.subsidy FOR EACH ROW EXECUTE FUNCTION tidemark.subsidy_prepare(); -- ENABLE ALWAYS
CREATE TRIGGER refuse_truncate BEFORE TRUNCATE ON tidemark.subsidy FOR EACH STATEMENT EXECUTE FUNCTION tidemark.refuse('it would leave no history; use DELETE'); -- ENABLE ALWAYS
CREATE TRIGGER version_delete AFTER DELETE ON tidemark.subsidy REFERENCING OLD TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION tidemark.subsidy_version(); -- ENABLE ALWAYS
CREATE TRIGGER version_insert AFTER INSERT ON tidemark.subsidy REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION tidemark.subsidy_version(); -- ENABLE ALWAYS
CREATE TRIGGER version_update AFTER UPDATE ON tidemark.subsidy REFERENCING OLD TABLE AS replaced NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION tidemark.subsidy_version(); -- ENABLE ALWAYS

CREATE TABLE tidemark.table_graph (
  subject text NOT NULL,
  options jsonb DEFAULT '{}'::jsonb NOT NULL,
  periods tstzmultirange DEFAULT '{}'::tstzmultirange NOT NULL,
  CONSTRAINT table_graph_pkey PRIMARY KEY (subject)
);
CREATE TRIGGER revise_table AFTER INSERT OR UPDATE ON tidemark.table_graph FOR EACH ROW EXECUTE FUNCTION tidemark.revise_table();

CREATE TABLE tidemark.tenant_span (
  seq bigint NOT NULL,
  until_seq bigint,
  version integer NOT NULL,
  tenant text COLLATE "C" NOT NULL,
  record_id text COLLATE "C" NOT NULL,
  move text,
  CONSTRAINT tenant_span_pkey PRIMARY KEY (record_id, seq, tenant)
);
CREATE INDEX tenant_span_by_tenant ON tidemark.tenant_span USING btree (tenant, seq);
CREATE INDEX tenant_span_ended ON tidemark.tenant_span USING btree (until_seq, seq) WHERE (until_seq IS NOT NULL);
CREATE INDEX tenant_span_erased ON tidemark.tenant_span USING btree (seq) WHERE (version = 0);
CREATE INDEX tenant_span_open ON tidemark.tenant_span USING btree (tenant, seq) WHERE (until_seq IS NULL);
CREATE TRIGGER refuse_by_hand AFTER INSERT OR DELETE OR UPDATE OR TRUNCATE ON tidemark.tenant_span FOR EACH STATEMENT WHEN (current_setting('tidemark.publishing'::text, true) IS DISTINCT FROM 'on'::text) EXECUTE FUNCTION tidemark.refuse('tenants'' feeds and mirrors are read from it'); -- ENABLE ALWAYS

CREATE TABLE tidemark.tenant_version (
  valid_from timestamp(3) with time zone NOT NULL,
  recorded_at timestamp(3) with time zone NOT NULL,
  created_at timestamp(3) with time zone NOT NULL,
  version integer NOT NULL,
  written_version integer NOT NULL,
  tenant text COLLATE "C" NOT NULL,
  record_id text COLLATE "C" NOT NULL,
  cause text NOT NULL,
  move text,
  CONSTRAINT tenant_version_move_check CHECK (move = ANY (ARRAY['entered'::text, 'left'::text])),
  CONSTRAINT tenant_version_pkey PRIMARY KEY (tenant, record_id, version)
);
CREATE INDEX tenant_version_by_period ON tidemark.tenant_version USING btree (tenant, valid_from, record_id);
CREATE INDEX tenant_version_by_time ON tidemark.tenant_version USING btree (tenant, record_id, valid_from) WHERE (version > 16);
CREATE INDEX tenant_version_first ON tidemark.tenant_version USING btree (tenant, record_id) WHERE (version = 1);
CREATE INDEX tenant_version_written ON tidemark.tenant_version USING btree (record_id, written_version);
CREATE TRIGGER refuse_by_hand BEFORE DELETE OR UPDATE OR TRUNCATE ON tidemark.tenant_version FOR EACH STATEMENT WHEN (current_setting('tidemark.redacting'::text, true) IS DISTINCT FROM 'on'::text) EXECUTE FUNCTION tidemark.refuse('it says whose each version is'); -- ENABLE ALWAYS

CREATE TABLE tidemark.tracking (
  id integer NOT NULL,
  subject text NOT NULL,
  table_name text NOT NULL,
  columns jsonb NOT NULL,
  numbered_in text NOT NULL,
  search_path text NOT NULL,
  fingerprint text,
  is_active boolean DEFAULT true NOT NULL,
  failure text,
  missed text,
  dates boolean DEFAULT false NOT NULL,
  every_row boolean DEFAULT false NOT NULL,
  is_withdrawn boolean DEFAULT false NOT NULL,
  structure text,
  CONSTRAINT tracking_pkey PRIMARY KEY (id),
  CONSTRAINT tracking_subject_fkey FOREIGN KEY (subject) REFERENCES tidemark.subject(name),
  CONSTRAINT tracking_subject_key UNIQUE (subject)
);
CREATE TRIGGER close_period AFTER UPDATE ON tidemark.tracking FOR EACH ROW WHEN (old.is_active <> new.is_active OR old.columns <> new.columns) EXECUTE FUNCTION tidemark.close_period();
CREATE TRIGGER follow_access_columns AFTER UPDATE OF columns ON tidemark.tracking FOR EACH ROW WHEN (old.columns <> new.columns) EXECUTE FUNCTION tidemark.follow_access_columns(); -- ENABLE ALWAYS
CREATE TRIGGER follow_names AFTER UPDATE OF columns ON tidemark.tracking FOR EACH ROW WHEN (old.columns <> new.columns) EXECUTE FUNCTION tidemark.follow_names(); -- ENABLE ALWAYS
CREATE TRIGGER follow_renames AFTER UPDATE OF columns ON tidemark.tracking FOR EACH ROW WHEN (old.columns <> new.columns) EXECUTE FUNCTION tidemark.follow_renames();
CREATE TRIGGER refuse_rewrite BEFORE DELETE OR UPDATE OF id, subject OR TRUNCATE ON tidemark.tracking FOR EACH STATEMENT WHEN (tidemark.setting('untracking'::text) IS NULL) EXECUTE FUNCTION tidemark.refuse('use `tidemark untrack`, which also removes the table''s triggers'); -- ENABLE ALWAYS

CREATE TABLE tidemark.usage (
  account text COLLATE "C" NOT NULL,
  resets_at timestamp(3) with time zone NOT NULL,
  records bigint NOT NULL,
  CONSTRAINT usage_pkey PRIMARY KEY (account, resets_at)
) WITH (fillfactor=70);

CREATE TABLE tidemark.version (
  valid_from timestamp(3) with time zone NOT NULL,
  recorded_at timestamp(3) with time zone NOT NULL,
  created_at timestamp(3) with time zone NOT NULL,
  updated_at timestamp(3) with time zone NOT NULL,
  xact xid8 NOT NULL,
  version integer NOT NULL,
  size integer NOT NULL,
  record_id text COLLATE "C" NOT NULL,
  subject text NOT NULL,
  cause text NOT NULL,
  removal text,
  canonical_id text,
  declared_status text,
  row_dates timestamp with time zone[],
  document jsonb NOT NULL,
  actor text DEFAULT tidemark.actor(),
  reason text DEFAULT tidemark.reason(),
  hidden jsonb,
  counts_from timestamp(3) with time zone,
  naming integer,
  stand_ins jsonb,
  CONSTRAINT version_pkey PRIMARY KEY (record_id, version),
  CONSTRAINT version_record_id_check CHECK (octet_length(record_id) <= 2000)
);
CREATE INDEX version_by_canonical ON tidemark.version USING btree (canonical_id) WHERE (canonical_id IS NOT NULL);
CREATE INDEX version_by_instant ON tidemark.version USING btree (record_id, COALESCE(counts_from, recorded_at), version) WHERE ((version > 16) AND (strpos(subject, '.'::text) > 0));
CREATE INDEX version_by_period ON tidemark.version USING btree (subject, valid_from, record_id);
CREATE INDEX version_by_time ON tidemark.version USING btree (record_id, valid_from) WHERE (version > 16);
CREATE INDEX version_by_transaction ON tidemark.version USING btree (xact);
CREATE INDEX version_first ON tidemark.version USING btree (subject, record_id) INCLUDE (valid_from) WHERE (version = 1);
CREATE TRIGGER follow_last_version BEFORE INSERT ON tidemark.version FOR EACH ROW WHEN (new.cause = 'erased'::text OR new.cause = 'column_ignored'::text) EXECUTE FUNCTION tidemark.follow_last_version();
CREATE TRIGGER index_redacted AFTER UPDATE ON tidemark.version REFERENCING OLD TABLE AS old_versions NEW TABLE AS new_versions FOR EACH STATEMENT EXECUTE FUNCTION tidemark.index_redacted(); -- ENABLE ALWAYS
CREATE TRIGGER redact_stand_ins BEFORE UPDATE OF document ON tidemark.version FOR EACH ROW WHEN (new.stand_ins <> '{}'::jsonb) EXECUTE FUNCTION tidemark.redact_stand_ins(); -- ENABLE ALWAYS
CREATE TRIGGER refuse_delete BEFORE DELETE ON tidemark.version FOR EACH ROW WHEN (NOT tidemark.is_uncommitted(old.xact, old.recorded_at)) EXECUTE FUNCTION tidemark.refuse('history is append-only; only `tidemark erase` takes a value out of it'); -- ENABLE ALWAYS
CREATE TRIGGER refuse_insert BEFORE INSERT ON tidemark.version FOR EACH STATEMENT WHEN (pg_trigger_depth() = 0 AND concat(current_setting('tidemark.wrote'::text, true), current_setting('tidemark.cause'::text, true)) = ''::text) EXECUTE FUNCTION tidemark.refuse('write to the record''s own table, which appends its version'); -- ENABLE ALWAYS
CREATE TRIGGER refuse_rewrite BEFORE UPDATE OR TRUNCATE ON tidemark.version FOR EACH STATEMENT WHEN (current_setting('tidemark.redacting'::text, true) IS DISTINCT FROM 'on'::text) EXECUTE FUNCTION tidemark.refuse('history is append-only; only `tidemark erase` takes a value out of it'); -- ENABLE ALWAYS

CREATE TABLE tidemark.warning (
  record_id text COLLATE "C" NOT NULL,
  closes_at timestamp(3) with time zone NOT NULL,
  CONSTRAINT warning_pkey PRIMARY KEY (record_id, closes_at)
);
CREATE TRIGGER refuse_by_hand BEFORE INSERT OR DELETE OR UPDATE OR TRUNCATE ON tidemark.warning FOR EACH STATEMENT WHEN (tidemark.setting('cause'::text) IS NULL) EXECUTE FUNCTION tidemark.refuse('closing_soon events would be repeated or lost'); -- ENABLE ALWAYS

CREATE TABLE tidemark.webhook (
  id text COLLATE "C" NOT NULL,
  owner text COLLATE "C" NOT NULL,
  created_at timestamp(3) with time zone DEFAULT now() NOT NULL,
  url text NOT NULL,
  saved_search_id text COLLATE "C",
  filter json,
  batch_size integer,
  snapshots boolean DEFAULT false NOT NULL,
  secret text NOT NULL,
  old_secret text,
  old_secret_until timestamp(3) with time zone,
  revision uuid DEFAULT gen_random_uuid() NOT NULL,
  rewind uuid DEFAULT gen_random_uuid() NOT NULL,
  cursor text NOT NULL,
  open_batch integer,
  status text DEFAULT 'ACTIVE'::text NOT NULL,
  failures integer DEFAULT 0 NOT NULL,
  failing_since timestamp(3) with time zone,
  next_attempt_at timestamp(3) with time zone,
  last_error text,
  attempts json DEFAULT '[]'::json NOT NULL,
  claims text DEFAULT '{}'::text NOT NULL,
  CONSTRAINT webhook_owner_fkey FOREIGN KEY (owner) REFERENCES tidemark.owner(account) ON UPDATE CASCADE ON DELETE CASCADE,
  CONSTRAINT webhook_pkey PRIMARY KEY (id),
  CONSTRAINT webhook_saved_search_id_fkey FOREIGN KEY (saved_search_id) REFERENCES tidemark.saved_search(id) ON DELETE CASCADE
) WITH (fillfactor=50);
CREATE INDEX webhook_by_owner ON tidemark.webhook USING btree (owner);
CREATE INDEX webhook_by_saved_search ON tidemark.webhook USING btree (saved_search_id);
CREATE TRIGGER announce AFTER INSERT OR DELETE OR UPDATE OF revision, owner ON tidemark.webhook FOR EACH ROW EXECUTE FUNCTION tidemark.announce_webhooks();

-- Views

CREATE VIEW tidemark.feed AS
 SELECT head_seq,
    head_nonce,
    head_published_at,
    base_seq,
    base_nonce,
    base_published_at,
    pruned_occurred_at,
    silent_count,
    turn,
    pending_ids,
    gaps_below,
    gaps_xact,
    tableoid,
    redactions
   FROM tidemark.feed_state
  ORDER BY turn DESC
 LIMIT 1;

CREATE VIEW tidemark.tenant_history AS
 SELECT t.tenant,
    t.record_id,
    t.version,
    v.version AS stored_version,
    v.subject,
    t.valid_from,
    t.recorded_at,
    t.created_at,
        CASE
            WHEN t.move IS NULL THEN v.updated_at
            ELSE t.valid_from
        END AS updated_at,
    t.cause,
        CASE t.move
            WHEN 'left'::text THEN 'left_filter'::text
            ELSE v.removal
        END AS removal,
    v.canonical_id,
    v.size,
    v.document,
    v.naming,
    v.stand_ins
   FROM tidemark.tenant_version t,
    LATERAL ( SELECT version.valid_from,
            version.recorded_at,
            version.created_at,
            version.updated_at,
            version.xact,
            version.version,
            version.size,
            version.record_id,
            version.subject,
            version.cause,
            version.removal,
            version.canonical_id,
            version.declared_status,
            version.row_dates,
            version.document,
            version.actor,
            version.reason,
            version.hidden,
            version.counts_from,
            version.naming,
            version.stand_ins
           FROM tidemark.version
          WHERE version.record_id = t.record_id AND version.version = (t.written_version - (NOT t.move IS DISTINCT FROM 'left'::text)::integer)
         OFFSET 0) v;

CREATE VIEW tidemark.tenant_history_span AS
 SELECT t.tenant,
    t.seq,
    t.until_seq,
    t.record_id,
    t.version,
    COALESCE(s.size, 0) AS size,
    s.content_hash
   FROM tidemark.tenant_span t
     LEFT JOIN LATERAL ( SELECT span.seq,
            span.until_seq,
            span.version,
            span.size,
            span.record_id,
            span.subject,
            span.content_hash
           FROM tidemark.span
          WHERE span.record_id = t.record_id AND span.seq = t.seq AND t.move IS DISTINCT FROM 'left'::text
         OFFSET 0) s ON true;

CREATE VIEW tidemark.tracked_table AS
 SELECT t.id,
    t.subject,
    relation.relation,
    tidemark.problem(t.*, relation.relation) AS problem,
    tidemark.is_stale(t.*, relation.relation) AS is_stale,
    tidemark.is_restored(t.*) AS is_restored
   FROM tidemark.tracking t,
    LATERAL tidemark.find_table(t.id) relation(relation)
  WHERE t.is_active;

CREATE VIEW tidemark.waiting_note AS
 SELECT note.place,
    note.xact,
    note.started_at,
    note.server,
    note."position",
    note.file,
    note.old_place,
    note.new_place,
    note.subject,
    note.record_id,
    note.cause,
    note.actor,
    note.reason,
    note.document
   FROM ( SELECT) once
     LEFT JOIN ( SELECT inbox_state.turn,
            inbox_state.next_xact,
            inbox_state.open_xacts,
            inbox_state.stamp
           FROM tidemark.inbox_state
          ORDER BY inbox_state.turn DESC
         LIMIT 1) state ON true,
    LATERAL ( SELECT inbox.ctid AS place,
            inbox.xact,
            inbox.started_at,
            inbox.server,
            inbox."position",
            inbox.file,
            inbox.old_place,
            inbox.new_place,
            inbox.subject,
            inbox.record_id,
            inbox.cause,
            inbox.actor,
            inbox.reason,
            inbox.document
           FROM tidemark.inbox
          WHERE inbox.xact >=
                CASE state.stamp
                    WHEN tidemark.inbox_stamp() THEN state.next_xact
                    ELSE '0'::xid8
                END
        UNION ALL
         SELECT inbox.ctid,
            inbox.xact,
            inbox.started_at,
            inbox.server,
            inbox."position",
            inbox.file,
            inbox.old_place,
            inbox.new_place,
            inbox.subject,
            inbox.record_id,
            inbox.cause,
            inbox.actor,
            inbox.reason,
            inbox.document
           FROM tidemark.inbox
          WHERE (inbox.xact = ANY (state.open_xacts)) AND state.stamp = tidemark.inbox_stamp()
 OFFSET 0) note;

-- Functions and procedures

CREATE OR REPLACE FUNCTION tidemark.actor()
 RETURNS text
 LANGUAGE sql
 STABLE
RETURN "left"(COALESCE(NULLIF(current_setting('tidemark.actor'::text, true), ''::text), NULLIF(current_setting('role'::text), 'none'::text), (SESSION_USER)::text), 500);

CREATE OR REPLACE FUNCTION tidemark.admit(source_id text, subject_name text)
 RETURNS void
 LANGUAGE plpgsql
AS $function$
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
END $function$;

CREATE OR REPLACE FUNCTION tidemark.admitted_document(subject text, record_id text, document jsonb)
 RETURNS jsonb
 LANGUAGE sql
 STABLE
RETURN CASE WHEN tidemark.has_erasures(subject) THEN tidemark.without_erased(subject, record_id, document) ELSE document END;

CREATE OR REPLACE FUNCTION tidemark.after_searches_deleted()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
BEGIN
  DELETE FROM tidemark.match WHERE search_id = ANY (ARRAY(SELECT id FROM deleted));
  IF NOT EXISTS (SELECT FROM tidemark.saved_search) THEN
    UPDATE tidemark.matching SET keeps_deadlines = false, nonce = tidemark.new_nonce();
    DELETE FROM tidemark.matching_deadline;
    DELETE FROM tidemark.matching_verdict;
  END IF;
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.announce_webhooks()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
BEGIN
  PERFORM pg_notify('tidemark_webhooks', '');
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.append_differences(tracking_id integer)
 RETURNS bigint
 LANGUAGE plpgsql
 SET search_path TO 'pg_catalog', 'pg_temp'
 SET extra_float_digits TO '1'
 SET lock_timeout TO '200ms'
AS $function$
DECLARE
  t tidemark.tracking := (SELECT tracking FROM tidemark.tracking WHERE id = tracking_id);
  begun tidemark.comparison := (SELECT comparison FROM tidemark.comparison WHERE subject = t.subject);
  next_batch integer := (SELECT batch FROM tidemark.difference WHERE subject = t.subject ORDER BY batch LIMIT 1);
  relation regclass := tidemark.find_table(tracking_id);
  layout tidemark.layout := CASE WHEN begun.redates THEN tidemark.layout_of(tidemark.trigger_settings(t), relation) END;
  redating text := format('UPDATE %s r SET %s = tidemark.transaction_start() WHERE %s = ANY ($2) AND ', relation, quote_ident(layout.updated_at), (layout.r).id);
  places tid[];
  ids text[];
BEGIN
  IF next_batch IS NULL THEN
    PERFORM tidemark.end_comparison(t.subject);
    UPDATE tidemark.tracking SET fingerprint = begun.fingerprint WHERE id = tracking_id;
    RETURN NULL;
  END IF;
  IF layout.updated_at IS NOT NULL THEN
    SELECT array_agg(place), array_agg(record_id) INTO places, ids FROM tidemark.difference
    WHERE subject = t.subject AND batch = next_batch AND document IS NOT NULL;
    IF ids IS NOT NULL AND tidemark.redate(t, redating || 'r.ctid = ANY ($1)', places, ids) < cardinality(ids) THEN
      -- Some have moved since the scan.
      PERFORM tidemark.redate(t, redating || format('((%s)[2] >= tidemark.transaction_start()) IS NOT TRUE', (layout.r).dates), places, ids);
    END IF;
  END IF;
  PERFORM tidemark.take_in_inbox();
  RETURN tidemark.append_notes(ARRAY[t.subject], next_batch);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.append_matches(read_nonce text, last_ordinal bigint, through_seq bigint, through_nonce text, through_time timestamp with time zone, subjects text[], search_ids text[], kinds text[], places integer[], seqs bigint[], record_ids text[], versions integer[], times_ms bigint[], are_by_time boolean[])
 RETURNS text
 LANGUAGE plpgsql
 SET jit TO 'off'
 SET enable_seqscan TO 'off'
AS $function$
DECLARE
  next_nonce CONSTANT text := tidemark.new_nonce();
  state tidemark.matching;
BEGIN
  SELECT * INTO state FROM tidemark.matching WHERE only_row AND nonce = read_nonce FOR UPDATE;
  IF NOT FOUND
    OR EXISTS (SELECT FROM tidemark.saved_search WHERE ordinal > last_ordinal AND (since_seq < through_seq OR created_at < through_time))
    -- The database was restored meanwhile.
    OR through_seq > state.seq AND NOT EXISTS (SELECT FROM tidemark.event WHERE seq = through_seq AND nonce = through_nonce)
  THEN
    RETURN NULL;
  END IF;
  UPDATE tidemark.matching SET seq = through_seq, at = through_time, nonce = next_nonce WHERE only_row;

  -- The planner cannot know the arrays' lengths, so none is joined with another.
  WITH moved AS (
    UPDATE tidemark.saved_search s SET head_number = head_number + cardinality(own_kinds), head_nonce = next_nonce
    FROM (SELECT search_id COLLATE "C", array_agg(kind ORDER BY turn) AS own_kinds, array_agg(place ORDER BY turn) AS own_places
      FROM unnest(search_ids, kinds, places) WITH ORDINALITY listed (search_id, kind, place, turn) GROUP BY 1) grouped
    WHERE s.id = search_id
    RETURNING search_id, head_number - cardinality(own_kinds) AS last_number, own_kinds, own_places)
  INSERT INTO tidemark.match (search_id, number, nonce, kind, seq, record_id, version, occurred_at, by_time)
  SELECT search_id, last_number + rank, next_nonce, kind, seqs[place], record_ids[place], versions[place],
    to_timestamp(times_ms[place] / 1000::float8), are_by_time[place]
  FROM moved, unnest(own_kinds, own_places) WITH ORDINALITY own (kind, place, rank);

  IF state.keeps_deadlines THEN
    DELETE FROM tidemark.matching_deadline WHERE closes_at < through_time;
    PERFORM tidemark.note_deadlines(ARRAY(SELECT DISTINCT record_id FROM tidemark.event
      WHERE seq > state.seq AND seq <= through_seq AND subject = ANY (subjects)), through_seq, through_time);
  END IF;
  IF EXISTS (SELECT FROM tidemark.matching_verdict WHERE record_id > '') THEN
    DELETE FROM tidemark.matching_verdict WHERE ctid = ANY (ARRAY(SELECT old.ctid FROM tidemark.event e, LATERAL (
      SELECT ctid FROM tidemark.matching_verdict WHERE record_id = e.record_id AND version < e.version OFFSET 0) old
      WHERE e.seq > state.seq AND e.seq <= through_seq));
  END IF;
  PERFORM pg_notify('tidemark_matches', '');
  RETURN next_nonce;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.append_notes(subjects text[], difference_batch integer DEFAULT NULL::integer)
 RETURNS bigint
 LANGUAGE plpgsql
 SET plan_cache_mode TO 'force_generic_plan'
 SET enable_seqscan TO 'off'
 SET enable_bitmapscan TO 'off'
 SET enable_hashjoin TO 'off'
 SET enable_mergejoin TO 'off'
 SET jit TO 'off'
 SET work_mem TO '32MB'
AS $function$
DECLARE
  state tidemark.inbox_state := (SELECT s FROM tidemark.inbox_state s ORDER BY turn DESC LIMIT 1);
  -- A clock that was once wrong must not hold every later transaction in the future.
  earliest timestamptz := CASE WHEN state.latest_start > clock_timestamp() THEN tidemark.transaction_start() ELSE state.latest_start END;
  namings jsonb := (SELECT jsonb_object_agg(subject, present) FROM tidemark.naming WHERE present IS NOT NULL);
  unmarked jsonb := tidemark.unmarked_stand_ins();
  result record;
BEGIN
  PERFORM set_config('tidemark.wrote', 'on', true), set_config('tidemark.taking_in', 'on', true);
  WITH noted AS (
    DELETE FROM tidemark.inbox USING (
      SELECT place FROM tidemark.waiting_note
      WHERE difference_batch IS NULL AND subject = ANY (subjects)
        -- A restored note can have this transaction's id.
        AND (xact <> pg_current_xact_id() OR started_at <> now()) OFFSET 0) waiting
    WHERE ctid = waiting.place RETURNING inbox.*
  ), differing AS (
    DELETE FROM tidemark.difference WHERE subject = subjects[1] AND batch = difference_batch RETURNING *
  ), missed AS (
    UPDATE tidemark.tracking t SET missed = lost.reason, fingerprint = NULL
    FROM (SELECT subject, min(reason) AS reason FROM noted WHERE record_id IS NULL GROUP BY subject) lost WHERE t.subject = lost.subject
  ), overtaking AS (
    INSERT INTO tidemark.overtaken SELECT subject, record_id FROM noted
    WHERE record_id IS NOT NULL AND subject = ANY (ARRAY(SELECT subject FROM tidemark.comparison)) ON CONFLICT DO NOTHING
  ), ordered AS (
    -- A transaction writes its last note after the commit of any that it built on.
    SELECT *, greatest(earliest, max(started_at) OVER (ORDER BY era, last_position)) AS counts_from FROM (
      SELECT *, array_position(ARRAY(SELECT server FROM noted GROUP BY server ORDER BY min(started_at)), server) AS era,
        max(position) OVER (PARTITION BY xact, server) AS last_position
      FROM noted WHERE record_id IS NOT NULL) ended
  ), counted AS (
    SELECT *, count(*) OVER by_transaction AS notes, first_value(file) OVER by_transaction AS last_file FROM ordered
    WINDOW by_transaction AS (PARTITION BY record_id, xact, server ORDER BY position DESC
      ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
  ), outcome AS (
    SELECT era, position, xact, started_at, counts_from, subject, record_id, cause, actor, reason, document, stand_ins FROM counted WHERE notes = 1
    UNION ALL (
      -- A nested statement's triggers fire before those of the statement around it, so the last note need not be the last
      -- write. What a transaction leaves is the tuple that it made and did not end.
      SELECT DISTINCT ON (record_id, xact, era) era, position, xact, started_at, counts_from, subject, record_id, cause, actor, reason,
        CASE WHEN is_left THEN document END, stand_ins
      FROM (SELECT counted.*, made = 1 AND sum(made) OVER (PARTITION BY record_id, xact, era, place) > 0 AS is_left
            FROM counted, LATERAL (VALUES (new_place, 1), (old_place, -1)) tuples (place, made)
            WHERE notes > 1 AND file = last_file AND place IS NOT NULL) tuples
      ORDER BY record_id, xact, era, is_left DESC, position DESC)
    UNION ALL
    SELECT 0, '0/0', xact, started_at, started_at, subject, record_id, cause, actor, reason, document, stand_ins
    FROM differing JOIN tidemark.comparison USING (subject)
    WHERE NOT EXISTS (SELECT FROM tidemark.overtaken WHERE (subject, record_id) = (differing.subject, differing.record_id) OFFSET 0)
  ), with_erasures AS (
    SELECT subject FROM (SELECT subject FROM noted UNION SELECT subjects[1] OFFSET 0) taken WHERE tidemark.has_erasures(subject)
  ), compared AS (
    SELECT admitted.*, last.version AS last_version, last.valid_from AS last_valid_from, last.created_at,
      coalesce(last.counts_from, last.recorded_at) AS last_counts_from,
      lag(admitted.document, 1, CASE WHEN last.removal IS NULL THEN last.document END) OVER by_record AS previous,
      lag(admitted.naming, 1, last.naming) OVER by_record AS previous_naming,
      lag(admitted.stand_ins, 1, last.stand_ins) OVER by_record AS previous_stand_ins
    FROM (SELECT era, position, xact, date_trunc('milliseconds', started_at, 'UTC') AS started_at, subject, record_id, cause, actor,
            date_trunc('milliseconds', counts_from, 'UTC') AS counts_from, (namings ->> subject)::integer AS naming,
            reason, CASE WHEN subject = ANY (ARRAY(TABLE with_erasures))
              THEN tidemark.admitted_document(subject, record_id, document) ELSE document END AS document,
            CASE WHEN stand_ins <> '{}' AND subject = ANY (ARRAY(TABLE with_erasures))
              THEN tidemark.stand_ins_within(stand_ins, tidemark.admitted_document(subject, record_id, document)) ELSE stand_ins END AS stand_ins
          FROM outcome ORDER BY record_id, era, position OFFSET 0) admitted
    LEFT JOIN LATERAL (SELECT * FROM tidemark.version WHERE record_id = admitted.record_id ORDER BY version DESC LIMIT 1) last ON true
    WINDOW by_record AS (PARTITION BY admitted.record_id ORDER BY era, position)
  ), changed AS (
    -- Concatenating takes a document out of its compression, for its size.
    SELECT *, row_number() OVER (PARTITION BY record_id ORDER BY era, position) AS step,
      pg_column_size(coalesce(document, previous) || '{}') AS size
    FROM (SELECT *, document IS NOT NULL AND (naming IS DISTINCT FROM previous_naming
      OR stand_ins <> coalesce(previous_stand_ins, unmarked)) AS means_other FROM compared) judged
    WHERE document IS DISTINCT FROM previous OR means_other
  ), dated AS (
    -- A version starts with its transaction, and at least a millisecond after the one before.
    SELECT *, coalesce(last_version, 0) + step::integer AS version, step * interval '1 millisecond'
      + greatest(last_valid_from, max(started_at - step * interval '1 millisecond') OVER by_record) AS valid_from,
      first_value(started_at) OVER by_record AS first_started_at,
      greatest(last_counts_from, max(counts_from) OVER by_record) AS instant
    FROM changed WINDOW by_record AS (PARTITION BY record_id ORDER BY era, position ROWS UNBOUNDED PRECEDING)
  ), versions AS (
    INSERT INTO tidemark.version (record_id, version, subject, valid_from, recorded_at, created_at, updated_at,
                                  xact, cause, actor, reason, removal, size, document, counts_from, naming, stand_ins)
    SELECT record_id, version, subject, valid_from, started_at, coalesce(created_at, first_started_at), valid_from,
      xact, coalesce(nullif(cause, ''), 'sql'), actor, reason, CASE WHEN document IS NULL THEN 'deleted' END, size,
      coalesce(document, previous), nullif(instant, started_at), CASE WHEN document IS NULL THEN previous_naming ELSE naming END,
      CASE WHEN document IS NULL THEN previous_stand_ins ELSE stand_ins END
    FROM dated
  ), queued AS (
    INSERT INTO tidemark.pending (record_ids, versions, weight)
    SELECT array_agg(record_id ORDER BY through), array_agg(version ORDER BY through), sum(size + 500)
    FROM (SELECT record_id, version, size, sum(size + 500) OVER (ORDER BY era, position ROWS UNBOUNDED PRECEDING) AS through FROM dated) weighed
    GROUP BY through / 1000000 ORDER BY through / 1000000
  ), indexed AS (
    SELECT jsonb_object_agg(subject, ARRAY(SELECT DISTINCT unnest(fields) FROM tidemark.past_index i WHERE i.subject = taken.subject)) AS fields
    FROM (SELECT DISTINCT subject FROM dated) taken
  ), moved AS (
    SELECT subject, record_id, min(version) AS version FROM dated
    WHERE (TABLE indexed) -> subject <> '[]' AND (document IS NULL OR previous IS NULL OR means_other OR EXISTS (
      SELECT FROM jsonb_array_elements_text((TABLE indexed) -> subject) field WHERE document -> field IS DISTINCT FROM previous -> field))
    GROUP BY subject, record_id
  )
  SELECT * INTO result FROM (SELECT count(*) AS appended, max(instant) AS latest_start FROM dated) made,
    -- As tidemark.find_table, which would be planned anew at each call.
    (SELECT array_agg(taken) AS exposed FROM jsonb_object_keys((TABLE indexed)) taken WHERE EXISTS (
      SELECT FROM (SELECT to_regproc(format('tidemark.tracked_%s_capture', id))::oid AS capture FROM tidemark.tracking
          WHERE subject = taken AND NOT every_row AND (SELECT public FROM tidemark.subject WHERE name = taken) OFFSET 0) t,
        LATERAL (SELECT objid FROM pg_depend WHERE refclassid = 'pg_proc'::regclass AND refobjid = capture OFFSET 0) used
      WHERE (SELECT (SELECT relrowsecurity FROM pg_class WHERE oid = tgrelid) FROM pg_trigger
        WHERE oid = objid AND tgname = 'tidemark_write' AND tgparentid = 0) OFFSET 0)) secured,
    (SELECT array_agg(DISTINCT subject) AS once_secured FROM noted WHERE is_secured) noted_secured,
    (SELECT array_agg(subject) AS subjects, array_agg(record_id) AS ids, array_agg(version) AS versions FROM moved) moves;

  IF result.once_secured IS NOT NULL THEN
    result.exposed := result.exposed || (SELECT array_agg(subject) FROM tidemark.tracking JOIN tidemark.subject s ON s.name = subject
      WHERE subject = ANY (result.once_secured) AND public AND NOT every_row);
  END IF;
  IF result.exposed IS NOT NULL THEN
    UPDATE tidemark.tracking SET is_withdrawn = true WHERE subject = ANY (result.exposed);
    UPDATE tidemark.subject SET public = false WHERE name = ANY (result.exposed);
  END IF;
  IF result.latest_start > coalesce(earliest, '-infinity') THEN
    INSERT INTO tidemark.inbox_state VALUES (coalesce(state.turn, 0), '0', '{}', NULL, result.latest_start)
    ON CONFLICT (turn) DO UPDATE SET latest_start = excluded.latest_start;
  END IF;
  PERFORM tidemark.index_versions(subject, array_agg(id), array_agg(version))
  FROM unnest(result.subjects, result.ids, result.versions) moved (subject, id, version) GROUP BY subject;
  RETURN result.appended;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.append_passed_dates(ids text[])
 RETURNS void
 LANGUAGE plpgsql
 STRICT
 SET plan_cache_mode TO 'force_generic_plan'
AS $function$
BEGIN
  WITH appended AS (
    INSERT INTO tidemark.version (record_id, version, subject, valid_from, recorded_at, created_at, updated_at,
                                  xact, actor, reason, cause, size, document)
    SELECT last.record_id, last.version + passed.ordinality, last.subject, passed.valid_from, tidemark.transaction_start(),
      last.created_at, passed.valid_from, '0', NULL, NULL, 'date_passed', pg_column_size(next.document), next.document
    FROM unnest(ids) due (id),
      LATERAL (SELECT * FROM tidemark.version WHERE record_id = due.id COLLATE "C" ORDER BY version DESC LIMIT 1) last,
      tidemark.passed_dates(last.document ->> 'status', last.document -> 'application_window', last.valid_from) WITH ORDINALITY passed,
      LATERAL (SELECT last.document
        || jsonb_build_object('status', passed.status, 'application_window', passed.application_window) AS document OFFSET 0) next
    WHERE last.removal IS NULL
    RETURNING record_id, version, valid_from, size + 500 AS weight
  )
  INSERT INTO tidemark.pending (record_ids, versions, weight)
  SELECT array_agg(record_id ORDER BY through), array_agg(version ORDER BY through), sum(weight)
  FROM (SELECT *, sum(weight) OVER (ORDER BY valid_from, record_id) AS through FROM appended) weighed
  GROUP BY through / 1000000 ORDER BY through / 1000000;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.apply_redaction(begun tidemark.redaction, ids text[], is_last boolean)
 RETURNS void
 LANGUAGE plpgsql
AS $function$
DECLARE
  own_actor CONSTANT text := coalesce(tidemark.setting('actor'), '');
  own_reason CONSTANT text := coalesce(tidemark.setting('reason'), '');
  rewritten integer;
BEGIN
  -- Caches are dropped once, at the end: filling them again after each batch would slow every reader.
  PERFORM tidemark.begin_redaction(begun.subject, drops_caches => is_last);
  PERFORM set_config('tidemark.actor', begun.actor, true), set_config('tidemark.reason', coalesce(begun.reason, ''), true);
  rewritten := tidemark.redact(begun.subject, ids, begun.fields, CASE WHEN begun.erasure IS NULL THEN 'column_ignored' ELSE 'erased' END);
  PERFORM set_config('tidemark.actor', own_actor, true), set_config('tidemark.reason', own_reason, true);
  UPDATE tidemark.erasure SET versions = versions + rewritten WHERE id = begun.erasure;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.array_cell(spelled jsonb, value anyarray)
 RETURNS json
 LANGUAGE plpgsql
 STABLE
AS $function$
BEGIN
  IF spelled @? '$[*] ? (@ starts with "sha256:")' AND tidemark.stand_in_of_array(spelled, value) = '"hash"' THEN
    RETURN '"\u0000"';
  END IF;
  RETURN to_json(spelled);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.assign_published()
 RETURNS trigger
 LANGUAGE plpgsql
 SET enable_bitmapscan TO 'off'
AS $function$
BEGIN
  IF EXISTS (SELECT FROM tidemark.row_access) THEN
    PERFORM tidemark.assign_spans(array_agg(record_id), array_agg(seq), array_agg(version))
    FROM (SELECT subject, record_id, seq, version FROM tidemark.event WHERE seq > OLD.head_seq AND seq <= NEW.head_seq OFFSET 0) e
    JOIN tidemark.row_access rule USING (subject) WHERE tidemark.is_assigned(rule, record_id) HAVING count(*) > 0;
  END IF;
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.assign_queued()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
BEGIN
  IF EXISTS (SELECT FROM tidemark.row_access) THEN
    PERFORM tidemark.assign_versions(rule, ids, firsts) FROM (
      SELECT subject, array_agg(id) AS ids, array_agg(first) AS firsts
      FROM (SELECT id, min(version) AS first FROM unnest(NEW.record_ids, NEW.versions) queued (id, version) GROUP BY id) queued
      JOIN tidemark.row_access rule ON rule.subject = tidemark.subject_of_row(id) AND tidemark.is_assigned(rule, id)
      GROUP BY subject) due JOIN tidemark.row_access rule USING (subject);
  END IF;
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.assign_spans(ids text[], seqs bigint[], versions integer[])
 RETURNS void
 LANGUAGE plpgsql
 SET plan_cache_mode TO 'force_generic_plan'
 SET enable_seqscan TO 'off'
 SET enable_bitmapscan TO 'off'
 SET enable_hashjoin TO 'off'
 SET enable_mergejoin TO 'off'
 SET jit TO 'off'
AS $function$
BEGIN
  WITH begun AS MATERIALIZED (
    SELECT s.seq, s.id COLLATE "C" AS record_id, t.*,
      lead(s.seq) OVER by_tenant AS until_seq, row_number() OVER by_tenant = 1 AS is_first
    FROM unnest(ids, seqs, versions) s (id, seq, version), LATERAL (
      SELECT DISTINCT ON (tenant) * FROM (
        SELECT tenant, version, move FROM tidemark.tenant_version WHERE record_id = s.id COLLATE "C" AND written_version = s.version
        UNION ALL
        -- The event of an erasure, which has left the record no versions of this tenant's.
        SELECT tenant, 0, 'left' FROM (SELECT * FROM tidemark.tenant_span
          WHERE record_id = s.id COLLATE "C" ORDER BY seq DESC, move IS NOT DISTINCT FROM 'left' LIMIT 1) last
        WHERE version = 0 AND move IS DISTINCT FROM 'left') found
      ORDER BY tenant, version DESC) t
    WINDOW by_tenant AS (PARTITION BY s.id COLLATE "C", t.tenant ORDER BY s.seq)
  ), ended AS (
    UPDATE tidemark.tenant_span SET until_seq = earlier.next_seq FROM (
      SELECT b.seq AS next_seq, last.place FROM begun b, LATERAL (SELECT ctid AS place FROM tidemark.tenant_span
        WHERE record_id = b.record_id AND tenant || '' = b.tenant ORDER BY seq DESC LIMIT 1) last
      WHERE b.is_first OFFSET 0) earlier
    WHERE ctid = earlier.place
  )
  INSERT INTO tidemark.tenant_span (seq, until_seq, version, tenant, record_id, move)
  SELECT seq, until_seq, version, tenant, record_id, move FROM begun;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.assign_versions(rule tidemark.row_access, ids text[], firsts integer[])
 RETURNS void
 LANGUAGE plpgsql
 SET plan_cache_mode TO 'force_generic_plan'
 SET enable_seqscan TO 'off'
 SET enable_bitmapscan TO 'off'
 SET enable_hashjoin TO 'off'
 SET enable_mergejoin TO 'off'
 SET jit TO 'off'
AS $function$
BEGIN
  WITH written AS MATERIALIZED (
    SELECT v.record_id, v.version, v.valid_from, v.recorded_at, v.cause, v.removal, v.version >= due.first AS is_due,
      CASE WHEN v.version >= due.first THEN tidemark.tenant_of(rule, v.document) ELSE (
        SELECT tenant FROM tidemark.tenant_version
        WHERE record_id = v.record_id AND written_version = v.version AND move IS DISTINCT FROM 'left') END COLLATE "C" AS tenant
    FROM unnest(ids, firsts) wanted (id, first),
      LATERAL (SELECT greatest(wanted.first, max(written_version) + 1) AS first FROM tidemark.tenant_version
        WHERE record_id = wanted.id COLLATE "C") due,
      LATERAL (SELECT * FROM tidemark.version WHERE record_id = wanted.id COLLATE "C" AND version >= due.first - 1 OFFSET 0) v
  ), compared AS (
    SELECT *, lag(tenant) OVER by_record AS earlier_tenant, lag(removal) OVER by_record AS earlier_removal
    FROM written WINDOW by_record AS (PARTITION BY record_id ORDER BY version)
  ), moves AS (
    SELECT tenant, CASE WHEN tenant IS DISTINCT FROM earlier_tenant THEN 'entered' END AS move,
      record_id, version, valid_from, recorded_at, cause
    FROM compared WHERE is_due AND tenant IS NOT NULL AND (removal IS NULL OR tenant = earlier_tenant)
    UNION ALL
    SELECT earlier_tenant, 'left', record_id, version, valid_from, recorded_at, cause
    FROM compared WHERE is_due AND earlier_tenant IS NOT NULL AND earlier_removal IS NULL AND tenant IS DISTINCT FROM earlier_tenant
  )
  INSERT INTO tidemark.tenant_version (tenant, record_id, version, written_version, move, valid_from, recorded_at, cause, created_at)
  SELECT m.tenant, m.record_id, coalesce(last.version, 0) + row_number() OVER by_tenant, m.version, m.move, m.valid_from,
    m.recorded_at, m.cause, coalesce(last.created_at, first_value(m.valid_from) OVER by_tenant)
  FROM moves m LEFT JOIN LATERAL (SELECT * FROM tidemark.tenant_version
    WHERE tenant = m.tenant AND record_id = m.record_id ORDER BY version DESC LIMIT 1) last ON true
  WINDOW by_tenant AS (PARTITION BY m.record_id, m.tenant ORDER BY m.version);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.base_type(type oid, OUT base oid, OUT kind text, OUT element oid)
 RETURNS record
 LANGUAGE plpgsql
 STABLE
AS $function$
DECLARE
  found_type pg_type;
BEGIN
  LOOP
    SELECT * INTO found_type FROM pg_type WHERE oid = coalesce(found_type.typbasetype, type);
    EXIT WHEN found_type.typtype IS DISTINCT FROM 'd';
  END LOOP;
  base := found_type.oid;
  element := found_type.typelem;
  kind := CASE WHEN found_type.typinput = 'array_in'::regproc THEN 'array' WHEN found_type.typtype = 'e' THEN 'enum'
    WHEN found_type.typnamespace = 'pg_catalog'::regnamespace THEN found_type.typname ELSE 'other' END;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.before_searches_deleted()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
BEGIN
  UPDATE tidemark.matching SET searches_nonce = tidemark.new_nonce();
  PERFORM pg_notify('tidemark_matches', '');
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.begin_comparison(tracking_id integer, settled_fingerprint text DEFAULT NULL::text)
 RETURNS void
 LANGUAGE plpgsql
AS $function$
DECLARE
  t tidemark.tracking;
  was_stale boolean;
BEGIN
  PERFORM tidemark.take_in_inbox();
  SELECT tidemark.is_stale(tracking, tidemark.find_table(id)) INTO was_stale FROM tidemark.tracking WHERE id = tracking_id;
  UPDATE tidemark.tracking SET missed = NULL WHERE id = tracking_id RETURNING * INTO t;
  PERFORM tidemark.end_comparison(t.subject);
  INSERT INTO tidemark.compared_since_crash VALUES (t.subject) ON CONFLICT DO NOTHING;
  INSERT INTO tidemark.comparison (subject, is_mending, fingerprint, redates)
  VALUES (t.subject, was_stale, coalesce(settled_fingerprint, tidemark.fingerprint(t, tidemark.find_table(t.id))),
    t.dates AND (t.fingerprint IS NOT NULL OR EXISTS (SELECT FROM tidemark.version WHERE subject = t.subject AND version = 1)));
END $function$;

CREATE OR REPLACE FUNCTION tidemark.begin_hiding(subject_name text, fields text[])
 RETURNS void
 LANGUAGE sql
AS $function$
  INSERT INTO tidemark.redaction (subject, fields) SELECT subject_name, tidemark.with_former_fields(subject_name, fields)
  WHERE cardinality(fields) > 0 AND EXISTS (SELECT FROM tidemark.version WHERE subject = subject_name AND version = 1)
$function$;

CREATE OR REPLACE FUNCTION tidemark.begin_redaction(subject_name text, drops_caches boolean DEFAULT true)
 RETURNS void
 LANGUAGE plpgsql
AS $function$
BEGIN
  PERFORM set_config('tidemark.redacting', 'on', true), set_config('tidemark.publishing', 'on', true), pg_notify('tidemark_feed', '');
  -- For tidemark.refuse_erased.
  UPDATE tidemark.subject SET public = public WHERE name = subject_name;
  UPDATE tidemark.feed_state SET turn = turn + 1, redactions = redactions + drops_caches::integer
  WHERE turn >= (SELECT turn FROM tidemark.feed);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.bounded(value text)
 RETURNS text
 LANGUAGE sql
 STABLE
RETURN CASE WHEN (octet_length(value) > 8000000) THEN tidemark.spell_hash(value) ELSE value END;

CREATE OR REPLACE FUNCTION tidemark.bounded_json(value jsonb)
 RETURNS jsonb
 LANGUAGE plpgsql
 STABLE STRICT
AS $function$
BEGIN
  RETURN CASE WHEN pg_column_size(value) > 8000000 THEN to_jsonb(tidemark.bounded(value::text)) ELSE value END;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.break_row_access(subject_name text, why text)
 RETURNS void
 LANGUAGE plpgsql
AS $function$
BEGIN
  PERFORM tidemark.hold_history(subject_name);
  PERFORM tidemark.forget_tenants(subject_name);
  UPDATE tidemark.row_access SET problem = why WHERE subject = subject_name;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.bucket_at(instant timestamp with time zone, level integer)
 RETURNS bigint
 LANGUAGE sql
 STABLE
RETURN (((((date_part('epoch'::text, instant) * (1000)::double precision))::bigint >> (6 * level)) << 3) + level);

CREATE OR REPLACE FUNCTION tidemark.bucket_of(since timestamp with time zone, until timestamp with time zone)
 RETURNS bigint
 LANGUAGE plpgsql
 STABLE
AS $function$
BEGIN
  FOR level IN 1..7 LOOP
    EXIT WHEN until = 'infinity';
    IF tidemark.bucket_at(since, level) = tidemark.bucket_at(until, level) THEN
      RETURN tidemark.bucket_at(since, level);
    END IF;
  END LOOP;
  RETURN 0;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.buckets_at(instant timestamp with time zone)
 RETURNS bigint[]
 LANGUAGE plpgsql
 STABLE
AS $function$
DECLARE
  buckets bigint[] := '{0}';
BEGIN
  FOR level IN 1..7 LOOP
    buckets := buckets || tidemark.bucket_at(instant, level);
  END LOOP;
  RETURN buckets;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.can_compare_rows(relation regclass)
 RETURNS boolean
 LANGUAGE sql
 STABLE
RETURN ((pg_partition_root(relation) IS NULL) AND ((current_setting('server_version_num'::text))::integer < 180000));

CREATE OR REPLACE FUNCTION tidemark.cell(spelled jsonb, value anyelement)
 RETURNS json
 LANGUAGE plpgsql
 STABLE
AS $function$
BEGIN
  IF spelled @? 'strict $ ? (@ starts with "sha256:")' AND tidemark.is_hash_of(spelled, value) THEN
    RETURN '"\u0000"';
  END IF;
  RETURN to_json(spelled);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.changed_links(link_subject text, places tid[])
 RETURNS SETOF jsonb
 LANGUAGE sql
 STABLE ROWS 10
 SET search_path TO 'pg_catalog', 'pg_temp'
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
AS $function$
  SELECT document FROM tidemark.link_write, LATERAL (VALUES (old_document, -1), (new_document, 1)) sides (document, count)
  WHERE ctid = ANY (places) AND subject = link_subject AND document IS NOT NULL GROUP BY document HAVING sum(count) <> 0
$function$;

CREATE OR REPLACE FUNCTION tidemark.changes_at(status text, dates jsonb)
 RETURNS timestamp with time zone
 LANGUAGE sql
 STABLE
RETURN LEAST(CASE WHEN (status = 'announced'::text) THEN ((dates ->> 'opens_at'::text))::timestamp with time zone ELSE NULL::timestamp with time zone END, CASE WHEN ((status = ANY (ARRAY['announced'::text, 'open'::text])) OR ((dates ->> 'closes_at'::text) <> (dates #>> '{deadlines,-1}'::text[]))) THEN (COALESCE((dates ->> 'closes_at'::text), (dates #>> '{deadlines,0}'::text[])))::timestamp with time zone ELSE NULL::timestamp with time zone END);

CREATE OR REPLACE FUNCTION tidemark.changes_without(subject_name text, changes json, fields text[])
 RETURNS json
 LANGUAGE plpgsql
 IMMUTABLE
AS $function$
BEGIN
  RETURN (SELECT coalesce(json_agg(change ORDER BY place), '[]')
    FROM json_array_elements(changes) WITH ORDINALITY listed (change, place), concat(change ->> 'field', '.') path
    WHERE fields IS NOT NULL AND NOT EXISTS (SELECT FROM unnest(fields) field WHERE starts_with(path, field || '.')
      OR strpos(subject_name, '.') = 0 AND (starts_with(path, field || '[') OR starts_with(field, path))));
END $function$;

CREATE OR REPLACE FUNCTION tidemark.check_closes_at()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
BEGIN
  IF (OLD.application_window -> 'deadlines' @> tidemark.conform('application_window.closes_at',
      NEW.application_window -> 'closes_at', '"deadline"', OLD.source)) IS NOT FALSE THEN
    RETURN NEW;
  END IF;
  RAISE check_violation USING
    MESSAGE = format('%s: application_window.closes_at follows from the record''s deadlines, so this change would be lost', NEW.id),
    HINT = 'Change application_window.deadlines, or remove them.';
END $function$;

CREATE OR REPLACE FUNCTION tidemark.check_size(document jsonb)
 RETURNS void
 LANGUAGE plpgsql
 IMMUTABLE
AS $function$
DECLARE
  printed CONSTANT text := (document - 'status')::text;
BEGIN
  IF octet_length(printed) > 1000000 AND octet_length(printed)
      - length(regexp_replace(printed COLLATE "C", '"(?:[^"\\]|\\.)*"|[^" ]+', '', 'g')) > 1000000 THEN
    RAISE 'A record holds at most 1 MB of JSON.' USING ERRCODE = 'check_violation';
  END IF;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.clean_json(path text, value jsonb, depth integer DEFAULT 1)
 RETURNS jsonb
 LANGUAGE plpgsql
 STABLE
AS $function$
BEGIN
  IF depth > 32 THEN
    RAISE '%: is nested more than 32 levels deep', path USING ERRCODE = 'check_violation';
  END IF;
  CASE jsonb_typeof(value)
    WHEN 'string' THEN
      RETURN to_jsonb(tidemark.clean_text(value #>> '{}'));
    WHEN 'number' THEN
      IF abs(value::numeric) > 1.7976931348623158e308 THEN
        RAISE '%: holds a number too large for JSON', path USING ERRCODE = 'check_violation';
      END IF;
      RETURN CASE WHEN abs(value::numeric) < 2.4703282292062328e-324 THEN '0'
        -- The cast keeps 15 digits. Postgres would print 1e23 as 9.999999999999999e22.
        WHEN value::float8::numeric = value::numeric THEN to_jsonb(trim_scale(value::numeric))
        ELSE to_jsonb(value::float8) END;
    WHEN 'array' THEN
      RETURN (SELECT coalesce(jsonb_agg(tidemark.clean_json(path, item, depth + 1) ORDER BY place), '[]')
              FROM jsonb_array_elements(value) WITH ORDINALITY items (item, place));
    WHEN 'object' THEN
      RETURN (SELECT coalesce(jsonb_object_agg(tidemark.clean_text(name), tidemark.clean_json(path, item, depth + 1)
                ORDER BY tidemark.sort_key(name) COLLATE "C"), '{}')
              FROM jsonb_each(value) members (name, item) WHERE item <> 'null');
    ELSE
      RETURN value;
  END CASE;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.clean_text(words text)
 RETURNS text
 LANGUAGE sql
 IMMUTABLE
RETURN btrim(NORMALIZE(words), ' 	
               　﻿'::text);

CREATE OR REPLACE FUNCTION tidemark.close_period()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
BEGIN
  IF OLD.is_active AND NOT NEW.is_active THEN
    UPDATE tidemark.table_graph SET periods = periods - tstzmultirange(tstzrange(tidemark.transaction_start(), NULL)) WHERE subject = NEW.subject;
  -- Under another key, earlier rows have other ids. A rename changes only names, and a restore only numbers.
  ELSIF tidemark.key_parts(OLD.columns, 'name') <> tidemark.key_parts(NEW.columns, 'name')
    AND tidemark.key_parts(OLD.columns, 'number') <> tidemark.key_parts(NEW.columns, 'number') THEN
    UPDATE tidemark.table_graph SET periods = '{}' WHERE subject = NEW.subject;
  END IF;
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.column_sql(c tidemark.tracked_column, alias text)
 RETURNS text
 LANGUAGE sql
 STABLE
RETURN CASE WHEN ((c).expression IS NULL) THEN format('%s."%s"'::text, alias, replace((c).name, '"'::text, '""'::text)) ELSE format('(SELECT (%s)::%s FROM (SELECT %s.*) stored)'::text, (c).expression, format_type((c).type, (c).modifier), alias) END;

CREATE OR REPLACE FUNCTION tidemark.column_type(relation regclass, name text)
 RETURNS oid
 LANGUAGE plpgsql
 STABLE STRICT
AS $function$
DECLARE
  type oid;
BEGIN
  EXECUTE format('SELECT pg_typeof((NULL::%s).%I)', relation, name) INTO type;
  RETURN type;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.columns_json(t tidemark.tracking, relation regclass)
 RETURNS jsonb
 LANGUAGE sql
 STABLE
RETURN (SELECT COALESCE(jsonb_agg(((to_jsonb(c.*) - '{type,is_generated,modifier,expression}'::text[]) || jsonb_build_object('field', COALESCE(c.field, c.name)))), '[]'::jsonb) AS "coalesce" FROM tidemark.columns_of(columns_json.t, columns_json.relation) c(field, name, number, role, key_position, dates_parent, type, is_generated, former_fields, modifier, expression));

CREATE OR REPLACE FUNCTION tidemark.columns_of(t tidemark.tracking, relation regclass)
 RETURNS SETOF tidemark.tracked_column
 LANGUAGE plpgsql
 STABLE ROWS 20
AS $function$
BEGIN
  RETURN QUERY SELECT known.field, present.name, a.attnum,
    -- A column that replaces an ignored one of its name is ignored too.
    coalesce(known.role, CASE WHEN t.columns @> jsonb_build_array(jsonb_build_object('name', present.name, 'role', 'ignored'))
      THEN 'ignored' ELSE 'added' END), known.key_position,
    coalesce(known.dates_parent, false),
    CASE WHEN a.xmax = 0 THEN a.atttypid ELSE tidemark.column_type(relation, present.name) END, a.attgenerated <> '',
    coalesce(known.former_fields, '{}'), greatest(a.atttypmod, (SELECT typtypmod FROM pg_type WHERE oid = a.atttypid)),
    CASE a.attgenerated WHEN 'v' THEN (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE (adrelid, adnum) = (relation, a.attnum)) END
  FROM pg_attribute a
  CROSS JOIN LATERAL (SELECT CASE WHEN a.xmax = 0 THEN a.attname::text
    ELSE (pg_identify_object_as_address('pg_class'::regclass, relation, a.attnum)).object_names[3] END COLLATE "default" AS name) present
  LEFT JOIN jsonb_populate_recordset(NULL::tidemark.tracked_column, t.columns) known
    ON CASE WHEN t.numbered_in = tidemark.numbering(relation) THEN known.number = a.attnum ELSE known.name = present.name END
  WHERE a.attrelid = relation AND a.attnum > 0 AND has_column_privilege(relation, a.attnum, 'SELECT') IS NOT NULL
  ORDER BY a.attnum;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.conform(path text, value jsonb, shape jsonb, source text)
 RETURNS jsonb
 LANGUAGE plpgsql
 STABLE
AS $function$
DECLARE
  kind text := CASE jsonb_typeof(shape) WHEN 'string' THEN shape #>> '{}' ELSE jsonb_typeof(shape) END;
  is_text boolean := kind IN ('string', 'currency', 'instant', 'deadline', 'record_id');
  words text;
  field text;
  member jsonb;
  conformed jsonb;
  problem text;
BEGIN
  IF value IS NULL OR value = 'null' THEN
    RETURN NULL;
  ELSIF kind NOT IN ('any', 'any_or_empty') AND jsonb_typeof(value) <> (CASE WHEN is_text THEN 'string' ELSE kind END) THEN
    problem := format('expected %s, received %s', kind, jsonb_typeof(value));
  ELSIF is_text THEN
    words := tidemark.clean_text(value #>> '{}');
    IF words = '' THEN
      RETURN NULL;
    ELSIF kind = 'currency' THEN
      words := upper(words COLLATE "C");
      IF words COLLATE "C" !~ '^[A-Z]{3}$' THEN
        problem := 'must be a three-letter currency code such as EUR';
      END IF;
    ELSIF kind = 'record_id' AND strpos(words, ':') = 0 THEN
      words := source || ':' || words;
    ELSIF kind IN ('instant', 'deadline') THEN
      words := tidemark.read_instant(
        words || CASE WHEN length(words) > 10 THEN '' WHEN kind = 'deadline' THEN 'T23:59:59Z' ELSE 'T00:00Z' END);
      IF words IS NULL THEN
        problem := format('must be a date, or a time with its zone such as 2026-03-04T17:00:00+01:00; got %s', value);
      END IF;
    END IF;
    conformed := to_jsonb(words);
  ELSIF kind = 'array' THEN
    SELECT jsonb_agg(item ORDER BY tidemark.sort_key(key) COLLATE "C") FILTER (WHERE item IS NOT NULL),
      CASE WHEN shape -> 0 ? '!' THEN CASE
        WHEN bool_or(item IS NULL) THEN format('each item needs %s', shape -> 0 -> '!')
        WHEN sum(repeats) > count(DISTINCT key) THEN 'has one id twice' END END
    INTO conformed, problem
    FROM (SELECT item, coalesce(item ->> 'id', item #>> '{}') AS key, count(*) AS repeats
          FROM jsonb_array_elements(value) given, tidemark.conform(path || '[]', given, shape -> 0, source) item
          GROUP BY item) items;
  ELSIF kind = 'object' THEN
    FOR field, member IN SELECT * FROM jsonb_each(value) LOOP
      field := CASE WHEN shape ? '*' THEN lower(field COLLATE "C") ELSE field END;
      IF field = '!' OR NOT (shape ? field AND field <> '*' OR shape ? '*' AND field ~ '^[a-z]{2,3}(-[a-z0-9]{1,8})*$') THEN
        RAISE '%.%: is not a known %', path, field, CASE WHEN shape ? '*' THEN 'language code, such as en' ELSE 'field' END
          USING ERRCODE = 'check_violation';
      END IF;
      member := tidemark.conform(path || '.' || field, member, coalesce(shape -> field, shape -> '*'), source);
      CONTINUE WHEN member IS NULL;
      IF conformed -> field <> member THEN
        problem := format('has two different texts for %s', field);
      END IF;
      conformed := coalesce(conformed, '{}') || jsonb_build_object(field, member);
    END LOOP;
    IF shape ? '!' AND NOT conformed ?& ARRAY(SELECT jsonb_array_elements_text(shape -> '!')) THEN
      problem := format('needs %s', shape -> '!');
    END IF;
  ELSE
    conformed := tidemark.clean_json(path, value);
    IF kind = 'any' AND conformed IN ('""', '[]', '{}') THEN
      RETURN NULL;
    END IF;
  END IF;
  IF problem IS NOT NULL THEN
    RAISE '%: %', path, problem USING ERRCODE = 'check_violation';
  END IF;
  RETURN conformed;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.conform_id(id text)
 RETURNS text
 LANGUAGE plpgsql
 STABLE
AS $function$
DECLARE
  cleaned CONSTANT text := tidemark.clean_text(id);
  is_long CONSTANT boolean := octet_length(substr(cleaned, strpos(cleaned, ':') + 1)) > 500;
BEGIN
  IF cleaned = id AND NOT is_long THEN
    RETURN id;
  ELSIF EXISTS (SELECT FROM tidemark.version WHERE record_id = id COLLATE "C") THEN
    RETURN id;
  ELSIF is_long THEN
    RAISE 'id: is longer than 500 bytes' USING ERRCODE = 'check_violation';
  END IF;
  RETURN cleaned;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.content(document jsonb)
 RETURNS jsonb
 LANGUAGE plpgsql
 IMMUTABLE STRICT
AS $function$
BEGIN
  IF document @? '$.eligibility.rules[*].provenance' THEN
    document := jsonb_set(document, '{eligibility,rules}', (
      SELECT jsonb_agg(rule - 'provenance') FROM jsonb_array_elements(document #> '{eligibility,rules}') rule));
  END IF;
  RETURN document - 'provenance';
END $function$;

CREATE OR REPLACE FUNCTION tidemark.continue_past_indexes(of_subject text)
 RETURNS boolean
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
AS $function$
DECLARE
  -- Counted in versions, since a record may have very many.
  batch_size CONSTANT integer := 3000;
  reached text;
  ids text[];
  behind integer[];
BEGIN
  PERFORM tidemark.lock_inbox();
  SELECT last_record_id, array_agg(id) INTO reached, behind FROM tidemark.past_index
  WHERE subject = of_subject AND last_record_id IS NOT NULL GROUP BY 1 ORDER BY 1 LIMIT 1;
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  SELECT array_agg(DISTINCT record_id), CASE WHEN count(*) = batch_size THEN max(record_id) END INTO ids, reached FROM (
    SELECT record_id FROM tidemark.version
    WHERE record_id > reached COLLATE "C" AND record_id >= of_subject || ':' AND record_id < of_subject || ';'
    ORDER BY record_id LIMIT batch_size) batch;
  UPDATE tidemark.past_index SET last_record_id = reached WHERE id = ANY (behind);
  PERFORM tidemark.index_versions(of_subject, ids, array_fill(1, ARRAY[coalesce(cardinality(ids), 0)]), behind);
  RETURN true;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.continue_redaction(subject_name text)
 RETURNS boolean
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
AS $function$
DECLARE
  batch_size CONSTANT integer := 500;
  begun tidemark.redaction;
  ids text[];
BEGIN
  -- Only the holder of the inbox appends versions of tracked rows.
  IF strpos(subject_name, '.') > 0 THEN
    PERFORM tidemark.lock_inbox();
  END IF;
  SELECT * INTO begun FROM tidemark.redaction WHERE subject = subject_name ORDER BY id LIMIT 1;
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  ids := ARRAY(SELECT record_id FROM tidemark.version
    WHERE subject = subject_name AND version = 1 AND record_id > begun.last_record_id ORDER BY record_id LIMIT batch_size);
  PERFORM tidemark.apply_redaction(begun, ids, is_last => cardinality(ids) < batch_size);
  IF cardinality(ids) < batch_size THEN
    DELETE FROM tidemark.redaction WHERE id = begun.id;
  ELSE
    UPDATE tidemark.redaction SET last_record_id = ids[batch_size] WHERE id = begun.id;
  END IF;
  RETURN true;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.continue_row_access(subject_name text)
 RETURNS boolean
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
AS $function$
DECLARE
  batch_size CONSTANT integer := 1000;
  rule tidemark.row_access;
  ids text[];
BEGIN
  PERFORM tidemark.hold_history(subject_name);
  SELECT * INTO rule FROM tidemark.row_access WHERE subject = subject_name AND last_record_id IS NOT NULL AND problem IS NULL;
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  ids := ARRAY(SELECT record_id FROM tidemark.version
    WHERE subject = subject_name AND version = 1 AND record_id > rule.last_record_id ORDER BY record_id LIMIT batch_size);
  PERFORM tidemark.assign_versions(rule, ids, array_fill(1, ARRAY[cardinality(ids)]));
  PERFORM tidemark.assign_spans(array_agg(record_id), array_agg(seq), array_agg(version)) FROM tidemark.span WHERE record_id = ANY (ids);
  UPDATE tidemark.row_access SET last_record_id = ids[batch_size] WHERE subject = subject_name;
  RETURN cardinality(ids) = batch_size;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.count_differences(tracking_id integer, OUT count bigint, OUT example text)
 RETURNS record
 LANGUAGE plpgsql
 SET search_path TO 'pg_catalog', 'pg_temp'
 SET extra_float_digits TO '1'
 SET row_security TO 'off'
 SET work_mem TO '32MB'
AS $function$
DECLARE
  t tidemark.tracking := (SELECT tracking FROM tidemark.tracking WHERE id = tracking_id);
BEGIN
  EXECUTE format('SELECT count(*), min(record_id) FROM (SELECT record_id FROM (%s) differences EXCEPT SELECT record_id FROM tidemark.waiting_note) settled',
    tidemark.differences_sql(t, tidemark.find_table(tracking_id))) INTO count, example;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.count_sources(change jsonb, earlier jsonb, later jsonb)
 RETURNS bigint
 LANGUAGE sql
 IMMUTABLE
AS $function$
  WITH RECURSIVE part (path, before, after) AS (
    SELECT '', earlier, later
    UNION ALL
    SELECT path || key || '.', coalesce(before -> key, 'null'), coalesce(after -> key, 'null') FROM part, LATERAL (
      SELECT DISTINCT jsonb_object_keys(side) AS key FROM (VALUES (before), (after)) sides (side) WHERE jsonb_typeof(side) = 'object') keys
    WHERE starts_with((change ->> 'field') || '.', path || key || '.'))
  SELECT count(*) FROM part WHERE path = (change ->> 'field') || '.' AND before <> after
    AND (before = change -> 'before' OR change -> 'omitted' ? 'before') AND (after = change -> 'after' OR change -> 'omitted' ? 'after')
$function$;

CREATE OR REPLACE PROCEDURE tidemark.create_table(IN subject text)
 LANGUAGE plpgsql
AS $procedure$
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
END $procedure$;

CREATE OR REPLACE FUNCTION tidemark.date_column(columns tidemark.tracked_column[], date_role text, alias text, OUT name text, OUT instant text, OUT assignment text, OUT rounding text)
 RETURNS record
 LANGUAGE sql
 STABLE
AS $function$
  SELECT min(c.name), coalesce(min(value || zone), 'NULL::timestamptz'),
    min(format('%s := dates[%s]%s;', value, CASE date_role WHEN 'created_at' THEN 1 ELSE 2 END, zone)),
    quote_literal(coalesce(min(CASE c.modifier WHEN 0 THEN 499 WHEN 1 THEN 49 WHEN 2 THEN 4 END), 0) || ' ms')
  FROM unnest(columns) c, tidemark.base_type(c.type), tidemark.column_sql(c, alias) value,
    concat(CASE kind WHEN 'timestamp' THEN ' AT TIME ZONE ''UTC''' END) zone
  WHERE role = date_role AND kind IN ('timestamp', 'timestamptz') AND NOT is_generated
$function$;

CREATE OR REPLACE FUNCTION tidemark.date_parents()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'pg_catalog', 'pg_temp'
 SET jit TO 'off'
 SET plan_cache_mode TO 'force_generic_plan'
AS $function$
DECLARE
  written record;
  reference record;
BEGIN
  SELECT * INTO written FROM tidemark.link_writes();
  PERFORM set_config('tidemark.last_link', '', true);
  FOR reference IN
    WITH links AS MATERIALIZED (
      SELECT link, tidemark.find_table(link.id) AS relation FROM tidemark.tracking link WHERE link.subject = ANY (written.subjects))
    SELECT parent, f.confrelid::regclass AS parent_table, dated.name AS updated_at, pairs.same_key, pairs.parent_key,
      string_agg(format('SELECT %s FROM tidemark.changed_links(%L, $1) v (document)', pairs.keys, (link).subject), ' UNION ALL ') AS linked
    FROM links
    JOIN pg_constraint f ON f.conrelid = relation AND f.contype = 'f' AND f.conparentid = 0
    JOIN tidemark.tracking parent ON tidemark.find_table(parent.id) = f.confrelid
    JOIN tidemark.columns_of(parent, f.confrelid) dated ON dated.role = 'updated_at'
      AND (tidemark.base_type(dated.type)).kind IN ('timestamp', 'timestamptz')
    CROSS JOIN LATERAL (
      SELECT bool_or(c.dates_parent) AND bool_and(c.role = 'served') AS is_chosen,
        string_agg(format('(v.document OPERATOR(pg_catalog.->>) %L)::%s AS %I', c.field,
          format_type((tidemark.base_type(c.type)).base, -1), a.attname), ', ') AS keys,
        string_agg(format('r.%1$I %2$s linked.%1$I', a.attname, tidemark.operator_sql(pair.equals)), ' AND ') AS same_key,
        string_agg(format('r.%I', a.attname), ', ') AS parent_key
      FROM unnest(f.conkey, f.confkey, f.conpfeqop) pair (own, other, equals)
      JOIN tidemark.columns_of(link, relation) c ON c.number = pair.own
      JOIN pg_attribute a ON a.attrelid = f.confrelid AND a.attnum = pair.other) pairs
    WHERE pairs.is_chosen
    GROUP BY 1, 2, 3, 4, 5 ORDER BY 2, 4
  LOOP
    BEGIN
      -- Parents are locked in key order.
      PERFORM tidemark.redate(reference.parent, format(
        'UPDATE %1$s r SET %2$I = tidemark.transaction_start() FROM (
           SELECT %5$s FROM %1$s r WHERE EXISTS (SELECT FROM (%3$s OFFSET 0) linked WHERE %4$s)
           ORDER BY %5$s FOR NO KEY UPDATE) linked
         WHERE %4$s', reference.parent_table, reference.updated_at, reference.linked, reference.same_key, reference.parent_key),
        written.places);
    EXCEPTION WHEN data_exception THEN
      -- The transaction changed the key's type after it wrote the links. The comparison that follows dates the parents.
      NULL;
    END;
  END LOOP;
  PERFORM tidemark.forget_links(written.places);
  RETURN NULL;
END $function$; -- REVOKE EXECUTE FROM PUBLIC

CREATE OR REPLACE FUNCTION tidemark.declare_status()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
BEGIN
  NEW.declared_status := NEW.status;
  RETURN NEW;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.differ_sql(a text, b text, type oid)
 RETURNS text
 LANGUAGE sql
 STABLE
RETURN (SELECT format(CASE WHEN (base_type.kind = ANY (ARRAY['bool'::text, 'int2'::text, 'int4'::text, 'int8'::text, 'float4'::text, 'float8'::text, 'date'::text, 'uuid'::text, 'timestamp'::text, 'timestamptz'::text, 'bytea'::text])) THEN '%1$s IS DISTINCT FROM %2$s'::text WHEN (base_type.kind = ANY (ARRAY['text'::text, 'varchar'::text, 'bpchar'::text, 'numeric'::text, 'enum'::text])) THEN '%1$s::text COLLATE "C" IS DISTINCT FROM %2$s::text'::text ELSE '(record_image_ne(ROW(%1$s), ROW(%2$s)) AND coalesce(to_jsonb(%3$s), ''null'') <> coalesce(to_jsonb(%4$s), ''null''))'::text END, differ_sql.a, differ_sql.b, tidemark.value_sql(differ_sql.a, differ_sql.type), tidemark.value_sql(differ_sql.b, differ_sql.type)) AS format FROM tidemark.base_type(differ_sql.type) base_type(base, kind, element));

CREATE OR REPLACE FUNCTION tidemark.differences_sql(t tidemark.tracking, relation regclass)
 RETURNS text
 LANGUAGE sql
 STABLE
 SET search_path TO 'pg_catalog', 'pg_temp'
RETURN format('SELECT record_id, present.document, present.stand_ins, present.place FROM (%s) present FULL JOIN (
    SELECT born.record_id, last.document, last.naming, last.stand_ins FROM tidemark.version born, LATERAL (
      SELECT * FROM tidemark.version WHERE record_id = born.record_id ORDER BY version DESC LIMIT 1) last
    WHERE born.subject = %L AND born.version = 1 AND last.removal IS NULL) known USING (record_id)
  WHERE present.document IS DISTINCT FROM known.document OR present.document IS NOT NULL AND (known.naming IS DISTINCT FROM %L
    OR present.stand_ins <> coalesce(known.stand_ins, (SELECT tidemark.unmarked_stand_ins())))'::text, (SELECT CASE WHEN (differences_sql.relation IS NULL) THEN 'SELECT NULL::text COLLATE "C" AS record_id, NULL::jsonb AS document, NULL::jsonb AS stand_ins, NULL::tid AS place WHERE false'::text ELSE format('SELECT record_id, tidemark.admitted_document(%1$L, record_id, document) AS document, place, CASE stand_ins WHEN ''{}'' THEN stand_ins
        ELSE tidemark.stand_ins_within(stand_ins, tidemark.admitted_document(%1$L, record_id, document)) END AS stand_ins
      FROM (SELECT %2$s AS record_id, own.document, r.ctid AS place,
          CASE WHEN current_setting(''tidemark.stood_in'', true) = ''on'' THEN %5$s ELSE ''{}'' END AS stand_ins
        FROM %4$s r, LATERAL (SELECT %3$s AS document OFFSET 0) own OFFSET 0) spelled OFFSET 0'::text, (differences_sql.t).subject, (layout_of.r).id, (layout_of.r).document, differences_sql.relation, tidemark.stand_ins_sql(tidemark.trigger_settings(differences_sql.t), differences_sql.relation, 'r'::text, 'own.document'::text)) END AS format FROM tidemark.layout_of(tidemark.trigger_settings(differences_sql.t), differences_sql.relation) layout_of(subject, r, new_row, old_row, has_parents, created_at, updated_at, set_dates, dates_on_insert, dates_on_update, dates_on_delete)), (t).subject, (SELECT n.present FROM tidemark.naming n WHERE (n.subject = (differences_sql.t).subject)));

CREATE OR REPLACE FUNCTION tidemark.document(r tidemark.notice)
 RETURNS jsonb
 LANGUAGE sql
 STABLE
AS $function$ SELECT jsonb_strip_nulls(jsonb_build_object('id', r.id, 'url', r.url, 'extra', r.extra, 'issuer', r.issuer, 'status', r.status, 'titles', nullif(r.titles, '{}'), 'topics', nullif(r.topics, '{}'), 'regions', nullif(r.regions, '{}'), 'provenance', nullif(r.provenance, '{}'), 'references', nullif(r."references", '{}'), 'notice_type', r.notice_type, 'related_ids', nullif(r.related_ids, '{}'), 'descriptions', nullif(r.descriptions, '{}'), 'published_at', tidemark.iso(r.published_at), 'contract_nature', r.contract_nature, 'estimated_value', nullif(r.estimated_value, '{}'), 'application_window', nullif(r.application_window, '{}'))) $function$;

CREATE OR REPLACE FUNCTION tidemark.document(r tidemark.subsidy)
 RETURNS jsonb
 LANGUAGE sql
 STABLE
AS $function$ SELECT jsonb_strip_nulls(jsonb_build_object('id', r.id, 'url', r.url, 'extra', r.extra, 'issuer', r.issuer, 'status', r.status, 'titles', nullif(r.titles, '{}'), 'topics', nullif(r.topics, '{}'), 'funding', nullif(r.funding, '{}'), 'regions', nullif(r.regions, '{}'), 'provenance', nullif(r.provenance, '{}'), 'references', nullif(r."references", '{}'), 'eligibility', nullif(r.eligibility, '{}'), 'descriptions', nullif(r.descriptions, '{}'), 'instrument_type', r.instrument_type, 'application_window', nullif(r.application_window, '{}'))) $function$;

CREATE OR REPLACE FUNCTION tidemark.document_shapes(own_shapes jsonb)
 RETURNS jsonb
 LANGUAGE sql
 IMMUTABLE
RETURN (('{"extra": "any", "references": ["string"]}'::jsonb || jsonb_set(own_shapes, '{related_ids}'::text[], '["record_id"]'::jsonb, false)) || '{"url": "string", "issuer": "string", "status": "string", "titles": {"*": "string"}, "topics": ["string"], "regions": ["string"], "provenance": {"fields": "any", "content_hash": "string", "first_seen_at": "instant", "last_checked_at": "instant"}, "descriptions": {"*": "string"}, "application_window": {"opens_at": "instant", "closes_at": "deadline", "deadlines": ["deadline"], "may_have_moved": "boolean"}}'::jsonb);

CREATE OR REPLACE FUNCTION tidemark.document_sql(columns tidemark.tracked_column[], alias text)
 RETURNS text
 LANGUAGE sql
 STABLE
AS $function$
  SELECT coalesce('(' || string_agg(fields, ' || ' ORDER BY part) || ')', '''{}''::jsonb') FROM (
    SELECT place / 50 AS part, format('jsonb_build_object(%s)', string_agg(
      format('%L, %s', c.field, tidemark.value_sql(tidemark.column_sql(c, alias), c.type)), ', ' ORDER BY place)) AS fields
    FROM generate_subscripts(columns, 1) place, unnest(columns[place:place]) c WHERE c.role = 'served' GROUP BY 1) parts
$function$;

CREATE OR REPLACE FUNCTION tidemark.empty_inbox(of_subject text)
 RETURNS void
 LANGUAGE plpgsql
AS $function$
BEGIN
  PERFORM tidemark.take_in_inbox();
  IF EXISTS (SELECT FROM tidemark.tracking WHERE subject = of_subject AND failure IS NOT NULL) THEN
    PERFORM tidemark.retry_inbox(), set_config('tidemark.taking_in', 'on', true);
    DELETE FROM tidemark.inbox WHERE subject = of_subject;
    UPDATE tidemark.tracking SET failure = NULL, fingerprint = '' WHERE subject = of_subject AND failure IS NOT NULL;
  END IF;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.end_comparison(of_subject text)
 RETURNS void
 LANGUAGE plpgsql
AS $function$
BEGIN
  PERFORM tidemark.lock_inbox();
  DELETE FROM tidemark.comparison WHERE subject = of_subject;
  DELETE FROM tidemark.difference WHERE subject = of_subject;
  DELETE FROM tidemark.overtaken WHERE subject = of_subject;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.erase_from_search()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
BEGIN
  IF TG_OP = 'INSERT' THEN
    WITH dropped AS (
      DELETE FROM tidemark.search_segment WHERE subject = NEW.subject AND (NEW.record_id IS NULL OR NEW.record_id = ANY (record_ids))
      RETURNING subject, record_ids, versions)
    INSERT INTO tidemark.search_queue (subject, record_ids, versions) TABLE dropped;
  ELSE
    UPDATE tidemark.search_queue SET record_ids = array_replace(record_ids, OLD.record_id, NEW.record_id)
    WHERE OLD.record_id = ANY (record_ids);
  END IF;
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.erase_listed()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
BEGIN
  IF NEW.fields IS NULL THEN
    DELETE FROM tidemark.edited_record WHERE record_id = NEW.record_id;
  ELSE
    UPDATE tidemark.edited_record e SET listed_hash = NULL, kept = '{}',
      -- It is empty if no source has listed the record, and must not gain the title that stands for an erased one.
      listed = CASE WHEN listed <> '{}' THEN tidemark.without_fields(NEW.subject, listed, NEW.fields) ELSE listed END,
      pinned = ARRAY(SELECT pin FROM unnest(pinned) pin WHERE NOT EXISTS (
        SELECT FROM unnest(NEW.fields) field WHERE starts_with(pin || '.', field || '.') OR starts_with(pin, field || '[')))
    WHERE e.record_id = ANY (CASE WHEN NEW.record_id IS NOT NULL THEN ARRAY[NEW.record_id] ELSE ARRAY(
      SELECT record_id FROM tidemark.edited_record JOIN tidemark.source s ON s.id = split_part(record_id, ':', 1)
      WHERE s.subject = NEW.subject) END);
  END IF;
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.erase_tenants()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
BEGIN
  IF TG_OP = 'UPDATE' THEN
    UPDATE tidemark.tenant_span SET record_id = NEW.record_id WHERE record_id = OLD.record_id;
  ELSIF NOT EXISTS (SELECT FROM tidemark.row_access, jsonb_array_elements(columns) c
      WHERE subject = NEW.subject AND (NEW.fields IS NULL OR c -> 'names' ?| NEW.fields)) THEN
    RETURN NULL;
  ELSIF NEW.record_id IS NULL THEN
    PERFORM tidemark.break_row_access(NEW.subject, format('its column was erased by erasure %s', NEW.id));
  ELSE
    DELETE FROM tidemark.tenant_version WHERE record_id = NEW.record_id;
    UPDATE tidemark.tenant_span t SET version = 0, move = CASE WHEN EXISTS (
      SELECT FROM tidemark.span s WHERE (s.record_id, s.seq) = (t.record_id, t.seq) AND s.content_hash IS NULL) THEN 'left' ELSE move END
    WHERE record_id = NEW.record_id;
  END IF;
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.erasures_of(subject_name text, wanted_id text)
 RETURNS SETOF tidemark.erasure
 LANGUAGE sql
 STABLE
AS $function$
  SELECT * FROM tidemark.erasure WHERE subject = subject_name AND record_id = wanted_id COLLATE "C"
  UNION ALL SELECT * FROM tidemark.erasure WHERE subject = subject_name AND record_id IS NULL
$function$;

CREATE OR REPLACE FUNCTION tidemark.find_table(tracking_id integer)
 RETURNS regclass
 LANGUAGE sql
 STABLE
RETURN (SELECT pg_trigger.tgrelid FROM pg_trigger WHERE ((pg_trigger.oid = ANY (ARRAY(SELECT pg_depend.objid FROM pg_depend WHERE ((pg_depend.classid = ('pg_trigger'::regclass)::oid) AND (pg_depend.refclassid = ('pg_proc'::regclass)::oid) AND (pg_depend.refobjid = ((SELECT to_regproc(format('tidemark.tracked_%s_capture'::text, find_table.tracking_id)) AS to_regproc))::oid))))) AND (pg_trigger.tgname = 'tidemark_write'::name) AND (pg_trigger.tgparentid = (0)::oid)) ORDER BY pg_trigger.oid LIMIT 1);

CREATE OR REPLACE FUNCTION tidemark.fingerprint(t tidemark.tracking, relation regclass)
 RETURNS text
 LANGUAGE sql
 STABLE
AS $function$
  WITH served AS (SELECT * FROM tidemark.columns_of(t, relation) WHERE role = 'served'),
  triggers AS (SELECT * FROM tidemark.own_triggers(t.id) WHERE is_capture)
  SELECT concat_ws(' ', md5(concat(string_agg(state, ' ' ORDER BY state))), tidemark.types_fingerprint(t, relation)) FROM (
    -- TRUNCATE gives a table a new file.
    SELECT concat(oid, CASE WHEN oid NOT IN (SELECT target FROM triggers WHERE name = 'tidemark_truncate') THEN ':' || relfilenode END)
    FROM tidemark.tree(relation)
    UNION ALL SELECT state FROM triggers
    UNION ALL SELECT tidemark.key_index(t, relation)::text
    UNION ALL SELECT concat_ws(':', field, key_position, a.xmin, (SELECT xmin FROM pg_attrdef WHERE is_generated AND (adrelid, adnum) = (relation, number)))
      FROM served JOIN pg_attribute a ON (attrelid, attnum) = (relation, number)) catalog (state)
$function$;

CREATE OR REPLACE FUNCTION tidemark.finish_redactions(subject_name text)
 RETURNS void
 LANGUAGE plpgsql
AS $function$
BEGIN
  WHILE tidemark.continue_redaction(subject_name) LOOP END LOOP;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.follow_access_columns()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
DECLARE
  ruled record;
  present tidemark.tracked_column;
  names text[];
BEGIN
  FOR ruled IN SELECT c -> 'names' ->> 0 AS field, ARRAY(SELECT jsonb_array_elements_text(c -> 'names')) AS names, place
    FROM tidemark.row_access, jsonb_array_elements(columns) WITH ORDINALITY listed (c, place)
    WHERE subject = NEW.subject AND problem IS NULL
  LOOP
    SELECT later.* INTO present FROM jsonb_populate_recordset(NULL::tidemark.tracked_column, OLD.columns) earlier
    JOIN jsonb_populate_recordset(NULL::tidemark.tracked_column, NEW.columns) later
      ON CASE WHEN OLD.numbered_in = NEW.numbered_in THEN later.number = earlier.number ELSE later.field = earlier.field END
    WHERE earlier.field = ruled.field AND later.role = 'served';
    names := present.field || array_remove(ruled.names, present.field);
    IF present.field IS NULL THEN
      PERFORM tidemark.break_row_access(NEW.subject, format('its column %s was dropped or is no longer served', ruled.field));
    ELSIF EXISTS (SELECT FROM jsonb_populate_recordset(NULL::tidemark.tracked_column, NEW.columns) other
        WHERE other.number <> present.number AND other.role = 'served' AND other.field = ANY (names)) THEN
      PERFORM tidemark.break_row_access(NEW.subject, format('another column has taken a name that its column %s had', present.field));
    ELSIF names <> ruled.names THEN
      PERFORM set_config('tidemark.redacting', 'on', true);
      UPDATE tidemark.row_access SET columns = jsonb_set(columns, ARRAY[(ruled.place - 1)::text, 'names'], to_jsonb(names))
      WHERE subject = NEW.subject;
    END IF;
  END LOOP;
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.follow_last_version()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
BEGIN
  SELECT nullif(greatest(NEW.recorded_at, counts_from, recorded_at), NEW.recorded_at), naming, stand_ins
  INTO NEW.counts_from, NEW.naming, NEW.stand_ins
  FROM tidemark.version WHERE record_id = NEW.record_id AND version = NEW.version - 1;
  RETURN NEW;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.follow_names()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
DECLARE
  known tidemark.naming := (SELECT n FROM tidemark.naming n WHERE subject = NEW.subject);
  followed_names jsonb;
  has_new_name boolean;
BEGIN
  SELECT coalesce(jsonb_object_agg(field, names) FILTER (WHERE names <> '[]'), '{}'), bool_or(is_new)
  INTO followed_names, has_new_name FROM (
    SELECT later.field, is_new, coalesce(known.earlier_names -> earlier.field, '[]') || CASE WHEN is_new
      THEN jsonb_build_object('until', coalesce(known.present, 0), 'fields', array_remove(ARRAY[earlier.field], NULL)) ELSE '[]' END AS names
    FROM jsonb_populate_recordset(NULL::tidemark.tracked_column, NEW.columns) later
    LEFT JOIN jsonb_populate_recordset(NULL::tidemark.tracked_column, OLD.columns) earlier ON earlier.role = 'served'
      AND CASE WHEN OLD.numbered_in = NEW.numbered_in THEN later.number = earlier.number ELSE later.name = earlier.name END,
    LATERAL (SELECT later.field IS DISTINCT FROM earlier.field AS is_new) compared
    WHERE later.role = 'served') followed;
  INSERT INTO tidemark.naming
  VALUES (NEW.subject, CASE WHEN has_new_name THEN coalesce(known.present, 0) + 1 ELSE known.present END, followed_names)
  ON CONFLICT (subject) DO UPDATE SET present = excluded.present, earlier_names = excluded.earlier_names;
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.follow_renames()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
BEGIN
  INSERT INTO tidemark.former_field SELECT NEW.subject, field, unnest(former_fields)
  FROM jsonb_populate_recordset(NULL::tidemark.tracked_column, NEW.columns) ON CONFLICT DO NOTHING;
  PERFORM set_config('tidemark.redacting', 'on', true);
  UPDATE tidemark.erasure e SET fields = e.fields || ARRAY(
    SELECT later.field FROM jsonb_populate_recordset(NULL::tidemark.tracked_column, OLD.columns) earlier
    JOIN jsonb_populate_recordset(NULL::tidemark.tracked_column, NEW.columns) later USING (number)
    WHERE earlier.field = ANY (e.fields) AND earlier.field = ANY (later.former_fields) AND later.field <> ALL (e.fields))
  WHERE e.subject = NEW.subject AND e.fields IS NOT NULL AND e.lifted_at IS NULL;
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.forget_links(places tid[])
 RETURNS void
 LANGUAGE sql
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
AS $function$ DELETE FROM tidemark.link_write WHERE ctid = ANY (places) $function$;

CREATE OR REPLACE FUNCTION tidemark.forget_tenants(subject_name text)
 RETURNS void
 LANGUAGE sql
AS $function$
  DELETE FROM tidemark.tenant_version WHERE record_id >= subject_name || ':' AND record_id < subject_name || ';';
  DELETE FROM tidemark.tenant_span WHERE record_id >= subject_name || ':' AND record_id < subject_name || ';';
$function$;

CREATE OR REPLACE FUNCTION tidemark.has_erasures(subject_name text)
 RETURNS boolean
 LANGUAGE sql
 STABLE
RETURN (EXISTS (SELECT FROM tidemark.erasure WHERE ((erasure.subject = has_erasures.subject_name) AND (erasure.lifted_at IS NULL))));

CREATE OR REPLACE FUNCTION tidemark.has_history(source_id text)
 RETURNS boolean
 LANGUAGE sql
RETURN (EXISTS (SELECT FROM tidemark.version WHERE ((version.record_id > (has_history.source_id || (':'::text COLLATE "C"))) AND (version.record_id < (has_history.source_id || (';'::text COLLATE "C"))))));

CREATE OR REPLACE FUNCTION tidemark.has_notes()
 RETURNS boolean
 LANGUAGE plpgsql
 STABLE
 SET enable_seqscan TO 'off'
 SET enable_bitmapscan TO 'off'
 SET jit TO 'off'
AS $function$
BEGIN
  RETURN EXISTS (SELECT FROM tidemark.waiting_note);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.has_row_security(relation regclass)
 RETURNS boolean
 LANGUAGE plpgsql
 STABLE
AS $function$
BEGIN
  RETURN (SELECT relrowsecurity FROM pg_class WHERE oid = relation);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.has_spelled(flag regclass)
 RETURNS boolean
 LANGUAGE sql
RETURN (pg_sequence_last_value(flag) IS NOT NULL);

CREATE OR REPLACE FUNCTION tidemark.hold_history(subject_name text)
 RETURNS void
 LANGUAGE plpgsql
AS $function$
BEGIN
  PERFORM tidemark.lock_inbox();
  PERFORM tidemark.begin_redaction(subject_name, drops_caches => false);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.id_sql(subject text, columns tidemark.tracked_column[], alias text)
 RETURNS text
 LANGUAGE sql
 STABLE
AS $function$
  SELECT format('(%L || %s) COLLATE "C"', subject || ':', CASE
    WHEN count(*) > 1
      THEN format('tidemark.spell_key(array_to_json(ARRAY[%s])::text, true)', string_agg(part, ', ' ORDER BY key_position))
    WHEN bool_and(kind IN ('int2', 'int4', 'int8', 'uuid')) THEN min(part)
    ELSE format('tidemark.spell_key(%s, false)', min(part)) END)
  FROM unnest(columns) c, tidemark.base_type(c.type), tidemark.column_sql(c, alias) value,
    format(CASE WHEN kind IN ('int2', 'int4', 'int8', 'uuid', 'text', 'varchar') THEN '%s::text COLLATE "C"'
      ELSE '(to_jsonb(%2$s) #>> ''{}'') COLLATE "C"' END, value, tidemark.value_sql(value, c.type)) part
  WHERE key_position IS NOT NULL
$function$;

CREATE OR REPLACE FUNCTION tidemark.inbox_stamp()
 RETURNS text
 LANGUAGE sql
 STABLE
RETURN ((((date_part('epoch'::text, pg_postmaster_start_time()))::bigint)::text || ' '::text) || (('tidemark.inbox'::regclass)::oid)::text);

CREATE OR REPLACE FUNCTION tidemark.index_redacted()
 RETURNS trigger
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
AS $function$
DECLARE
  redacted record;
BEGIN
  FOR redacted IN
    SELECT subject, array_agg(DISTINCT record_id) AS ids FROM (
      SELECT subject, record_id FROM (SELECT 1 AS side, * FROM old_versions UNION ALL SELECT -1, * FROM new_versions) v,
        LATERAL (SELECT DISTINCT unnest(fields) AS field FROM tidemark.past_index WHERE subject = v.subject) indexed
      WHERE strpos(subject, '.') > 0 GROUP BY subject, record_id, version, removal, field, document -> field HAVING sum(side) <> 0) changed
    GROUP BY subject
  LOOP
    DELETE FROM tidemark.past_entry WHERE record_id = ANY (redacted.ids);
    PERFORM tidemark.index_versions(redacted.subject, redacted.ids, array_fill(1, ARRAY[cardinality(redacted.ids)]));
  END LOOP;
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.index_versions(of_subject text, ids text[], firsts integer[], only_indexes integer[] DEFAULT NULL::integer[])
 RETURNS void
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET enable_bitmapscan TO 'off'
 SET enable_hashjoin TO 'off'
 SET enable_mergejoin TO 'off'
 SET jit TO 'off'
 SET work_mem TO '32MB'
AS $function$
DECLARE
  entries text := (SELECT string_agg(format('(%s, %L, %s)', id, last_record_id, entry_sql), ', ')
    FROM tidemark.past_index WHERE subject = of_subject AND (id = ANY (only_indexes)) IS NOT FALSE);
BEGIN
  IF entries IS NULL THEN
    RETURN;
  END IF;
  EXECUTE format($code$
    WITH placed AS MATERIALIZED (
      SELECT v.record_id, i.index_id, v.version, v.version >= due.first AS is_due, coalesce(v.counts_from, v.recorded_at) AS since,
        CASE WHEN v.removal IS NULL THEN hashtextextended(i.term COLLATE "C", i.index_id) END AS term, i.number, i.text
      FROM unnest($1, $2) due (id, first),
        LATERAL (SELECT * FROM tidemark.version WHERE record_id = due.id COLLATE "C" AND version >= due.first - 1 OFFSET 0) v,
        LATERAL (VALUES %s) i (index_id, reached, term, number, text)
      WHERE i.reached IS NULL OR v.record_id <= i.reached
    ), moves AS MATERIALIZED (
      SELECT *, lead(since, 1, 'infinity') OVER by_row AS until, row_number() OVER by_row = 1 AS is_first FROM (
        SELECT *, (term, number, text) IS DISTINCT FROM (lag(term) OVER by_row, lag(number) OVER by_row, lag(text) OVER by_row) AS is_move
        FROM placed WINDOW by_row AS (PARTITION BY record_id, index_id ORDER BY version)) compared
      WHERE is_due AND is_move WINDOW by_row AS (PARTITION BY record_id, index_id ORDER BY version ROWS UNBOUNDED PRECEDING)
    ), ended AS (
      UPDATE tidemark.past_entry e SET until = lasting.until, bucket = tidemark.bucket_of(e.since, lasting.until) FROM (
        SELECT last.place, m.since AS until FROM moves m, LATERAL (SELECT ctid AS place, until FROM tidemark.past_entry
          WHERE record_id = m.record_id AND index_id = m.index_id AND version < m.version ORDER BY version DESC LIMIT 1) last
        WHERE m.is_first AND m.version > 1 AND last.until = 'infinity' OFFSET 0) lasting
      WHERE e.ctid = lasting.place
    )
    INSERT INTO tidemark.past_entry (term, bucket, since, until, index_id, version, record_id, number, text)
    SELECT term, CASE until WHEN 'infinity' THEN 0 ELSE tidemark.bucket_of(since, until) END, since, until, index_id, version, record_id, number, text
    FROM moves WHERE term IS NOT NULL AND since < until
      -- A redaction that these versions set off has entered them already.
      AND (version = 1 AND $3 OR NOT EXISTS (SELECT FROM tidemark.past_entry e
        WHERE (e.record_id, e.index_id, e.version) = (moves.record_id, moves.index_id, moves.version) OFFSET 0))
  $code$, entries) USING ids, firsts, only_indexes IS NOT NULL;
END $function$;

CREATE OR REPLACE PROCEDURE tidemark.install_edits(IN subject text)
 LANGUAGE plpgsql
AS $procedure$
BEGIN
  -- Triggers fire in order of name, so a removal is still the last version when these do.
  EXECUTE format($code$
    CREATE TRIGGER keep_status_insert AFTER INSERT ON tidemark.%1$I REFERENCING NEW TABLE AS written
      WHEN (%2$s) EXECUTE FUNCTION tidemark.keep_listed_status();
    CREATE TRIGGER keep_status_update AFTER UPDATE ON tidemark.%1$I FOR EACH ROW
      WHEN (NEW.declared_status IS DISTINCT FROM OLD.declared_status AND %2$s) EXECUTE FUNCTION tidemark.keep_listed_status();
    -- Named to fire before `normalise`, which derives closes_at.
    CREATE TRIGGER check_closes_at BEFORE UPDATE OF application_window ON tidemark.%1$I FOR EACH ROW
      WHEN (NEW.application_window -> 'deadlines' = OLD.application_window -> 'deadlines'
        AND NEW.application_window -> 'closes_at' <> OLD.application_window -> 'closes_at' AND %2$s)
      EXECUTE FUNCTION tidemark.check_closes_at();
    ALTER TABLE tidemark.%1$I ENABLE ALWAYS TRIGGER keep_status_insert, ENABLE ALWAYS TRIGGER keep_status_update,
      ENABLE ALWAYS TRIGGER check_closes_at;
  $code$, subject, $$coalesce(current_setting('tidemark.cause', true), '') IN ('', 'revert')$$);
END $procedure$;

CREATE OR REPLACE PROCEDURE tidemark.install_search(IN subject text)
 LANGUAGE plpgsql
AS $procedure$
BEGIN
  -- Compressing an ordinary row would cost more than the space is worth.
  EXECUTE format('ALTER TABLE tidemark.%1$I SET (toast_tuple_target = 8160); CREATE INDEX %1$s_source ON tidemark.%1$I (source)', subject);
END $procedure$;

CREATE OR REPLACE PROCEDURE tidemark.install_subject(IN subject text, IN own_shapes jsonb)
 LANGUAGE plpgsql
AS $procedure$
DECLARE
  shapes jsonb := tidemark.document_shapes(own_shapes);
  document_fields text;
  defaulting text;
  conforming text;
  same_content text;
BEGIN
  IF to_regproc(format('tidemark.%s_prepare', subject)) IS NULL THEN
    INSERT INTO tidemark.subject (name, public) VALUES (subject, true);
    EXECUTE format('CREATE INDEX %1$s_due ON tidemark.%1$I (due_at) WHERE due_at IS NOT NULL', subject);
  END IF;

  SELECT
    string_agg(format('%L, ' || CASE jsonb_typeof(shape)
      WHEN 'string' THEN CASE shape WHEN '"instant"' THEN 'tidemark.iso(r.%1$I)' ELSE 'r.%1$I' END
      ELSE 'nullif(r.%1$I, ''{}'')' END, field), ', '),
    string_agg(format('NEW.%1$I := coalesce(NEW.%1$I, ''{}'');', field), E'\n') FILTER (WHERE jsonb_typeof(shape) <> 'string'),
    string_agg(format('IF NEW.%1$I IS DISTINCT FROM OLD.%1$I THEN NEW.%1$I := %2$s; END IF;', field, format(
      CASE WHEN jsonb_typeof(shape) = 'object' THEN 'coalesce(%s, ''{}'')'
        WHEN jsonb_typeof(shape) = 'array' THEN 'ARRAY(SELECT jsonb_array_elements_text(%s))'
        WHEN shape IN ('"any"', '"any_or_empty"') THEN '%s'
        ELSE '%s #>> ''{}''' END,
      format('tidemark.conform(%1$L, to_jsonb(NEW.%1$I), %2$L, split_part(NEW.id, '':'', 1))', field, shape))), E'\n'),
    -- Column by column, which is quicker than making two documents.
    string_agg(format(CASE field
      WHEN 'eligibility' THEN 'tidemark.content(jsonb_build_object(%1$L, NEW.%1$I)) = tidemark.content(jsonb_build_object(%1$L, OLD.%1$I))'
      ELSE 'NEW.%1$I IS NOT DISTINCT FROM OLD.%1$I' END, field), ' AND ') FILTER (WHERE field <> 'provenance')
  INTO document_fields, defaulting, conforming, same_content
  FROM jsonb_each(shapes) AS fields (field, shape);

  EXECUTE format($code$
    -- A writer that gives no status declares none.
    ALTER TABLE tidemark.%1$I ALTER status DROP DEFAULT, ALTER declared_status DROP DEFAULT, ALTER declared_status DROP NOT NULL;

    CREATE OR REPLACE FUNCTION tidemark.document(r tidemark.%1$I) RETURNS jsonb LANGUAGE sql STABLE
    AS $$ SELECT jsonb_strip_nulls(jsonb_build_object('id', r.id, %2$s)) $$;

    -- Does for a SQL writer what the importer does before it writes.
    CREATE OR REPLACE FUNCTION tidemark.%1$s_normalise() RETURNS trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off SET extra_float_digits = 1 AS $$
    DECLARE
      written_at timestamptz := tidemark.write_time();
    BEGIN
      IF TG_OP = 'INSERT' THEN
        NEW.id := tidemark.conform_id(NEW.id);
      ELSIF NEW.id <> OLD.id THEN
        RAISE 'id: is stable for life. Insert the new record and delete the old one.' USING ERRCODE = 'check_violation';
      END IF;
      IF TG_OP = 'INSERT' OR NEW.status IS DISTINCT FROM OLD.status THEN
        NEW.declared_status := nullif(lower(tidemark.clean_text(NEW.status) COLLATE "C"), '');
      END IF;
      %4$s
      IF tidemark.document(NEW) IS DISTINCT FROM tidemark.document(OLD) THEN
        PERFORM tidemark.check_size(tidemark.document(NEW));
        NEW.listed_hash := NULL;
      ELSIF NEW.declared_status IS DISTINCT FROM OLD.declared_status THEN
        NEW.listed_hash := NULL;
      END IF;

      IF TG_OP = 'UPDATE' AND (NEW.status, NEW.declared_status, NEW.application_window)
            IS NOT DISTINCT FROM (OLD.status, OLD.declared_status, OLD.application_window)
          AND (tidemark.changes_at(OLD.status, OLD.application_window) <= written_at) IS NOT TRUE THEN
        RETURN NEW;
      END IF;
      IF NEW.application_window <> '{}' THEN
        -- A transaction that began before the last version must not undo the dates that have passed since.
        written_at := greatest(written_at,
          (SELECT valid_from FROM tidemark.version WHERE record_id = NEW.id ORDER BY version DESC LIMIT 1));
        NEW.application_window := tidemark.window_at(NEW.application_window, written_at);
      END IF;
      NEW.status := tidemark.status_at(NEW.declared_status, NEW.application_window, written_at);
      -- ON CONFLICT reads this row as `excluded`, and setting a status from it must not declare what only the dates say.
      IF TG_OP = 'INSERT' AND NEW.application_window <> '{}' THEN
        IF EXISTS (SELECT FROM tidemark.%1$I WHERE id = NEW.id) THEN
          NEW.status := tidemark.status_at(NEW.declared_status, NEW.application_window, '-infinity');
        END IF;
      END IF;
      IF (NEW.status, NEW.application_window) IS DISTINCT FROM (OLD.status, OLD.application_window) THEN
        -- Only the clock knows how long before a deadline closing_soon is due.
        NEW.due_at := CASE WHEN NEW.status = 'open' AND NEW.application_window ? 'closes_at' THEN 'epoch'
          ELSE tidemark.changes_at(NEW.status, NEW.application_window) END;
      END IF;
      RETURN NEW;
    END $$;

    CREATE OR REPLACE FUNCTION tidemark.%1$s_prepare() RETURNS trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    BEGIN
      %3$s
      -- The write follows the versions that passed dates are about to get.
      IF TG_OP = 'UPDATE' AND tidemark.changes_at(OLD.status, OLD.application_window) <= tidemark.settled_through() THEN
        SELECT * INTO OLD.status, OLD.application_window, OLD.updated_at
        FROM tidemark.passed_dates(OLD.status, OLD.application_window, OLD.updated_at) ORDER BY valid_from DESC LIMIT 1;
      END IF;
      NEW.updated_at := CASE
        WHEN TG_OP = 'UPDATE' AND %9$s THEN OLD.updated_at
        -- Only a row that this transaction has changed, or that a SQL writer has deleted, can return.
        ELSE coalesce(CASE WHEN TG_OP = 'INSERT' AND tidemark.setting('cause') IS NULL OR OLD.updated_at >= tidemark.write_time()
          THEN tidemark.kept_update_time(NEW.id, tidemark.document(NEW)) END,
          greatest(tidemark.write_time(), OLD.updated_at)) END;
      RETURN NEW;
    END $$;

    -- Plans outlive the table sizes they were made for, so every join is held to an index look-up.
    CREATE OR REPLACE FUNCTION tidemark.%1$s_version() RETURNS trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
    BEGIN
      IF TG_OP = 'INSERT' THEN
        PERFORM tidemark.admit(source, %1$L) FROM (SELECT DISTINCT source FROM written) sources;
      ELSIF TG_OP = 'UPDATE' THEN
        PERFORM %6$s replaced WHERE %7$s;
      ELSE
        PERFORM %6$s written WHERE %7$s;
        DELETE FROM tidemark.absence WHERE record_id = ANY (ARRAY(SELECT id FROM written));
      END IF;
      %5$s
      RETURN NULL;
    END $$;

    -- Row triggers fire in order of name. Only this one can tell that an UPDATE names the status that a record has.
    CREATE OR REPLACE TRIGGER declare_status BEFORE UPDATE OF status ON tidemark.%1$I FOR EACH ROW
      WHEN (%8$s AND NEW.status = OLD.status AND NEW.declared_status IS NOT DISTINCT FROM OLD.declared_status)
      EXECUTE FUNCTION tidemark.declare_status();
    CREATE OR REPLACE TRIGGER normalise BEFORE INSERT OR UPDATE ON tidemark.%1$I
      FOR EACH ROW WHEN (%8$s) EXECUTE FUNCTION tidemark.%1$s_normalise();
    CREATE OR REPLACE TRIGGER prepare BEFORE INSERT OR UPDATE ON tidemark.%1$I
      FOR EACH ROW EXECUTE FUNCTION tidemark.%1$s_prepare();
    CREATE OR REPLACE TRIGGER version_insert AFTER INSERT ON tidemark.%1$I
      REFERENCING NEW TABLE AS written EXECUTE FUNCTION tidemark.%1$s_version();
    CREATE OR REPLACE TRIGGER version_update AFTER UPDATE ON tidemark.%1$I
      REFERENCING OLD TABLE AS replaced NEW TABLE AS written EXECUTE FUNCTION tidemark.%1$s_version();
    CREATE OR REPLACE TRIGGER version_delete AFTER DELETE ON tidemark.%1$I
      REFERENCING OLD TABLE AS written EXECUTE FUNCTION tidemark.%1$s_version();
    CREATE OR REPLACE TRIGGER refuse_truncate BEFORE TRUNCATE ON tidemark.%1$I
      EXECUTE FUNCTION tidemark.refuse('it would leave no history; use DELETE');

    -- Bulk loaders turn ordinary triggers off with session_replication_role.
    ALTER TABLE tidemark.%1$I ENABLE ALWAYS TRIGGER declare_status, ENABLE ALWAYS TRIGGER normalise,
      ENABLE ALWAYS TRIGGER prepare, ENABLE ALWAYS TRIGGER version_insert, ENABLE ALWAYS TRIGGER version_update,
      ENABLE ALWAYS TRIGGER version_delete, ENABLE ALWAYS TRIGGER refuse_truncate;
  $code$, subject, document_fields, defaulting, conforming,
    tidemark.versioning_code(
      subject,
      format('SELECT written.id, present.document, written.declared_status FROM written LEFT JOIN LATERAL (
        SELECT tidemark.document(r) AS document FROM tidemark.%I r WHERE r.id = written.id OFFSET 0) present ON true', subject),
      'tidemark.content(touched.document) = tidemark.content(last.document)'),
    'tidemark.append_passed_dates(array_agg(id)) FROM',
    'tidemark.changes_at(status, application_window) <= (SELECT tidemark.settled_through())',
    -- Not tidemark.setting, which Postgres would inline anew for every statement.
    $$coalesce(current_setting('tidemark.cause', true), '') = ''$$,
    same_content);
END $procedure$;

CREATE OR REPLACE FUNCTION tidemark.is_assigned(rule tidemark.row_access, id text)
 RETURNS boolean
 LANGUAGE sql
 IMMUTABLE
RETURN (((rule).problem IS NULL) AND (((rule).last_record_id IS NULL) OR ((id COLLATE "C") <= (rule).last_record_id)));

CREATE OR REPLACE FUNCTION tidemark.is_hash_of(spelled jsonb, value anyelement)
 RETURNS boolean
 LANGUAGE plpgsql
 STABLE
AS $function$
BEGIN
  IF spelled @? 'strict $ ? (@ like_regex "^sha256:[0-9a-f]{64}$")' THEN
    RETURN octet_length(btrim(value::text, E' \t\r\n')) > 1000;
  END IF;
  RETURN false;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.is_pruned(seq bigint)
 RETURNS boolean
 LANGUAGE sql
 STABLE
RETURN (seq <= (SELECT feed.base_seq FROM tidemark.feed));

CREATE OR REPLACE FUNCTION tidemark.is_restored(t tidemark.tracking)
 RETURNS boolean
 LANGUAGE sql
 STABLE
RETURN (((t).missed IS NULL) AND (COALESCE((t).fingerprint, ''::text) <> ''::text) AND (((t).fingerprint = 'restored'::text) OR (split_part((t).numbered_in, ' '::text, 2) <> (('tidemark.tracking'::regclass)::oid)::text)));

CREATE OR REPLACE FUNCTION tidemark.is_stale(t tidemark.tracking, relation regclass)
 RETURNS boolean
 LANGUAGE sql
 STABLE
RETURN (((t).missed IS NOT NULL) OR ((t).fingerprint IS DISTINCT FROM tidemark.fingerprint(t, relation)) OR tidemark.may_be_emptied((t).subject, relation) OR (EXISTS (SELECT FROM tidemark.comparison WHERE ((comparison.subject = (is_stale.t).subject) AND comparison.is_mending))));

CREATE OR REPLACE FUNCTION tidemark.is_uncommitted(xact xid8, recorded_at timestamp with time zone)
 RETURNS boolean
 LANGUAGE sql
 STABLE
RETURN ((xact = pg_current_xact_id()) AND (recorded_at = tidemark.transaction_start()));

CREATE OR REPLACE FUNCTION tidemark.is_wake_due()
 RETURNS boolean
 LANGUAGE sql
RETURN (((date_part('epoch'::text, clock_timestamp()) * (200)::double precision))::bigint IS DISTINCT FROM pg_sequence_last_value('tidemark.last_wake'::regclass));

CREATE OR REPLACE FUNCTION tidemark.iso(instant timestamp with time zone)
 RETURNS text
 LANGUAGE sql
 STABLE
RETURN to_char((instant AT TIME ZONE 'UTC'::text), 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'::text);

CREATE OR REPLACE FUNCTION tidemark.keep_dates(id text, row_dates timestamp with time zone[], hash bigint)
 RETURNS timestamp with time zone[]
 LANGUAGE plpgsql
AS $function$
BEGIN
  INSERT INTO tidemark.deleted_row (record_id, dates, content_hash)
  SELECT id, row_dates, hash WHERE id IS NOT NULL AND set_config('tidemark.deleted', 'on', true) = 'on' ON CONFLICT DO NOTHING;
  RETURN row_dates;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.keep_deadlines(read_nonce text, keeps boolean, subjects text[])
 RETURNS void
 LANGUAGE plpgsql
 SET jit TO 'off'
AS $function$
DECLARE
  state tidemark.matching;
  subject_name text;
  ids text[];
BEGIN
  UPDATE tidemark.matching SET keeps_deadlines = keeps, nonce = tidemark.new_nonce() WHERE nonce = read_nonce RETURNING * INTO state;
  IF FOUND AND NOT keeps THEN
    DELETE FROM tidemark.matching_deadline;
  ELSIF FOUND THEN
    FOREACH subject_name IN ARRAY subjects LOOP
      -- A record that was written since may have had another deadline then.
      EXECUTE format($code$SELECT ARRAY(SELECT id FROM tidemark.%I WHERE closes_at >= tidemark.iso($1)
        UNION SELECT record_id FROM tidemark.event WHERE seq > $2 AND subject = $3
        UNION SELECT queued COLLATE "C" FROM tidemark.pending, unnest(record_ids) queued
          WHERE split_part(queued, ':', 1) IN (SELECT id FROM tidemark.source WHERE subject = $3))$code$, subject_name)
      INTO ids USING state.at, state.seq, subject_name;
      PERFORM tidemark.note_deadlines(ids, state.seq, state.at);
    END LOOP;
  END IF;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.keep_digits(value jsonb)
 RETURNS jsonb
 LANGUAGE plpgsql
 STABLE STRICT
AS $function$
BEGIN
  IF value::text !~ '[0-9.]{16}' THEN
    RETURN value;
  END IF;
  CASE jsonb_typeof(value)
    WHEN 'object' THEN
      RETURN (SELECT jsonb_object_agg(name, tidemark.keep_digits(item)) FROM jsonb_each(value) items (name, item));
    WHEN 'array' THEN
      RETURN (SELECT jsonb_agg(tidemark.keep_digits(item) ORDER BY place)
              FROM jsonb_array_elements(value) WITH ORDINALITY items (item, place));
    WHEN 'number' THEN
      IF abs(value::numeric) BETWEEN 1e-300 AND 1e300 OR value::numeric = 0 THEN
        IF value::float8::text::numeric = value::numeric THEN
          RETURN value;
        END IF;
      END IF;
      RETURN to_jsonb(trim_scale(value::numeric)::text);
    ELSE
      RETURN value;
  END CASE;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.keep_listed_status()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'pg_catalog', 'pg_temp'
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
AS $function$
BEGIN
  IF TG_OP = 'UPDATE' THEN
    INSERT INTO tidemark.edited_record (record_id, listed_status) VALUES (OLD.id, OLD.declared_status) ON CONFLICT DO NOTHING;
  ELSE
    INSERT INTO tidemark.edited_record (record_id, listed_status)
    SELECT written.id, last.declared_status FROM written,
      LATERAL (SELECT removal, declared_status FROM tidemark.version WHERE record_id = written.id ORDER BY version DESC LIMIT 1) last
    WHERE last.removal IS NOT NULL AND last.declared_status IS DISTINCT FROM written.declared_status
    ON CONFLICT DO NOTHING;
  END IF;
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.kept_update_time(id text, returning_as jsonb)
 RETURNS timestamp with time zone
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
AS $function$
BEGIN
  RETURN (SELECT updated_at FROM (
      SELECT * FROM tidemark.version WHERE record_id = id COLLATE "C" AND NOT tidemark.is_uncommitted(xact, recorded_at)
      ORDER BY version DESC LIMIT 1) last
    WHERE removal IS NULL AND tidemark.content(document) = tidemark.content(returning_as));
END $function$;

CREATE OR REPLACE FUNCTION tidemark.key_index(t tidemark.tracking, relation regclass)
 RETURNS oid
 LANGUAGE sql
 STABLE
AS $function$
  SELECT index FROM tidemark.keys_of(relation),
    (SELECT array_agg(number) AS key FROM tidemark.columns_of(t, relation) WHERE key_position IS NOT NULL) chosen
  WHERE numbers @> key AND numbers <@ key
    AND cardinality(key) = (SELECT count(c ->> 'key_position') FROM jsonb_array_elements(t.columns) c)
  LIMIT 1
$function$;

CREATE OR REPLACE FUNCTION tidemark.key_parts(columns jsonb, property text)
 RETURNS text[]
 LANGUAGE sql
 IMMUTABLE
RETURN ARRAY(SELECT (c.value ->> key_parts.property) FROM jsonb_array_elements(key_parts.columns) c(value) WHERE ((c.value ->> 'key_position'::text) IS NOT NULL) ORDER BY (c.value -> 'key_position'::text));

CREATE OR REPLACE FUNCTION tidemark.keys_of(relation regclass)
 RETURNS TABLE(index oid, numbers smallint[])
 LANGUAGE sql
 STABLE
AS $function$
  SELECT i.indexrelid, key.numbers
  FROM pg_index i, LATERAL (SELECT (i.indkey::smallint[])[0:i.indnkeyatts - 1] AS numbers) key
  WHERE i.indrelid = relation AND i.indisunique AND i.indisvalid AND i.indimmediate AND i.indpred IS NULL AND i.indexprs IS NULL
    AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = relation AND attnum = ANY (key.numbers) AND NOT attnotnull)
  ORDER BY i.indisprimary DESC, i.indnkeyatts, i.indexrelid
$function$;

CREATE OR REPLACE FUNCTION tidemark.last_imported(id text)
 RETURNS SETOF tidemark.version
 LANGUAGE sql
 STABLE ROWS 1
AS $function$
  SELECT * FROM tidemark.version v
  WHERE v.record_id = id COLLATE "C" AND v.removal IS NULL AND (v.cause = 'import' OR v.cause = 'api' AND (
    SELECT earlier.removal IS NOT NULL AND tidemark.without_clock(earlier.document) = tidemark.without_clock(v.document)
    FROM tidemark.version earlier WHERE earlier.record_id = v.record_id AND earlier.version = v.version - 1) IS NOT TRUE)
  ORDER BY v.version DESC LIMIT 1
$function$;

CREATE OR REPLACE FUNCTION tidemark.layout_of(settings jsonb, target regclass)
 RETURNS tidemark.layout
 LANGUAGE plpgsql
 IMMUTABLE
 SET search_path TO 'pg_catalog', 'pg_temp'
AS $function$
DECLARE
  t tidemark.tracking := jsonb_populate_record(NULL::tidemark.tracking, settings);
  relation regclass := tidemark.tracked_root(t.id, target);
  columns tidemark.tracked_column[] := ARRAY(SELECT c FROM tidemark.columns_of(t, relation) c);
  created record := tidemark.date_column(columns, 'created_at', 'NEW');
  updated record := tidemark.date_column(columns, 'updated_at', 'NEW');
  layout tidemark.layout;
  changed text;
BEGIN
  IF relation IS NULL THEN
    RETURN NULL;
  END IF;
  layout.subject := t.subject;
  layout.r := tidemark.row_sql_of(t, columns, 'r');
  layout.new_row := tidemark.row_sql_of(t, columns, 'NEW');
  layout.old_row := tidemark.row_sql_of(t, columns, 'OLD');
  layout.has_parents := t.columns @> '[{"dates_parent": true}]';
  layout.created_at := created.name;
  layout.updated_at := updated.name;
  layout.set_dates := concat_ws(' ', created.assignment, updated.assignment);

  SELECT coalesce(string_agg(tidemark.differ_sql(tidemark.column_sql(c, 'NEW'), tidemark.column_sql(c, 'OLD'), c.type), ' OR '), 'false')
  INTO changed FROM unnest(columns) c WHERE role IN ('served', 'added') AND NOT is_generated;
  layout.dates_on_insert := format('CASE WHEN current_setting(''tidemark.deleted'', true) = ''on'' THEN tidemark.returning_dates(%s, %s, %3$s, %4$s)
    ELSE ARRAY[tidemark.next_date(NULL, %3$s), tidemark.next_date(NULL, %4$s)] END',
    (layout.new_row).id, (layout.new_row).content_hash, created.rounding, updated.rounding);
  layout.dates_on_update := format('ARRAY[%s, CASE WHEN %s OR current_setting(''tidemark.redating'', true) = %L THEN tidemark.next_date(%4$s, %5$s) ELSE %4$s END]',
    (tidemark.date_column(columns, 'created_at', 'OLD')).instant, changed, t.id,
    (tidemark.date_column(columns, 'updated_at', 'OLD')).instant, updated.rounding);
  IF pg_partition_root(relation) IS NOT NULL THEN
    -- A row that moves to another partition is inserted there, under its new key.
    layout.dates_on_update := format('CASE WHEN %1$s = %2$s THEN %3$s ELSE tidemark.keep_dates(%1$s, %3$s, NULL) END',
      (layout.new_row).id, (layout.old_row).id, layout.dates_on_update);
  END IF;
  layout.dates_on_delete := format('tidemark.keep_dates(%s, %s, %s)', (layout.old_row).id, (layout.old_row).dates, (layout.old_row).content_hash);
  RETURN layout;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.link_writes()
 RETURNS TABLE(places tid[], subjects text[])
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
AS $function$
BEGIN
  RETURN QUERY WITH RECURSIVE chain (place, previous, subject) AS (
    SELECT NULL::tid, tidemark.setting('last_link')::tid, NULL::text
    UNION ALL SELECT link.* FROM chain, LATERAL (SELECT ctid, previous, subject FROM tidemark.link_write WHERE ctid = chain.previous OFFSET 0) link)
  SELECT array_agg(place), array_agg(DISTINCT subject) FROM chain WHERE place IS NOT NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.lock_inbox()
 RETURNS void
 LANGUAGE sql
RETURN pg_advisory_xact_lock((hashtext('tidemark.inbox'::text))::bigint);

CREATE OR REPLACE FUNCTION tidemark.matched_seq()
 RETURNS bigint
 LANGUAGE sql
 STABLE
RETURN COALESCE((SELECT matching.seq FROM tidemark.matching WHERE (EXISTS (SELECT FROM tidemark.saved_search))), '9223372036854775807'::bigint);

CREATE OR REPLACE FUNCTION tidemark.may_be_emptied(of_subject text, relation regclass)
 RETURNS boolean
 LANGUAGE plpgsql
 STABLE
AS $function$
BEGIN
  IF pg_is_in_recovery() OR NOT EXISTS (SELECT FROM tidemark.tree(relation) WHERE relpersistence = 'u') THEN
    RETURN false;
  END IF;
  RETURN NOT EXISTS (SELECT FROM tidemark.compared_since_crash WHERE subject = of_subject);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.new_nonce()
 RETURNS text
 LANGUAGE sql
RETURN "left"(md5((gen_random_uuid())::text), 12);

CREATE OR REPLACE FUNCTION tidemark.next_date(previous timestamp with time zone, rounding interval)
 RETURNS timestamp with time zone
 LANGUAGE sql
 STABLE
RETURN CASE WHEN (previous > (tidemark.transaction_start() + rounding)) THEN (previous + '00:00:00.001'::interval) ELSE (tidemark.transaction_start() + rounding) END;

CREATE OR REPLACE FUNCTION tidemark.note_access(subject_name text)
 RETURNS void
 LANGUAGE sql
AS $function$
  INSERT INTO tidemark.past_access (subject, rule) SELECT subject_name, (
    SELECT jsonb_build_object('columns', columns, 'salt', salt, 'status', CASE WHEN problem IS NULL THEN 'ready' ELSE 'broken' END)
    FROM tidemark.row_access JOIN tidemark.subject ON name = subject WHERE name = subject_name AND public);
$function$;

CREATE OR REPLACE FUNCTION tidemark.note_deadlines(ids text[], at_seq bigint, since timestamp with time zone)
 RETURNS void
 LANGUAGE sql
AS $function$
  DELETE FROM tidemark.matching_deadline WHERE record_id = ANY (ids);
  INSERT INTO tidemark.matching_deadline
  SELECT s.record_id, s.subject, s.version, s.seq, v.closes_at FROM unnest(ids) id,
    LATERAL (SELECT * FROM tidemark.span WHERE record_id = id COLLATE "C" AND seq <= at_seq ORDER BY seq DESC LIMIT 1) s,
    LATERAL (SELECT coalesce(
        (SELECT closes_at FROM tidemark.matching_verdict WHERE record_id = s.record_id AND version = s.version),
        CASE WHEN removal IS NULL THEN (document #>> '{application_window,closes_at}')::timestamptz END) AS closes_at
      FROM tidemark.version WHERE record_id = s.record_id AND version = s.version OFFSET 0) v
  WHERE v.closes_at >= since;
$function$;

CREATE OR REPLACE FUNCTION tidemark.note_link(subject text, old_document jsonb, new_document jsonb)
 RETURNS void
 LANGUAGE plpgsql
AS $function$
DECLARE
  place text;
BEGIN
  IF old_document IS DISTINCT FROM new_document THEN
    INSERT INTO tidemark.link_write VALUES (tidemark.setting('last_link')::tid, subject, old_document, new_document)
    RETURNING set_config('tidemark.last_link', ctid::text, true) INTO place;
  END IF;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.note_public_change()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
BEGIN
  PERFORM tidemark.note_access(subject) FROM tidemark.row_access WHERE subject = NEW.name;
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.note_rule_change()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
DECLARE
  subject_name text := coalesce(NEW.subject, OLD.subject);
BEGIN
  UPDATE tidemark.feed_state
  SET head_published_at = greatest(date_trunc('milliseconds', clock_timestamp()), head_published_at + interval '1 millisecond')
  WHERE turn >= (SELECT turn FROM tidemark.feed);
  UPDATE tidemark.subject SET access_changed_at = (SELECT head_published_at FROM tidemark.feed) WHERE name = subject_name;
  PERFORM tidemark.note_access(subject_name);
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.note_truncate(settings jsonb, target regclass)
 RETURNS void
 LANGUAGE plpgsql
 SET row_security TO 'off'
AS $function$
DECLARE
  layout tidemark.layout;
  leaf regclass;
  missed text := CASE WHEN current_setting('transaction_isolation') <> 'read committed'
    THEN 'TRUNCATE may have taken rows that its snapshot did not show' END;
BEGIN
  BEGIN
    layout := tidemark.layout_of(settings, target);
    IF layout.subject IS NULL THEN
      RETURN;
    END IF;
    FOR leaf IN SELECT oid FROM tidemark.tree(target) WHERE relkind = 'r'
      AND (oid = target OR NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = tree.oid AND tgname = 'tidemark_truncate'))
    LOOP
      -- A file that this transaction made is emptied in place, so later writes take the places that earlier notes name.
      IF (SELECT age(xmin) <= 0 FROM pg_class WHERE oid = leaf) THEN
        PERFORM set_config('tidemark.taking_in', 'on', true);
        UPDATE tidemark.inbox SET file = 0, old_place = coalesce(old_place, new_place), new_place = NULL, document = NULL
        WHERE xact = pg_current_xact_id() AND started_at = now() AND file = pg_relation_filenode(leaf);
        PERFORM set_config('tidemark.taking_in', '', true);
      END IF;
      EXECUTE format('INSERT INTO tidemark.inbox (subject, record_id, file, old_place) SELECT $1, %s, 0, r.ctid FROM ONLY %s r',
        (layout.r).id, leaf) USING layout.subject;
      IF layout.set_dates <> '' THEN
        EXECUTE format('SELECT count(tidemark.keep_dates(%s, %s, %s)) FROM ONLY %s r', (layout.r).id, (layout.r).dates, (layout.r).content_hash, leaf);
      END IF;
      IF layout.has_parents THEN
        EXECUTE format('SELECT count(tidemark.note_link($1, %s, NULL)) FROM ONLY %s r', (layout.r).document, leaf) USING layout.subject;
      END IF;
    END LOOP;
  EXCEPTION WHEN OTHERS THEN
    missed := SQLERRM;
  END;
  INSERT INTO tidemark.inbox (subject, reason) SELECT settings ->> 'subject', missed WHERE missed IS NOT NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.notice_normalise()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'pg_catalog', 'pg_temp'
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
 SET extra_float_digits TO '1'
AS $function$
    DECLARE
      written_at timestamptz := tidemark.write_time();
    BEGIN
      IF TG_OP = 'INSERT' THEN
        NEW.id := tidemark.conform_id(NEW.id);
      ELSIF NEW.id <> OLD.id THEN
        RAISE 'id: is stable for life. Insert the new record and delete the old one.' USING ERRCODE = 'check_violation';
      END IF;
      IF TG_OP = 'INSERT' OR NEW.status IS DISTINCT FROM OLD.status THEN
        NEW.declared_status := nullif(lower(tidemark.clean_text(NEW.status) COLLATE "C"), '');
      END IF;
      IF NEW.url IS DISTINCT FROM OLD.url THEN NEW.url := tidemark.conform('url', to_jsonb(NEW.url), '"string"', split_part(NEW.id, ':', 1)) #>> '{}'; END IF;
IF NEW.extra IS DISTINCT FROM OLD.extra THEN NEW.extra := tidemark.conform('extra', to_jsonb(NEW.extra), '"any"', split_part(NEW.id, ':', 1)); END IF;
IF NEW.issuer IS DISTINCT FROM OLD.issuer THEN NEW.issuer := tidemark.conform('issuer', to_jsonb(NEW.issuer), '"string"', split_part(NEW.id, ':', 1)) #>> '{}'; END IF;
IF NEW.status IS DISTINCT FROM OLD.status THEN NEW.status := tidemark.conform('status', to_jsonb(NEW.status), '"string"', split_part(NEW.id, ':', 1)) #>> '{}'; END IF;
IF NEW.titles IS DISTINCT FROM OLD.titles THEN NEW.titles := coalesce(tidemark.conform('titles', to_jsonb(NEW.titles), '{"*": "string"}', split_part(NEW.id, ':', 1)), '{}'); END IF;
IF NEW.topics IS DISTINCT FROM OLD.topics THEN NEW.topics := ARRAY(SELECT jsonb_array_elements_text(tidemark.conform('topics', to_jsonb(NEW.topics), '["string"]', split_part(NEW.id, ':', 1)))); END IF;
IF NEW.regions IS DISTINCT FROM OLD.regions THEN NEW.regions := ARRAY(SELECT jsonb_array_elements_text(tidemark.conform('regions', to_jsonb(NEW.regions), '["string"]', split_part(NEW.id, ':', 1)))); END IF;
IF NEW.provenance IS DISTINCT FROM OLD.provenance THEN NEW.provenance := coalesce(tidemark.conform('provenance', to_jsonb(NEW.provenance), '{"fields": "any", "content_hash": "string", "first_seen_at": "instant", "last_checked_at": "instant"}', split_part(NEW.id, ':', 1)), '{}'); END IF;
IF NEW."references" IS DISTINCT FROM OLD."references" THEN NEW."references" := ARRAY(SELECT jsonb_array_elements_text(tidemark.conform('references', to_jsonb(NEW."references"), '["string"]', split_part(NEW.id, ':', 1)))); END IF;
IF NEW.notice_type IS DISTINCT FROM OLD.notice_type THEN NEW.notice_type := tidemark.conform('notice_type', to_jsonb(NEW.notice_type), '"string"', split_part(NEW.id, ':', 1)) #>> '{}'; END IF;
IF NEW.related_ids IS DISTINCT FROM OLD.related_ids THEN NEW.related_ids := ARRAY(SELECT jsonb_array_elements_text(tidemark.conform('related_ids', to_jsonb(NEW.related_ids), '["record_id"]', split_part(NEW.id, ':', 1)))); END IF;
IF NEW.descriptions IS DISTINCT FROM OLD.descriptions THEN NEW.descriptions := coalesce(tidemark.conform('descriptions', to_jsonb(NEW.descriptions), '{"*": "string"}', split_part(NEW.id, ':', 1)), '{}'); END IF;
IF NEW.published_at IS DISTINCT FROM OLD.published_at THEN NEW.published_at := tidemark.conform('published_at', to_jsonb(NEW.published_at), '"instant"', split_part(NEW.id, ':', 1)) #>> '{}'; END IF;
IF NEW.contract_nature IS DISTINCT FROM OLD.contract_nature THEN NEW.contract_nature := tidemark.conform('contract_nature', to_jsonb(NEW.contract_nature), '"string"', split_part(NEW.id, ':', 1)) #>> '{}'; END IF;
IF NEW.estimated_value IS DISTINCT FROM OLD.estimated_value THEN NEW.estimated_value := coalesce(tidemark.conform('estimated_value', to_jsonb(NEW.estimated_value), '{"!": ["amount", "currency"], "amount": "number", "currency": "currency"}', split_part(NEW.id, ':', 1)), '{}'); END IF;
IF NEW.application_window IS DISTINCT FROM OLD.application_window THEN NEW.application_window := coalesce(tidemark.conform('application_window', to_jsonb(NEW.application_window), '{"opens_at": "instant", "closes_at": "deadline", "deadlines": ["deadline"], "may_have_moved": "boolean"}', split_part(NEW.id, ':', 1)), '{}'); END IF;
      IF tidemark.document(NEW) IS DISTINCT FROM tidemark.document(OLD) THEN
        PERFORM tidemark.check_size(tidemark.document(NEW));
        NEW.listed_hash := NULL;
      ELSIF NEW.declared_status IS DISTINCT FROM OLD.declared_status THEN
        NEW.listed_hash := NULL;
      END IF;

      IF TG_OP = 'UPDATE' AND (NEW.status, NEW.declared_status, NEW.application_window)
            IS NOT DISTINCT FROM (OLD.status, OLD.declared_status, OLD.application_window)
          AND (tidemark.changes_at(OLD.status, OLD.application_window) <= written_at) IS NOT TRUE THEN
        RETURN NEW;
      END IF;
      IF NEW.application_window <> '{}' THEN
        -- A transaction that began before the last version must not undo the dates that have passed since.
        written_at := greatest(written_at,
          (SELECT valid_from FROM tidemark.version WHERE record_id = NEW.id ORDER BY version DESC LIMIT 1));
        NEW.application_window := tidemark.window_at(NEW.application_window, written_at);
      END IF;
      NEW.status := tidemark.status_at(NEW.declared_status, NEW.application_window, written_at);
      -- ON CONFLICT reads this row as `excluded`, and setting a status from it must not declare what only the dates say.
      IF TG_OP = 'INSERT' AND NEW.application_window <> '{}' THEN
        IF EXISTS (SELECT FROM tidemark.notice WHERE id = NEW.id) THEN
          NEW.status := tidemark.status_at(NEW.declared_status, NEW.application_window, '-infinity');
        END IF;
      END IF;
      IF (NEW.status, NEW.application_window) IS DISTINCT FROM (OLD.status, OLD.application_window) THEN
        -- Only the clock knows how long before a deadline closing_soon is due.
        NEW.due_at := CASE WHEN NEW.status = 'open' AND NEW.application_window ? 'closes_at' THEN 'epoch'
          ELSE tidemark.changes_at(NEW.status, NEW.application_window) END;
      END IF;
      RETURN NEW;
    END $function$;

CREATE OR REPLACE FUNCTION tidemark.notice_prepare()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'pg_catalog', 'pg_temp'
AS $function$
    BEGIN
      NEW.titles := coalesce(NEW.titles, '{}');
NEW.topics := coalesce(NEW.topics, '{}');
NEW.regions := coalesce(NEW.regions, '{}');
NEW.provenance := coalesce(NEW.provenance, '{}');
NEW."references" := coalesce(NEW."references", '{}');
NEW.related_ids := coalesce(NEW.related_ids, '{}');
NEW.descriptions := coalesce(NEW.descriptions, '{}');
NEW.estimated_value := coalesce(NEW.estimated_value, '{}');
NEW.application_window := coalesce(NEW.application_window, '{}');
      -- The write follows the versions that passed dates are about to get.
      IF TG_OP = 'UPDATE' AND tidemark.changes_at(OLD.status, OLD.application_window) <= tidemark.settled_through() THEN
        SELECT * INTO OLD.status, OLD.application_window, OLD.updated_at
        FROM tidemark.passed_dates(OLD.status, OLD.application_window, OLD.updated_at) ORDER BY valid_from DESC LIMIT 1;
      END IF;
      NEW.updated_at := CASE
        WHEN TG_OP = 'UPDATE' AND NEW.url IS NOT DISTINCT FROM OLD.url AND NEW.extra IS NOT DISTINCT FROM OLD.extra AND NEW.issuer IS NOT DISTINCT FROM OLD.issuer AND NEW.status IS NOT DISTINCT FROM OLD.status AND NEW.titles IS NOT DISTINCT FROM OLD.titles AND NEW.topics IS NOT DISTINCT FROM OLD.topics AND NEW.regions IS NOT DISTINCT FROM OLD.regions AND NEW."references" IS NOT DISTINCT FROM OLD."references" AND NEW.notice_type IS NOT DISTINCT FROM OLD.notice_type AND NEW.related_ids IS NOT DISTINCT FROM OLD.related_ids AND NEW.descriptions IS NOT DISTINCT FROM OLD.descriptions AND NEW.published_at IS NOT DISTINCT FROM OLD.published_at AND NEW.contract_nature IS NOT DISTINCT FROM OLD.contract_nature AND NEW.estimated_value IS NOT DISTINCT FROM OLD.estimated_value AND NEW.application_window IS NOT DISTINCT FROM OLD.application_window THEN OLD.updated_at
        -- Only a row that this transaction has changed, or that a SQL writer has deleted, can return.
        ELSE coalesce(CASE WHEN TG_OP = 'INSERT' AND tidemark.setting('cause') IS NULL OR OLD.updated_at >= tidemark.write_time()
          THEN tidemark.kept_update_time(NEW.id, tidemark.document(NEW)) END,
          greatest(tidemark.write_time(), OLD.updated_at)) END;
      RETURN NEW;
    END $function$;

CREATE OR REPLACE FUNCTION tidemark.notice_version()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'pg_catalog', 'pg_temp'
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
AS $function$
    BEGIN
      IF TG_OP = 'INSERT' THEN
        PERFORM tidemark.admit(source, 'notice') FROM (SELECT DISTINCT source FROM written) sources;
      ELSIF TG_OP = 'UPDATE' THEN
        PERFORM tidemark.append_passed_dates(array_agg(id)) FROM replaced WHERE tidemark.changes_at(status, application_window) <= (SELECT tidemark.settled_through());
      ELSE
        PERFORM tidemark.append_passed_dates(array_agg(id)) FROM written WHERE tidemark.changes_at(status, application_window) <= (SELECT tidemark.settled_through());
        DELETE FROM tidemark.absence WHERE record_id = ANY (ARRAY(SELECT id FROM written));
      END IF;
      
  -- An old snapshot still sees a row that was deleted since, and not the version that removed it.
  IF current_setting('transaction_isolation') <> 'read committed' THEN
    IF EXISTS (SELECT FROM (SELECT written.id, present.document, written.declared_status FROM written LEFT JOIN LATERAL (
        SELECT tidemark.document(r) AS document FROM tidemark.notice r WHERE r.id = written.id OFFSET 0) present ON true) touched GROUP BY id HAVING count(*) > 1) THEN
      RAISE 'could not serialize access due to concurrent delete' USING ERRCODE = 'serialization_failure';
    END IF;
  END IF;

  -- One version per transaction: take back its earlier one, and compare with what was committed.
  IF tidemark.setting('wrote') IS NULL THEN
    PERFORM set_config('tidemark.wrote', 'on', true);
  ELSE
    DELETE FROM tidemark.version WHERE ctid = ANY (ARRAY(
      SELECT last.ctid FROM (SELECT written.id, present.document, written.declared_status FROM written LEFT JOIN LATERAL (
        SELECT tidemark.document(r) AS document FROM tidemark.notice r WHERE r.id = written.id OFFSET 0) present ON true) touched, LATERAL (
        SELECT v.ctid, v.xact, v.recorded_at FROM tidemark.version v
        WHERE v.record_id = touched.id COLLATE "C" ORDER BY v.version DESC LIMIT 1) last
      WHERE tidemark.is_uncommitted(last.xact, last.recorded_at)));
  END IF;

  WITH appended AS (
    INSERT INTO tidemark.version (record_id, version, subject, valid_from, recorded_at, created_at, updated_at,
                                  xact, cause, removal, canonical_id, declared_status, size, document)
    SELECT touched.id, coalesce(last.version, 0) + 1, 'notice', next.valid_from, writer.started_at,
      coalesce(last.created_at, next.valid_from),
      CASE WHEN last.removal IS NULL AND tidemark.content(touched.document) = tidemark.content(last.document) THEN last.updated_at ELSE next.valid_from END,
      writer.xact, writer.cause,
      CASE WHEN touched.document IS NULL THEN coalesce(writer.removal, 'deleted') END,
      CASE WHEN touched.document IS NULL THEN writer.canonical_id END,
      CASE WHEN touched.document IS NULL THEN touched.declared_status END,
      coalesce(pg_column_size(touched.document), last.size), coalesce(touched.document, last.document)
    FROM (SELECT tidemark.write_time() AS valid_from, tidemark.transaction_start() AS started_at,
            pg_current_xact_id() AS xact, coalesce(tidemark.setting('cause'), 'sql') AS cause,
            tidemark.setting('removal') AS removal, tidemark.setting('canonical_id') AS canonical_id OFFSET 0) writer
    CROSS JOIN LATERAL (SELECT * FROM (SELECT written.id, present.document, written.declared_status FROM written LEFT JOIN LATERAL (
        SELECT tidemark.document(r) AS document FROM tidemark.notice r WHERE r.id = written.id OFFSET 0) present ON true) once WHERE writer.cause IS NOT NULL OFFSET 0) touched
    LEFT JOIN LATERAL (
      SELECT v.* FROM tidemark.version v
      WHERE v.record_id = touched.id COLLATE "C" ORDER BY v.version DESC LIMIT 1) last ON true
    CROSS JOIN LATERAL (
      SELECT greatest(writer.valid_from, last.valid_from + interval '1 millisecond') AS valid_from) next
    WHERE CASE
      WHEN touched.document IS NOT NULL THEN last.removal IS NOT NULL OR touched.document IS DISTINCT FROM last.document
      WHEN last.removal IS NULL THEN last.version IS NOT NULL
      ELSE writer.removal IS NOT NULL
        AND (writer.removal, writer.canonical_id) IS DISTINCT FROM (last.removal, last.canonical_id)
    END
    RETURNING record_id, version, size + 500 AS weight
  )
  INSERT INTO tidemark.pending (record_ids, versions, weight)
  SELECT array_agg(record_id), array_agg(version), sum(weight)
  FROM (SELECT *, sum(weight) OVER (ROWS UNBOUNDED PRECEDING) / 1000000 AS chunk FROM appended) weighed
  GROUP BY chunk;

      RETURN NULL;
    END $function$;

CREATE OR REPLACE FUNCTION tidemark.numbering(relation regclass)
 RETURNS text
 LANGUAGE sql
 STABLE
RETURN (((relation)::oid || ' '::text) || ('tidemark.tracking'::regclass)::oid);

CREATE OR REPLACE FUNCTION tidemark.obstacle(t tidemark.tracking, relation regclass)
 RETURNS text
 LANGUAGE sql
 STABLE
AS $function$
  SELECT CASE
    WHEN tidemark.key_index(t, relation) IS NULL THEN 'its key is no longer unique and NOT NULL, or has become deferrable'
    WHEN EXISTS (SELECT FROM pg_inherits JOIN pg_class ON oid = inhparent
                 WHERE inhrelid = relation OR inhparent = relation AND relkind <> 'p')
      THEN 'it inherits from a table or is inherited from'
    WHEN EXISTS (SELECT FROM tidemark.tree(relation) WHERE relkind = 'f') THEN 'one of its partitions is a foreign table'
    -- Triggers run in order of name. 3 is BEFORE and FOR EACH ROW.
    WHEN t.dates THEN (
      SELECT format('its trigger %I would run after Tidemark''s (rename it to start with a letter from a to z)', min(tgname))
      FROM pg_trigger WHERE tgrelid = relation AND tgtype & 3 = 3 AND tgname > '~tidemark_dates' HAVING count(*) > 0)
  END
$function$;

CREATE OR REPLACE FUNCTION tidemark.open_period()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
BEGIN
  IF OLD.is_scanned AND NOT EXISTS (SELECT FROM tidemark.difference WHERE subject = OLD.subject) THEN
    -- A row that was written during the comparison has no version from before that write.
    INSERT INTO tidemark.table_graph AS known (subject, periods)
    SELECT OLD.subject, tstzmultirange(tstzrange(greatest(date_trunc('milliseconds', OLD.started_at, 'UTC'), (
      SELECT latest_start FROM tidemark.inbox_state WHERE EXISTS (SELECT FROM tidemark.overtaken WHERE subject = OLD.subject)
      ORDER BY turn DESC LIMIT 1)), NULL))
    ON CONFLICT (subject) DO UPDATE SET periods = known.periods + excluded.periods WHERE NOT upper_inf(known.periods);
  END IF;
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.operator_sql(operator oid)
 RETURNS text
 LANGUAGE sql
 STABLE
RETURN (SELECT format('OPERATOR(%s.%s)'::text, (pg_operator.oprnamespace)::regnamespace, pg_operator.oprname) AS format FROM pg_operator WHERE (pg_operator.oid = operator_sql.operator));

CREATE OR REPLACE FUNCTION tidemark.outdated_writers(t tidemark.tracking, relation regclass)
 RETURNS xid[]
 LANGUAGE sql
RETURN ARRAY(WITH locks AS MATERIALIZED (SELECT pg_locks.locktype, pg_locks.database, pg_locks.relation, pg_locks.page, pg_locks.tuple, pg_locks.virtualxid, pg_locks.transactionid, pg_locks.classid, pg_locks.objid, pg_locks.objsubid, pg_locks.virtualtransaction, pg_locks.pid, pg_locks.mode, pg_locks.granted, pg_locks.fastpath, pg_locks.waitstart FROM pg_locks) SELECT own.transactionid FROM (locks own JOIN locks writing USING (virtualtransaction)) WHERE ((tidemark.types_fingerprint(outdated_writers.t, outdated_writers.relation) <> split_part(COALESCE((outdated_writers.t).fingerprint, ''::text), ' '::text, 2)) AND (own.locktype = 'transactionid'::text) AND (own.mode = 'ExclusiveLock'::text) AND (writing.mode = 'RowExclusiveLock'::text) AND (writing.database = (SELECT pg_database.oid FROM pg_database WHERE (pg_database.datname = current_database()))) AND (writing.relation IN (SELECT tree.oid FROM tidemark.tree(outdated_writers.relation) tree(oid, relname, relnamespace, reltype, reloftype, relowner, relam, relfilenode, reltablespace, relpages, reltuples, relallvisible, relallfrozen, reltoastrelid, relhasindex, relisshared, relpersistence, relkind, relnatts, relchecks, relhasrules, relhastriggers, relhassubclass, relrowsecurity, relforcerowsecurity, relispopulated, relreplident, relispartition, relrewrite, relfrozenxid, relminmxid, relacl, reloptions, relpartbound)))));

CREATE OR REPLACE FUNCTION tidemark.own_triggers(tracking_id integer)
 RETURNS TABLE(target regclass, name text, enabled "char", is_capture boolean, has_condition boolean, state text)
 LANGUAGE sql
 STABLE
AS $function$
  SELECT tgrelid, tgname, tgenabled, job = 'capture', tgqual IS NOT NULL, oid || ':' || pg_trigger.xmin
  FROM unnest('{capture, dates}'::text[]) job
  JOIN pg_trigger ON oid = ANY (ARRAY(SELECT objid FROM pg_depend WHERE classid = 'pg_trigger'::regclass AND refclassid = 'pg_proc'::regclass
    AND refobjid = (SELECT to_regproc(format('tidemark.tracked_%s_%s', tracking_id, job)))))
$function$;

CREATE OR REPLACE FUNCTION tidemark.passed_dates(INOUT status text, INOUT application_window jsonb, INOUT valid_from timestamp with time zone)
 RETURNS SETOF record
 LANGUAGE plpgsql
 STABLE ROWS 1
AS $function$
DECLARE
  through CONSTANT timestamptz := tidemark.settled_through();
  passed_at timestamptz;
BEGIN
  LOOP
    passed_at := tidemark.changes_at(status, application_window);
    EXIT WHEN passed_at IS NULL OR passed_at > through;
    valid_from := greatest(passed_at, valid_from + interval '1 millisecond');
    status := tidemark.status_at(status, application_window, valid_from);
    application_window := tidemark.window_at(application_window, valid_from);
    RETURN NEXT;
  END LOOP;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.planned_row_security(relation regclass)
 RETURNS boolean
 LANGUAGE plpgsql
 IMMUTABLE
AS $function$
BEGIN
  RETURN (SELECT relrowsecurity FROM pg_class WHERE oid = relation AND xmax = 0);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.problem(t tidemark.tracking, relation regclass)
 RETURNS text
 LANGUAGE sql
 STABLE
RETURN (SELECT CASE WHEN ((problem.t).failure IS NOT NULL) THEN format('its writes cannot be made into versions (%s)'::text, (problem.t).failure) WHEN (problem.relation IS NULL) THEN CASE WHEN ((named.namesake IS NOT NULL) OR (EXISTS (SELECT FROM pg_class WHERE ((pg_class.relkind = ANY (ARRAY['r'::"char", 'p'::"char"])) AND (tidemark.numbering((pg_class.oid)::regclass) = (problem.t).numbered_in))))) THEN 'it has lost its triggers'::text ELSE NULL::text END WHEN (named.namesake <> (problem.relation)::oid) THEN format('it is now called %s, and another table has its name'::text, problem.relation) WHEN (EXISTS (SELECT FROM tidemark.own_triggers((problem.t).id) own_triggers(target, name, enabled, is_capture, has_condition, state) WHERE (own_triggers.enabled = ANY (ARRAY['D'::"char", 'R'::"char"])))) THEN 'its triggers are disabled'::text ELSE COALESCE(tidemark.obstacle(problem.t, problem.relation), CASE WHEN ((tidemark.unreadable(problem.relation) IS NOT NULL) AND tidemark.is_stale(problem.t, problem.relation)) THEN ('it must be compared with its history, and '::text || tidemark.unreadable(problem.relation)) ELSE NULL::text END) END AS "coalesce" FROM (SELECT (SELECT pg_class.oid FROM pg_class WHERE ((pg_class.relname = ((parse_ident((problem.t).table_name))[2])::name) AND (pg_class.relkind = ANY (ARRAY['r'::"char", 'p'::"char"])) AND (pg_class.relnamespace = (to_regnamespace(quote_ident((parse_ident((problem.t).table_name))[1])))::oid))) AS oid) named(namesake));

CREATE OR REPLACE FUNCTION tidemark.prune_matches(retention interval)
 RETURNS bigint
 LANGUAGE plpgsql
 SET jit TO 'off'
AS $function$
DECLARE
  search record;
  last tidemark.match;
  pruned bigint := 0;
BEGIN
  FOR search IN SELECT id, base_number FROM tidemark.saved_search s WHERE
    (SELECT recorded_at FROM tidemark.match WHERE search_id = s.id AND number = s.base_number + 1) < now() - retention
  LOOP
    -- Whoever writes to several searches locks this first.
    PERFORM FROM tidemark.matching FOR UPDATE;
    SELECT * INTO last FROM tidemark.match
    WHERE search_id = search.id AND number <= search.base_number + 20000 AND recorded_at < now() - retention ORDER BY number DESC LIMIT 1;
    CONTINUE WHEN NOT FOUND;
    UPDATE tidemark.saved_search SET base_number = last.number, base_nonce = last.nonce WHERE id = search.id;
    DELETE FROM tidemark.match WHERE search_id = search.id AND number <= last.number;
    pruned := pruned + last.number - search.base_number;
    EXIT WHEN pruned >= 20000;
  END LOOP;
  RETURN pruned;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.queue_for_search()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'pg_catalog', 'pg_temp'
AS $function$
BEGIN
  INSERT INTO tidemark.search_queue (subject, record_ids, versions)
  SELECT subject, NEW.record_ids, NEW.versions FROM tidemark.source WHERE id = split_part(NEW.record_ids[1], ':', 1) COLLATE "C";
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.read_instant(words text)
 RETURNS text
 LANGUAGE plpgsql
 STABLE
AS $function$
DECLARE
  parts CONSTANT text[] := regexp_match(words COLLATE "C", '^(\d{4})-(\d\d)-(\d\d)[T ]([01]\d|2[0-3]):([0-5]\d)'
    '(?::([0-5]\d)(?:[.,](\d+))?)? ?(?:Z|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)$', 'i');
  -- ISO 8601's year 0 is 1 BC.
  utc CONSTANT timestamp := make_date(CASE parts[1] WHEN '0000' THEN -1 ELSE parts[1]::integer END, parts[2]::integer, parts[3]::integer)
    + (parts[4] || ':' || parts[5] || ':' || coalesce(parts[6], '00') || '.' || coalesce(left(parts[7], 3), '0'))::time
    - coalesce(parts[8] || parts[9] || ':' || coalesce(parts[10], '00'), '0')::interval;
BEGIN
  RETURN CASE WHEN utc >= '0001-01-01' AND utc < '10000-01-01' THEN tidemark.iso(utc AT TIME ZONE 'UTC') END;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.reason()
 RETURNS text
 LANGUAGE sql
 STABLE
RETURN "left"(NULLIF(current_setting('tidemark.reason'::text, true), ''::text), 2000);

CREATE OR REPLACE FUNCTION tidemark.recompile(tracking_id integer, relation regclass)
 RETURNS void
 LANGUAGE plpgsql
AS $function$
DECLARE
  statement text;
BEGIN
  -- Without its key, the list must go on saying which columns that had.
  UPDATE tidemark.tracking t SET numbered_in = tidemark.numbering(relation), columns = tidemark.columns_json(t, relation),
    fingerprint = CASE WHEN tidemark.is_restored(t) THEN 'restored' ELSE fingerprint END
  WHERE id = tracking_id AND tidemark.key_index(t, relation) IS NOT NULL;
  FOR statement IN SELECT tidemark.triggers_sql(tracking_id, relation) LOOP
    EXECUTE statement;
  END LOOP;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.redact(subject_name text, ids text[], fields text[], redaction text)
 RETURNS integer
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
AS $function$
DECLARE
  erases CONSTANT boolean := redaction = 'erased';
  earlier_cause CONSTANT text := coalesce(tidemark.setting('cause'), '');
  rewritten integer;
BEGIN
  WITH done AS (
    UPDATE tidemark.version v SET
      (document, size) = (SELECT rest, pg_column_size(rest) FROM tidemark.without_fields(subject_name, v.document, fields) rest),
      hidden = CASE WHEN erases THEN nullif(hidden - fields, '{}')
        -- A record's last version is the same for admins and others, so that one digest serves both.
        WHEN NOT (cause = redaction AND tidemark.is_uncommitted(xact, recorded_at)) THEN coalesce(hidden, '{}')
        || (SELECT jsonb_object_agg(field, document -> field) FROM unnest(fields) field WHERE document ? field) END,
      removal = CASE WHEN fields IS NULL THEN 'erased' ELSE removal END,
      canonical_id = CASE WHEN fields IS NOT NULL THEN canonical_id END,
      declared_status = CASE WHEN fields IS NOT NULL THEN declared_status END,
      row_dates = CASE WHEN fields IS NOT NULL THEN row_dates END,
      -- A writer's reason may quote the record.
      reason = CASE WHEN fields IS NOT NULL OR cause = 'erased' THEN reason END
    WHERE record_id = ANY (ids) AND (document <> tidemark.without_fields(subject_name, document, fields)
      OR erases AND hidden ?| fields OR fields IS NULL AND removal IS DISTINCT FROM 'erased')
    RETURNING record_id, cause = redaction AND tidemark.is_uncommitted(xact, recorded_at) AS is_own)
  SELECT count(*) FILTER (WHERE NOT is_own), array_agg(DISTINCT record_id) INTO rewritten, ids FROM done;
  IF ids IS NULL THEN
    RETURN 0;
  END IF;

  PERFORM tidemark.redact_events(subject_name, ids, fields);
  -- A hash would confirm a guess. The mark also tells sync that a copy may hold the record, whatever its filter.
  UPDATE tidemark.span s SET (content_hash, size) = (
    SELECT CASE WHEN s.content_hash IS NOT NULL AND (erases OR v.hidden ?| fields) THEN 'redacted' ELSE s.content_hash END, v.size
    FROM tidemark.version v WHERE v.record_id = s.record_id AND v.version = s.version)
  WHERE s.record_id = ANY (ids);

  -- Mirrors fetch a record only when it has a new version.
  PERFORM set_config('tidemark.cause', redaction, true);
  WITH appended AS (
    INSERT INTO tidemark.version (record_id, version, subject, valid_from, recorded_at, created_at, updated_at,
                                  xact, cause, removal, size, document)
    SELECT last.record_id, last.version + 1, subject_name,
      greatest(tidemark.transaction_start(), last.valid_from + interval '1 millisecond'), tidemark.transaction_start(),
      last.created_at, last.updated_at, pg_current_xact_id(), redaction, last.removal, last.size, last.document
    FROM unnest(ids) redacted (id),
      LATERAL (SELECT * FROM tidemark.version WHERE record_id = redacted.id COLLATE "C" ORDER BY version DESC LIMIT 1) last
    WHERE (last.removal IS NULL OR fields IS NULL) AND (erases OR last.hidden ?| fields)
      AND NOT (last.cause = redaction AND tidemark.is_uncommitted(last.xact, last.recorded_at))
    RETURNING record_id, version, size + 500 AS weight)
  INSERT INTO tidemark.pending (record_ids, versions, weight)
  SELECT array_agg(record_id), array_agg(version), sum(weight)
  FROM (SELECT *, sum(weight) OVER (ROWS UNBOUNDED PRECEDING) / 1000000 AS chunk FROM appended) weighed
  GROUP BY chunk;
  PERFORM set_config('tidemark.cause', earlier_cause, true);
  RETURN rewritten;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.redact_events(subject_name text, ids text[], fields text[])
 RETURNS void
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
AS $function$
DECLARE
  -- An event's tags name its regions and topics, and the ancestors of its CPV codes.
  labels CONSTANT text[] := ARRAY(SELECT label FROM (VALUES ('regions', 'region'), ('topics', 'topic'), ('topics', 'cpv')) kinds (field, label)
    WHERE fields IS NULL OR field = ANY (fields));
BEGIN
  UPDATE tidemark.event e SET (changes, summary, tags, size, removal, canonical_id) = (
    SELECT next.*,
      -- An event that was stored without a size may be unbounded. 300 bytes stand for its other fields.
      CASE WHEN e.size IS NOT NULL THEN 300 + octet_length(concat(next.changes, next.summary, next.tags)) END,
      CASE WHEN e.removal IS NOT NULL THEN v.removal END, v.canonical_id
    FROM tidemark.version v, LATERAL (
      SELECT CASE WHEN fields IS NOT NULL AND strpos(subject_name, '.') > 0
          THEN tidemark.row_changes_without(e.record_id, e.version, e.changes, fields)
          ELSE tidemark.changes_without(subject_name, e.changes, fields) END AS changes,
        CASE WHEN e.summary IS NOT NULL THEN json_strip_nulls(json_build_object('title', v.document -> 'titles',
          'status', v.document -> 'status', 'instrumentType', v.document -> 'instrument_type', 'issuer', v.document -> 'issuer',
          'closesAt', v.document #> '{application_window,closes_at}',
          'mayHaveMoved', v.document #> '{application_window,may_have_moved}', 'regions', coalesce(v.document -> 'regions', '[]'),
          'topics', coalesce(v.document -> 'topics', '[]'), 'url', v.document -> 'url', 'sourceId', e.summary -> 'sourceId')) END AS summary,
        ARRAY(SELECT tag FROM unnest(e.tags) tag WHERE split_part(tag, '=', 1) <> ALL (labels)) AS tags
      OFFSET 0) next
    WHERE v.record_id = e.record_id AND v.version = e.version)
  WHERE e.record_id = ANY (ids);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.redact_stand_ins()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
BEGIN
  NEW.stand_ins := tidemark.stand_ins_within(NEW.stand_ins, NEW.document);
  RETURN NEW;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.redact_written()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
DECLARE
  begun tidemark.redaction;
  ids text[];
BEGIN
  FOR begun IN SELECT * FROM tidemark.redaction ORDER BY id LOOP
    EXIT WHEN tidemark.setting('cause') IN ('erased', 'column_ignored');
    ids := ARRAY(SELECT DISTINCT id FROM unnest(NEW.record_ids) id
      WHERE starts_with(id, begun.subject || ':') AND id > begun.last_record_id);
    CONTINUE WHEN ids = '{}';
    PERFORM tidemark.apply_redaction(begun, ids, is_last => false);
  END LOOP;
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.redate(t tidemark.tracking, statement text, places tid[], ids text[] DEFAULT NULL::text[])
 RETURNS bigint
 LANGUAGE plpgsql
 SET search_path TO 'pg_catalog', 'pg_temp'
AS $function$
DECLARE
  redated bigint;
BEGIN
  PERFORM set_config('tidemark.redating', t.id::text, true), set_config('search_path', t.search_path, true);
  EXECUTE statement USING places, ids;
  GET DIAGNOSTICS redated = ROW_COUNT;
  PERFORM pg_catalog.set_config('tidemark.redating', '', true), pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
  RETURN redated;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.refuse()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
BEGIN
  RAISE '% on %.% is refused: %', TG_OP, TG_TABLE_SCHEMA, TG_TABLE_NAME, TG_ARGV[0] USING ERRCODE = 'restrict_violation';
END $function$;

CREATE OR REPLACE FUNCTION tidemark.refuse_erased()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
DECLARE
  is_fresh CONSTANT boolean := current_setting('transaction_isolation') = 'read committed';
  subject_name text;
  broken record;
BEGIN
  IF is_fresh AND NOT EXISTS (SELECT FROM tidemark.erasure) THEN
    RETURN NULL;
  END IF;
  -- A tracked table has no source.
  subject_name := (SELECT subject FROM tidemark.source WHERE id = split_part(NEW.record_ids[1], ':', 1) COLLATE "C");
  IF subject_name IS NULL OR tidemark.setting('cause') = 'erased' THEN
    RETURN NULL;
  ELSIF NOT is_fresh THEN
    -- An old snapshot would not see an erasure made since, and this then fails as a serialization failure.
    PERFORM FROM tidemark.subject WHERE name = subject_name FOR SHARE;
  END IF;
  -- Far cheaper than the next statement, which few writes need.
  IF NOT EXISTS (SELECT FROM tidemark.erasure WHERE subject = subject_name AND record_id IS NULL AND lifted_at IS NULL)
    AND cardinality(NEW.record_ids) = 1
    AND NOT EXISTS (SELECT FROM tidemark.erasure WHERE subject = subject_name AND record_id = NEW.record_ids[1] COLLATE "C") THEN
    RETURN NULL;
  END IF;
  SELECT queued.id, e.id AS erasure, e.fields INTO broken
  FROM unnest(NEW.record_ids, NEW.versions) queued (id, version),
    LATERAL (SELECT * FROM tidemark.erasures_of(subject_name, queued.id) WHERE lifted_at IS NULL OFFSET 0) e,
    LATERAL (SELECT FROM tidemark.version v WHERE v.record_id = queued.id COLLATE "C" AND v.version = queued.version AND v.removal IS NULL
      AND (e.fields IS NULL OR v.document <> tidemark.without_fields(subject_name, v.document, e.fields)) OFFSET 0) holding
  LIMIT 1;
  IF FOUND THEN
    RAISE '% was erased. Leave it out of this write, or run `tidemark erase --lift %` first.',
      concat_ws(' of ', array_to_string(broken.fields, ', '), broken.id), broken.erasure USING ERRCODE = 'TM001';
  END IF;
  RETURN NULL;
END $function$;

CREATE OR REPLACE PROCEDURE tidemark.reindex(IN subject_name text)
 LANGUAGE plpgsql
AS $procedure$
BEGIN
  -- Waits for the segments that are being written.
  PERFORM FROM tidemark.subject WHERE name = subject_name FOR NO KEY UPDATE;
  -- One statement, so that it deletes nothing which it does not queue again.
  WITH segments AS (DELETE FROM tidemark.search_segment WHERE subject = subject_name),
    chunks AS (DELETE FROM tidemark.search_queue WHERE subject = subject_name)
  INSERT INTO tidemark.search_queue (subject, record_ids, versions)
  SELECT subject_name, array_agg(record_id), array_agg(version)
  FROM (SELECT record_id, max(version) AS version, row_number() OVER (ORDER BY record_id) / 1024 AS chunk
    FROM tidemark.version WHERE subject = subject_name GROUP BY record_id) last
  GROUP BY chunk ORDER BY chunk;
END $procedure$;

CREATE OR REPLACE FUNCTION tidemark.retry_inbox()
 RETURNS void
 LANGUAGE plpgsql
AS $function$
BEGIN
  PERFORM tidemark.lock_inbox();
  UPDATE tidemark.tracking SET failure = NULL WHERE failure IS NOT NULL;
  UPDATE tidemark.inbox_state SET turn = turn + 1, stamp = NULL WHERE EXISTS (SELECT FROM tidemark.inbox);
  PERFORM tidemark.take_in_inbox();
END $function$;

CREATE OR REPLACE FUNCTION tidemark.returning_dates(id text, hash bigint, created_rounding interval, updated_rounding interval)
 RETURNS timestamp with time zone[]
 LANGUAGE plpgsql
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
AS $function$
DECLARE
  kept tidemark.deleted_row;
BEGIN
  SELECT * INTO kept FROM tidemark.deleted_row WHERE xact = pg_current_xact_id() AND started_at = now() AND record_id = id COLLATE "C";
  RETURN ARRAY[coalesce(kept.dates[1], tidemark.next_date(NULL, created_rounding)),
    coalesce(CASE WHEN kept.content_hash = hash THEN kept.dates[2] END, tidemark.next_date(kept.dates[2], updated_rounding))];
END $function$;

CREATE OR REPLACE FUNCTION tidemark.revise_table()
 RETURNS trigger
 LANGUAGE plpgsql
AS $function$
BEGIN
  UPDATE tidemark.tracking SET is_active = is_active WHERE subject = coalesce(NEW.subject, OLD.subject);
  RETURN NULL;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.root_of(relation regclass)
 RETURNS regclass
 LANGUAGE plpgsql
 IMMUTABLE
AS $function$
BEGIN
  RETURN coalesce(pg_partition_root(relation), relation);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.row_at(id text, instant timestamp with time zone)
 RETURNS SETOF tidemark.version
 LANGUAGE sql
 STABLE ROWS 1
AS $function$
  (SELECT * FROM tidemark.version v WHERE v.record_id = id COLLATE "C" AND v.version > 16 AND strpos(v.subject, '.') > 0
     AND coalesce(v.counts_from, v.recorded_at) <= instant ORDER BY coalesce(v.counts_from, v.recorded_at) DESC, v.version DESC LIMIT 1)
  UNION ALL
  (SELECT * FROM tidemark.version v WHERE v.record_id = id COLLATE "C" AND v.version <= 16
     AND coalesce(v.counts_from, v.recorded_at) <= instant ORDER BY v.version DESC LIMIT 1)
  LIMIT 1
$function$;

CREATE OR REPLACE FUNCTION tidemark.row_changes_without(id text, number integer, changes json, fields text[])
 RETURNS json
 LANGUAGE plpgsql
 STABLE
AS $function$
DECLARE
  rest CONSTANT json := tidemark.changes_without(tidemark.subject_of_row(id), changes, fields);
  earlier jsonb;
  later jsonb;
BEGIN
  IF json_array_length(rest) = json_array_length(changes) THEN
    RETURN rest;
  END IF;
  -- Only the columns whose paths can be taken for those of `fields`.
  SELECT jsonb_object_agg(key, document -> key) FILTER (WHERE version < number), jsonb_object_agg(key, document -> key) FILTER (WHERE version = number)
  INTO earlier, later FROM tidemark.version, jsonb_object_keys(document) key
  WHERE record_id = id COLLATE "C" AND version BETWEEN number - 1 AND number
    AND EXISTS (SELECT FROM unnest(fields) field WHERE starts_with(key, field || '.') OR starts_with(field, key || '.'));
  IF coalesce(earlier, later) IS NULL THEN
    RETURN rest;
  END IF;
  RETURN (SELECT coalesce(json_agg(change ORDER BY place), '[]')
    FROM (SELECT *, row_number() OVER (PARTITION BY change::text ORDER BY place) AS repetition
      FROM json_array_elements(changes) WITH ORDINALITY listed (change, place)) numbered
    WHERE NOT EXISTS (SELECT FROM unnest(fields) field WHERE starts_with((change ->> 'field') || '.', field || '.'))
      OR repetition <= tidemark.count_sources(change::jsonb, earlier, later));
END $function$;

CREATE OR REPLACE FUNCTION tidemark.row_sql_of(t tidemark.tracking, columns tidemark.tracked_column[], alias text)
 RETURNS tidemark.row_sql
 LANGUAGE plpgsql
 STABLE
AS $function$
DECLARE
  -- A BEFORE trigger cannot see generated columns. They follow from the others.
  content tidemark.tracked_column[] := ARRAY(SELECT jsonb_populate_record(c, jsonb_build_object('role', 'served', 'field', c.name))
    FROM unnest(columns) c WHERE t.dates AND role IN ('served', 'added') AND NOT is_generated);
BEGIN
  RETURN (
    CASE WHEN (SELECT count(key_position) FROM unnest(columns)) = (SELECT count(c ->> 'key_position') FROM jsonb_array_elements(t.columns) c)
      THEN tidemark.id_sql(t.subject, columns, alias) ELSE 'NULL::text' END,
    tidemark.document_sql(columns, alias),
    format('ARRAY[%s, %s]', (tidemark.date_column(columns, 'created_at', alias)).instant, (tidemark.date_column(columns, 'updated_at', alias)).instant),
    format('jsonb_hash_extended(%s, 0)', tidemark.document_sql(content, alias)));
END $function$;

CREATE OR REPLACE FUNCTION tidemark.save_search(new_id text, account text, allowance integer, new_name text, new_subject text, new_q text, new_filter jsonb)
 RETURNS SETOF text
 LANGUAGE plpgsql
AS $function$
DECLARE
  first_nonce CONSTANT text := tidemark.new_nonce();
  head bigint;
  saved_at timestamptz;
BEGIN
  PERFORM FROM tidemark.owner WHERE owner.account = save_search.account FOR KEY SHARE;
  UPDATE tidemark.matching SET searches_nonce = first_nonce;
  IF allowance IS NOT NULL AND (SELECT count(*) FROM tidemark.saved_search WHERE owner = account) >= allowance THEN
    RETURN;
  END IF;
  SELECT head_seq, date_trunc('milliseconds', clock_timestamp()) INTO head, saved_at FROM tidemark.feed;
  IF NOT EXISTS (SELECT FROM tidemark.saved_search) THEN
    UPDATE tidemark.matching SET seq = head, at = saved_at, nonce = first_nonce;
  END IF;
  INSERT INTO tidemark.saved_search (id, owner, name, subject, q, filter, since_seq, created_at, head_nonce, base_nonce)
  VALUES (new_id, account, new_name, new_subject, new_q, new_filter, head, saved_at, first_nonce, first_nonce);
  PERFORM pg_notify('tidemark_matches', '');
  RETURN NEXT new_id;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.scan_table(tracking_id integer)
 RETURNS void
 LANGUAGE plpgsql
 SET search_path TO 'pg_catalog', 'pg_temp'
 SET extra_float_digits TO '1'
 SET row_security TO 'off'
 SET work_mem TO '32MB'
AS $function$
DECLARE
  t tidemark.tracking := (SELECT tracking FROM tidemark.tracking WHERE id = tracking_id);
  relation regclass := tidemark.find_table(tracking_id);
BEGIN
  IF relation IS NOT NULL THEN
    EXECUTE format('LOCK %s IN ACCESS SHARE MODE', relation);
  END IF;
  EXECUTE format('INSERT INTO tidemark.difference (batch, place, subject, record_id, document, stand_ins)
    SELECT sum(coalesce(pg_column_size(document), 0) + 500) OVER (ROWS UNBOUNDED PRECEDING) / 4000000, place, $1, record_id, document, stand_ins
    FROM (%s) differences', tidemark.differences_sql(t, relation)) USING t.subject;
  UPDATE tidemark.comparison SET is_scanned = true WHERE subject = t.subject;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.schedule(declared text, dates jsonb, instant timestamp with time zone, closing_soon_ms double precision)
 RETURNS TABLE(status text, application_window jsonb, changes_at timestamp with time zone, warns_at timestamp with time zone)
 LANGUAGE sql
 STABLE ROWS 1
AS $function$
  SELECT served.status, served.dates, tidemark.changes_at(served.status, served.dates),
    CASE WHEN served.status = 'open' THEN tidemark.warns_at(served.dates ->> 'closes_at', closing_soon_ms) END
  FROM (SELECT tidemark.status_at(declared, dates, instant) AS status, tidemark.window_at(dates, instant) AS dates OFFSET 0) served
$function$;

CREATE OR REPLACE FUNCTION tidemark.served_shape(relation regclass, numbers smallint[])
 RETURNS text
 LANGUAGE plpgsql
 IMMUTABLE
AS $function$
BEGIN
  RETURN (SELECT md5(concat_ws(' ', oid, relrowsecurity, row_security_active(oid), ARRAY(
    SELECT ((pg_identify_object_as_address('pg_class'::regclass, relation, attnum)).object_names[3], atttypid, attcollation, attnotnull)
    FROM pg_attribute WHERE attrelid = relation AND attnum = ANY (numbers) AND has_column_privilege(relation, attnum, 'SELECT')
    ORDER BY attnum), ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = relation AND indisvalid ORDER BY 1))) FROM pg_class WHERE oid = relation);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.set_row_access(subject_name text, columns jsonb)
 RETURNS void
 LANGUAGE plpgsql
AS $function$
BEGIN
  PERFORM tidemark.hold_history(subject_name);
  PERFORM tidemark.forget_tenants(subject_name);
  DELETE FROM tidemark.row_access WHERE subject = subject_name;
  IF columns IS NOT NULL THEN
    INSERT INTO tidemark.row_access (subject, columns) VALUES (subject_name, set_row_access.columns);
    PERFORM tidemark.continue_row_access(subject_name);
  END IF;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.setting(name text)
 RETURNS text
 LANGUAGE sql
 STABLE
RETURN NULLIF(current_setting(('tidemark.'::text || name), true), ''::text);

CREATE OR REPLACE FUNCTION tidemark.settled_through()
 RETURNS timestamp with time zone
 LANGUAGE sql
 STABLE
RETURN (tidemark.write_time() - CASE tidemark.setting('cause'::text) WHEN 'date_passed'::text THEN '00:00:00'::interval ELSE '00:00:00.001'::interval END);

CREATE OR REPLACE FUNCTION tidemark.shape(settings jsonb, target regclass)
 RETURNS text
 LANGUAGE plpgsql
 IMMUTABLE
 SET search_path TO 'pg_catalog', 'pg_temp'
AS $function$
DECLARE
  t tidemark.tracking := jsonb_populate_record(NULL::tidemark.tracking, settings);
BEGIN
  RETURN (SELECT md5(string_agg(state, ' ') FILTER (WHERE role = 'served' OR reads_all)) FROM (
    SELECT role, (field, name, role, type, is_generated, modifier, expression)::text AS state,
      t.dates OR count(expression) OVER () > 0 AS reads_all
    FROM tidemark.columns_of(t, tidemark.tracked_root(t.id, target))) columns);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.sort_key(words text)
 RETURNS text
 LANGUAGE sql
 IMMUTABLE
RETURN regexp_replace((words COLLATE "C"), '[\ue000-\uffff]'::text, '􏿿􏿿\&'::text, 'g'::text);

CREATE OR REPLACE FUNCTION tidemark.spell(value anyelement)
 RETURNS text
 LANGUAGE plpgsql
 STABLE STRICT
 SET "TimeZone" TO 'UTC'
 SET "DateStyle" TO 'ISO'
 SET "IntervalStyle" TO 'iso_8601'
 SET bytea_output TO 'hex'
 SET lc_monetary TO 'C'
 SET search_path TO 'pg_catalog', 'pg_temp'
AS $function$ BEGIN RETURN format('%s', value); END $function$;

CREATE OR REPLACE FUNCTION tidemark.spell_any_instant(value timestamp with time zone)
 RETURNS text
 LANGUAGE plpgsql
 STABLE STRICT
AS $function$
BEGIN
  RETURN tidemark.spell_time(value AT TIME ZONE 'UTC');
END $function$;

CREATE OR REPLACE FUNCTION tidemark.spell_bytes(value bytea)
 RETURNS text
 LANGUAGE sql
 STABLE
RETURN CASE WHEN (octet_length(value) > 4000000) THEN ('sha256:'::text || encode(sha256(value), 'hex'::text)) ELSE ('\x'::text || encode(value, 'hex'::text)) END;

CREATE OR REPLACE FUNCTION tidemark.spell_hash(value text)
 RETURNS text
 LANGUAGE plpgsql
 STABLE
AS $function$
BEGIN
  PERFORM set_config('tidemark.stood_in', 'on', true);
  RETURN 'sha256:' || encode(sha256(convert_to(value, 'UTF8')), 'hex');
END $function$;

CREATE OR REPLACE FUNCTION tidemark.spell_instant(value timestamp with time zone)
 RETURNS text
 LANGUAGE sql
 STABLE
RETURN CASE WHEN ((value >= '0001-01-01 00:00:00+00'::timestamp with time zone) AND (value < '10000-01-01 00:00:00+00'::timestamp with time zone)) THEN replace(to_char((value AT TIME ZONE '00:00:00'::interval), 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'::text), '000Z'::text, 'Z'::text) ELSE tidemark.spell_any_instant(value) END;

CREATE OR REPLACE FUNCTION tidemark.spell_json(value json)
 RETURNS jsonb
 LANGUAGE plpgsql
 STABLE STRICT
AS $function$
BEGIN
  RETURN tidemark.spell_json(value::jsonb);
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
  -- `json` takes what `jsonb` refuses, such as \u0000.
  RETURN to_jsonb(tidemark.bounded(value::text));
END $function$;

CREATE OR REPLACE FUNCTION tidemark.spell_json(value jsonb)
 RETURNS jsonb
 LANGUAGE plpgsql
 STABLE STRICT
AS $function$
DECLARE
  written text := value::text;
BEGIN
  IF written = 'null' OR octet_length(written) > 8000000 OR value @? 'strict $.**{65}' THEN
    IF written = 'null' THEN
      PERFORM set_config('tidemark.stood_in', 'on', true);
      RETURN value;
    END IF;
    RETURN to_jsonb(tidemark.bounded(written));
  END IF;
  RETURN CASE WHEN written ~ '[0-9.]{16}' THEN tidemark.keep_digits(value) ELSE value END;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.spell_key(key text, is_list boolean)
 RETURNS text
 LANGUAGE sql
 STABLE
RETURN CASE WHEN (octet_length(key) > 1000) THEN ('"sha256"'::text || encode(sha256(convert_to(key, 'UTF8'::name)), 'hex'::text)) WHEN (is_list OR ((key COLLATE "C") !~ '^"|[\x01-\x1f]'::text)) THEN key WHEN (octet_length((to_json(key))::text) > 1000) THEN ('"sha256"'::text || encode(sha256(convert_to(key, 'UTF8'::name)), 'hex'::text)) ELSE (to_json(key))::text END;

CREATE OR REPLACE FUNCTION tidemark.spell_time(utc timestamp without time zone)
 RETURNS text
 LANGUAGE sql
 STABLE
RETURN CASE WHEN ((utc >= '0001-01-01 00:00:00'::timestamp without time zone) AND (utc < '10000-01-01 00:00:00'::timestamp without time zone)) THEN replace(to_char(utc, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'::text), '000Z'::text, 'Z'::text) ELSE (to_jsonb(utc) #>> '{}'::text[]) END;

CREATE OR REPLACE FUNCTION tidemark.stand_in_of_array(spelled jsonb, value anyarray)
 RETURNS jsonb
 LANGUAGE plpgsql
 STABLE STRICT
AS $function$
BEGIN
  IF jsonb_typeof(spelled) = 'string' THEN
    RETURN '"hash"';
  ELSIF array_ndims(value) > 1 OR NOT spelled @? 'strict $[*] ? (@ == null || @ starts with "sha256:")' THEN
    RETURN NULL;
  END IF;
  RETURN (SELECT CASE WHEN bool_or(tidemark.is_hash_of(member, item)) THEN '"hash"'
      ELSE jsonb_agg(place ORDER BY place) FILTER (WHERE member = 'null' AND num_nonnulls(item) = 1) END
    FROM (SELECT unnest(value) AS item, jsonb_array_elements(spelled) AS member, generate_series(1, cardinality(value)) AS place) items);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.stand_ins_sql(settings jsonb, target regclass, alias text, document text)
 RETURNS text
 LANGUAGE plpgsql
 IMMUTABLE
 SET search_path TO 'pg_catalog', 'pg_temp'
AS $function$
DECLARE
  t tidemark.tracking := jsonb_populate_record(NULL::tidemark.tracking, settings);
BEGIN
  RETURN (SELECT coalesce('jsonb_strip_nulls(' || string_agg(fields, ' || ' ORDER BY part) || ')', '''{}''::jsonb') FROM (
    SELECT c.number / 50 AS part, format('jsonb_build_object(%s)', string_agg(format('%L, ', c.field) || format(CASE
      -- The items of other arrays are not spelled one by one.
      WHEN whole.kind = 'array' THEN CASE WHEN item.kind IN ('text', 'varchar')
        THEN 'CASE jsonb_typeof(%1$s) WHEN ''string'' THEN ''hash'' END' ELSE 'tidemark.stand_in_of_array(%1$s, %2$s)' END
      WHEN item.kind IN ('json', 'jsonb')
        THEN 'CASE WHEN %1$s = ''null'' AND %2$s IS NOT NULL THEN ''null'' WHEN tidemark.is_hash_of(%1$s, %2$s) THEN ''hash'' END'
      WHEN item.kind IN ('text', 'varchar', 'bpchar') THEN 'CASE WHEN octet_length(%2$s::text) > 8000000 THEN ''hash'' END'
      ELSE 'CASE WHEN tidemark.is_hash_of(%1$s, %2$s) THEN ''hash'' END' END,
      format('(%s -> %L)', document, c.field), tidemark.column_sql(c, alias)), ', ' ORDER BY c.number)) AS fields
    FROM tidemark.columns_of(t, tidemark.tracked_root(t.id, target)) c, tidemark.base_type(c.type) whole,
      tidemark.base_type(CASE whole.kind WHEN 'array' THEN whole.element ELSE c.type END) item
    -- In these types, and in arrays of them, a string that looks like a hash is one.
    WHERE c.role = 'served' AND item.kind NOT IN ('bool', 'int2', 'int4', 'int8', 'float4', 'float8', 'numeric', 'uuid', 'enum',
      'date', 'timestamp', 'timestamptz', 'bytea') GROUP BY 1) parts);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.stand_ins_within(stand_ins jsonb, document jsonb)
 RETURNS jsonb
 LANGUAGE plpgsql
 IMMUTABLE STRICT
AS $function$
BEGIN
  RETURN stand_ins - ARRAY(SELECT field FROM jsonb_object_keys(stand_ins) field WHERE NOT document ? field);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.status_at(declared text, dates jsonb, instant timestamp with time zone)
 RETURNS text
 LANGUAGE sql
 STABLE
RETURN CASE WHEN (declared <> ALL (ARRAY['announced'::text, 'open'::text])) THEN declared WHEN ((COALESCE((dates #>> '{deadlines,-1}'::text[]), (dates ->> 'closes_at'::text)))::timestamp with time zone <= instant) THEN 'closed'::text WHEN ((declared = 'open'::text) OR (((dates ->> 'opens_at'::text))::timestamp with time zone <= instant)) THEN 'open'::text WHEN ((declared = 'announced'::text) OR (dates ? 'opens_at'::text)) THEN 'announced'::text ELSE 'open'::text END;

CREATE OR REPLACE FUNCTION tidemark.structure(tracking_id integer, relation regclass)
 RETURNS text
 LANGUAGE sql
 STABLE
AS $function$
  SELECT md5(string_agg(state, ' ' ORDER BY state)) FROM (
    SELECT tidemark.numbering(relation) UNION ALL SELECT oid || ':' || relowner FROM tidemark.tree(relation)
    UNION ALL SELECT state FROM tidemark.own_triggers(tracking_id)
    UNION ALL SELECT xmin::text FROM pg_attribute WHERE attrelid = relation) catalog (state)
$function$;

CREATE OR REPLACE FUNCTION tidemark.subject_of_row(id text)
 RETURNS text
 LANGUAGE sql
 IMMUTABLE
RETURN CASE WHEN (strpos(split_part(id, ':'::text, 1), '"'::text) = 0) THEN split_part(id, ':'::text, 1) ELSE "substring"(id, '^(?:"(?:[^"\\]|\\.)*"|[^":])*'::text) END;

CREATE OR REPLACE FUNCTION tidemark.subsidy_normalise()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'pg_catalog', 'pg_temp'
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
 SET extra_float_digits TO '1'
AS $function$
    DECLARE
      written_at timestamptz := tidemark.write_time();
    BEGIN
      IF TG_OP = 'INSERT' THEN
        NEW.id := tidemark.conform_id(NEW.id);
      ELSIF NEW.id <> OLD.id THEN
        RAISE 'id: is stable for life. Insert the new record and delete the old one.' USING ERRCODE = 'check_violation';
      END IF;
      IF TG_OP = 'INSERT' OR NEW.status IS DISTINCT FROM OLD.status THEN
        NEW.declared_status := nullif(lower(tidemark.clean_text(NEW.status) COLLATE "C"), '');
      END IF;
      IF NEW.url IS DISTINCT FROM OLD.url THEN NEW.url := tidemark.conform('url', to_jsonb(NEW.url), '"string"', split_part(NEW.id, ':', 1)) #>> '{}'; END IF;
IF NEW.extra IS DISTINCT FROM OLD.extra THEN NEW.extra := tidemark.conform('extra', to_jsonb(NEW.extra), '"any"', split_part(NEW.id, ':', 1)); END IF;
IF NEW.issuer IS DISTINCT FROM OLD.issuer THEN NEW.issuer := tidemark.conform('issuer', to_jsonb(NEW.issuer), '"string"', split_part(NEW.id, ':', 1)) #>> '{}'; END IF;
IF NEW.status IS DISTINCT FROM OLD.status THEN NEW.status := tidemark.conform('status', to_jsonb(NEW.status), '"string"', split_part(NEW.id, ':', 1)) #>> '{}'; END IF;
IF NEW.titles IS DISTINCT FROM OLD.titles THEN NEW.titles := coalesce(tidemark.conform('titles', to_jsonb(NEW.titles), '{"*": "string"}', split_part(NEW.id, ':', 1)), '{}'); END IF;
IF NEW.topics IS DISTINCT FROM OLD.topics THEN NEW.topics := ARRAY(SELECT jsonb_array_elements_text(tidemark.conform('topics', to_jsonb(NEW.topics), '["string"]', split_part(NEW.id, ':', 1)))); END IF;
IF NEW.funding IS DISTINCT FROM OLD.funding THEN NEW.funding := coalesce(tidemark.conform('funding', to_jsonb(NEW.funding), '{"currency": "currency", "rate_max": "number", "amount_max": "number", "amount_min": "number", "budget_total": "number"}', split_part(NEW.id, ':', 1)), '{}'); END IF;
IF NEW.regions IS DISTINCT FROM OLD.regions THEN NEW.regions := ARRAY(SELECT jsonb_array_elements_text(tidemark.conform('regions', to_jsonb(NEW.regions), '["string"]', split_part(NEW.id, ':', 1)))); END IF;
IF NEW.provenance IS DISTINCT FROM OLD.provenance THEN NEW.provenance := coalesce(tidemark.conform('provenance', to_jsonb(NEW.provenance), '{"fields": "any", "content_hash": "string", "first_seen_at": "instant", "last_checked_at": "instant"}', split_part(NEW.id, ':', 1)), '{}'); END IF;
IF NEW."references" IS DISTINCT FROM OLD."references" THEN NEW."references" := ARRAY(SELECT jsonb_array_elements_text(tidemark.conform('references', to_jsonb(NEW."references"), '["string"]', split_part(NEW.id, ':', 1)))); END IF;
IF NEW.eligibility IS DISTINCT FROM OLD.eligibility THEN NEW.eligibility := coalesce(tidemark.conform('eligibility', to_jsonb(NEW.eligibility), '{"rules": [{"!": ["id"], "id": "string", "text": "string", "field": "string", "value": "any_or_empty", "operator": "string", "provenance": "any"}]}', split_part(NEW.id, ':', 1)), '{}'); END IF;
IF NEW.descriptions IS DISTINCT FROM OLD.descriptions THEN NEW.descriptions := coalesce(tidemark.conform('descriptions', to_jsonb(NEW.descriptions), '{"*": "string"}', split_part(NEW.id, ':', 1)), '{}'); END IF;
IF NEW.instrument_type IS DISTINCT FROM OLD.instrument_type THEN NEW.instrument_type := tidemark.conform('instrument_type', to_jsonb(NEW.instrument_type), '"string"', split_part(NEW.id, ':', 1)) #>> '{}'; END IF;
IF NEW.application_window IS DISTINCT FROM OLD.application_window THEN NEW.application_window := coalesce(tidemark.conform('application_window', to_jsonb(NEW.application_window), '{"opens_at": "instant", "closes_at": "deadline", "deadlines": ["deadline"], "may_have_moved": "boolean"}', split_part(NEW.id, ':', 1)), '{}'); END IF;
      IF tidemark.document(NEW) IS DISTINCT FROM tidemark.document(OLD) THEN
        PERFORM tidemark.check_size(tidemark.document(NEW));
        NEW.listed_hash := NULL;
      ELSIF NEW.declared_status IS DISTINCT FROM OLD.declared_status THEN
        NEW.listed_hash := NULL;
      END IF;

      IF TG_OP = 'UPDATE' AND (NEW.status, NEW.declared_status, NEW.application_window)
            IS NOT DISTINCT FROM (OLD.status, OLD.declared_status, OLD.application_window)
          AND (tidemark.changes_at(OLD.status, OLD.application_window) <= written_at) IS NOT TRUE THEN
        RETURN NEW;
      END IF;
      IF NEW.application_window <> '{}' THEN
        -- A transaction that began before the last version must not undo the dates that have passed since.
        written_at := greatest(written_at,
          (SELECT valid_from FROM tidemark.version WHERE record_id = NEW.id ORDER BY version DESC LIMIT 1));
        NEW.application_window := tidemark.window_at(NEW.application_window, written_at);
      END IF;
      NEW.status := tidemark.status_at(NEW.declared_status, NEW.application_window, written_at);
      -- ON CONFLICT reads this row as `excluded`, and setting a status from it must not declare what only the dates say.
      IF TG_OP = 'INSERT' AND NEW.application_window <> '{}' THEN
        IF EXISTS (SELECT FROM tidemark.subsidy WHERE id = NEW.id) THEN
          NEW.status := tidemark.status_at(NEW.declared_status, NEW.application_window, '-infinity');
        END IF;
      END IF;
      IF (NEW.status, NEW.application_window) IS DISTINCT FROM (OLD.status, OLD.application_window) THEN
        -- Only the clock knows how long before a deadline closing_soon is due.
        NEW.due_at := CASE WHEN NEW.status = 'open' AND NEW.application_window ? 'closes_at' THEN 'epoch'
          ELSE tidemark.changes_at(NEW.status, NEW.application_window) END;
      END IF;
      RETURN NEW;
    END $function$;

CREATE OR REPLACE FUNCTION tidemark.subsidy_prepare()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'pg_catalog', 'pg_temp'
AS $function$
    BEGIN
      NEW.titles := coalesce(NEW.titles, '{}');
NEW.topics := coalesce(NEW.topics, '{}');
NEW.funding := coalesce(NEW.funding, '{}');
NEW.regions := coalesce(NEW.regions, '{}');
NEW.provenance := coalesce(NEW.provenance, '{}');
NEW."references" := coalesce(NEW."references", '{}');
NEW.eligibility := coalesce(NEW.eligibility, '{}');
NEW.descriptions := coalesce(NEW.descriptions, '{}');
NEW.application_window := coalesce(NEW.application_window, '{}');
      -- The write follows the versions that passed dates are about to get.
      IF TG_OP = 'UPDATE' AND tidemark.changes_at(OLD.status, OLD.application_window) <= tidemark.settled_through() THEN
        SELECT * INTO OLD.status, OLD.application_window, OLD.updated_at
        FROM tidemark.passed_dates(OLD.status, OLD.application_window, OLD.updated_at) ORDER BY valid_from DESC LIMIT 1;
      END IF;
      NEW.updated_at := CASE
        WHEN TG_OP = 'UPDATE' AND NEW.url IS NOT DISTINCT FROM OLD.url AND NEW.extra IS NOT DISTINCT FROM OLD.extra AND NEW.issuer IS NOT DISTINCT FROM OLD.issuer AND NEW.status IS NOT DISTINCT FROM OLD.status AND NEW.titles IS NOT DISTINCT FROM OLD.titles AND NEW.topics IS NOT DISTINCT FROM OLD.topics AND NEW.funding IS NOT DISTINCT FROM OLD.funding AND NEW.regions IS NOT DISTINCT FROM OLD.regions AND NEW."references" IS NOT DISTINCT FROM OLD."references" AND tidemark.content(jsonb_build_object('eligibility', NEW.eligibility)) = tidemark.content(jsonb_build_object('eligibility', OLD.eligibility)) AND NEW.descriptions IS NOT DISTINCT FROM OLD.descriptions AND NEW.instrument_type IS NOT DISTINCT FROM OLD.instrument_type AND NEW.application_window IS NOT DISTINCT FROM OLD.application_window THEN OLD.updated_at
        -- Only a row that this transaction has changed, or that a SQL writer has deleted, can return.
        ELSE coalesce(CASE WHEN TG_OP = 'INSERT' AND tidemark.setting('cause') IS NULL OR OLD.updated_at >= tidemark.write_time()
          THEN tidemark.kept_update_time(NEW.id, tidemark.document(NEW)) END,
          greatest(tidemark.write_time(), OLD.updated_at)) END;
      RETURN NEW;
    END $function$;

CREATE OR REPLACE FUNCTION tidemark.subsidy_version()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'pg_catalog', 'pg_temp'
 SET enable_seqscan TO 'off'
 SET jit TO 'off'
AS $function$
    BEGIN
      IF TG_OP = 'INSERT' THEN
        PERFORM tidemark.admit(source, 'subsidy') FROM (SELECT DISTINCT source FROM written) sources;
      ELSIF TG_OP = 'UPDATE' THEN
        PERFORM tidemark.append_passed_dates(array_agg(id)) FROM replaced WHERE tidemark.changes_at(status, application_window) <= (SELECT tidemark.settled_through());
      ELSE
        PERFORM tidemark.append_passed_dates(array_agg(id)) FROM written WHERE tidemark.changes_at(status, application_window) <= (SELECT tidemark.settled_through());
        DELETE FROM tidemark.absence WHERE record_id = ANY (ARRAY(SELECT id FROM written));
      END IF;
      
  -- An old snapshot still sees a row that was deleted since, and not the version that removed it.
  IF current_setting('transaction_isolation') <> 'read committed' THEN
    IF EXISTS (SELECT FROM (SELECT written.id, present.document, written.declared_status FROM written LEFT JOIN LATERAL (
        SELECT tidemark.document(r) AS document FROM tidemark.subsidy r WHERE r.id = written.id OFFSET 0) present ON true) touched GROUP BY id HAVING count(*) > 1) THEN
      RAISE 'could not serialize access due to concurrent delete' USING ERRCODE = 'serialization_failure';
    END IF;
  END IF;

  -- One version per transaction: take back its earlier one, and compare with what was committed.
  IF tidemark.setting('wrote') IS NULL THEN
    PERFORM set_config('tidemark.wrote', 'on', true);
  ELSE
    DELETE FROM tidemark.version WHERE ctid = ANY (ARRAY(
      SELECT last.ctid FROM (SELECT written.id, present.document, written.declared_status FROM written LEFT JOIN LATERAL (
        SELECT tidemark.document(r) AS document FROM tidemark.subsidy r WHERE r.id = written.id OFFSET 0) present ON true) touched, LATERAL (
        SELECT v.ctid, v.xact, v.recorded_at FROM tidemark.version v
        WHERE v.record_id = touched.id COLLATE "C" ORDER BY v.version DESC LIMIT 1) last
      WHERE tidemark.is_uncommitted(last.xact, last.recorded_at)));
  END IF;

  WITH appended AS (
    INSERT INTO tidemark.version (record_id, version, subject, valid_from, recorded_at, created_at, updated_at,
                                  xact, cause, removal, canonical_id, declared_status, size, document)
    SELECT touched.id, coalesce(last.version, 0) + 1, 'subsidy', next.valid_from, writer.started_at,
      coalesce(last.created_at, next.valid_from),
      CASE WHEN last.removal IS NULL AND tidemark.content(touched.document) = tidemark.content(last.document) THEN last.updated_at ELSE next.valid_from END,
      writer.xact, writer.cause,
      CASE WHEN touched.document IS NULL THEN coalesce(writer.removal, 'deleted') END,
      CASE WHEN touched.document IS NULL THEN writer.canonical_id END,
      CASE WHEN touched.document IS NULL THEN touched.declared_status END,
      coalesce(pg_column_size(touched.document), last.size), coalesce(touched.document, last.document)
    FROM (SELECT tidemark.write_time() AS valid_from, tidemark.transaction_start() AS started_at,
            pg_current_xact_id() AS xact, coalesce(tidemark.setting('cause'), 'sql') AS cause,
            tidemark.setting('removal') AS removal, tidemark.setting('canonical_id') AS canonical_id OFFSET 0) writer
    CROSS JOIN LATERAL (SELECT * FROM (SELECT written.id, present.document, written.declared_status FROM written LEFT JOIN LATERAL (
        SELECT tidemark.document(r) AS document FROM tidemark.subsidy r WHERE r.id = written.id OFFSET 0) present ON true) once WHERE writer.cause IS NOT NULL OFFSET 0) touched
    LEFT JOIN LATERAL (
      SELECT v.* FROM tidemark.version v
      WHERE v.record_id = touched.id COLLATE "C" ORDER BY v.version DESC LIMIT 1) last ON true
    CROSS JOIN LATERAL (
      SELECT greatest(writer.valid_from, last.valid_from + interval '1 millisecond') AS valid_from) next
    WHERE CASE
      WHEN touched.document IS NOT NULL THEN last.removal IS NOT NULL OR touched.document IS DISTINCT FROM last.document
      WHEN last.removal IS NULL THEN last.version IS NOT NULL
      ELSE writer.removal IS NOT NULL
        AND (writer.removal, writer.canonical_id) IS DISTINCT FROM (last.removal, last.canonical_id)
    END
    RETURNING record_id, version, size + 500 AS weight
  )
  INSERT INTO tidemark.pending (record_ids, versions, weight)
  SELECT array_agg(record_id), array_agg(version), sum(weight)
  FROM (SELECT *, sum(weight) OVER (ROWS UNBOUNDED PRECEDING) / 1000000 AS chunk FROM appended) weighed
  GROUP BY chunk;

      RETURN NULL;
    END $function$;

CREATE OR REPLACE FUNCTION tidemark.table_of(no_row anyelement)
 RETURNS regclass
 LANGUAGE plpgsql
 IMMUTABLE
AS $function$
BEGIN
  -- A snapshot older than the table finds it only by name.
  RETURN coalesce((SELECT typrelid::regclass FROM pg_type WHERE oid = pg_typeof(no_row)), pg_typeof(no_row)::text::regclass);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.take_in_inbox(most_bytes bigint DEFAULT NULL::bigint)
 RETURNS boolean
 LANGUAGE plpgsql
 SET plan_cache_mode TO 'force_generic_plan'
 SET enable_seqscan TO 'off'
 SET enable_bitmapscan TO 'off'
 SET jit TO 'off'
AS $function$
DECLARE
  seen pg_snapshot;
  state tidemark.inbox_state;
  subjects text[];
  one text;
BEGIN
  PERFORM tidemark.lock_inbox();
  seen := pg_current_snapshot();
  IF NOT tidemark.has_notes() THEN
    RETURN true;
  ELSIF most_bytes IS NOT NULL AND most_bytes < (SELECT sum(coalesce(pg_column_size(document), 0) + 500)
      FROM (SELECT document FROM tidemark.waiting_note LIMIT most_bytes / 500 + 1) notes) THEN
    RETURN false;
  END IF;
  -- First, so that a transaction above READ COMMITTED whose snapshot is older than the lock fails here.
  SELECT * INTO state FROM tidemark.inbox_state ORDER BY turn DESC LIMIT 1 FOR UPDATE;
  IF NOT FOUND THEN
    INSERT INTO tidemark.inbox_state VALUES (0, '0', '{}', NULL) ON CONFLICT DO NOTHING RETURNING * INTO state;
  END IF;
  DELETE FROM tidemark.deleted_row WHERE xact >= state.next_xact AND xact <> pg_current_xact_id();
  DELETE FROM tidemark.deleted_row WHERE xact = ANY (state.open_xacts) AND xact <> pg_current_xact_id();
  subjects := ARRAY(SELECT subject FROM tidemark.tracking WHERE failure IS NULL);
  BEGIN
    PERFORM tidemark.append_notes(subjects);
  EXCEPTION WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded OR plpgsql_error THEN
    FOREACH one IN ARRAY subjects LOOP
      BEGIN
        PERFORM tidemark.append_notes(ARRAY[one]);
      EXCEPTION WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded OR plpgsql_error THEN
        UPDATE tidemark.tracking SET failure = SQLERRM WHERE subject = one;
      END;
    END LOOP;
  END;
  -- A snapshot does not list its own transaction as open.
  UPDATE tidemark.inbox_state SET turn = turn + 1, stamp = tidemark.inbox_stamp(), next_xact = next,
    open_xacts = ARRAY(SELECT xact FROM pg_snapshot_xip(seen) xact WHERE xact < next)
  FROM least(pg_snapshot_xmax(seen), pg_current_xact_id()) next WHERE turn = state.turn;
  RETURN true;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.tenant_of(rule tidemark.row_access, document jsonb)
 RETURNS text
 LANGUAGE plpgsql
 IMMUTABLE
AS $function$
DECLARE
  spelt text := rule.salt;
  name text;
  value text;
BEGIN
  FOR place IN 0..jsonb_array_length(rule.columns) - 1 LOOP
    value := NULL;
    FOR other IN 0..jsonb_array_length(rule.columns -> place -> 'names') - 1 LOOP
      name := rule.columns -> place -> 'names' ->> other;
      CONTINUE WHEN NOT document ? name;
      IF jsonb_typeof(document -> name) NOT IN ('string', 'number') OR value <> document ->> name THEN
        RETURN NULL;
      END IF;
      value := document ->> name;
    END LOOP;
    spelt := spelt || ' ' || length(value) || ':' || value;
  END LOOP;
  RETURN left(encode(sha256(convert_to(spelt, 'UTF8')), 'hex'), 32);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.tenant_version_at(tenant_key text, id text, instant timestamp with time zone)
 RETURNS TABLE(version integer)
 LANGUAGE sql
 STABLE ROWS 1
AS $function$
  (SELECT t.version FROM tidemark.tenant_version t WHERE t.tenant = tenant_key COLLATE "C" AND t.record_id = id COLLATE "C"
     AND t.version > 16 AND t.valid_from <= instant ORDER BY t.valid_from DESC LIMIT 1)
  UNION ALL
  (SELECT t.version FROM tidemark.tenant_version t WHERE t.tenant = tenant_key COLLATE "C" AND t.record_id = id COLLATE "C"
     AND t.version <= 16 AND t.valid_from <= instant ORDER BY t.version DESC LIMIT 1)
  ORDER BY 1 DESC LIMIT 1
$function$;

CREATE OR REPLACE FUNCTION tidemark.time_number(spelt text)
 RETURNS numeric
 LANGUAGE plpgsql
 IMMUTABLE STRICT
AS $function$
BEGIN
  RETURN CASE WHEN spelt LIKE '-%' OR spelt LIKE '% BC' THEN -1 WHEN spelt = 'infinity' OR strpos(spelt, '-') > 5 THEN 1e20
    ELSE rpad(translate(spelt, '-T:.Z', ''), 20, '0')::numeric END;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.tracked_root(tracking_id integer, target regclass)
 RETURNS regclass
 LANGUAGE plpgsql
 STABLE
AS $function$
DECLARE
  root regclass := coalesce(pg_partition_root(target), target);
  -- A snapshot from before `track` finds none.
  tracked regclass := coalesce(tidemark.find_table(tracking_id), root);
BEGIN
  RETURN CASE WHEN tracked IN (target, root) THEN tracked END;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.transaction_id()
 RETURNS text
 LANGUAGE sql
RETURN tidemark.transaction_id(pg_current_xact_id(), tidemark.transaction_start());

CREATE OR REPLACE FUNCTION tidemark.transaction_id(xact xid8, recorded_at timestamp with time zone)
 RETURNS text
 LANGUAGE sql
 STABLE
RETURN (((((date_part('epoch'::text, recorded_at) * (1000)::double precision))::bigint)::text || '-'::text) || (NULLIF(xact, '0'::xid8))::text);

CREATE OR REPLACE FUNCTION tidemark.transaction_start()
 RETURNS timestamp with time zone
 LANGUAGE sql
 STABLE
RETURN date_trunc('milliseconds'::text, now(), 'UTC'::text);

CREATE OR REPLACE FUNCTION tidemark.tree(relation regclass)
 RETURNS SETOF pg_class
 LANGUAGE sql
 STABLE ROWS 5
AS $function$
  SELECT * FROM pg_class WHERE oid = ANY (relation::oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(relation)))
$function$;

CREATE OR REPLACE FUNCTION tidemark.trigger_settings(t tidemark.tracking)
 RETURNS jsonb
 LANGUAGE sql
 STABLE
RETURN jsonb_build_object('id', (t).id, 'subject', (t).subject, 'columns', (t).columns, 'numbered_in', (t).numbered_in, 'dates', (t).dates);

CREATE OR REPLACE FUNCTION tidemark.triggers_sql(tracking_id integer, relation regclass)
 RETURNS SETOF text
 LANGUAGE plpgsql
 STABLE
 SET search_path TO 'pg_catalog', 'pg_temp'
AS $function$
DECLARE
  t tidemark.tracking := (SELECT tracking FROM tidemark.tracking WHERE id = tracking_id);
  settings jsonb := tidemark.trigger_settings(t);
  layout tidemark.layout := tidemark.layout_of(settings, relation);
  own_table text := 'tidemark.table_of(CASE WHEN false THEN NEW END)';
  fits text := format('TG_RELID::regclass = %1$s AND tidemark.shape(%2$L, %1$s) = %3$L', own_table, settings, tidemark.shape(settings, relation));
  present_layout text := format('CASE WHEN TG_RELID::regclass = %1$s THEN tidemark.layout_of(%2$L, %1$s) END', own_table, settings);
  -- The comparisons keep both tables in the plan, so that a change of either ends it.
  is_secured text := format('coalesce(CASE WHEN TG_RELID::regclass = %1$s OR TG_RELID::regclass = tidemark.root_of(%1$s)
        THEN tidemark.planned_row_security(tidemark.root_of(%1$s)) END, tidemark.has_row_security(tidemark.root_of(TG_RELID)))', own_table);
  is_partitioned boolean := (SELECT relkind = 'p' FROM pg_class WHERE oid = relation);
  capture text := format($code$
#variable_conflict use_column
DECLARE
  new_id text;
  old_id text;
  new_document jsonb;
  old_document jsonb;
  new_stand_ins jsonb;
  was_secured boolean;
  missed text;
BEGIN
  IF TG_OP = 'TRUNCATE' THEN
    PERFORM tidemark.note_truncate(%1$L, TG_RELID);
  ELSE%10$s
    -- No fault in here may fail the write. It writes nothing, so it takes no transaction id of its own.
    BEGIN
      was_secured := %12$s;
      IF %3$s THEN
        IF TG_OP <> 'DELETE' THEN
          new_id := %5$s;
          new_document := %6$s;
          IF current_setting('tidemark.stood_in', true) = 'on' THEN new_stand_ins := %11$s; END IF;
        END IF;
        IF TG_OP <> 'INSERT' THEN
          old_id := %7$s;%8$s
        END IF;
      ELSE
        DECLARE
          layout tidemark.layout := %4$s;
          query text := format('SELECT %%s, %%s FROM (SELECT ($1).*) r', (layout.r).id, (layout.r).document);
        BEGIN
          IF layout.subject IS NULL THEN RETURN NULL; END IF;
          IF TG_OP <> 'DELETE' THEN EXECUTE query INTO new_id, new_document USING NEW; END IF;
          IF TG_OP <> 'DELETE' AND current_setting('tidemark.stood_in', true) = 'on' THEN
            EXECUTE format('SELECT %%s FROM (SELECT ($1).*) r', tidemark.stand_ins_sql(%1$L, TG_RELID, 'r', '$2'))
            INTO new_stand_ins USING NEW, new_document;
          END IF;
          IF TG_OP <> 'INSERT' THEN EXECUTE query INTO old_id, old_document USING OLD; END IF;
        END;
      END IF;
    EXCEPTION WHEN OTHERS THEN
      missed := SQLERRM;
    END;
    IF missed IS NOT NULL OR coalesce(new_id, old_id) IS NULL THEN
      INSERT INTO tidemark.inbox (subject, reason) VALUES (%2$L, coalesce(missed, 'a row has no key'));
    ELSE
      IF old_id IS DISTINCT FROM new_id AND old_id IS NOT NULL THEN
        INSERT INTO tidemark.inbox (subject, record_id, file, old_place, is_secured)
        VALUES (%2$L, old_id, pg_relation_filenode(TG_RELID), OLD.ctid, was_secured);
      END IF;
      IF new_id IS NOT NULL THEN
        INSERT INTO tidemark.inbox (subject, record_id, file, old_place, new_place, document, stand_ins, is_secured)
        VALUES (%2$L, new_id, pg_relation_filenode(TG_RELID), CASE WHEN old_id = new_id THEN OLD.ctid END, NEW.ctid, new_document,
          coalesce(new_stand_ins, '{}'), was_secured);
      END IF;%9$s
    END IF;
  END IF;
  IF tidemark.is_wake_due() THEN PERFORM tidemark.wake(may_prepare => true); END IF;
  RETURN NULL;
END$code$, settings, t.subject, fits, present_layout, (layout.new_row).id, (layout.new_row).document, (layout.old_row).id,
    CASE WHEN layout.has_parents THEN format(E'\n          old_document := %s;', (layout.old_row).document) END,
    CASE WHEN layout.has_parents THEN format(E'\n      PERFORM tidemark.note_link(%L, old_document, new_document);', t.subject) END,
    CASE WHEN NOT tidemark.can_compare_rows(relation) THEN E'\n    IF TG_OP = ''UPDATE'' THEN IF OLD *= NEW AND age(OLD.xmin) > 0 THEN RETURN NULL; END IF; END IF;' END,
    tidemark.stand_ins_sql(settings, relation, 'NEW', 'new_document'), is_secured);
  dating text := format($code$
#variable_conflict use_column
DECLARE
  dates timestamptz[];
BEGIN
  IF TG_OP = 'UPDATE' AND OLD *= NEW AND coalesce(current_setting('tidemark.redating', true), '') = '' THEN
    RETURN NEW;
  ELSIF %s THEN
    IF TG_OP = 'INSERT' THEN
      dates := %s;
    ELSIF TG_OP = 'UPDATE' THEN
      dates := %s;
    ELSE
      dates := %s;
      RETURN OLD;
    END IF;
    %s
    RETURN NEW;
  END IF;
  DECLARE
    layout tidemark.layout := %s;
  BEGIN
    IF layout.subject IS NOT NULL THEN
      EXECUTE format('SELECT %%s FROM (SELECT ($1).*) new, (SELECT ($2).*) old',
        CASE TG_OP WHEN 'INSERT' THEN layout.dates_on_insert WHEN 'UPDATE' THEN layout.dates_on_update ELSE layout.dates_on_delete END)
      INTO dates USING coalesce(NEW, OLD), coalesce(OLD, NEW);
    END IF;
    IF TG_OP = 'DELETE' THEN RETURN OLD; END IF;
    RETURN jsonb_populate_record(NEW, jsonb_build_object(
      coalesce(layout.created_at, ''), tidemark.spell_time(dates[1] AT TIME ZONE 'UTC'),
      coalesce(layout.updated_at, ''), tidemark.spell_time(dates[2] AT TIME ZONE 'UTC')));
  END;
END$code$, fits, layout.dates_on_insert, layout.dates_on_update, layout.dates_on_delete, layout.set_dates, present_layout);
  made record;
  missing text[];
BEGIN
  FOR made IN SELECT name, code, EXISTS (SELECT FROM tidemark.wanted_triggers(t, relation) WHERE function = name_of.name) AS is_wanted
    FROM (VALUES (format('tidemark.tracked_%s_capture', t.id), capture), (format('tidemark.tracked_%s_dates', t.id), dating)) name_of (name, code)
  LOOP
    IF made.is_wanted THEN
      RETURN NEXT format(E'CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER\n'
        'SET search_path = pg_catalog, pg_temp SET extra_float_digits = 1 AS %2$s%3$s %2$s', made.name, '$code_' || left(md5(made.code), 8) || '$', made.code);
      RETURN NEXT format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC', made.name);
      -- Whoever adds a partition copies the row triggers to it.
      RETURN QUERY SELECT format('GRANT EXECUTE ON FUNCTION %s TO %s', made.name, relowner::regrole) FROM pg_class WHERE oid = relation AND is_partitioned;
    ELSIF to_regproc(made.name) IS NOT NULL THEN
      RETURN NEXT format('DROP FUNCTION %s CASCADE', made.name);
    END IF;
  END LOOP;
  missing := ARRAY(SELECT (target, name)::text FROM tidemark.wanted_triggers(t, relation)
    WHERE (target, name, level LIKE '% WHEN %') NOT IN (SELECT target, name, has_condition FROM tidemark.own_triggers(t.id)));
  RETURN QUERY SELECT format('CREATE OR REPLACE TRIGGER %I %s ON %s %s EXECUTE FUNCTION %s()', name, event, target, level, function)
  FROM tidemark.wanted_triggers(t, relation) WHERE (target, name)::text = ANY (missing);
  -- ALWAYS, because logical replication and bulk loaders turn ordinary triggers off with session_replication_role.
  RETURN QUERY SELECT format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', target, name) FROM (
    SELECT target, name FROM tidemark.wanted_triggers(t, relation) WHERE (target, name)::text = ANY (missing)
    UNION SELECT target, name FROM tidemark.own_triggers(t.id)
    WHERE enabled <> 'A' AND name IN (SELECT name FROM tidemark.wanted_triggers(t, relation)) AND target IN (SELECT oid FROM tidemark.tree(relation))) off;
  -- A detached partition keeps its statement trigger.
  RETURN QUERY SELECT format('DROP TRIGGER %I ON %s', name, target) FROM tidemark.own_triggers(t.id) JOIN pg_class ON oid = target
  WHERE name = 'tidemark_truncate' AND target NOT IN (SELECT oid FROM tidemark.tree(relation)) AND pg_has_role(relowner, 'USAGE');
  RETURN NEXT format('UPDATE tidemark.tracking SET structure = tidemark.structure(id, %L) WHERE id = %s', relation, t.id);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.try_inbox(most_bytes bigint)
 RETURNS text
 LANGUAGE plpgsql
 SET lock_timeout TO '500ms'
AS $function$
BEGIN
  RETURN CASE WHEN tidemark.take_in_inbox(most_bytes) THEN 'done' ELSE 'large' END;
EXCEPTION WHEN lock_not_available OR serialization_failure THEN
  RETURN 'busy';
END $function$;

CREATE OR REPLACE FUNCTION tidemark.types_fingerprint(t tidemark.tracking, relation regclass)
 RETURNS text
 LANGUAGE sql
 STABLE
AS $function$
  WITH RECURSIVE types AS (
    SELECT type AS oid FROM tidemark.columns_of(t, relation) WHERE role = 'served'
    UNION SELECT part FROM types JOIN pg_type t USING (oid), LATERAL (
      VALUES (t.typbasetype), (t.typelem) UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid) parts (part))
  SELECT md5(string_agg(state, ' ' ORDER BY state)) FROM (
    SELECT xmin::text FROM pg_enum WHERE enumtypid IN (TABLE types)
    UNION ALL SELECT xmin::text FROM pg_attribute WHERE attrelid IN (SELECT typrelid FROM pg_type WHERE oid IN (TABLE types))) catalog (state)
$function$;

CREATE OR REPLACE FUNCTION tidemark.unmarked_stand_ins()
 RETURNS jsonb
 LANGUAGE sql
RETURN CASE WHEN (NOT (tidemark.has_spelled('tidemark.spelled_hash'::regclass) OR tidemark.has_spelled('tidemark.spelled_json_null'::regclass))) THEN '{}'::jsonb ELSE NULL::jsonb END;

CREATE OR REPLACE FUNCTION tidemark.unreadable(relation regclass)
 RETURNS text
 LANGUAGE sql
 STABLE
RETURN CASE WHEN (NOT has_table_privilege((relation)::oid, 'SELECT'::text)) THEN format('the role %I may not read it'::text, CURRENT_USER) WHEN row_security_active((relation)::oid) THEN format('row-level security hides rows from the role %1$I (ALTER ROLE %1$I BYPASSRLS)'::text, CURRENT_USER) ELSE NULL::text END;

CREATE OR REPLACE FUNCTION tidemark.uuid_number(spelt text)
 RETURNS numeric
 LANGUAGE plpgsql
 IMMUTABLE STRICT
AS $function$
DECLARE
  digits text := replace(spelt, '-', '');
BEGIN
  RETURN (('x' || left(digits, 11))::bit(44)::bigint::numeric * 17592186044416 + ('x' || substr(digits, 12, 11))::bit(44)::bigint)
    * 1099511627776 + ('x' || right(digits, 10))::bit(40)::bigint;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.value_sql(value text, type oid)
 RETURNS text
 LANGUAGE plpgsql
 STABLE
AS $function$
DECLARE
  base record := tidemark.base_type(type);
BEGIN
  IF base.kind = 'array' THEN
    RETURN format(CASE WHEN (tidemark.base_type(base.element)).kind IN ('bool', 'int2', 'int4', 'float4', 'float8', 'text', 'varchar')
      THEN 'tidemark.bounded_json(to_jsonb(%1$s))'
      ELSE 'tidemark.bounded_json(CASE WHEN array_ndims(%1$s) > 1 THEN to_jsonb(tidemark.spell(%1$s)::text[])
        WHEN %1$s IS NOT NULL THEN to_jsonb(ARRAY(SELECT %2$s FROM (SELECT unnest(%1$s) AS item) items)) END)' END,
      value, tidemark.value_sql('items.item', base.element));
  END IF;
  RETURN format(CASE
    WHEN base.kind IN ('bool', 'int2', 'int4', 'float4', 'float8', 'date') THEN '%s'
    WHEN base.kind IN ('int8', 'numeric', 'uuid', 'enum') THEN '%s::text'
    WHEN base.kind IN ('text', 'varchar', 'bpchar') THEN 'tidemark.bounded(%s::text)'
    WHEN base.kind = 'timestamp' THEN 'tidemark.spell_time(%s)'
    WHEN base.kind = 'timestamptz' THEN 'tidemark.spell_instant(%s)'
    WHEN base.kind = 'bytea' THEN 'tidemark.spell_bytes(%s)'
    WHEN base.kind IN ('json', 'jsonb') THEN 'tidemark.spell_json(%s)'
    ELSE 'tidemark.bounded(tidemark.spell(%s))' END, value);
END $function$;

CREATE OR REPLACE FUNCTION tidemark.version_at(id text, instant timestamp with time zone)
 RETURNS TABLE(version integer)
 LANGUAGE sql
 STABLE ROWS 1
AS $function$
  (SELECT v.version FROM tidemark.version v
   WHERE v.record_id = id COLLATE "C" AND v.version > 16 AND v.valid_from <= instant ORDER BY v.valid_from DESC LIMIT 1)
  UNION ALL
  (SELECT v.version FROM tidemark.version v
   WHERE v.record_id = id COLLATE "C" AND v.version <= 16 AND v.valid_from <= instant ORDER BY v.version DESC LIMIT 1)
  ORDER BY 1 DESC LIMIT 1
$function$;

CREATE OR REPLACE FUNCTION tidemark.versioning_code(subject text, touched text, same_content text DEFAULT 'false'::text, kept text DEFAULT 'declared_status'::text)
 RETURNS text
 LANGUAGE sql
 IMMUTABLE
RETURN format('
  -- An old snapshot still sees a row that was deleted since, and not the version that removed it.
  IF current_setting(''transaction_isolation'') <> ''read committed'' THEN
    IF EXISTS (SELECT FROM (%2$s) touched GROUP BY id HAVING count(*) > 1) THEN
      RAISE ''could not serialize access due to concurrent delete'' USING ERRCODE = ''serialization_failure'';
    END IF;
  END IF;

  -- One version per transaction: take back its earlier one, and compare with what was committed.
  IF tidemark.setting(''wrote'') IS NULL THEN
    PERFORM set_config(''tidemark.wrote'', ''on'', true);
  ELSE
    DELETE FROM tidemark.version WHERE ctid = ANY (ARRAY(
      SELECT last.ctid FROM (%2$s) touched, LATERAL (
        SELECT v.ctid, v.xact, v.recorded_at FROM tidemark.version v
        WHERE v.record_id = touched.id COLLATE "C" ORDER BY v.version DESC LIMIT 1) last
      WHERE tidemark.is_uncommitted(last.xact, last.recorded_at)));
  END IF;

  WITH appended AS (
    INSERT INTO tidemark.version (record_id, version, subject, valid_from, recorded_at, created_at, updated_at,
                                  xact, cause, removal, canonical_id, %4$I, size, document)
    SELECT touched.id, coalesce(last.version, 0) + 1, %1$s, next.valid_from, writer.started_at,
      coalesce(last.created_at, next.valid_from),
      CASE WHEN last.removal IS NULL AND %3$s THEN last.updated_at ELSE next.valid_from END,
      writer.xact, writer.cause,
      CASE WHEN touched.document IS NULL THEN coalesce(writer.removal, ''deleted'') END,
      CASE WHEN touched.document IS NULL THEN writer.canonical_id END,
      CASE WHEN touched.document IS NULL THEN touched.%4$I END,
      coalesce(pg_column_size(touched.document), last.size), coalesce(touched.document, last.document)
    FROM (SELECT tidemark.write_time() AS valid_from, tidemark.transaction_start() AS started_at,
            pg_current_xact_id() AS xact, coalesce(tidemark.setting(''cause''), ''sql'') AS cause,
            tidemark.setting(''removal'') AS removal, tidemark.setting(''canonical_id'') AS canonical_id OFFSET 0) writer
    CROSS JOIN LATERAL (SELECT * FROM (%2$s) once WHERE writer.cause IS NOT NULL OFFSET 0) touched
    LEFT JOIN LATERAL (
      SELECT v.* FROM tidemark.version v
      WHERE v.record_id = touched.id COLLATE "C" ORDER BY v.version DESC LIMIT 1) last ON true
    CROSS JOIN LATERAL (
      SELECT greatest(writer.valid_from, last.valid_from + interval ''1 millisecond'') AS valid_from) next
    WHERE CASE
      WHEN touched.document IS NOT NULL THEN last.removal IS NOT NULL OR touched.document IS DISTINCT FROM last.document
      WHEN last.removal IS NULL THEN last.version IS NOT NULL
      ELSE writer.removal IS NOT NULL
        AND (writer.removal, writer.canonical_id) IS DISTINCT FROM (last.removal, last.canonical_id)
    END
    RETURNING record_id, version, size + 500 AS weight
  )
  INSERT INTO tidemark.pending (record_ids, versions, weight)
  SELECT array_agg(record_id), array_agg(version), sum(weight)
  FROM (SELECT *, sum(weight) OVER (ROWS UNBOUNDED PRECEDING) / 1000000 AS chunk FROM appended) weighed
  GROUP BY chunk;
'::text, COALESCE(quote_literal(subject), 'touched.subject'::text), touched, same_content, kept);

CREATE OR REPLACE FUNCTION tidemark.wake(may_prepare boolean)
 RETURNS void
 LANGUAGE plpgsql
AS $function$
BEGIN
  IF NOT may_prepare OR current_setting('max_prepared_transactions') = '0' THEN
    PERFORM setval('tidemark.last_wake', (date_part('epoch', clock_timestamp()) * 200)::bigint), pg_notify('tidemark_pending', '');
  END IF;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.wake_publisher()
 RETURNS trigger
 LANGUAGE plpgsql
 SECURITY DEFINER
 SET search_path TO 'pg_catalog', 'pg_temp'
AS $function$
BEGIN
  IF tidemark.is_wake_due() THEN
    PERFORM tidemark.wake(may_prepare => current_query() ~* 'prepare\s+transaction');
  END IF;
  RETURN NULL;
END $function$; -- REVOKE EXECUTE FROM PUBLIC

CREATE OR REPLACE FUNCTION tidemark.wanted_triggers(t tidemark.tracking, relation regclass)
 RETURNS TABLE(target regclass, name text, event text, level text, function text)
 LANGUAGE sql
 STABLE
AS $function$
  WITH root AS (SELECT bool_or(role IN ('created_at', 'updated_at')) AS has_dates FROM tidemark.columns_of(t, relation))
  -- A condition on the whole row spares an identical one the call, and depends on no column. A tuple of the writer's own
  -- is always followed, so that its notes tell which tuple it left.
  SELECT relation, name, event, 'FOR EACH ROW' || coalesce(' WHEN (' || condition || ')', ''), format('tidemark.tracked_%s_%s', t.id, job)
  FROM root, LATERAL (VALUES
    ('tidemark_write', 'AFTER INSERT OR DELETE', NULL, 'capture'),
    ('tidemark_update', 'AFTER UPDATE', CASE WHEN tidemark.can_compare_rows(relation) THEN 'OLD.* *<> NEW.* OR age(OLD.xmin) <= 0' END, 'capture'),
    -- Triggers run in order of name, and these two have the last word.
    ('~tidemark_created', 'BEFORE INSERT OR DELETE', NULL, 'dates'),
    -- With such a condition here, a backup would not restore once the table has gained a generated column.
    ('~tidemark_dates', 'BEFORE UPDATE', NULL, 'dates')
  ) wanted (name, event, condition, job) WHERE job = 'capture' OR has_dates
  UNION ALL SELECT oid, 'tidemark_truncate', 'BEFORE TRUNCATE', 'FOR EACH STATEMENT', format('tidemark.tracked_%s_capture', t.id)
  FROM tidemark.tree(relation) WHERE oid = relation OR relkind = 'r'
$function$;

CREATE OR REPLACE FUNCTION tidemark.warns_at(closes_at text, closing_soon_ms double precision)
 RETURNS timestamp with time zone
 LANGUAGE sql
 STABLE
RETURN ((closes_at)::timestamp with time zone - (closing_soon_ms * '00:00:00.001'::interval));

CREATE OR REPLACE FUNCTION tidemark.window_at(dates jsonb, instant timestamp with time zone)
 RETURNS jsonb
 LANGUAGE sql
 STABLE
RETURN CASE WHEN ((dates #> '{deadlines,0}'::text[]) IS NULL) THEN dates ELSE jsonb_set(dates, '{closes_at}'::text[], COALESCE(jsonb_path_query_first(dates, '$."deadlines"[*]?(@ > $"now")'::jsonpath, jsonb_build_object('now', tidemark.iso(instant))), (dates #> '{deadlines,-1}'::text[]))) END;

CREATE OR REPLACE FUNCTION tidemark.with_former_fields(subject_name text, fields text[])
 RETURNS text[]
 LANGUAGE sql
 STABLE
RETURN (fields || ARRAY(SELECT DISTINCT former_field.former FROM tidemark.former_field WHERE ((former_field.subject = with_former_fields.subject_name) AND (former_field.field = ANY (with_former_fields.fields)) AND (former_field.former <> ALL (with_former_fields.fields))) ORDER BY former_field.former));

CREATE OR REPLACE FUNCTION tidemark.without_clock(document jsonb)
 RETURNS jsonb
 LANGUAGE sql
 STABLE
RETURN ((document - 'status'::text) || jsonb_build_object('application_window', tidemark.window_at((document -> 'application_window'::text), '-infinity'::timestamp with time zone)));

CREATE OR REPLACE FUNCTION tidemark.without_erased(subject_name text, id text, document jsonb)
 RETURNS jsonb
 LANGUAGE plpgsql
 STABLE STRICT
 SET enable_seqscan TO 'off'
AS $function$
DECLARE
  erased text[];
BEGIN
  FOR erased IN SELECT fields FROM tidemark.erasures_of(subject_name, without_erased.id) WHERE lifted_at IS NULL LOOP
    IF erased IS NULL THEN
      RETURN NULL;
    END IF;
    document := tidemark.without_fields(subject_name, document, erased);
  END LOOP;
  RETURN document;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.without_fields(subject_name text, document jsonb, fields text[])
 RETURNS jsonb
 LANGUAGE plpgsql
 IMMUTABLE
AS $function$
DECLARE
  untitled CONSTANT jsonb := '{"titles": {"en": "[erased]"}}';
  field text;
  rest jsonb;
BEGIN
  -- Only a tracked table has a dot in its name.
  IF strpos(subject_name, '.') > 0 THEN
    RETURN CASE WHEN fields IS NULL THEN '{}' ELSE document - fields END;
  ELSIF fields IS NULL THEN
    RETURN untitled || jsonb_build_object('id', document -> 'id', 'status', 'closed');
  END IF;
  FOREACH field IN ARRAY fields LOOP
    rest := untitled || tidemark.without_path(document, string_to_array(field, '.'));
    CONTINUE WHEN rest = document;
    -- The source's hash would confirm a guess of the value, and its note on the field may quote it.
    rest := tidemark.without_path(rest, '{provenance,content_hash}');
    rest := tidemark.without_path(rest, ARRAY['provenance', 'fields', split_part(field, '.', 1)]);
    document := tidemark.without_path(rest, ARRAY['provenance', 'fields', field]);
  END LOOP;
  RETURN document;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.without_path(document jsonb, path text[])
 RETURNS jsonb
 LANGUAGE plpgsql
 IMMUTABLE STRICT
AS $function$
BEGIN
  IF document #> path IS NULL OR jsonb_typeof(document #> trim_array(path, 1)) <> 'object' THEN
    RETURN document;
  END IF;
  LOOP
    document := document #- path;
    path := trim_array(path, 1);
    EXIT WHEN path = '{}' OR document #> path <> '{}';
  END LOOP;
  RETURN document;
END $function$;

CREATE OR REPLACE FUNCTION tidemark.write_time()
 RETURNS timestamp with time zone
 LANGUAGE sql
 STABLE
RETURN LEAST((tidemark.setting('valid_from'::text))::timestamp with time zone, tidemark.transaction_start());
