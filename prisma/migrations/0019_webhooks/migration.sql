-- A job that one node does at a time, and until when it is that node's.
CREATE TABLE tidemark.lease (
  name text COLLATE "C" PRIMARY KEY,
  holder uuid NOT NULL,
  expires_at timestamptz(3) NOT NULL
);
