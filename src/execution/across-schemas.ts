import { setTimeout as sleep } from "node:timers/promises";
import { invalid, messageOf } from "../errors.ts";
import type { SchemaTracker } from "./schema-tracker.ts";
import type { ResultStream } from "./subscription.ts";

const RETRY_MS = 500;

/** Carries a subscription across changes of schema. `renew` is called at each, and ends it by throwing. */
export function acrossSchemas(stream: ResultStream, schemas: SchemaTracker, renew: () => void): ResultStream {
  let failure: Error | undefined;
  let isClosed = false;
  function close() {
    isClosed = true;
    unwatch();
    stream.close();
  }
  function onChange() {
    try {
      renew();
    } catch (error) {
      failure = invalid(`The schema has changed, and this subscription no longer fits it. ${messageOf(error)}`);
      close();
    }
  }
  const unwatch = schemas.watch(onChange);
  // The schema may have changed while the subscription started.
  onChange();
  return {
    start: stream.start,
    close,
    async next() {
      const results = failure ? undefined : await stream.next();
      // These may hold what has just been hidden, so they wait for the schema that says so, through an outage too.
      while (!isClosed) {
        const catchingUp = schemas.catchUp();
        if (!catchingUp) break;
        await catchingUp.catch(() => sleep(RETRY_MS));
      }
      if (failure) throw failure;
      return isClosed ? undefined : results;
    },
  };
}
