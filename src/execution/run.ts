import { initContextCache } from "@pothos/core";
import { type ExecutionResult, GraphQLError, type GraphQLResolveInfo, responsePathAsArray } from "graphql";
import { allOf, andThen, filledWith, type ItemKey, type MaybePromise } from "../cache/items.ts";
import type { Context } from "../graphql/context.ts";
import type { ItemList, ItemsMeant } from "../graphql/items.ts";
import { MAX_RECORD_BYTES } from "../records/fields.ts";
import { EncodedJson, EncodedList, jsonBytesOf } from "../records/json-text.ts";
import type { Call } from "./operation.ts";
import type { ItemSelection } from "./plan.ts";
import { checkResponseSize } from "./response-size.ts";
import { CachedResult, type ResultCache, type SelectionResults } from "./result-cache.ts";

/** A response that may be larger is serialised item by item. */
const SMALL_RESPONSE_BYTES = 4_000_000;
const FIELDS_AT_ONCE = 2_000;
const BYTES_AT_ONCE = 500_000;

export interface RunContext extends Context {
  run: Run;
}

/** The result of an item whose fields had errors. Their paths start inside it. */
export class FailedItem {
  readonly data: unknown;
  readonly #errors: GraphQLError[];

  constructor(data: unknown, errors: GraphQLError[]) {
    this.data = data;
    this.#errors = errors;
  }

  errorsAt(itemPath: (string | number)[]): GraphQLError[] {
    return this.#errors.map(
      ({ message, nodes, originalError, path = [] }) =>
        new GraphQLError(message, { nodes, originalError, path: [...itemPath, ...path.slice(2)] }),
    );
  }
}

/** Each item's value, from the result of a selection's program. */
function itemsIn({ data, errors }: ExecutionResult): unknown[] {
  const items = data?.items as unknown[] | undefined;
  if (!items) throw errors?.[0];
  if (!errors) return items;
  return items.map((item, index) => {
    const own = errors.filter(({ path }) => path?.[1] === index);
    return own.length ? new FailedItem(item, own) : item;
  });
}

const listOf = (items: unknown[]) =>
  items.every((item) => item instanceof EncodedJson) ? new EncodedList(items) : items;

/** One execution of a plan. It takes items' JSON from the cache, and makes the rest without holding up other requests. */
export class Run {
  readonly context: RunContext;
  readonly #call: Call;
  readonly #results: ResultCache;
  readonly #errors: GraphQLError[] = [];
  /** Of the invalidation log, from before anything that its results hold was loaded. */
  readonly #tick: number;
  /** By selection. The edges of a page ask for its items one by one. */
  readonly #lists: Map<ItemList, MaybePromise<unknown[]>>[] = [];

  constructor(call: Call, results: ResultCache, context: Context) {
    this.#call = call;
    this.#results = results;
    this.#tick = context.readState.invalidations.tick;
    // Items run on copies of the context, which must share its loaders.
    this.context = Object.assign(context, initContextCache(), { run: this });
  }

  async execute(root?: unknown): Promise<ExecutionResult> {
    const { plan, variables } = this.#call;
    const result = await this.context.budget.watch(() => plan.program.run(root, this.context, variables));
    this.checkSize(result.data);
    return this.#errors.length ? { ...result, errors: [...this.#errors, ...(result.errors ?? [])] } : result;
  }

  /** Refuses a value that would be too large once it is serialised. */
  checkSize(value: unknown): void {
    checkResponseSize(value, this.#call, this.context.budget.bytes);
  }

  /** About how large the response can be. */
  get mostBytes(): number {
    return this.context.budget.bytes * (1 + this.#call.operation.analysis.aliases);
  }

  introspect(key: string): MaybePromise<unknown> {
    const result = this.#call.plan.introspection.get(key)?.run(undefined, this.context, this.#call.variables);
    return andThen(result, (answer) => answer?.data?.[key]);
  }

  /** The value of a field that gives items. As in GraphQL, an item that fails where none may be null fails the field. */
  valueOf(
    { list, index }: NonNullable<ItemsMeant>,
    selection: number,
    { path, isNonNull }: Pick<GraphQLResolveInfo, "path"> & { isNonNull: boolean },
  ): MaybePromise<unknown> {
    const place = (item: unknown, at?: number) => {
      if (item instanceof EncodedJson) this.context.budget.countJson(item.bytes.length);
      if (!(item instanceof FailedItem)) return item;
      const errors = item.errorsAt(at === undefined ? responsePathAsArray(path) : [...responsePathAsArray(path), at]);
      const fatal = item.data === null && isNonNull ? errors.pop() : undefined;
      this.#errors.push(...errors);
      if (fatal) throw fatal;
      return item.data;
    };
    this.#lists[selection] ??= new Map();
    const lists = this.#lists[selection];
    const items = lists.get(list) ?? this.#resultsOf(list, this.#call.plan.selections[selection] as ItemSelection);
    lists.set(list, items);
    return andThen(items, (all) => (index === undefined ? listOf(all.map(place)) : place(all[index])));
  }

  /** Runs a selection on items that are loaded. Gives a value or a `FailedItem` for each. */
  select({ program }: ItemSelection, items: unknown[], context: Context = this.context): MaybePromise<unknown[]> {
    return andThen(program.run(items, context, this.#call.variables), itemsIn);
  }

  #resultsOf(list: ItemList, selection: ItemSelection): MaybePromise<unknown[]> {
    const { context } = this;
    const { kind, keys, isScan } = list;
    const cached = context.readState.cache.isOff
      ? undefined
      : this.#results.resultsOf(selection, this.#call.variables, context);
    const results: unknown[] = keys.map((key) => {
      const found = key.isUncached ? undefined : cached?.get(kind, key);
      if (found) context.served.records += found.served;
      return found;
    });
    const missing = keys.filter((_, index) => !results[index]);
    const isCacheable = !!cached?.isWorthStoring && !isScan;
    const mayStore = isCacheable && !missing.some(({ isUncached }) => isUncached);
    const store = mayStore && cached.admits(keys.length - missing.length, missing.length) ? cached : undefined;
    if (!missing.length) return results;
    // An item whose JSON can be cached is seldom needed again.
    const options = { remember: !isCacheable && !isScan };
    return andThen(kind.load(context, missing, options), async (items) => {
      for (const preload of selection.preloads) await preload(context, items, options);
      return filledWith(results, await this.#make({ kind, keys: missing }, items, selection, store));
    });
  }

  /** Makes a few items' results at a time. None waits for another's loads, which are batched together. */
  async #make(
    { kind, keys }: ItemList,
    items: unknown[],
    selection: ItemSelection,
    store: SelectionResults | undefined,
  ) {
    const { context } = this;
    const parts: MaybePromise<unknown[]>[] = [];
    for (let from = 0; from < keys.length; ) {
      const turn = context.timeShare.turn();
      if (turn) await turn;
      if (context.budget.isStopped) return context.budget.stop(undefined);
      const part = keys.slice(from, store ? from + 1 : this.#endOfPart(keys, from, selection));
      const loaded = items.slice(from, from + part.length);
      from += part.length;
      // A cached result keeps its own count for the quota.
      const own = store ? { ...context, served: { records: 0 } } : context;
      const finish = (values: unknown[]) => {
        if (store) context.served.records += own.served.records;
        const isEarly = store || context.timeShare.isLong || this.mostBytes > SMALL_RESPONSE_BYTES;
        // The limit on a response makes room for one large record, but only as its document.
        if (!isEarly || context.budget.largestBytes > MAX_RECORD_BYTES) return values;
        return values.map((value, index) => {
          if (value instanceof FailedItem) return value;
          const result = new CachedResult(this.#encode(value), this.#tick, own.served.records);
          store?.set(kind, part[index] as ItemKey, result);
          return result;
        });
      };
      const values = this.#timed(() => this.select(selection, loaded, own));
      parts.push(andThen(values, (all) => this.#timed(() => finish(all))));
    }
    return andThen(allOf(parts), (made) => ([] as unknown[]).concat(...made));
  }

  #endOfPart(keys: ItemKey[], from: number, { fields }: ItemSelection): number {
    const copies = 1 + this.#call.operation.analysis.aliases;
    const most = Math.min(keys.length, from + Math.ceil(FIELDS_AT_ONCE / fields));
    let end = from;
    for (let bytes = 0; end < most && bytes < BYTES_AT_ONCE; end++) bytes += (keys[end] as ItemKey).size * copies;
    return end;
  }

  #encode(value: unknown): string {
    this.checkSize(value);
    const bytes = jsonBytesOf(value);
    this.context.budget.countMade(bytes.length);
    return bytes;
  }

  /** A limit that the work passes ends the whole execution. */
  #timed<Result>(work: () => MaybePromise<Result>): MaybePromise<Result> {
    const { budget, timeShare } = this.context;
    if (budget.isStopped) return budget.stop(undefined);
    try {
      return timeShare.timed(work);
    } catch (error) {
      return budget.stop(error);
    }
  }
}
