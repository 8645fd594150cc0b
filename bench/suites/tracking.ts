import { setTimeout as sleep } from "node:timers/promises";
import type { Bench, Suite } from "../harness/bench.ts";
import type { Figure } from "../harness/figure.ts";
import { sql } from "../harness/postgres.ts";
import { alternate, pluck, secondsOf } from "../harness/rounds.ts";
import { backlogOf, CLIENTS, commitRate, type Twin, twinTables } from "../tracking.ts";

const BULK_ROWS = 500_000;
const COMMIT_ROWS = 100_000;
const AUDITED = "row-level audit trigger";

const onEachTwin = <Sample>(bench: Bench, measure: (twin: Twin) => Promise<Sample>) =>
  alternate(bench.options.rounds, {
    untracked: () => measure("untracked"),
    tracked: () => measure("tracked"),
    audited: () => measure("audited"),
  });

/** The cost to the writer, with no server running. */
async function writes(bench: Bench): Promise<Figure[]> {
  const rows = bench.scaled(BULK_ROWS);
  const url = await twinTables(bench, rows);
  const size = `${rows.toLocaleString("en")} rows`;
  const intakeRates: number[] = [];
  const figures: Figure[] = [];
  for (const [name, assignment, atMost] of [
    [`Identical rewrite of ${size}`, "position = position, seat = seat", 1.5],
    [`Update that changes all ${size}`, "seat = seat + 1", 3],
  ] as const) {
    const times = await onEachTwin(bench, async (twin) => {
      await sql(url, `VACUUM ANALYZE bench.${twin}`);
      const seconds = await secondsOf(() => sql(url, `UPDATE bench.${twin} SET ${assignment}`));
      if (twin === "tracked" && assignment.includes("+")) {
        intakeRates.push(rows / (await secondsOf(() => sql(url, "SELECT tidemark.take_in_inbox()"))));
      }
      return seconds * 1000;
    });
    const figure = { name, unit: "ms", ours: times.tracked };
    figures.push(
      { ...figure, baseline: times.untracked, baselineName: "untracked twin", target: { atMost } },
      { ...figure, baseline: times.audited, baselineName: AUDITED, target: { atMost: 1 } },
    );
  }
  return [...figures, { name: "Making that update's versions afterwards", unit: "versions/s", ours: intakeRates }];
}

async function commits(bench: Bench, url: string, rows: number, fsync: "on" | "off"): Promise<Figure[]> {
  const drained = async () => {
    while (await backlogOf(url)) await sleep(100);
  };
  const alone = await onEachTwin(bench, (twin) => commitRate(bench, url, twin, rows));
  await bench.serve({ DATABASE_URL: url });
  await drained();
  const served = await onEachTwin(bench, async (twin) => ({
    rate: await commitRate(bench, url, twin, rows),
    backlog: await backlogOf(url),
    seconds: await secondsOf(drained),
  }));

  const name = `Single-row commits from ${CLIENTS} clients, fsync ${fsync}`;
  const targetOf = (atLeast: number) => (fsync === "off" ? { atLeast } : undefined);
  const rates = { unit: "commits/s", baselineName: AUDITED };
  const backlog = `Backlog after ${bench.options.seconds} s of that`;
  return [
    { ...rates, name, ours: alone.tracked, baseline: alone.untracked, baselineName: "untracked twin" },
    { ...rates, name, ours: alone.tracked, baseline: alone.audited, target: targetOf(0.8) },
    {
      ...rates,
      name: `${name}, a server publishing`,
      ours: pluck(served.tracked, "rate"),
      baseline: pluck(served.audited, "rate"),
      target: targetOf(0.67),
    },
    { name: `${backlog}, fsync ${fsync}`, unit: "writes", ours: pluck(served.tracked, "backlog") },
    { name: `Publishing that backlog, fsync ${fsync}`, unit: "s", ours: pluck(served.tracked, "seconds") },
  ];
}

const commitsWith = (fsync: "on" | "off") => async (bench: Bench) => {
  const rows = bench.scaled(COMMIT_ROWS);
  const url = await twinTables(bench, rows);
  return bench.postgres.withSettings([`fsync = ${fsync}`], () => bench.scope(() => commits(bench, url, rows, fsync)));
};

export const tracking: Suite = { writes, commits: commitsWith("off"), durable: commitsWith("on") };
