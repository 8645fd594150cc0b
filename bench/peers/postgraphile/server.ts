import { createServer } from "node:http";
import { listenOnLoopback } from "../listen.ts";

// PostGraphile asks for Node 22, and this is all of it that Node 20 lacks.
(Promise as { withResolvers?: unknown }).withResolvers ??= () => {
  const settlers = {};
  const promise = new Promise((resolve, reject) => Object.assign(settlers, { resolve, reject }));
  return { promise, ...settlers };
};

const { postgraphile } = await import("postgraphile");
const { makePgService } = await import("postgraphile/adaptors/pg");
const { grafserv } = await import("postgraphile/grafserv/node");
const { PostGraphileAmberPreset } = await import("postgraphile/presets/amber");

const instance = postgraphile({
  extends: [PostGraphileAmberPreset],
  // Leaves `id` to the record's own id.
  disablePlugins: ["NodePlugin"],
  pgServices: [makePgService({ connectionString: process.env.DATABASE_URL, schemas: ["peer"], pubsub: false })],
  schema: { defaultBehavior: "-insert -update -delete", dontSwallowErrors: true },
  grafserv: { graphiql: false, watch: false, websockets: false },
});

await instance.getSchema();
const server = createServer();
await instance.createServ(grafserv).addTo(server);
await listenOnLoopback(server);
