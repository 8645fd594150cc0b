import { ApolloClient, gql, HttpLink, InMemoryCache } from "@apollo/client";
import { Client, fetchExchange } from "@urql/core";
import { cacheExchange } from "@urql/exchange-graphcache";
import { isObjectType } from "graphql";
import { createOperationDescriptor, Environment, fetchQuery, Network } from "relay-runtime";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { apolloCacheConfig, graphcacheConfig } from "../../src/client/index.ts";
import { createSchema } from "../../src/graphql/schema.ts";
import { call, eventually, openTidemark, type Tidemark } from "../support/tidemark.ts";
import { loadModule } from "./project.ts";

const limitedTo = (key: string, staff: number) =>
  call(key, {
    funding: { amount_max: staff, rate_max: 0.5 },
    eligibility: { rules: [{ id: "staff", value: staff, text: `at most ${staff} staff` }] },
  });

let t: Tidemark;
beforeAll(async () => {
  t = await openTidemark();
  await t.import([limitedTo("a", 50), limitedTo("b", 5000), call("c"), call("d"), call("e")]);
});
afterAll(() => t.close());

const apolloWith = (config = {}) =>
  new ApolloClient({ link: new HttpLink({ uri: t.url }), cache: new InMemoryCache(config) });

/** Each fetches some queries, and gives what its cache then holds for them. */
const apollo = (config?: object) => async (queries: string[]) => {
  const client = apolloWith(config);
  for (const query of queries) await client.query({ query: gql(query) });
  return queries.map((query) => client.readQuery<any>({ query: gql(query) }));
};
const urql = (config?: object) => async (queries: string[]) => {
  const client = new Client({ url: t.url, exchanges: [cacheExchange({ logger() {}, ...config }), fetchExchange] });
  for (const query of queries) await client.query(query, {}).toPromise();
  return queries.map((query) => client.readQuery(query, {}, { requestPolicy: "cache-only" })?.data);
};

const ofA = (fields: string) => `{ subsidy(id: "test:a") { id ${fields} } }`;

test("only nodes and a few types of their own have an id, always of the type ID", () => {
  const withId = Object.values(createSchema().getTypeMap())
    .filter(isObjectType)
    .filter((type) => type.getFields().id);
  expect(new Set(withId.map((type) => String(type.getFields().id!.type)))).toEqual(new Set(["ID!"]));
  expect(withId.filter((type) => !type.getInterfaces().map(String).includes("Node")).map(String)).toEqual([
    "ApiKey",
    "Erasure",
    "SavedSearch",
    "Source",
    "Webhook",
  ]);
});

test.each([
  ["Apollo", apollo()],
  ["Graphcache", urql()],
])("with no settings, %s shows each call's own rule, whatever is selected of it", async (_name, cached) => {
  const { __type: rule } = await t.query(`{ __type(name: "Rule") { fields { name } } }`);
  const rules = `eligibility { rules { ${rule.fields.map(({ name }: any) => name)} } }`;
  const [{ a, b }] = await cached([
    `{ a: subsidy(id: "test:a") { id ${rules} } b: subsidy(id: "test:b") { id ${rules} } }`,
  ]);
  expect([a, b].map(({ eligibility }) => eligibility.rules[0].text)).toEqual([
    "at most 50 staff",
    "at most 5000 staff",
  ]);
});

describe.each([
  ["Apollo", apollo(apolloCacheConfig())],
  ["Graphcache", urql(graphcacheConfig())],
])("with the settings for %s", (_name, cached) => {
  test("a fragment on an interface or in a union gives its fields", async () => {
    const [record, copy] = await cached([
      ofA("... on SubsidyContent { title }"),
      `{ sync(subject: "subsidy", first: 1) { nodes { ... on Version { id version } ... on Tombstone { reason } } } }`,
    ]);
    expect(record.subsidy.title).toBe("Call a");
    expect(copy.sync.nodes).toMatchObject([{ version: 1 }]);
  });

  test("no list, size or direction is answered from another's page", async () => {
    const lists = [
      "subsidies(first: 2) { edges { node { id } } }",
      "subsidies(first: 2) { nodes { id } }",
      "subsidies(first: 5) { nodes { id } }",
      "subsidies(first: 1) { nodes { id } }",
      "changes(first: 2) { nodes { id } }",
      "changes(last: 1) { nodes { id } }",
    ];
    const shown = await cached(lists.map((list) => `{ list: ${list} }`));
    expect(shown.slice(1).map(({ list }: any) => list.nodes.map(({ id }: any) => id.at(-1)).join(""))).toEqual([
      "ab",
      "abcde",
      "a",
      "12",
      "5",
    ]);
  });

  test("a page is joined with the one fetched from its cursor, by nodes too", async () => {
    const page = (args: string) =>
      `{ subsidies(${args}) { totalCount nodes { id } pageInfo { endCursor hasNextPage } } }`;
    const after = (await t.query(page("first: 3"))).subsidies.pageInfo.endCursor;
    const [{ subsidies }] = await cached([page("first: 3"), page(`first: 3, after: "${after}"`)]);
    expect(subsidies).toMatchObject({ totalCount: 5, pageInfo: { hasNextPage: false } });
    expect(subsidies.nodes.map(({ id }: any) => id.at(-1)).join("")).toBe("abcde");
  });

  test("one selection of an object without an id does not evict another", async () => {
    const selections = ["funding { amountMax }", "funding { rateMax }"].concat(
      ["value", "text"].map((field) => `eligibility { rules { key ${field} } }`),
    );
    const counts = ["statuses", "sources"].map((field) => `{ subsidies { counts { ${field} { value count } } } }`);
    expect(await cached([...selections.map(ofA), ...counts])).toMatchObject([
      { subsidy: { funding: { amountMax: 50 } } },
      { subsidy: { funding: { rateMax: 0.5 } } },
      { subsidy: { eligibility: { rules: [{ value: 50 }] } } },
      { subsidy: { eligibility: { rules: [{ text: "at most 50 staff" }] } } },
      { subsidies: { counts: { statuses: [{ count: 5 }] } } },
      { subsidies: { counts: { sources: [{ count: 5 }] } } },
    ]);
  });
});

test("Apollo answers no cursor, size or filter from another's page", async () => {
  const client = apolloWith(apolloCacheConfig());
  const query = gql(`query ($first: Int, $after: String, $q: String) {
    subsidies(first: $first, after: $after, q: $q) { nodes { id } pageInfo { endCursor } } }`);
  const page = async (variables: object) => (await client.query<any>({ query, variables })).data.subsidies;
  const ids = async (variables: object) => (await page(variables)).nodes.map(({ id }: any) => id.slice(5)).join("");
  const after = (await page({ first: 2 })).pageInfo.endCursor;
  expect(await ids({ first: 2, after })).toBe("cd");
  expect(await ids({ first: 2 })).toBe("abcd");
  expect(await ids({ first: 5 })).toBe("abcde");
  expect(await ids({ first: 2, q: "e" })).toBe("e");
});

test("Apollo joins the feed's pages backwards, and stops at an empty page", async () => {
  const query = gql(`query ($before: String, $after: String) {
    changes(last: 2, before: $before, after: $after) { nodes { id seq } pageInfo { startCursor endCursor } } }`);
  const list = apolloWith(apolloCacheConfig()).watchQuery<any>({ query });
  const watching = list.subscribe(() => {});
  const shown = () => list.getCurrentResult().data.changes;
  const seqs = () => shown().nodes.map(({ seq }: any) => seq);
  await eventually(() => expect(seqs()).toEqual([4, 5]));
  await list.fetchMore({ variables: { after: shown().pageInfo.endCursor } });
  await list.fetchMore({ variables: { before: shown().pageInfo.startCursor } });
  await eventually(() => expect(seqs()).toEqual([2, 3, 4, 5]));
  watching.unsubscribe();
});

test("Relay keeps each call's rule, and one record for a source wherever it is selected", async () => {
  const { RULES, SOURCES } = await loadModule("ids.js", {
    "ids.js": `export const RULES = graphql\`query idsRulesQuery {
        subsidies(first: 2) { nodes { eligibility { rules { key text } } source { recordCount } } } }\`;
      export const SOURCES = graphql\`query idsSourcesQuery { sources { recordCount } }\`;`,
  });
  const environment = new Environment({ network: Network.create(({ text }, given) => t.post(text!, given)) });
  const list = createOperationDescriptor(RULES, {});
  environment.retain(list);
  await fetchQuery(environment, RULES, {}).toPromise();
  await t.import([call("f")]);
  await fetchQuery(environment, SOURCES, {}).toPromise();
  expect(environment.lookup(list.fragment).data.subsidies).toEqual({
    nodes: [50, 5000].map((staff) => ({
      eligibility: { rules: [{ key: "staff", text: `at most ${staff} staff` }] },
      source: { recordCount: 6 },
    })),
  });
});
