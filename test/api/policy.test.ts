import { buildClientSchema, getIntrospectionQuery, isObjectType, printSchema } from "graphql";
import { expect, test } from "vitest";
import { policyOf } from "../../src/graphql/policy.ts";
import { createSchema, type Extend } from "../../src/graphql/schema.ts";
import { keyOn, openSocket, send } from "../access/callers.ts";
import { ADMIN_KEY, call, eventually, startTidemark } from "../support/tidemark.ts";

const extend: Extend = (builder, { Subsidy, Change }) => {
  builder.objectFields(Subsidy, (t) => ({
    whoAsks: t.string({ resolve: (record, _, { caller }) => `${caller.plan} ${record.document.issuer}` }),
    premium: t.int({ feature: "history", cost: 5_000, resolve: () => 1 }),
    huge: t.string({ resolve: () => "x".repeat(40_000_000) }),
    failsOn: t.string({
      args: { id: t.arg.string() },
      resolve: (record, { id }) => (record.id === id ? Promise.reject(new Error("a secret")) : "fine"),
    }),
    mayFail: t.string({ nullable: true, cache: "parent", resolve: () => Promise.reject(new Error("a secret")) }),
    neighbours: t.field({ type: [Subsidy], args: { first: t.arg.int() }, resolve: (record) => [record] }),
  }));
  builder.objectField(Change, "whoAsks", (t) => t.string({ resolve: (_event, _, { caller }) => caller.plan }));
  builder.subscriptionField("countdown", (t) =>
    t.int({
      feature: "change_feed",
      async *subscribe() {
        yield* [2, 1];
      },
      resolve: (left) => left,
    }),
  );
};

async function start() {
  const t = await startTidemark({ extend });
  t.server.node.log.level = "silent";
  await t.import([call("1", { issuer: "Agency" }), call("2", { issuer: "Agency" })]);
  return t;
}

test("a field with no declarations is right for two different callers, and reads the whole document", async () => {
  const t = await start();
  const callers = { admin: t.admin, free: await keyOn(t, "free"), local: t };
  const query = `{ subsidy(id: "test:1") { whoAsks } subsidies(first: 1) { nodes { id whoAsks } edges { node { whoAsks } } }
    node(id: "test:1") { ... on Subsidy { whoAsks } } }`;
  for (const _round of [1, 2]) {
    for (const [plan, caller] of Object.entries(callers)) {
      const whoAsks = `${plan} Agency`;
      expect(await caller.query(query)).toMatchObject({
        subsidy: { whoAsks },
        subsidies: { nodes: [{ whoAsks }], edges: [{ node: { whoAsks } }] },
        node: { whoAsks },
      });
    }
  }
  const subscribers = [await (await keyOn(t, "pro")).subscribe("whoAsks"), await t.subscribe("whoAsks")];
  await t.import([call("3")]);
  await eventually(() =>
    expect(subscribers.map(({ events }) => events)).toEqual([[{ whoAsks: "pro" }], [{ whoAsks: "local" }]]),
  );
});

test("an added field obeys plans and limits, by HTTP and on a socket", async () => {
  const t = await start();
  const [free, pro] = [await keyOn(t, "free"), await keyOn(t, "pro")];
  for (const [caller, query, code] of [
    [free, "{ subsidies { nodes { premium } } }", "FORBIDDEN"],
    [pro, "{ subsidies(first: 200) { nodes { premium } } }", "TOO_COMPLEX"],
    [pro, `{ subsidy(id: "test:1") { neighbours(first: 2000000) { id } } }`, "TOO_COMPLEX"],
    [pro, "{ subsidies { nodes { huge } } }", "TOO_COMPLEX"],
  ] as const) {
    expect((await caller.failure(query)).code, query).toBe(code);
    expect((await (await openSocket(t.url, caller.headers)).ask({ query })).error.code, query).toBe(code);
  }
  expect(await pro.query("{ subsidies(first: 1) { nodes { premium } } }")).toEqual({
    subsidies: { nodes: [{ premium: 1 }] },
  });

  const [refused, served] = [free, pro].map((caller) => caller.overSocket("subscription { countdown }"));
  await eventually(() => expect(served!.results).toEqual([{ data: { countdown: 2 } }, { data: { countdown: 1 } }]));
  await eventually(() => expect(refused!.errors).toMatchObject([{ extensions: { code: "FORBIDDEN" } }]));
});

test("an error inside an item has its whole path, and nulls what GraphQL says it does", async () => {
  const t = await start();
  const outcome = async (query: string) => {
    const { data, errors } = await t.post(query);
    expect(JSON.stringify(errors)).not.toContain("secret");
    return [data, ...errors.map(({ path }) => path.join("."))];
  };
  const fails = `failsOn(id: "test:2")`;
  expect(await outcome(`{ a: subsidy(id: "test:2") { ${fails} } b: subsidy(id: "test:1") { ${fails} } }`)).toEqual([
    { a: null, b: { failsOn: "fine" } },
    "a.failsOn",
  ]);
  expect(await outcome(`{ nodes(ids: ["test:1", "test:2"]) { ... on Subsidy { ${fails} } } }`)).toEqual([
    { nodes: [{ failsOn: "fine" }, null] },
    "nodes.1.failsOn",
  ]);
  expect(await outcome(`{ subsidies { nodes { ${fails} } } }`)).toEqual([null, "subsidies.nodes.1.failsOn"]);
  expect(await outcome(`{ subsidies { edges { node { ${fails} } } } }`)).toEqual([
    null,
    "subsidies.edges.1.node.failsOn",
  ]);
  for (const _round of [1, 2]) {
    expect(await outcome("{ subsidies(first: 1) { nodes { id mayFail } } }")).toEqual([
      { subsidies: { nodes: [{ id: "test:1", mayFail: null }] } },
      "subsidies.nodes.0.mayFail",
    ]);
  }
});

test("a root field must name its feature, and schemas are independent of each other", () => {
  const open: Extend = (builder) => builder.queryField("open", (t) => t.int({ resolve: () => 1 }));
  expect(() => createSchema({ extend: open })).toThrow(/Query.open must say who may use it/);
  expect(printSchema(createSchema({ extend }))).toContain("whoAsks");
  expect(printSchema(createSchema())).not.toContain("whoAsks");
});

test("each of Tidemark's own fields declares its cache or its parts", () => {
  const types = Object.values(createSchema().getTypeMap()).filter(
    (type) => isObjectType(type) && !/^__/.test(type.name),
  );
  const fields = types.flatMap((type: any) => Object.values<any>(type.getFields()).map((field) => ({ type, field })));
  expect(fields.length).toBeGreaterThan(200);
  const undeclared = fields.filter(({ field }) => !policyOf(field).cache && !policyOf(field).parts);
  expect(undeclared.map(({ type, field }) => `${type}.${field.name}`)).toEqual([]);
});

test("callers can neither see nor select the fields that plans use", async () => {
  const t = await start();
  const introspected = buildClientSchema(await t.query(getIntrospectionQuery()));
  expect(printSchema(introspected)).toBe(printSchema(createSchema({ extend })));
  expect((await t.failure("{ items__Subsidy { id } }")).code).toBe("INVALID_PARAMETER");
  expect(await t.query(`{ t: __type(name: "Money") { name } subsidy(id: "test:1") { id } }`)).toEqual({
    t: { name: "Money" },
    subsidy: { id: "test:1" },
  });
});

test("a page on a listed origin runs an added mutation, but none with an admin key", async () => {
  const origin = "https://app.example";
  const t = await startTidemark({
    env: { TIDEMARK_ALLOWED_ORIGINS: origin },
    extend: (builder) => builder.mutationField("star", (t) => t.boolean({ feature: "search", resolve: () => true })),
  });
  const star = { query: "mutation { star }" };
  for (const [headers, answer] of [
    [(await keyOn(t, "free")).headers, { data: { star: true } }],
    [{ authorization: `Bearer ${ADMIN_KEY}` }, { error: { code: "FORBIDDEN", feature: "origin" } }],
  ]) {
    expect(await send(t.url, star, { ...headers, origin })).toMatchObject(answer);
    expect(await (await openSocket(t.url, headers, { origin })).ask(star)).toMatchObject(answer);
  }
});
