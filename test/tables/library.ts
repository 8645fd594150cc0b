import { setTimeout as sleep } from "node:timers/promises";
import { databaseTime, type Sql } from "../../src/db/sql.ts";
import { startTracking } from "../tracking/tracked.ts";

/** An invented lending library, with a column of each kind and a relation of each shape. */
export const LIBRARY = `
  CREATE TYPE rating AS ENUM ('G', 'PG', 'PG-13');
  CREATE DOMAIN year AS int CHECK (VALUE > 0);
  CREATE TABLE language (language_id int PRIMARY KEY, name text NOT NULL, code char(3) UNIQUE);
  CREATE TABLE author (id bigint PRIMARY KEY, name text, mentor_id bigint REFERENCES author, secret text);
  CREATE TABLE book (
    book_id int PRIMARY KEY, title text NOT NULL, author_id bigint REFERENCES author,
    language_id int REFERENCES language, original_language_id int REFERENCES language,
    rating rating, published year, price numeric(30, 2), weight real, in_print boolean, tags text[], ratings rating[],
    facts jsonb, code uuid, due date, opens time, created_at timestamptz, loan interval, subject text);
  COMMENT ON TABLE book IS 'A work.';
  COMMENT ON COLUMN book.title IS 'As on its cover.';
  CREATE TABLE copy (book_id int REFERENCES book, number int, shelf text, PRIMARY KEY (book_id, number));
  CREATE TABLE loan (id uuid PRIMARY KEY, book_id int, number int, FOREIGN KEY (book_id, number) REFERENCES copy);
  CREATE TABLE "Topic" (id text PRIMARY KEY, language_code char(3) REFERENCES language (code));
  CREATE TABLE "_BookToTopic" ("A" int NOT NULL REFERENCES book, "B" text NOT NULL REFERENCES "Topic", UNIQUE ("A", "B"));
  CREATE TABLE source (book_id int PRIMARY KEY REFERENCES book, donor text);

  INSERT INTO language VALUES (1, 'English', 'en'), (2, 'French', 'fr');
  INSERT INTO author VALUES (1, 'Ada', NULL, 'x'), (9007199254740993, 'Bo', 1, 'y');
  INSERT INTO book VALUES
    (1, 'Tides', 1, 1, 2, 'PG-13', 1999, 1234567890123456789012.50, 0.1, true, '{sea,moon}', '{G,PG-13}', '{"pages": 100}',
     '00000000-0000-4000-8000-00000000000a', '2026-03-04', '09:30', '2026-03-04 10:00:00.123456Z', '14 days', 'nature'),
    (2, 'rivers 100%', 1, 2, NULL, 'G', 2005, 9.5, 2, false, '{}', NULL, 'null', NULL, 'infinity', NULL, '2026-03-04 10:00:00.123Z', NULL, NULL);
  INSERT INTO book (book_id, title, author_id) VALUES (10, 'Lakes', 9007199254740993);
  INSERT INTO copy VALUES (1, 1, 'a'), (1, 2, 'b'), (2, 1, NULL);
  INSERT INTO loan VALUES ('00000000-0000-4000-8000-000000000001', 1, 2);
  INSERT INTO "Topic" VALUES ('water', 'en'), ('sky', 'fr');
  INSERT INTO "_BookToTopic" VALUES (1, 'water'), (1, 'sky'), (2, 'water');
  INSERT INTO source VALUES (1, 'Cy');`;

export const LIBRARY_TABLES = ["language", "author", "book", "copy", "loan", "Topic", "_BookToTopic", "source"].map(
  (table) => ({ table, public: true, ignore: table === "author" ? ["secret"] : [] }),
);

export const startLibrary = () => startTracking(LIBRARY, ...LIBRARY_TABLES);

/** An instant after all that has begun, and before all that follows. */
export async function instantOf({ db }: { db: Sql }): Promise<string> {
  const now = await databaseTime(db);
  await sleep(2);
  return now;
}

export const FAMILY = `CREATE TABLE parent (id int PRIMARY KEY, name text);
  CREATE TABLE child (id int PRIMARY KEY, parent_id int REFERENCES parent, size int)`;

export const FAMILY_TABLES = ["parent", "child"].map((table) => ({ table, public: true }));
