import { type DocumentNode, print, visit } from "graphql";
import { LRUCache } from "lru-cache";
import { TidemarkError } from "../errors.ts";
import type { FeedEvent } from "../feed/event.ts";
import type { Batch } from "../feed/follower.ts";
import type { View } from "../feed/view.ts";
import { encodeJson } from "../records/json-text.ts";
import type { Call, Executor } from "./executor.ts";

/** A subscription without the arguments that choose its events, and the variables that are left in it. */
function shapeOf(document: DocumentNode): { text: string; variables: string[] } {
  const variables = new Set<string>();
  const selections = visit(document, {
    VariableDefinition: () => false,
    Field: (field) =>
      field.name.value === "changes" && field.arguments?.length ? { ...field, arguments: [] } : undefined,
    Variable: ({ name }) => void variables.add(name.value),
  });
  const used = visit(selections, {
    VariableDefinition: ({ variable }) => (variables.has(variable.name.value) ? false : null),
  });
  return { text: print(used), variables: [...variables] };
}

interface Rendering {
  seq: number;
  view: View;
  json: Buffer | Promise<Buffer>;
}

/** How one subscription's events become JSON. */
export interface Rendition {
  render(batch: Batch): Buffer[] | Promise<Buffer[]>;
  /** Fewer for a subscription with aliases, each of which may repeat a whole record. */
  eventsAtOnce: number;
}

const EVENTS_AT_ONCE = 100;
const SEQS_PER_GROUP = 2 ** 20;

/** Executes and serialises each event once for all the subscribers that select the same of it, with the same rights. */
export class Renderer {
  readonly #executor: Executor;
  readonly #shapes = new WeakMap<DocumentNode, ReturnType<typeof shapeOf>>();
  readonly #groups = new LRUCache<string, number>({
    maxSize: 4_000_000,
    sizeCalculation: (_, key) => key.length + 100,
  });
  readonly #renderings = new LRUCache<number, Rendering>({
    maxSize: 32_000_000,
    sizeCalculation: ({ json }) => 300 + (json instanceof Promise ? 0 : json.length),
  });
  #groupCount = 0;

  constructor(executor: Executor) {
    this.#executor = executor;
  }

  for(call: Call): Rendition {
    const group = this.#groupOf(call);
    const render = ({ events, view }: Batch) => {
      const results = events.map((event) => this.#render(call, group, event, view));
      return results.some((json) => json instanceof Promise) ? Promise.all(results) : (results as Buffer[]);
    };
    return { render, eventsAtOnce: Math.ceil(EVENTS_AT_ONCE / (1 + call.operation.demands.aliases)) };
  }

  #groupOf({ operation: { document, definition }, variables, caller }: Call): number {
    const shape = this.#shapes.get(document) ?? shapeOf(document);
    this.#shapes.set(document, shape);
    const values = shape.variables.map((name) => ({ value: variables[name] }));
    const key = JSON.stringify([caller.isAdmin, caller.features, definition.name?.value, values]) + shape.text;
    const group = this.#groups.get(key) ?? ++this.#groupCount;
    this.#groups.set(key, group);
    return group;
  }

  #render(call: Call, group: number, event: FeedEvent, view: View): Buffer | Promise<Buffer> {
    const { seq } = event;
    const key = group * SEQS_PER_GROUP + (seq % SEQS_PER_GROUP);
    const known = this.#renderings.get(key);
    // Another view may hide the event's source, or end its version.
    if (known?.seq === seq && known.view === view) return known.json;
    const json = this.#executor.render(call, view, event).then((result) => {
      const failure = result.errors?.find(({ extensions }) => extensions.code === "UNAVAILABLE");
      // Half an event must not pass for the event: the subscriber resumes from its cursor instead.
      if (failure) {
        this.#renderings.delete(key);
        throw new TidemarkError("UNAVAILABLE", failure.message);
      }
      const rendered = encodeJson(result);
      this.#renderings.set(key, { seq, view, json: rendered });
      return rendered;
    });
    this.#renderings.set(key, { seq, view, json });
    return json;
  }
}
