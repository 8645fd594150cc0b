// Yoga, graphql-ws and createPubSub, wired as Yoga's guide to subscriptions does it.
import { setMaxListeners } from "node:events";
import { createServer } from "node:http";
import type { ExecutionArgs } from "graphql";
import { useServer } from "graphql-ws/use/ws";
import { createPubSub, createSchema, createYoga, filter, pipe } from "graphql-yoga";
import { WebSocketServer } from "ws";
import { listenOnLoopback } from "./listen.ts";
import { onNotification } from "./notifications.ts";

type Change = { topics: string[] };

setMaxListeners(0);
const pubSub = createPubSub<{ changes: [Change] }>();
await onNotification((payload) => pubSub.publish("changes", JSON.parse(payload)));

const schema = createSchema({
  typeDefs: `
    scalar JSON
    type Query { ok: Boolean }
    type Subscription { changes(filter: ChangeFilter, after: String): Change! }
    input ChangeFilter { topics: [String!] }
    type Change {
      seq: Int!, cursor: String!, type: String!, subjectId: ID!, version: Int!, occurredAt: String!
      changes: [FieldChange!]!, summary: Summary
    }
    type FieldChange { field: String!, before: JSON, after: JSON }
    type Summary { title: Texts!, status: String!, closesAt: String }
    type Texts { en: String }`,
  resolvers: {
    Subscription: {
      changes: {
        subscribe(_: unknown, args: { filter?: Change }) {
          const wanted = new Set(args.filter?.topics);
          const isWanted = ({ topics }: Change) => topics.some((topic) => wanted.has(topic));
          return wanted.size ? pipe(pubSub.subscribe("changes"), filter(isWanted)) : pubSub.subscribe("changes");
        },
        resolve: (change: Change) => change,
      },
    },
  },
});

const yoga = createYoga({ schema, logging: false });
const server = createServer(yoga);
type Enveloped = ReturnType<typeof yoga.getEnveloped>;
const enveloped = ({ rootValue }: ExecutionArgs) => rootValue as Enveloped;

useServer(
  {
    execute: (args) => enveloped(args).execute(args),
    subscribe: (args) => enveloped(args).subscribe(args),
    async onSubscribe(context, _id, params) {
      const functions = yoga.getEnveloped({ ...context, req: context.extra.request, params });
      const document = functions.parse(params.query);
      const errors = functions.validate(schema, document);
      if (errors.length) return errors;
      const contextValue = await functions.contextFactory();
      return { schema, document, variableValues: params.variables, contextValue, rootValue: functions };
    },
  },
  new WebSocketServer({ server, path: yoga.graphqlEndpoint }),
);
await listenOnLoopback(server);
