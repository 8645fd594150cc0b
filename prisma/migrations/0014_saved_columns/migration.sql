-- import_options: the --column and spelling options that the source's next import takes by default.
-- last_commit: where `import --git` goes on from.
ALTER TABLE tidemark.source ADD import_options jsonb, ADD last_commit jsonb;
