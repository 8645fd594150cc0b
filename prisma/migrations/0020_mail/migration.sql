-- What opens a saved search's Atom feed and its calendar. Its owner can read both again, so they are not hashed.
ALTER TABLE tidemark.saved_search
  ADD feed_secret text COLLATE "C" NOT NULL UNIQUE DEFAULT replace(gen_random_uuid()::text, '-', ''),
  ADD calendar_secret text COLLATE "C" NOT NULL UNIQUE DEFAULT replace(gen_random_uuid()::text, '-', '');

-- A mail is written when it is sent, so no record's text is stored here.
CREATE TABLE tidemark.search_mail (
  search_id text COLLATE "C" PRIMARY KEY REFERENCES tidemark.saved_search ON DELETE CASCADE,
  address text NOT NULL,
  every text NOT NULL,
  time_zone text NOT NULL,
  status text NOT NULL CHECK (status IN ('unconfirmed', 'active', 'unsubscribed')),
  -- Whether this address ever did. From then on not even an admin can spare it the confirmation.
  has_unsubscribed boolean NOT NULL DEFAULT false,
  -- Each mail has the first, so whoever it is forwarded to can unsubscribe. Only the confirmation has the second.
  unsubscribe_secret text COLLATE "C" NOT NULL UNIQUE,
  confirm_secret text COLLATE "C" UNIQUE,
  confirm_by timestamptz(3),
  -- The matches up to here have been mailed.
  cursor text NOT NULL,
  -- Set from just before a mail is handed over until its fate is known, so that another attempt is the same mail.
  sending_until text,
  -- When the next mail or the confirmation is due, and when to try it. Both are null if nothing is to be sent.
  due_at timestamptz(3),
  attempt_at timestamptz(3),
  failures int NOT NULL DEFAULT 0,
  last_sent_at timestamptz(3),
  last_error text
);
CREATE INDEX search_mail_attempt_at_idx ON tidemark.search_mail (attempt_at);

-- Unanswered confirmations. They outlast their searches, or deleting one would lift the limits.
CREATE TABLE tidemark.mail_confirmation (
  secret text COLLATE "C" PRIMARY KEY,
  -- A hash of the address.
  mailbox text NOT NULL,
  account text NOT NULL,
  requested_at timestamptz(3) NOT NULL
);
CREATE INDEX mail_confirmation_mailbox_idx ON tidemark.mail_confirmation (mailbox);
CREATE INDEX mail_confirmation_account_idx ON tidemark.mail_confirmation (account);
CREATE INDEX mail_confirmation_requested_at_idx ON tidemark.mail_confirmation (requested_at);
