import { Command } from "commander";
import { rightsOf } from "../access/caller.ts";
import type { Plan } from "../db/generated/prisma/client.ts";
import { invalid } from "../errors.ts";
import { parseDuration } from "../records/time.ts";
import { withDatabase } from "./database.ts";
import { printTable } from "./table.ts";

const plans = () => import("../access/plans.ts");
const MOST_INTEGER = 2 ** 31 - 1;

/** Null for `unlimited`. */
function limitOf(text: string | undefined, name: string, least: number, most = MOST_INTEGER) {
  if (text === undefined) return undefined;
  if (text === "unlimited") return null;
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw invalid(`${name} must be unlimited, or a number from ${least} to ${most}; got ${JSON.stringify(text)}.`);
}

function periodOf(text: string | undefined) {
  if (text === undefined) return undefined;
  if (text === "month") return null;
  const seconds = Math.round(parseDuration(text, "--per, unless it is month,") / 1000);
  if (seconds < 1 || seconds > 366 * 86_400) throw invalid("--per must be month, or from 1s to 366d.");
  return seconds;
}

function periodText(seconds: number | null): string {
  if (seconds === null) return "month";
  const [unit, size] = Object.entries({ d: 86_400, h: 3_600, m: 60 }).find(([, size]) => seconds % size === 0) ?? [
    "s",
    1,
  ];
  return `${seconds / size}${unit}`;
}

function printPlans(all: Plan[], json?: boolean): void {
  const rows = all
    .map(rightsOf)
    .map(({ plan, features, requestsPerMinute, quota, quotaSeconds, sockets, savedSearches, webhooks }) => ({
      name: plan,
      features,
      rate: requestsPerMinute,
      quota,
      per: periodText(quotaSeconds),
      sockets,
      savedSearches,
      webhooks,
    }));
  if (json) console.log(JSON.stringify(rows));
  else {
    printTable(
      ["PLAN", "FEATURES", "REQUESTS A MINUTE", "QUOTA", "PER", "SOCKETS", "SAVED SEARCHES", "WEBHOOKS"],
      rows.map((row) => Object.values(row).map((cell) => String(cell ?? "unlimited"))),
    );
  }
}

const list = new Command("list")
  .description("show each plan's features and limits")
  .option("--json", "print them as JSON")
  .action(async ({ json }: { json?: boolean }) => printPlans(await withDatabase((await plans()).listPlans), json));

type PlanOptions = Partial<
  Record<"features" | "rate" | "quota" | "per" | "sockets" | "savedSearches" | "webhooks", string>
>;

const set = new Command("set")
  .description("make a plan, or change one on every node within seconds; what is not given stays")
  .argument("<name>", "the plan")
  .option("--features <list>", "of search, change_feed, history and as_of, with commas")
  .option("--rate <count>", "requests a minute on each node, or unlimited")
  .option("--quota <count>", "records served in a period, or unlimited")
  .option("--per <period>", "the quota's period: month, or a duration such as 1d")
  .option("--sockets <count>", "open sockets on each node, or unlimited")
  .option("--saved-searches <count>", "saved searches of each key or user, or unlimited")
  .option("--webhooks <count>", "webhooks of each key or user, or unlimited")
  .action(async (name: string, options: PlanOptions) => {
    const quota = limitOf(options.quota, "--quota", 0, Number.MAX_SAFE_INTEGER);
    const changes = {
      features: options.features?.split(/[,\s]+/).filter(Boolean),
      requestsPerMinute: limitOf(options.rate, "--rate", 1),
      quota: quota == null ? quota : BigInt(quota),
      quotaSeconds: periodOf(options.per),
      sockets: limitOf(options.sockets, "--sockets", 0),
      savedSearches: limitOf(options.savedSearches, "--saved-searches", 0),
      webhooks: limitOf(options.webhooks, "--webhooks", 0),
    };
    printPlans([await withDatabase(async (db) => (await plans()).setPlan(db, name, changes))]);
  });

export const plansCommand = new Command("plans").description("list or define plans").addCommand(list).addCommand(set);
