import { ApolloClient, gql, HttpLink, InMemoryCache } from "@apollo/client";
import { Client, fetchExchange } from "@urql/core";
import { cacheExchange } from "@urql/exchange-graphcache";
import { expect, test } from "vitest";
import { apolloCacheConfig, graphcacheConfig } from "../../src/client/index.ts";
import { startTracking } from "../tracking/tracked.ts";
import { FAMILY, FAMILY_TABLES, instantOf } from "./library.ts";

test("Apollo and Graphcache keep past and present apart, join a table's pages, and match Row", async () => {
  const t = await startTracking(
    `${FAMILY}; INSERT INTO parent VALUES (1, 'old'); INSERT INTO child VALUES (1, 1), (2, 1)`,
    ...FAMILY_TABLES,
  );
  const at = await instantOf(t);
  await t.sql("UPDATE parent SET name = 'new'");
  const { trackedTables } = await t.query(
    "{ trackedTables { subject typeName fieldName columns { name } relations { name isList target } } }",
  );
  const page = (args: string) =>
    `childCollection(${args}) { nodes { id rowId parent { id name } } pageInfo { endCursor hasNextPage } }`;
  const { endCursor } = (await t.query(`{ tables { ${page("first: 1")} } }`)).tables.childCollection.pageInfo;
  const queries = [
    `{ tables { ${page("first: 1")} } }`,
    `{ tables(at: "${at}") { ${page("first: 1")} } }`,
    `{ row(id: "public.parent:1") { id ... on Row { document versions { nodes { id ... on Version { version } } } } } }`,
    `{ tables { ${page(`first: 1, after: "${endCursor}"`)} } }`,
  ];
  const children = (name: string, ...ids: number[]) => ({
    tables: { childCollection: { nodes: ids.map((rowId) => ({ rowId, parent: { name } })) } },
  });
  const row = { document: { name: "new" }, versions: { nodes: [{ version: 2 }, { version: 1 }] } };
  const expected = [children("new", 1, 2), children("old", 1), { row }, children("new", 2)];

  const apollo = new ApolloClient({
    link: new HttpLink({ uri: t.url }),
    cache: new InMemoryCache(apolloCacheConfig(trackedTables)),
  });
  for (const query of queries) await apollo.query({ query: gql(query) });
  expect(queries.map((query) => apollo.readQuery({ query: gql(query) }))).toMatchObject(expected);

  const warnings: string[] = [];
  const exchange = cacheExchange({
    logger: (level, text) => level !== "debug" && warnings.push(text),
    ...graphcacheConfig(trackedTables),
  });
  const urql = new Client({ url: t.url, exchanges: [exchange, fetchExchange] });
  for (const query of queries) await urql.query(query, {}).toPromise();
  expect(queries.map((query) => urql.readQuery(query, {}, { requestPolicy: "cache-only" })?.data)).toMatchObject(
    expected,
  );
  expect(warnings).toEqual([]);
});
