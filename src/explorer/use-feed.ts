import { useEffect, useRef, useState } from "preact/hooks";
import { type ChangeFilter, type ConnectionState, follow, request, type TidemarkError } from "../client/index.ts";
import { endpoint } from "./api.ts";
import { type EventFragment, LiveEventsDocument, RecentEventsDocument } from "./generated/graphql.ts";

/** As more arrive, the oldest leave the page. They can be fetched again. */
const MAX_SHOWN = 300;

interface Feed {
  /** Newest first. */
  events?: EventFragment[];
  hasEarlier?: boolean;
  /** This event and all later ones arrived live. */
  firstLiveSeq?: number;
  connection?: ConnectionState;
  error?: TidemarkError;
}

/** The latest events, and then each new one. `follow` resumes from the last one after any outage. */
export function useFeed(filter: ChangeFilter) {
  const [feed, setFeed] = useState<Feed>({});
  const [attempt, setAttempt] = useState(0);
  const controller = useRef(new AbortController());
  const update = (changes: Feed) => setFeed((feed) => ({ ...feed, ...changes }));

  async function start(signal: AbortSignal) {
    const { changes } = await request(endpoint(signal), RecentEventsDocument, { filter });
    update({ events: changes.nodes.toReversed(), hasEarlier: changes.pageInfo.hasPreviousPage });
    for await (const event of follow({
      ...endpoint(signal),
      filter,
      after: changes.latestCursor,
      subscription: LiveEventsDocument,
      onState: (connection) => update({ connection }),
    })) {
      setFeed(({ events = [], ...feed }) => ({
        ...feed,
        events: [event, ...events.slice(0, Math.max(MAX_SHOWN, events.length) - 1)],
        hasEarlier: feed.hasEarlier || events.length >= MAX_SHOWN,
        firstLiveSeq: feed.firstLiveSeq ?? event.seq,
      }));
    }
  }

  async function addEarlier(signal: AbortSignal) {
    const before = feed.events?.at(-1)?.cursor;
    const { changes } = await request(endpoint(signal), RecentEventsDocument, { filter, before });
    // If the oldest event has changed meanwhile, these would repeat some or leave a gap.
    setFeed((feed) =>
      feed.events && feed.events.at(-1)?.cursor === before
        ? {
            ...feed,
            events: [...feed.events, ...changes.nodes.toReversed()],
            hasEarlier: changes.pageInfo.hasPreviousPage,
          }
        : feed,
    );
  }

  function run(task: (signal: AbortSignal) => Promise<void>) {
    const { signal } = controller.current;
    task(signal).catch((error) => signal.aborted || update({ error }));
  }

  useEffect(() => {
    controller.current = new AbortController();
    setFeed({});
    run(start);
    return () => controller.current.abort();
  }, [JSON.stringify(filter), attempt]);

  return { ...feed, showEarlier: () => run(addEarlier), retry: () => setAttempt(attempt + 1) };
}
