import { createSourceEventStream, type ExecutionResult, type GraphQLError, getVariableValues } from "graphql";
import type { Logger } from "pino";
import type { Caller } from "../access/caller.ts";
import { LIMITS } from "../access/limits.ts";
import type { Quotas } from "../access/quotas.ts";
import type { Tally } from "../access/tally.ts";
import type { Database } from "../db/database.ts";
import type { FeedEvent } from "../feed/event.ts";
import { Follower } from "../feed/follower.ts";
import type { View } from "../feed/view.ts";
import type { Views } from "../feed/views.ts";
import type { Context } from "../graphql/context.ts";
import { Reading } from "../graphql/reading.ts";
import { schema } from "../graphql/schema.ts";
import { checkDemands, type Variables } from "./demands.ts";
import { publicError } from "./errors.ts";
import { checkVariables } from "./input.ts";
import { InvalidOperation, type Operation } from "./operation.ts";
import { checkResponseSize } from "./response-size.ts";

/** An operation that its caller may run with these variables. */
export interface Call {
  operation: Operation;
  variables: Variables;
  caller: Caller;
  cost: number;
}

export function callOf(operation: Operation, given: Variables | null | undefined, caller: Caller): Call {
  const variables = given ?? {};
  checkVariables(operation.definition, variables);
  return { operation, variables, caller, cost: checkDemands(operation.demands, caller, variables) };
}

/** Runs operations, the same way for HTTP and for WebSocket. */
export class Executor {
  readonly #db: Database;
  readonly #views: Views;
  readonly #quotas: Quotas;
  readonly #log: Logger;

  constructor(db: Database, views: Views, quotas: Quotas, log: Logger) {
    this.#db = db;
    this.#views = views;
    this.#quotas = quotas;
    this.#log = log;
  }

  /** Runs a query or a mutation. A response is served whole or not at all, so the last one may overdraw the quota. */
  async run(call: Call): Promise<ExecutionResult> {
    const { caller, operation } = call;
    const counting = this.#quotas.tallyOf(caller);
    const tally = counting instanceof Promise ? await counting : counting;
    if (operation.demands.readsRecords) tally?.check(caller);
    const context = this.#context(call, await this.#views.fresh(), tally);
    const result = await this.#execute(call, context, undefined);
    if (tally && result.data && context.reading.served) {
      // Requests that ran beside this one may have used up the rest.
      tally.check(caller);
      this.#quotas.add(tally, context.reading.served);
    }
    return result;
  }

  /** Starts a subscription. The caller closes the follower. */
  async follow(call: Call): Promise<Follower> {
    (await this.#quotas.tallyOf(call.caller))?.check(call.caller);
    const { document, definition } = call.operation;
    const stream = await createSourceEventStream({
      schema,
      document,
      operationName: definition.name?.value,
      variableValues: call.variables,
      contextValue: this.#context(call, await this.#views.fresh()),
    });
    if (stream instanceof Follower) return stream;
    throw new InvalidOperation((stream as ExecutionResult).errors ?? []);
  }

  /** A subscription's result for one event. It counts towards no quota, since subscribers share it. */
  render(call: Call, view: View, event: FeedEvent): Promise<ExecutionResult> {
    const context = this.#context(call, view);
    context.reading.bytes = event.size;
    return this.#execute(call, context, event);
  }

  /** What to tell the caller of anything that was thrown. */
  errorsOf(thrown: unknown): GraphQLError[] {
    return (thrown instanceof InvalidOperation ? thrown.errors : [thrown]).map((error) =>
      publicError(error, this.#log),
    );
  }

  async #execute({ operation, variables, cost }: Call, context: Context, root: unknown): Promise<ExecutionResult> {
    const { reading } = context;
    const result = await reading.watch(() => operation.execute(root, context, variables));
    const bounds = { fields: operation.demands.fields, cost, recordBytes: reading.bytes };
    checkResponseSize(result.data, bounds);
    if (result.data && context.finishers.length) {
      for (const finish of context.finishers) finish(result.data);
      checkResponseSize(result.data, bounds);
    }
    if (!result.errors) return result;
    // The compiled code refuses a bad variable without saying what is wrong with it.
    const definitions = "data" in result ? [] : (operation.definition.variableDefinitions ?? []);
    const errors = getVariableValues(schema, definitions, variables, { maxErrors: 10 }).errors ?? result.errors;
    return { ...result, errors: errors.slice(0, LIMITS.errors).map((error) => publicError(error, this.#log)) };
  }

  #context({ caller, operation }: Call, whole: View, tally?: Tally): Context {
    const { aliases, unreadParts } = operation.demands;
    const view = unreadParts ? { ...whole, versions: whole.versions.without(unreadParts) } : whole;
    const reading = new Reading(aliases);
    return { view, isAdmin: caller.isAdmin, caller, tally, reading, finishers: [], db: this.#db, views: this.#views };
  }
}
