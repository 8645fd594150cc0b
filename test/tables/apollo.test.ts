import { ApolloClient, gql, HttpLink, InMemoryCache } from "@apollo/client";
import { expect, test } from "vitest";
import { apolloCacheConfig } from "../../src/client/index.ts";
import { startTracking } from "../tracking/tracked.ts";

const BOOK = gql`query ($at: DateTime) { tables(at: $at) { book(bookId: 1) {
  id title author { id name } copyCollection { nodes { id shelf } } } } }`;

test.each([
  ["no settings", {}],
  ["Tidemark's settings", apolloCacheConfig()],
])("with %s, Apollo's cache keeps the past and the present apart, across relations", async (_name, config) => {
  const t = await startTracking(
    `CREATE TABLE author (id int PRIMARY KEY, name text);
     CREATE TABLE book (book_id int PRIMARY KEY, title text, author_id int REFERENCES author);
     CREATE TABLE copy (id int PRIMARY KEY, shelf text, book_id int REFERENCES book);
     INSERT INTO author VALUES (1, 'Ada'); INSERT INTO book VALUES (1, 'Tides', 1); INSERT INTO copy VALUES (1, 'a', 1)`,
    ...["author", "book", "copy"].map((table) => ({ table, public: true })),
  );
  const instant = async () => (await t.sql("SELECT pg_sleep(0.005), clock_timestamp() AS at, pg_sleep(0.005)"))[0].at;
  const first = await instant();
  // The book itself never changes, so its version alone would not tell the three apart.
  await t.sql("UPDATE author SET name = 'Bo'; INSERT INTO copy VALUES (2, 'b', 1)");
  const second = await instant();
  await t.sql("UPDATE author SET name = 'Cy'; DELETE FROM copy WHERE id = 1");

  const client = new ApolloClient({ link: new HttpLink({ uri: t.url }), cache: new InMemoryCache(config) });
  const instants = [undefined, first, second];
  for (const at of instants) await client.query({ query: BOOK, variables: { at } });
  const cached = instants.map((at) => client.readQuery<any>({ query: BOOK, variables: { at } }).tables.book);
  expect(
    cached.map(({ author, copyCollection }) => `${author.name} ${copyCollection.nodes.map(({ shelf }: any) => shelf)}`),
  ).toEqual(["Cy b", "Ada a", "Bo a,b"]);

  // Another field of `tables` must not push the first out, which without settings it does.
  await client.query({ query: gql("{ tables { author(rowId: 1) { id name } } }") });
  expect(!!client.readQuery({ query: BOOK })).toBe("typePolicies" in config);
});
