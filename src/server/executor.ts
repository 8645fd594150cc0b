import type { Duplex } from "node:stream";
import { createSourceEventStream, type ExecutionResult, type GraphQLError, getVariableValues } from "graphql";
import type { Logger } from "pino";
import type { Access } from "../access/access.ts";
import { type Caller, connectionsOf } from "../access/caller.ts";
import { type Claim, FairQueue } from "../access/fair-queue.ts";
import { LIMITS } from "../access/limits.ts";
import type { Tally } from "../access/tally.ts";
import { POOL_SIZE } from "../db/connections.ts";
import type { Database } from "../db/database.ts";
import { prismaWithin } from "../db/prisma.ts";
import { invalid, TidemarkError } from "../errors.ts";
import type { FeedEvent } from "../feed/event.ts";
import { Follower } from "../feed/follower.ts";
import type { View } from "../feed/view.ts";
import type { Views } from "../feed/views.ts";
import type { Context } from "../graphql/context.ts";
import { Reading } from "../graphql/reading.ts";
import { schema } from "../graphql/schema.ts";
import { encodeJson } from "../records/json-text.ts";
import { checkDemands, type Variables } from "./demands.ts";
import { publicError } from "./errors.ts";
import { checkVariables } from "./input.ts";
import { InvalidOperation, type Operation, operationFor } from "./operation.ts";
import { RequestReader } from "./request-reader.ts";
import { checkResponseSize } from "./response-size.ts";
import { UnreadBytes } from "./unread.ts";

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

/** Where a response goes. `cancellation` aborts when nobody waits for it any more. */
export interface Recipient extends Pick<Claim, "cancellation"> {
  stream: Duplex;
}

export interface Reply {
  json: Buffer;
  /** To call once the JSON has left. */
  onSent(): void;
}

export const HUNG_UP = new TidemarkError("UNAVAILABLE", "The caller hung up.");

const waitedTooLong = () =>
  new TidemarkError("RATE_LIMITED", "This request waited too long behind others. Send fewer at a time.", {
    retryAfter: 1,
  });

/** Runs operations, the same way for HTTP and for WebSocket. */
export class Executor {
  readonly unread = new UnreadBytes();
  readonly #db: Database;
  readonly #prisma: Context["prisma"];
  readonly #views: Views;
  readonly #access: Access;
  readonly #log: Logger;
  readonly #requests = new FairQueue(Infinity, LIMITS.queueMs, waitedTooLong);
  readonly #statements = new FairQueue(POOL_SIZE, LIMITS.queueMs, waitedTooLong);

  constructor(db: Database, views: Views, access: Access, log: Logger) {
    const { statementMs, databaseTimeoutMs } = db.settings;
    this.#prisma = prismaWithin(
      db.pool,
      db.isEmbedded ? {} : { statementMs, deadlineMs: statementMs + databaseTimeoutMs },
    );
    this.#db = db;
    this.#views = views;
    this.#access = access;
    this.#log = log;
  }

  operationFor(query: string, operationName: string | null | undefined, caller: Caller): Operation {
    return operationFor(query, operationName, caller, this.#access.rates);
  }

  /** Runs a query or a mutation, when it is its caller's turn. Throws if there is no data to send. */
  run(call: Call, recipient: Recipient): Promise<Reply> {
    const { caller } = call;
    const claim = { account: caller.account, limit: connectionsOf(caller), cancellation: recipient.cancellation };
    return this.#requests.run({ ...claim, limit: claim.limit * LIMITS.requestsPerConnection }, (hasWaited) => {
      if (hasWaited) this.#access.rates.checkNotOverdrawn(caller);
      return this.#respond(call, claim, recipient);
    });
  }

  /** A response is served whole or not at all, so the last one may overdraw the quota. */
  async #respond(call: Call, claim: Claim, { stream }: Recipient): Promise<Reply> {
    const { caller, operation } = call;
    const { quotas, rates } = this.#access;
    const counting = quotas.tallyOf(caller);
    const tally = counting instanceof Promise ? await counting : counting;
    if (operation.demands.readsRecords) tally?.check(caller);
    const view = await this.#views.fresh();
    // A mutation reads again after each write, so its statements cannot be shared.
    const isQuery = operation.definition.operation === "query";
    const context = this.#context(
      call,
      isQuery ? { ...view, db: new RequestReader(view.db, this.#statements, claim) } : view,
      tally,
    );
    const { reading } = context;
    let bytes = 0;
    try {
      const result = await this.#execute(call, context, undefined);
      if (!("data" in result)) throw new InvalidOperation(result.errors ?? []);
      const mostBytes = reading.bytes * (1 + operation.demands.aliases);
      while (!this.unread.hasRoom(caller.account, mostBytes)) await this.unread.nextRelease(caller.account);
      if (stream.destroyed) throw HUNG_UP;
      if (tally && result.data && reading.served) {
        // Requests that ran beside this one may have used up the rest.
        tally.check(caller);
        quotas.add(tally, reading.served);
      }
      const json = encodeJson(result);
      bytes = json.length;
      return { json, onSent: this.unread.hold(caller.account, stream, bytes) };
    } finally {
      rates.charge(caller, Math.floor((Math.max(reading.bytes, bytes) - LIMITS.freeBytes) / LIMITS.bytesPerRequest));
    }
  }

  /** Starts a subscription. The caller closes the follower. */
  async follow(call: Call): Promise<Follower> {
    if (!call.cost) throw invalid("@skip or @include leaves this subscription with no field. Leave the directive out.");
    (await this.#access.quotas.tallyOf(call.caller))?.check(call.caller);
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
    return {
      view,
      isAdmin: caller.isAdmin,
      caller,
      tally,
      reading,
      finishers: [],
      db: this.#db,
      prisma: this.#prisma,
      views: this.#views,
    };
  }
}
