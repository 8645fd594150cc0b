import { setTimeout as sleep } from "node:timers/promises";
import { runSql } from "../support/cluster.ts";
import { check, type Seen } from "./checker.ts";
import { FAULTS, PLANTED_FAULT } from "./faults.ts";
import { NOTES, WRITES_PER_ROUND } from "./notes.ts";
import { type Random, seeded } from "./random.ts";
import { keepCopy, poll, subscribe } from "./readers.ts";
import { ask, type Stage, setStage } from "./stage.ts";
import { receiveWebhook } from "./webhooks.ts";
import { Writers } from "./writers.ts";

export interface ChaosOptions {
  seed: number;
  /** Both are least numbers. */
  events: number;
  faults: number;
  plant?: boolean;
  onFault?(name: string, acknowledged: number): void;
}

/** Every kind of fault once in a shuffled round, then the next round. */
function schedule(random: Random, count: number): string[] {
  const names: string[] = [];
  for (let round: string[] = []; names.length < count; ) {
    if (!round.length) round = Object.keys(FAULTS);
    names.push(...round.splice(random.below(round.length), 1));
  }
  return names;
}

/** Writes under faults until both numbers are reached. Gives the faults, in order. */
async function storm(stage: Stage, writers: Writers, { seed, events, faults, onFault }: ChaosOptions) {
  const names = schedule(seeded(seed, "schedule"), faults);
  const lastOnTarget = new Map<string, Promise<unknown>>();
  let [drawn, begun, isCalm] = [0, 0, false];

  async function breakThings() {
    while (drawn < faults) {
      const name = names[drawn++] as string;
      const random = seeded(seed, `fault ${drawn}`);
      const node = random.pick(stage.nodes);
      const { target, run } = FAULTS[name] as (typeof FAULTS)[string];
      const key = target === "node" ? node.name : target;
      const done = Promise.resolve(lastOnTarget.get(key)).then(async () => {
        // The writers get their share of events now, and the fault strikes while they are at it.
        const share = (events * begun++) / faults;
        for (const end = Date.now() + 30_000; writers.acknowledged < share && Date.now() < end; ) await sleep(10);
        await sleep(random.below(150));
        onFault?.(name, writers.acknowledged);
        await run({ ...stage, node, writers, random, ms: 500 + random.below(2_000) });
      });
      lastOnTarget.set(key, done);
      await done;
    }
  }

  async function write(index: number) {
    const random = seeded(seed, `writer ${index}`);
    while (!isCalm || writers.acknowledged < events) {
      await (index < 6 ? writers.writeSql(random) : writers.writeApi(random));
      if (writers.acknowledged > (events * begun) / faults) await sleep(random.below(index < 6 ? 1_000 : 200));
    }
  }

  /** One write for each fault, and at least a whole round. */
  async function writeLargeValues() {
    const random = seeded(seed, "large values");
    while (!isCalm || writers.noteWrites <= WRITES_PER_ROUND) {
      await (isCalm || writers.noteWrites <= begun ? writers.writeNotes(random) : sleep(50));
    }
  }

  const writing = [writeLargeValues(), ...Array.from({ length: 8 }, (_, index) => write(index))];
  await Promise.all([breakThings(), breakThings()]);
  isCalm = true;
  await Promise.all(writing);
  return names;
}

async function play(options: ChaosOptions, defer: (cleanUp: () => unknown) => void) {
  const random = (actor: string) => seeded(options.seed, actor);
  const stage = await setStage(random("balancer"), defer);
  const writers = new Writers(stage);
  defer(writers.close);
  await writers.prepare(random("first notes"));
  if (options.plant) await runSql(stage.primary.url, PLANTED_FAULT);

  let finalSeq: number | undefined;
  const isOver = () => finalSeq !== undefined;
  const unsubscribe = new AbortController();
  defer(() => unsubscribe.abort());
  const reader = (name: string, source?: string) => ({ name, source, events: [] as Seen[] });
  const pollers = [reader("poller 1"), reader("poller 2"), reader("poller of one source", "north")];
  const subscribers = [1, 2, 3].map((number) => reader(`subscriber ${number}`));
  const receivers = [
    await receiveWebhook(stage, reader("webhook", "north"), null, random("webhook"), defer),
    await receiveWebhook(stage, reader("webhook in batches"), 50, random("webhook in batches"), defer),
  ];
  const passes = { verified: 0 };
  const polling = pollers.map(({ name, events, source }) => poll(stage, random(name), events, isOver, source));
  const mirrors = { "mirror 1": "subsidy", "mirror 2": "subsidy", "mirror of the tracked table": NOTES };
  const mirroring = Object.entries(mirrors).map(async ([name, subject]) => ({
    name,
    isTracked: subject === NOTES,
    digest: await keepCopy(stage, subject, random(name), isOver, passes),
  }));
  for (const { name, events } of subscribers) {
    subscribe(stage, events, unsubscribe.signal).catch((error) => stage.problems.push(`${name}: ${error.message}`));
  }

  const faults = await storm(stage, writers, options);
  const lastSeq = await writers.finalSeq();
  finalSeq = lastSeq;
  const unanswered = await writers.settle();
  await Promise.all(polling);
  const digests = await Promise.all(mirroring);
  // A subscriber that never gets there is left to the checker.
  const isBehind = () => subscribers.some(({ events }) => (events.at(-1)?.seq ?? 0) < lastSeq);
  for (const end = Date.now() + 60_000; isBehind() && Date.now() < end; ) await sleep(100);
  await Promise.all(receivers.map(({ catchUp }) => catchUp(lastSeq)));
  for (const { name, url } of stage.nodes) {
    let data;
    for (let attempt = 0; !data && attempt < 10; attempt++) {
      data = await ask(stage, url, '{ sync(subject: "subsidy", first: 1) { digest } }');
    }
    digests.push({ name, isTracked: false, digest: data?.sync.digest });
  }
  unsubscribe.abort();
  await Promise.all(stage.nodes.map((node) => node.stop("SIGTERM")));

  const commits = [...writers.commits.values()];
  const verdict = check({ commits, readers: [...pollers, ...subscribers, ...receivers], digests });
  const { problems } = stage;
  const counts = { transactions: commits.length, unanswered, readsAfterWrite: writers.readsAfterWrite, ...passes };
  const resent = receivers.reduce((sum, receiver) => sum + receiver.resent(), 0);
  return { ...verdict, ...counts, resent, faults, problems, passed: verdict.isSound && !problems.length };
}

/** `signal` ends the run early. Either way, every process and file of the run is gone when this settles. */
export async function runChaos(options: ChaosOptions, signal?: AbortSignal) {
  const cleanUps: (() => unknown)[] = [];
  const aborted = new Promise<never>((_, reject) => signal?.addEventListener("abort", () => reject(signal.reason)));
  try {
    return await Promise.race([play(options, (cleanUp) => cleanUps.push(cleanUp)), aborted]);
  } finally {
    for (const cleanUp of cleanUps.reverse()) await Promise.resolve(cleanUp()).catch(console.error);
  }
}
