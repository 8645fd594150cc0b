// Invented books, readers and reviews, in the schema that PostGraphile serves.
import { setTimeout as sleep } from "node:timers/promises";
import type { Bench } from "../harness/bench.ts";
import { sql } from "../harness/postgres.ts";
import { kept } from "./data-sets.ts";

/** How often each review of a busy book has been changed, and moved to another such book. */
export const REWRITES = 100;

export function sizesOf(bench: Bench) {
  const reviews = Math.max(20_000, bench.scaled(1_000_000));
  const books = Math.floor(reviews / 20);
  return {
    reviews,
    books,
    readers: books,
    shelves: Math.floor(books / 50),
    cities: Math.floor(reviews / 500),
    busyBooks: Math.max(5, bench.scaled(100)),
  };
}

/** Tracked and public. `public.rewrite` has an instant before the first rewrite, and one after each. */
export function reviewSet(bench: Bench) {
  const { reviews, books, readers, shelves, cities, busyBooks } = sizesOf(bench);
  return kept(bench, `reviews_${reviews}`, undefined, async (url) => {
    await sql(
      url,
      `CREATE SCHEMA peer;
      CREATE TABLE peer.reader (reader_id int PRIMARY KEY, name text NOT NULL, joined date NOT NULL);
      CREATE TABLE peer.book (book_id int PRIMARY KEY, title text NOT NULL, shelf int NOT NULL, price numeric(6, 2));
      CREATE TABLE peer.review (review_id int PRIMARY KEY, book_id int NOT NULL, reader_id int NOT NULL,
        city text NOT NULL, stars int NOT NULL, body text NOT NULL, posted timestamptz NOT NULL);
      INSERT INTO peer.reader SELECT n, 'Reader ' || n, date '2015-01-01' + n % 3000 FROM generate_series(0, ${readers - 1}) n;
      INSERT INTO peer.book SELECT n, 'Book ' || md5(n::text), n % ${shelves}, n % 5000 / 100.0 FROM generate_series(0, ${books - 1}) n;
      INSERT INTO peer.review SELECT n, n % ${books}, n::bigint * 7919 % ${readers}, 'City ' || n / 7 % ${cities}, 1 + n % 5,
        repeat(md5(n::text), 3), timestamptz '2020-01-01Z' + n * interval '1 minute' FROM generate_series(0, ${reviews - 1}) n;
      ALTER TABLE peer.review ADD FOREIGN KEY (book_id) REFERENCES peer.book, ADD FOREIGN KEY (reader_id) REFERENCES peer.reader;
      CREATE INDEX ON peer.book (shelf, book_id);
      CREATE INDEX ON peer.review (book_id, review_id);
      CREATE INDEX ON peer.review (reader_id, review_id);
      CREATE INDEX ON peer.review (city, review_id);
      CREATE TABLE public.rewrite (at timestamptz);
      ANALYZE`,
    );
    await bench.tidemark(url, "track", "peer.reader", "peer.book", "peer.review", "--public");
    for (let rewrite = 0; rewrite <= REWRITES; rewrite++) {
      if (rewrite) {
        await sql(
          url,
          `UPDATE peer.review SET stars = 1 + stars % 5, book_id = (book_id + 1) % ${busyBooks} WHERE book_id < ${busyBooks}`,
        );
      }
      await sleep(5);
      await sql(url, "INSERT INTO public.rewrite VALUES (now())");
      await sleep(5);
    }
    await bench.tidemark(url, "tick");
  });
}
