import { createSourceEventStream, type ExecutionResult, type GraphQLError, getVariableValues } from "graphql";
import type { Logger } from "pino";
import type { Caller } from "../access/caller.ts";
import type { Database } from "../db/database.ts";
import { Follower } from "../feed/follower.ts";
import type { View } from "../feed/view.ts";
import type { Views } from "../feed/views.ts";
import type { Context } from "../graphql/context.ts";
import { schema } from "../graphql/schema.ts";
import { publicError } from "./errors.ts";
import { InvalidOperation, type Operation } from "./operation.ts";

export interface Call {
  operation: Operation;
  variables: Record<string, unknown> | null | undefined;
  caller: Caller;
}

/** Runs operations, the same way for HTTP and for WebSocket. */
export class Executor {
  readonly #db: Database;
  readonly #views: Views;
  readonly #log: Logger;

  constructor(db: Database, views: Views, log: Logger) {
    this.#db = db;
    this.#views = views;
    this.#log = log;
  }

  /** Runs a query or a mutation. */
  async run(call: Call): Promise<ExecutionResult> {
    return this.execute(call, await this.#views.fresh(), undefined);
  }

  /** Starts a subscription. The caller closes the follower. */
  async follow(call: Call): Promise<Follower> {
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

  /** Executes on a given view. For a subscription, `root` is the event. */
  async execute(call: Call, view: View, root: unknown): Promise<ExecutionResult> {
    const result = await call.operation.execute(root, this.#context(call, view), call.variables);
    if (!result.errors) return result;
    // The compiled code refuses a bad variable without saying what is wrong with it.
    const definitions = "data" in result ? [] : (call.operation.definition.variableDefinitions ?? []);
    const errors =
      getVariableValues(schema, definitions, call.variables ?? {}, { maxErrors: 10 }).errors ?? result.errors;
    return { ...result, errors: errors.map((error) => publicError(error, this.#log)) };
  }

  /** What to tell the caller of anything that was thrown. */
  errorsOf(thrown: unknown): GraphQLError[] {
    return (thrown instanceof InvalidOperation ? thrown.errors : [thrown]).map((error) =>
      publicError(error, this.#log),
    );
  }

  #context({ caller }: Call, view: View): Context {
    return { view, isAdmin: caller.isAdmin, caller, db: this.#db, views: this.#views };
  }
}
