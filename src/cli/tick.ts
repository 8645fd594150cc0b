import { Command } from "commander";
import { parseInstant } from "../records/time.ts";
import { withDatabase } from "./database.ts";

export const tickCommand = new Command("tick")
  .description("run one pass of the clock: open and close records, announce deadlines, prune old events")
  .option("--at <time>", "a past time to run it at", (time) => parseInstant(time, "--at"))
  .option("--json", "print the report as JSON")
  .action(async ({ at, json }: { at?: string; json?: boolean }) => {
    const { tick } = await import("../ingest/clock.ts");
    const report = await withDatabase((db) => tick(db, at));
    const { changed, closingSoon, pruned } = report;
    console.log(
      json ? JSON.stringify(report) : `${changed} changed, ${closingSoon} closing soon, ${pruned} events pruned`,
    );
  });
