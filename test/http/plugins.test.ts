import { buildSchema, GraphQLError, NoSchemaIntrospectionCustomRule, parse } from "graphql";
import { isAsyncIterable, type Plugin, useExtendContext, useSchema } from "graphql-yoga";
import { pino } from "pino";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { pluginsOf } from "../../src/server/plugins.ts";
import { startServer } from "../../src/server/server.ts";
import { keyOn, openSocket, send } from "../access/callers.ts";
import { ADMIN_KEY, call, eventually, openTidemark, startTidemark, type Tidemark } from "../support/tidemark.ts";
import { exchange, openEvents, urlOf } from "./clients.ts";

let t: Tidemark;
let after: string;
beforeAll(async () => {
  t = await openTidemark();
  after = await t.latestCursor();
  await t.import([call("é")]);
  await t.import([call("2")], { source: "other" });
});
afterAll(() => t.close());

async function start(plugins: Plugin<any>[]) {
  return startServer(t.db, pino({ level: "silent" }), {
    clock: false,
    plugins,
    extend: (builder) =>
      builder.queryField("greeting", (field) =>
        field.string({ feature: "search", resolve: (_root, _args, context) => (context as any).greeting }),
      ),
  });
}

async function serve(...plugins: Plugin<any>[]): Promise<string> {
  const server = await start(plugins);
  onTestFinished(server.close);
  return server.url;
}

const shaped = ({ data, errors }: any) => ({
  data,
  error: errors && { ...errors[0].extensions, message: errors[0].message },
});

/** Each gives an operation's first result. */
const TRANSPORTS: Record<string, (url: string, query: string, headers?: any) => Promise<{ data?: any; error?: any }>> =
  {
    HTTP: (url, query, headers) => send(url, { query }, headers),
    SSE: async (url, query, headers) => shaped((await (await openEvents(url, query, headers)).first(1))[0]),
    WebSocket: async (url, query, headers = {}) => (await openSocket(url, headers)).ask({ query }),
  };
const feed = () => `subscription { changes(after: "${after}") { cursor subjectId } }`;

describe.each(Object.entries(TRANSPORTS))("over %s", (name, ask) => {
  test("each hook runs for each operation, and gets plain JSON", async () => {
    const log: unknown[] = [];
    const url = await serve({
      onPluginInit: () => void log.push("init"),
      onParse: () => void log.push("parse"),
      onValidate:
        () =>
        ({ valid }) =>
          void log.push(valid),
      onContextBuilding: ({ context }) => void log.push(context.caller.plan),
      onExecute: () => ({ onExecuteDone: ({ result }) => void log.push(structuredClone(result)) }),
    });
    const data = { subsidy: { title: "Call é" } };
    for (const _ of ["made", "cached"])
      expect((await ask(url, `{ subsidy(id: "test:é") { title } }`)).data).toEqual(data);
    expect((await ask(url, "{ nothing }")).error.code).toBe("INVALID_PARAMETER");
    const once = ["parse", true, "local", { data }];
    expect(log).toEqual(["init", ...once, ...once, "parse", false]);
  });

  test("a plugin disables introspection, by the request's headers", async () => {
    const url = await serve({
      onValidate({ context, addValidationRule }) {
        if (!context.request.headers.get("authorization")) addValidationRule(NoSchemaIntrospectionCustomRule);
      },
    });
    const query = "{ __schema { queryType { name } } }";
    expect((await ask(url, query, (await keyOn(t)).headers)).data.__schema.queryType.name).toBe("Query");
    expect((await ask(url, query)).error.message).toContain("introspection has been disabled");
  });

  test("plugins extend the context and change results, but not the caller", async () => {
    const url = await serve(
      useExtendContext(() => ({ greeting: "hello", caller: { isAdmin: true }, isAdmin: true })),
      { onExecute: () => ({ onExecuteDone: ({ result }: any) => void Object.assign(result.data, { added: 1 }) }) },
    );
    const data = { greeting: "hello", viewer: { plan: "local" }, added: 1 };
    expect((await ask(url, "{ greeting viewer { plan } }")).data).toEqual(data);
  });

  test("a plugin's refusal keeps its code, and its fault is masked", async () => {
    const errors = [new GraphQLError("Not today.", { extensions: { code: "CLOSED" } })];
    const url = await serve({
      onExecute({ args, setResultAndStopExecution }) {
        const { query } = args.contextValue.params;
        if (query.includes("Stops")) return setResultAndStopExecution({ errors });
        throw query.includes("Throws") ? errors[0] : new Error("A secret.");
      },
    });
    for (const how of ["Stops", "Throws"]) {
      expect((await ask(url, `query ${how} { __typename }`)).error).toEqual({ code: "CLOSED", message: "Not today." });
    }
    expect((await ask(url, "{ __typename }")).error).toMatchObject({
      code: "INTERNAL",
      message: expect.not.stringContaining("secret"),
    });
  });

  test("a document that a plugin supplies is run, under the caller's plan", async () => {
    const url = await serve({
      onParse: ({ setParsedDocument }) => setParsedDocument(parse("{ changes { latestSeq } }")),
    });
    expect((await ask(url, "{ __typename }")).data).toEqual({ changes: { latestSeq: 2 } });
    expect((await ask(url, "{ __typename }", (await keyOn(t, { features: [] })).headers)).error.code).toBe("FORBIDDEN");
  });

  if (name === "HTTP") return;
  test("onSubscribe sees and changes each event, and can refuse", async () => {
    const url = await serve({
      onSubscribe({ args, setResultAndStopExecution }) {
        if (args.contextValue.params.query.includes("seq"))
          setResultAndStopExecution({ errors: [new GraphQLError("No.")] });
        return {
          onSubscribeResult: () => ({
            onNext: ({ result, setResult }: any) => setResult({ data: { seen: result.data.changes.subjectId } }),
          }),
        };
      },
    });
    expect((await ask(url, feed())).data).toEqual({ seen: "test:é" });
    expect((await ask(url, "subscription { changes { seq } }")).error.message).toBe("No.");
  });
});

test("events that pass through a plugin keep their ids, and it hears of the end", async () => {
  let ends = 0;
  const url = await serve({
    onSubscribe: () => ({ onSubscribeResult: () => ({ onNext() {}, onEnd: () => void ends++ }) }),
  });
  const stream = await openEvents(url, feed());
  const events = await stream.first(2);
  expect(events.map(({ id }) => id)).toEqual(events.map(({ data }) => data.changes.cursor));
  const resumed = await openEvents(url, feed(), { "last-event-id": events[0].id });
  expect(await resumed.first(1)).toEqual(events.slice(1));
  stream.response.destroy();
  await eventually(() => expect(ends).toBe(1));
});

test("HTTP hooks run, for event streams too, and a plugin may have persisted operations of its own", async () => {
  const log: unknown[] = [];
  const server = await start([
    {
      onParams({ params, setParams }) {
        if (params.extensions?.persistedQuery) setParams({ ...params, query: "{ __typename }" });
      },
      onExecutionResult: ({ result }) => void log.push(isAsyncIterable(result) ? "stream" : result?.data),
      onResponse: ({ response }) => response.headers.set("x-plugin", "yes"),
      onDispose: () => void log.push("disposed"),
    },
  ]);
  const reply = await exchange(
    urlOf(server.url, { extensions: { persistedQuery: { version: 1, sha256Hash: "own" } } }),
  );
  expect(reply.headers).toMatchObject({ "x-plugin": "yes", etag: expect.any(String) });
  expect((await openEvents(server.url, feed())).response.headers["x-plugin"]).toBe("yes");
  await server.close();
  expect(log).toEqual([{ __typename: "Query" }, "stream", "disposed"]);
});

test("a refusal in an HTTP hook keeps its code too", async () => {
  const error = new GraphQLError("Not listed.", { extensions: { code: "FORBIDDEN" } });
  const url = await serve({ onParams: () => Promise.reject(error) });
  expect(await send(url, { query: "{ __typename }" })).toMatchObject({ status: 403, error: { code: "FORBIDDEN" } });
});

test("a result that plugins only read keeps its long numbers", async () => {
  const own = await startTidemark();
  await own.sql("CREATE TABLE public.ledger (id int PRIMARY KEY, total numeric)");
  await own.cli("track", "ledger");
  await own.sql("INSERT INTO public.ledger VALUES (1, 12345678901234567890.5)");
  const server = await startServer(own.db, pino({ level: "silent" }), { clock: false, plugins: [{ onExecute() {} }] });
  onTestFinished(server.close);
  const query = "{ changes { nodes { snapshot { document } } } }";
  const { body } = await exchange(server.url, { authorization: `Bearer ${ADMIN_KEY}` }, { query });
  expect(String(body)).toContain("12345678901234567890.5");
});

test.each<[RegExp, any]>([
  [/replaces the schema/, useSchema(buildSchema("type Query { a: Int }"))],
  [
    /wraps resolvers/,
    { onSchemaChange: ({ schema }) => (schema.getType("Viewer").getFields().plan.resolve = () => "") },
  ],
  [/has requestDidStart/, { requestDidStart() {} }],
  [/has onResolverCalled/, { onParse() {}, onResolverCalled() {} }],
  [/is not a plugin/, () => ({})],
])("a plugin that cannot work is refused: %s", async (message, plugin) => {
  const server = await start([]);
  onTestFinished(server.close);
  expect(() => pluginsOf({ ...server.node, plugins: [plugin] })).toThrow(message);
});
