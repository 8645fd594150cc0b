import { type GraphQLField, getNamedType, isAbstractType, isCompositeType, isRequiredArgument } from "graphql";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createSchema } from "../../src/graphql/schema.ts";
import { call, eventually, openTidemark, type Tidemark } from "../support/tidemark.ts";
import { ALL_FEATURES, keyOn, openSocket, send } from "./callers.ts";

const schema = createSchema();

const onEach = (types: string[], fields: string[], feature: string | null) =>
  Object.fromEntries(types.flatMap((type) => fields.map((field) => [`${type}.${field}`, feature])));

/** Every root field is here, so a new one fails the test until it is given its place. */
const NEEDS: Record<string, string | null> = {
  ...onEach(["Query"], ["viewer", "sources"], null),
  ...onEach(["Query"], ["subsidy", "notice", "row", "subsidies", "notices", "node", "nodes"], "search"),
  ...onEach(["Query"], ["changes", "sync"], "change_feed"),
  "Query.absentRecords": "search",
  "Query.tables": "search",
  "Query.trackedTables": null,
  "Query.servedColumns": "change_feed",
  "Query.savedSearch": null,
  "SavedSearch.matches": "search",
  "Query.webhook": null,
  "Query.webhooks": "admin",
  ...onEach(["Query"], ["keys", "erasures"], "admin"),
  ...onEach(
    ["Change", "SubsidyVersion", "NoticeVersion", "UntypedRowVersion"],
    ["actor", "reason", "transaction"],
    "admin",
  ),
  ...onEach(["Subsidy", "Notice"], ["corrections"], "admin"),
  ...onEach(["Query"], ["catalogueAsOf", "catalogueDiff"], "as_of"),
  "Change.snapshot": "history",
  ...onEach(["Change", "SubsidyVersion", "NoticeVersion", "UntypedRowVersion"], ["record"], "search"),
  "Notice.related": "search",
  ...onEach(["Subsidy", "Notice", "UntypedRow"], ["versions", "atVersion", "diff"], "history"),
  ...onEach(["Subsidy", "Notice", "UntypedRow"], ["asOf"], "as_of"),
  ...onEach(["SubsidyVersion", "NoticeVersion", "UntypedRowVersion"], ["changes"], "history"),
};

/** The mutations of a caller's own saved searches and webhooks. Every other one needs an admin. */
const FOR_OWNERS =
  `saveSearch renameSavedSearch markSavedSearchSeen deleteSavedSearch emailSavedSearch stopSavedSearchMail
  renewSavedSearchUrls createWebhook updateWebhook pauseWebhook resumeWebhook rewindWebhook rotateWebhookSecret
  deleteWebhook`.split(/\s+/);

const VALUES = {
  id: '"test:1"',
  ids: '["test:1"]',
  subject: '"subsidy"',
  at: '"2020-01-01"',
  version: 1,
  from: 1,
  to: 2,
  source: '"a"',
  records: "[]",
  enabled: false,
  reason: '"a"',
  fields: '["issuer"]',
  set: "{}",
  owner: '"user:a"',
  plan: '"free"',
};

function selecting(field: GraphQLField<unknown, unknown>, inner: string) {
  const args = field.args
    .filter(isRequiredArgument)
    .map(({ name, type }) => `${name}: ${String(type) === "DateTime!" ? VALUES.at : VALUES[name]}`);
  return `${field.name}${args.length ? `(${args})` : ""}${isCompositeType(getNamedType(field.type)) ? `{ ${inner} }` : ""}`;
}

/** A query for every field of every type, by every set of features that can lead to it. */
function everyField() {
  const cases = new Map<string, { field: string; query: string; needs: string[] }>();
  const queue = [{ type: schema.getQueryType() as any, wrap: (text: string) => `{ ${text} }`, needs: [] as string[] }];
  for (const { type, wrap, needs: outer } of queue) {
    for (const field of Object.values<any>(type.getFields())) {
      const name = `${type.name}.${field.name}`;
      const needs = [...new Set([...outer, NEEDS[name]])].filter(Boolean).sort() as string[];
      if (cases.has(name + needs)) continue;
      cases.set(name + needs, { field: name, query: wrap(selecting(field, "__typename")), needs });
      const inner = getNamedType(field.type) as any;
      if (!isCompositeType(inner)) continue;
      for (const type of isAbstractType(inner) ? schema.getPossibleTypes(inner) : [inner]) {
        queue.push({ type, needs, wrap: (text) => wrap(selecting(field, `... on ${type.name} { ${text} }`)) });
      }
    }
  }
  return [...cases.values()];
}

let t: Tidemark;
beforeAll(async () => {
  t = await openTidemark();
  await t.import([call("1", { issuer: "Former" })]);
  await t.import([call("1", { issuer: "Present" })]);
  await t.sql("UPDATE tidemark.plan SET requests_per_minute = NULL");
});
afterAll(() => t.close());

test("the table has every root field", () => {
  for (const name of Object.keys(schema.getQueryType()?.getFields() ?? {}))
    expect(NEEDS).toHaveProperty([`Query.${name}`]);
  expect(new Set(everyField().map(({ field }) => field)).size).toBeGreaterThan(250);
});

test.each([
  ["free", ["search"]],
  ["developer", ["search", "change_feed"]],
  ["pro", ALL_FEATURES],
  ["", ["change_feed", "as_of"]],
  ["", ["search", "history"]],
])("every field against the plan %s %j", async (plan, features) => {
  const caller = await keyOn(t, plan || { features });
  for (const { query, needs } of everyField()) {
    const { data, errors } = await caller.post(query);
    const missing = needs.filter((feature) => !features.includes(feature));
    if (!missing.length) expect(errors, query).toBeUndefined();
    else {
      expect(errors?.[0].extensions.code, query).toBe("FORBIDDEN");
      expect(missing, query).toContain(errors[0].extensions.feature);
      expect(errors[0].message).toContain(errors[0].extensions.feature);
      expect(Object.values(data ?? {}).filter(Boolean), query).toEqual([]);
    }
  }
  for (const field of Object.values(schema.getMutationType()?.getFields() ?? {})) {
    if (FOR_OWNERS.includes(field.name)) continue;
    expect(await caller.failure(`mutation { ${selecting(field, "__typename")} }`)).toMatchObject({
      feature: "admin",
    });
  }
});

const OLD = "atVersion(version: 1) { issuer }";

test.each([
  `{ subsidy(id: "test:1") { id: ${OLD} } }`,
  `{ subsidy(id: "test:1") { ...A } } fragment A on Node { ...B } fragment B on Subsidy { ${OLD} }`,
  `{ node(id: "version/1/test:1") { ... on SubsidyContent { issuer } } }`,
  `{ nodes(ids: ["test:1", "version/1/test:1"]) { ... on Version { document } } }`,
  `{ node(id: "change/1") { ... on Change { snapshot { document } } } }`,
  `{ sync(subject: "subsidy") { nodes { ... on Version { changes { before } } } } }`,
  `query ($on: Boolean = true) { subsidy(id: "test:1") { ... @include(if: $on) { ${OLD} } } }`,
  `{ subsidy(id: "test:1") { ...A @skip(if: true) ...A } } fragment A on Subsidy { ${OLD} }`,
])("history is refused by HTTP and WebSocket, after a caller who has it filled the caches: %s", async (query) => {
  expect(JSON.stringify(await (await keyOn(t, "pro")).query(query))).toContain("Former");
  const { headers } = await keyOn(t, "developer");
  const reply = await send(t.url, { query }, headers);
  expect(reply.error).toMatchObject({ code: "FORBIDDEN", feature: "history" });
  expect(JSON.stringify(reply)).not.toContain("Former");
  expect((await (await openSocket(t.url, headers)).ask({ query })).error).toEqual(reply.error);
});

test.each([
  `{ subsidy(id: "test:1") { id ... @skip(if: $off) { ${OLD} } } }`,
  `{ subsidy(id: "test:1") @skip(if: $off) { ${OLD} } subsidy(id: "test:1") { id } }`,
  `{ ... @skip(if: $off) { subsidy(id: "test:1") { ${OLD} } } subsidy(id: "test:1") { id } }`,
  `{ subsidy(id: "test:1") @skip(if: $off) { ...A } subsidy(id: "test:1") { id } } fragment A on Subsidy { ${OLD} }`,
  `{ subsidy: node(id: "test:1") @skip(if: $off) { ... on Subsidy { ${OLD} } } subsidy: node(id: "test:1") { id } }`,
])("a skipped field needs no feature, and is not served: %s", async (text) => {
  const free = await keyOn(t, "free");
  const query = `query ($off: Boolean!) ${text}`;
  expect(await free.query(query, { off: true })).toEqual({ subsidy: { id: "test:1" } });
  expect(await free.failure(query, { off: false })).toMatchObject({ feature: "history" });
});

test("an event by its id needs the feed, whether or not it exists", async () => {
  const free = await keyOn(t, "free");
  for (const id of ["change/1", "change/999"]) {
    expect(await free.failure(`{ node(id: "${id}") { id } }`)).toMatchObject({ feature: "change_feed" });
  }
});

test("a subscription that another caller shares gives nothing that the plan lacks", async () => {
  const query = `subscription { changes(since: "2020-01-01") { snapshot { document } } }`;
  const pro = (await keyOn(t, "pro")).overSocket(query);
  await eventually(() => expect(pro.events).toHaveLength(2));
  for (const [plan, feature] of Object.entries({ free: "change_feed", developer: "history" })) {
    const { ask } = await openSocket(t.url, (await keyOn(t, plan)).headers);
    expect(await ask({ query })).toMatchObject({ data: undefined, error: { code: "FORBIDDEN", feature } });
  }
  await pro.close();
});
