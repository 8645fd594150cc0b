import { setTimeout as sleep } from "node:timers/promises";
import { Webhook } from "standardwebhooks";
import { readFeedCursor } from "../../src/feed/position.ts";
import { openReceiver } from "../webhooks/receiver.ts";
import type { Seen } from "./checker.ts";
import type { Random } from "./random.ts";
import { FIELDS, take } from "./readers.ts";
import { ask, type Stage } from "./stage.ts";

const CREATE = `mutation ($url: String!, $filter: ChangeFilter, $batchSize: Int) {
  createWebhook(url: $url, filter: $filter, batchSize: $batchSize) { id secret } }`;

/** One request in so many gets an error or a hang-up. Each costs the webhook a second. */
const FAILS_EVERY = 500;

/**
 * Receives a webhook from the start of the feed, as the manual advises: it verifies each message and drops those whose
 * ids it knows. So the checker counts as repeated only what came again under another id.
 */
export async function receiveWebhook(
  stage: Stage,
  reader: { name: string; source?: string; events: Seen[] },
  batchSize: number | null,
  random: Random,
  defer: (cleanUp: () => unknown) => void,
) {
  async function insist(query: string, variables: object) {
    for (; !stage.problems.length; await sleep(100)) {
      const data = await ask(stage, random.pick(stage.nodes).url, query, variables);
      if (data) return data;
    }
  }
  async function note({ truncated, data }: any) {
    const whole =
      truncated && (await insist(`query ($id: ID!) { node(id: $id) { ... on Change { ${FIELDS} } } }`, data));
    if (whole || !truncated) take(reader.events, whole?.node ?? data);
  }

  const known = new Set<string>();
  let [resent, noting] = [0, Promise.resolve()];
  const receiver = await openReceiver(({ id, body, headers, json }, response) => {
    receiver.requests.length = 0;
    try {
      new Webhook(secret).verify(body, headers);
    } catch (error) {
      stage.problems.push(`${reader.name}: ${error}`);
    }
    const luck = random.below(FAILS_EVERY);
    if (luck === 0) return 500;
    if (known.has(id)) resent++;
    else for (const event of batchSize ? json.data : [json]) noting = noting.then(() => note(event));
    known.add(id);
    return luck === 1 ? response.destroy() : 204;
  });
  defer(receiver.close);
  const filter = reader.source && { sources: [reader.source] };
  const { id, secret } = (await insist(CREATE, { url: receiver.url, filter, batchSize })).createWebhook;
  await insist("mutation ($id: ID!) { rewindWebhook(id: $id) { id } }", { id });

  /** Waits for as long as the webhook keeps moving. One that never gets there is left to the checker. */
  async function catchUp(lastSeq: number) {
    for (let [seq, movedAt] = [0, Date.now()]; seq < lastSeq && Date.now() - movedAt < 60_000; await sleep(200)) {
      const found = await insist("query ($id: ID!) { webhook(id: $id) { cursor } }", { id });
      const now = found ? readFeedCursor(found.webhook.cursor)!.seq : lastSeq;
      if (now > seq) [seq, movedAt] = [now, Date.now()];
    }
    await noting;
  }
  return { ...reader, catchUp, resent: () => resent };
}
