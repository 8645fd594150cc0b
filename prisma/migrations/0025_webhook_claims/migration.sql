-- The claims of the user who made a webhook, as JSON. It gets the rows of that tenant only, whichever they work for later.
ALTER TABLE tidemark.webhook ADD claims text NOT NULL DEFAULT '{}';
