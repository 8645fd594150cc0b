// An Express application with Tidemark under /catalogue, and a field from a table of its own. The data is invented.
//   npx tsx examples/express/app.ts
//   curl localhost:3000/catalogue/graphql -H 'authorization: Session demo' --json '{"query": "{ subsidies { nodes { title starred } } }"}'
import type { AddressInfo } from "node:net";
import DataLoader from "dataloader";
import express from "express";
import { importListing, openDatabase, readSettings } from "tidemark";
import { createTidemark, findRecord, perRequest, TidemarkError } from "tidemark/server";

// Any Postgres client would do. This one also opens the embedded database, so the example needs no set-up.
const db = await openDatabase(readSettings());
await db.query("CREATE TABLE IF NOT EXISTS star (user_id text, record_id text, PRIMARY KEY (user_id, record_id))");
const documents = [
  { id: "orchards", titles: { en: "Replanting old orchards" } },
  { id: "roofs", titles: { en: "Green roofs for schools" } },
];
await importListing(
  db,
  { entries: [documents.map((document) => ({ document, place: document.id }))] },
  { source: "demo" },
);

const sessions = new Map([["Session demo", { id: "ada", plan: "pro" }]]);

// One statement for all the records of a page.
const starsOf = perRequest(
  ({ caller }) =>
    new DataLoader(
      async (ids: readonly string[]) => {
        const rows = await db.query<{ record_id: string }>(
          "SELECT record_id FROM star WHERE user_id = $1 AND record_id = ANY($2)",
          [caller.id, ids],
        );
        const starred = new Set(rows.map((row) => row.record_id));
        return ids.map((id) => starred.has(id));
      },
      { cache: false },
    ),
);

const tidemark = await createTidemark({
  basePath: "/catalogue",
  authenticate: (request) => sessions.get(request.headers.get("authorization") ?? "") ?? null,
  extend(builder, { Subsidy }) {
    builder.objectField(Subsidy, "starred", (t) =>
      t.boolean({ parts: [], resolve: (record, _, context) => starsOf(context).load(record.id) }),
    );
    builder.mutationField("star", (t) =>
      t.field({
        type: Subsidy,
        feature: "search",
        args: { id: t.arg.id({ required: true }) },
        async resolve(_, { id }, context) {
          if (!context.caller.id) throw new TidemarkError("UNAUTHENTICATED", "Sign in to star a subsidy.");
          const record = await findRecord(context, "Subsidy", id);
          if (!record) throw new TidemarkError("INVALID_PARAMETER", "There is no such subsidy.");
          await db.query("INSERT INTO star VALUES ($1, $2) ON CONFLICT DO NOTHING", [context.caller.id, id]);
          return record;
        },
      }),
    );
  },
});

const app = express();
app.use(tidemark.handler);
app.get("/", (_request, response) => response.send('<a href="/catalogue/">The catalogue</a>'));

const server = app.listen(Number(process.env.PORT ?? 3000), "127.0.0.1", (error) => {
  if (error) throw error;
  console.log(`Serving http://127.0.0.1:${(server.address() as AddressInfo).port}/catalogue/graphql`);
});
server.on("upgrade", tidemark.upgrade);

for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, async () => {
    server.close();
    await tidemark.close();
    await db.close();
  });
}
