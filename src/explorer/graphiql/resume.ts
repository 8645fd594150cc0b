import { sleep } from "../../client/retry.ts";

const RETRY_MS = 1_000;

const note = (connection: string) => `event: next\ndata: ${JSON.stringify({ extensions: { connection } })}\n\n`;

/** Whole events only, so that half of one never comes before the next connection's. It ends at a lost connection too. */
async function* eventsIn({ body }: Response) {
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (true) {
    const text = (await reader?.read().catch(() => undefined))?.value;
    if (text === undefined) return;
    const events = (rest + text).split("\n\n");
    rest = events.pop() ?? "";
    yield* events;
  }
}

export const isEventStream = ({ headers }: Response) => !!headers.get("content-type")?.includes("text/event-stream");

async function* resumedEvents(
  request: Request,
  first: Response,
  send: typeof fetch,
): AsyncGenerator<string, void, void> {
  for (let response: Response | undefined = first; ; ) {
    for await (const event of eventsIn(response)) {
      const id = /^id: (.+)/m.exec(event)?.[1];
      if (id) request.headers.set("last-event-id", id);
      yield `${event}\n\n`;
      if (event.startsWith("event: complete")) return;
    }
    yield note("Lost. Connecting again…");
    do {
      await sleep(RETRY_MS, request.signal);
      response = await send(request.clone()).catch(() => undefined);
    } while (!response || response.status >= 500);
    if (!isEventStream(response)) return yield `event: next\ndata: ${await response.text()}\n\n`;
    yield note("Connected again.");
  }
}

/** A subscription's response that goes on from its last event after an outage, as EventSource would. */
export function resuming(request: Request, response: Response, send: typeof fetch): Response {
  const events = resumedEvents(request, response, send);
  const body = new ReadableStream<string>({
    async pull(controller) {
      const { done, value } = await events.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
  });
  return new Response(body.pipeThrough(new TextEncoderStream()), response);
}
