import { Webhook } from "standardwebhooks";
import { expect, onTestFinished } from "vitest";
import { createKey } from "../../src/access/keys.ts";
import { setPlan } from "../../src/access/plans.ts";
import { apiAt, call, eventually, startTidemark, type Tidemark, type TidemarkOptions } from "../support/tidemark.ts";
import { type Answer, openReceiver, type Received } from "./receiver.ts";

type Api = ReturnType<typeof apiAt>;

export const CREATE = `mutation ($url: String!, $savedSearch: ID, $filter: ChangeFilter, $after: String, $batchSize: Int, $snapshots: Boolean) {
  createWebhook(url: $url, savedSearch: $savedSearch, filter: $filter, after: $after, batchSize: $batchSize, snapshots: $snapshots) {
    id secret cursor } }`;

const READ = `query ($id: ID!) { webhook(id: $id) { url secret status cursor lastError failingSince nextAttemptAt
  attempts { messageId events status error } } }`;

/** A server whose webhooks may call the tests' receivers, and no other private address. */
export const startSender = (options: TidemarkOptions = {}) =>
  startTidemark({ ...options, env: { TIDEMARK_WEBHOOK_ALLOW: "127.0.0.1", ...options.env } });

export async function startReceiver(...args: Parameters<typeof openReceiver>) {
  const receiver = await openReceiver(...args);
  onTestFinished(receiver.close);
  return receiver;
}

export const calls = (...ids: string[]) => ids.map((id) => call(id));

export const verify = (secret: string, { body, headers }: Received) => new Webhook(secret).verify(body, headers);

/** Makes a webhook with a receiver of its own. */
export async function hook(api: Api, args: object = {}, answer?: Answer) {
  const receiver = await startReceiver(answer);
  const made: { id: string; secret: string; cursor: string } = (await api.query(CREATE, { url: receiver.url, ...args }))
    .createWebhook;
  const { id } = made;
  const read = async (from = api) => (await from.query(READ, { id })).webhook;
  const events = () => receiver.requests.flatMap(({ json }) => (json.type === "batch" ? json.data : json));
  const keys = () => events().map(({ data }) => data.subjectId.split(":")[1]);
  return {
    ...made,
    receiver,
    requests: receiver.requests,
    read,
    events,
    keys,
    /** Waits until exactly these records' events have come, repeats included. */
    got: (...wanted: string[]) => eventually(() => expect(keys()).toEqual(wanted), 15_000),
    reaches: (wanted: object, from = api) =>
      eventually(async () => {
        const now = await read(from);
        expect(now).toMatchObject(wanted);
        return now;
      }, 15_000),
    /** Runs a mutation on it. */
    do: async (name: string, more = "", fields = "status") =>
      (await api.query(`mutation { it: ${name}(id: "${id}" ${more}) ${fields && `{ ${fields} }`} }`)).it,
  };
}

/** A key on a plan of its own, which starts with the feed and no limits. */
export async function customer({ db, url }: Tidemark, limits: Parameters<typeof setPlan>[2] = {}, plan = "own") {
  await setPlan(db, plan, { features: ["search", "change_feed"], ...limits });
  const { id, key } = await createKey(db, { plan });
  return { ...apiAt(url, key), keyId: id };
}

/** An answer that waits until the test lets it go. */
export function heldAnswer() {
  let release!: (status: number) => void;
  const status = new Promise<number>((resolve) => {
    release = resolve;
  });
  return { answer: () => status, release };
}
