-- Ordinary tables. With tracking.json, `tidemark track` adds created_at and updated_at.

CREATE TYPE vote_position AS ENUM ('for', 'against', 'abstains', 'not_voting');

CREATE TABLE ballots (
  uid text PRIMARY KEY,
  number integer NOT NULL,
  held_on date NOT NULL,
  title text NOT NULL,
  outcome text NOT NULL,
  source_hash text NOT NULL
);

CREATE TABLE votes (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  ballot_uid text NOT NULL REFERENCES ballots ON DELETE CASCADE,
  member_ref text NOT NULL,
  group_ref text NOT NULL,
  position vote_position NOT NULL,
  by_proxy boolean NOT NULL,
  UNIQUE (ballot_uid, member_ref)
);

CREATE TABLE amendments (
  uid text PRIMARY KEY,
  number text NOT NULL,
  bill_ref text NOT NULL,
  author_ref text,
  tabled_on date,
  outcome text,
  text text,
  source_hash text NOT NULL
);

CREATE TABLE cosignatories (
  amendment_uid text REFERENCES amendments ON DELETE CASCADE,
  member_ref text,
  PRIMARY KEY (amendment_uid, member_ref)
);
