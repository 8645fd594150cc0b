import { Command } from "commander";
import { withDatabase } from "./database.ts";

const stopSignal = () =>
  new Promise<void>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => resolve());
  });

export const serveCommand = new Command("serve")
  .description("serve the API, and run the publisher and the clock")
  .option("--sample", "load a small invented catalogue, if the database is embedded and empty")
  .action(({ sample }: { sample?: boolean }) =>
    withDatabase(async (db) => {
      const [{ startServer }, { pino }] = await Promise.all([import("../server/server.ts"), import("pino")]);
      if (sample) await (await import("../ingest/sample.ts")).loadSample(db);
      const stopped = stopSignal();
      const server = await startServer(db, pino({ level: process.env.LOG_LEVEL || "info" }, process.stderr));
      console.log(`Tidemark is serving ${server.url}`);
      if (db.isEmbedded) console.log(`Database: embedded, in ${db.settings.dataDir}\n  psql "${db.endpoint.url}"`);
      console.log("Next, in another terminal:\n  npx tidemark import examples/subsidies.json --source mine");
      await stopped;
      await server.close();
    }),
  );
