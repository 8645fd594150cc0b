import type { Duplex } from "node:stream";
import { createSourceEventStream, type ExecutionResult, type GraphQLError, type GraphQLSchema } from "graphql";
import type { Logger } from "pino";
import type { Access } from "../access/access.ts";
import { type Caller, connectionsOf } from "../access/caller.ts";
import { LIMITS } from "../access/limits.ts";
import type { Tally } from "../access/tally.ts";
import type { Alerts } from "../alerts/alerts.ts";
import { MatchFollower } from "../alerts/matches/follower.ts";
import { POOL_SIZE } from "../db/connections.ts";
import type { Database } from "../db/database.ts";
import { prismaWithin } from "../db/prisma.ts";
import { invalid, TidemarkError } from "../errors.ts";
import { cursorFor } from "../feed/binding.ts";
import { Follower } from "../feed/read/follower.ts";
import { eventStoreFor, type ReadState, type Visibility, versionStoreFor } from "../feed/state/read-state.ts";
import type { ReadStateTracker } from "../feed/state/tracker.ts";
import { RequestBudget } from "../graphql/budget.ts";
import type { Context } from "../graphql/context.ts";
import { MATCHES } from "../graphql/types/match.ts";
import { JsonPieces } from "../records/json-text.ts";
import { type Claim, FairQueue } from "../runtime/fair-queue.ts";
import { InFlight } from "../runtime/in-flight.ts";
import { TimeShare } from "../runtime/time-share.ts";
import { acrossSchemas } from "./across-schemas.ts";
import { InvalidOperation, publicError } from "./errors.ts";
import { type Call, Operations } from "./operation.ts";
import { RequestReader } from "./request-reader.ts";
import { ResultCache } from "./result-cache.ts";
import { Run } from "./run.ts";
import type { SchemaTracker } from "./schema-tracker.ts";
import { addedStream, allowanceOf, FeedStream, type ResultStream, type StreamServices } from "./subscription.ts";
import { UnreadBytes } from "./unread.ts";

/** Where a response goes. `cancellation` aborts when nobody waits for it any more. */
export interface Recipient extends Pick<Claim, "cancellation"> {
  stream: Duplex;
}

export interface Reply {
  json: Buffer;
  hasErrors: boolean;
  /** To call once the JSON has left. */
  onSent(): void;
}

export const HUNG_UP = new TidemarkError("UNAVAILABLE", "The caller hung up.");

const COPIED_AT_ONCE = 1_000_000;

/** An application's statements may write, so a hang-up must not drop some of them. */
const UNCANCELLED = {
  get signal() {
    return new AbortController().signal;
  },
};

const waitedTooLong = () =>
  new TidemarkError("RATE_LIMITED", "This request waited too long behind others. Send fewer at a time.", {
    retryAfter: 1,
  });

interface Parts {
  schemas: SchemaTracker;
  db: Database;
  readStates: ReadStateTracker;
  access: Access;
  alerts: Alerts;
  log: Logger;
}

/** Runs operations, the same way for every transport. */
export class Executor {
  readonly schemas: SchemaTracker;
  readonly operations: Operations;
  readonly unread = new UnreadBytes();
  readonly #parts: Parts;
  readonly #prisma: Context["prisma"];
  readonly #requests = new FairQueue(Infinity, LIMITS.queueMs, waitedTooLong);
  readonly #statements = new FairQueue(POOL_SIZE, LIMITS.queueMs, waitedTooLong);
  readonly #services: StreamServices = {
    results: new ResultCache(),
    making: new InFlight(),
    catchUp: () => this.schemas.catchUp(),
    catalogStamp: () => this.schemas.stamp,
    isMigrating: () => this.schemas.isMigrating(),
    startRun: (call, readState) => this.#startRun(call, readState),
    publicResult: (result) => this.#publicResult(result),
  };

  constructor(parts: Parts) {
    const { schemas, db, access } = parts;
    this.schemas = schemas;
    this.operations = new Operations(schemas, access.rates);
    this.#parts = parts;
    const { statementMs, databaseTimeoutMs } = db.settings;
    const limits = db.isEmbedded ? {} : { statementMs, deadlineMs: statementMs + databaseTimeoutMs };
    this.#prisma = prismaWithin(db.pool, limits);
  }

  /** What a caller who is no admin sees now. */
  get schema(): GraphQLSchema {
    return this.schemas.of({ isAdmin: false }).public;
  }

  /** Runs a query or a mutation, when it is its caller's turn. Throws if there is no data to send. */
  run(call: Call, recipient: Recipient): Promise<Reply> {
    const { caller } = call;
    return this.#requests.run(claimOf(caller, recipient, LIMITS.requestsPerConnection), (hasWaited) => {
      if (hasWaited) this.#parts.access.rates.checkNotOverdrawn(caller);
      return this.#respond(call, recipient);
    });
  }

  /** Starts a subscription, which the transport closes. `holder` has the caller's rights as they were last read. */
  async subscribe(
    given: Call,
    recipient: Pick<Recipient, "cancellation">,
    holder: { caller: Caller },
  ): Promise<ResultStream> {
    const { access, readStates } = this.#parts;
    const { operation, caller } = given;
    if (!given.plan.subscribed) {
      throw invalid("@skip or @include leaves this subscription with no field. Leave the directive out.");
    }
    (await access.quotas.tallyOf(caller))?.check(caller);
    const readState = await readStates.fresh();
    await this.schemas.catchUp();
    // The stream reads this object for each result, so a change of schema reaches it there.
    const call = { ...this.operations.current(given) };
    const renewing = (stream: ResultStream) =>
      acrossSchemas(stream, this.schemas, () => Object.assign(call, this.operations.current(call)));
    const db = new RequestReader(readState.db, this.#statements, claimOf(caller, recipient), { runsOnce: false });
    const source = await createSourceEventStream({
      schema: call.operation.schema.public,
      document: operation.document,
      operationName: operation.definition.name?.value,
      variableValues: call.variables,
      contextValue: this.#startRun(call, readState, db).context,
    });
    const allow = allowanceOf(access.quotas, holder);
    if (source instanceof Follower) {
      const { isAdmin, claims } = caller;
      const isAtEnd = source.position === readState.head.seq;
      const start = isAtEnd ? cursorFor({ readState, isAdmin, claims }, readState.head) : undefined;
      const stream = renewing(Object.assign(new FeedStream(call, source, allow, this.#services), { start }));
      return Object.assign(stream, { restsAt: () => source.restsAt });
    }
    if (source instanceof MatchFollower) {
      source.holder = holder;
      return Object.assign(new FeedStream(call, source, allow, this.#services, MATCHES), { start: source.cursor });
    }
    if (!(Symbol.asyncIterator in source)) throw new InvalidOperation(source.errors ?? []);
    const added = addedStream(source[Symbol.asyncIterator](), allow, async (payload) => {
      const now = await readStates.fresh();
      await this.schemas.catchUp();
      const run = this.#startRun(call, now);
      const result = this.#publicResult(await run.execute(payload));
      return { result, records: run.context.served.records };
    });
    return renewing(added);
  }

  /** The present as a caller may see it, for reads outside an operation. Statements wait for the caller's share. */
  async visibilityOf(caller: Caller, recipient: Pick<Recipient, "cancellation">): Promise<Visibility> {
    const readState = await this.#parts.readStates.fresh();
    const db = new RequestReader(readState.db, this.#statements, claimOf(caller, recipient), { runsOnce: false });
    const { isAdmin, claims } = caller;
    const versions = versionStoreFor({ readState, isAdmin, claims }, undefined);
    return { readState: { ...readState, db, versions }, isAdmin, claims };
  }

  /** What to tell the caller of anything that was thrown. */
  errorsOf(thrown: unknown): GraphQLError[] {
    const errors = thrown instanceof InvalidOperation ? thrown.errors : [thrown];
    return errors.map((error) => publicError(error, this.#parts.log));
  }

  /** A response is served whole or not at all, so the last one may overdraw the quota. */
  async #respond(given: Call, recipient: Recipient): Promise<Reply> {
    const { stream } = recipient;
    const { caller } = given;
    const { quotas, rates } = this.#parts.access;
    const counting = quotas.tallyOf(caller);
    const tally = counting instanceof Promise ? await counting : counting;
    if (given.operation.analysis.readsRecords) tally?.check(caller);
    const readState = await this.#parts.readStates.fresh();
    const catchingUp = this.schemas.catchUp();
    if (catchingUp) await catchingUp;
    const call = this.operations.current(given);
    const { operation } = call;
    // A mutation reads again after each write.
    const runsOnce = operation.definition.operation === "query";
    const db = new RequestReader(readState.db, this.#statements, claimOf(caller, recipient), { runsOnce });
    const run = this.#startRun(call, readState, db, tally);
    const { budget, served, timeShare } = run.context;
    let bytes = 0;
    try {
      const result = await run.execute();
      if (!("data" in result)) {
        this.operations.checkTypes(operation, call.variables);
        throw new InvalidOperation(result.errors ?? []);
      }
      const json = new JsonPieces(this.#publicResult(result));
      bytes = json.size;
      while (!this.unread.hasRoom(caller.account, bytes)) await this.unread.nextRelease(caller.account);
      if (stream.destroyed) throw HUNG_UP;
      if (tally && result.data && served.records) {
        // Requests that ran beside this one may have used up the rest. A refusal would make a mutation run again.
        if (runsOnce) tally.check(caller);
        quotas.add(tally, served.records);
      }
      const onSent = this.unread.hold(caller.account, stream, bytes);
      while (!timeShare.timed(() => json.copy(COPIED_AT_ONCE))) await timeShare.turn();
      return { json: json.buffer, hasErrors: !!result.errors?.length, onSent };
    } finally {
      const most = Math.max(budget.heldBytes, budget.madeBytes, budget.computedBytes, bytes);
      rates.charge(caller, Math.floor((most - LIMITS.freeBytes) / LIMITS.bytesPerRequest));
    }
  }

  #publicResult(result: ExecutionResult): ExecutionResult {
    const errors = result.errors?.slice(0, LIMITS.errors).map((error) => publicError(error, this.#parts.log));
    return { data: result.data, errors };
  }

  #startRun(call: Call, whole: ReadState, reader = whole.db, tally?: Tally): Run {
    const { caller, operation } = call;
    const { aliases, unreadParts, eventReads, loadsVersions } = operation.analysis;
    const { db, readStates, alerts } = this.#parts;
    const visibility = { readState: whole, isAdmin: caller.isAdmin, claims: caller.claims };
    const versions = versionStoreFor(visibility, unreadParts);
    const events = eventStoreFor(visibility, eventReads);
    const context: Context = {
      readState: { ...whole, db: reader, versions, events },
      isAdmin: caller.isAdmin,
      claims: caller.claims,
      caller,
      tally,
      served: { records: 0 },
      budget: new RequestBudget(aliases),
      timeShare: new TimeShare(caller.account),
      loadsVersions,
      db: {
        query: (text, values) =>
          this.#statements.run(claimOf(caller, { cancellation: UNCANCELLED }), () => db.query(text, values)),
      },
      database: db,
      prisma: this.#prisma,
      readStates,
      alerts,
    };
    return new Run(call, this.#services.results, call.context ? { ...call.context, ...context } : context);
  }
}

const claimOf = (caller: Caller, { cancellation }: Pick<Recipient, "cancellation">, perConnection = 1): Claim => ({
  account: caller.account,
  limit: connectionsOf(caller) * perConnection,
  cancellation,
});
