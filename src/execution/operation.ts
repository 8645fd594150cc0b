import {
  type DocumentNode,
  GraphQLError,
  type GraphQLSchema,
  getOperationAST,
  getVariableValues,
  type OperationDefinitionNode,
  validate,
  valueFromASTUntyped,
} from "graphql";
import { LRUCache } from "lru-cache";
import type { Caller } from "../access/caller.ts";
import { LIMITS, tooComplex } from "../access/limits.ts";
import type { Rates } from "../access/rates.ts";
import { invalid } from "../errors.ts";
import { Pacer } from "../runtime/pacer.ts";
import { analyzeOperation, type OperationAnalysis } from "./analysis.ts";
import { checkCost, type Variables } from "./cost.ts";
import { InvalidOperation } from "./errors.ts";
import { checkLiterals, checkVariables } from "./input.ts";
import { type Plan, planOperation } from "./plan.ts";
import type { SchemaTracker } from "./schema-tracker.ts";
import type { ServedSchema } from "./served-schema.ts";
import { parseWithinLimits } from "./syntax.ts";

/** An operation that is parsed, valid and within the limits on its text. */
export interface Operation {
  /** The one that it was checked against. */
  schema: ServedSchema;
  query: string;
  document: DocumentNode;
  definition: OperationDefinitionNode;
  analysis: OperationAnalysis;
  /** Of the variables that have one. */
  defaults: Variables | undefined;
  /** By the values of its conditions, the oldest first. */
  plans: Map<string, Plan>;
}

/** An operation that its caller may run with these variables. */
export interface Call {
  operation: Operation;
  plan: Plan;
  /** As they were sent. */
  variables: Variables;
  caller: Caller;
  cost: number;
  /** What an application's plugins add to the resolvers' context. */
  context?: object;
}

/** What graphql's validation says when it runs out of its own budget. */
const GAVE_UP = /^(Validation aborted|Maximum (fragment reuse|introspection depth) exceeded)/;

const CHARACTERS_PER_REQUEST = 1_000;
const FIELDS_PER_REQUEST = 50;
const MOST_PLANS = 8;

const keyOf = ({ id }: ServedSchema, query: string, name: string | null | undefined) =>
  name ? `${id}${JSON.stringify(name)}${query}` : `${id} ${query}`;

function validated(schema: GraphQLSchema, document: DocumentNode): readonly GraphQLError[] {
  try {
    return validate(schema, document, undefined, { maxErrors: 20 });
  } catch (error) {
    // The rule that a subscription has one field works out its conditions, with no variables.
    if (!(error instanceof GraphQLError) || !error.message.startsWith('Argument "if"')) throw error;
    throw invalid("A variable cannot @skip or @include a subscription's own field. Leave the directive out.");
  }
}

/** Checks and plans operations. That takes far longer than running one, so a new one counts as more requests. */
export class Operations {
  readonly #schemas: SchemaTracker;
  readonly #rates: Rates;
  readonly #pacer = new Pacer();
  // The syntax tree and the compiled code take some hundred times the room of the text, with its fragments spread.
  readonly #known = new LRUCache<string, Operation>({
    maxSize: 500_000,
    sizeCalculation: ({ analysis }, key) => Math.max(key.length, analysis.fields * 10) + 200,
  });

  constructor(schemas: SchemaTracker, rates: Rates) {
    this.#schemas = schemas;
    this.#rates = rates;
    // An operation keeps its whole schema in memory.
    schemas.watch(() => {
      const outdated = [...this.#known.entries()].filter(([, { schema }]) => !schemas.serves(schema));
      for (const [key] of outdated) this.#known.delete(key);
    });
  }

  /** Calls `start` once the caller may have the query prepared: at once if it is known, or the caller has no rate. */
  whenPaced<Result>(
    params: { query?: string; operationName?: string | null },
    caller: Caller,
    start: () => Result,
  ): Result | Promise<Awaited<Result>> {
    const pause = caller.requestsPerMinute !== null && this.#pacer.isPaused(caller.account);
    if (!pause || this.#known.has(keyOf(this.#schemas.of(caller), params.query ?? "", params.operationName)))
      return start();
    return this.#pacer.after(caller.account, start);
  }

  find(query: string, operationName: string | null | undefined, caller: Caller): Operation {
    const schema = this.#schemas.of(caller);
    const key = keyOf(schema, query, operationName);
    let operation = this.#known.get(key);
    if (!operation) {
      this.#rates.checkNotOverdrawn(caller);
      this.#rates.charge(caller, Math.floor(Math.min(query.length, LIMITS.queryLength) / CHARACTERS_PER_REQUEST));
      operation = this.#pacer.run(caller.account, () => this.#prepare(schema, query, operationName || undefined));
      this.#chargeForFields(operation, caller);
      this.#known.set(key, operation);
    }
    return operation;
  }

  /** Refuses what the caller's plan or the limit on cost does not allow. */
  callOf(operation: Operation, given: Variables | null | undefined, caller: Caller): Call {
    const { definition, analysis } = operation;
    const variables = given ?? {};
    checkVariables(definition, variables);
    const values = operation.defaults ? { ...operation.defaults, ...variables } : variables;
    try {
      const cost = checkCost(analysis.costs, caller, values);
      return { operation, plan: this.#planOf(operation, values, caller), variables, caller, cost };
    } catch (error) {
      this.checkTypes(operation, variables);
      throw error;
    }
  }

  /** The same call on its caller's present schema. Refuses one that does not fit that. */
  current(call: Call): Call {
    const { operation: before, variables, caller } = call;
    if (before.schema === this.#schemas.of(caller)) return call;
    // The caller did not ask for this work, so it does not count towards their rate.
    const uncharged = { ...caller, requestsPerMinute: null };
    const operation = this.find(before.query, before.definition.name?.value, uncharged);
    this.checkTypes(operation, variables);
    return { ...call, ...this.callOf(operation, variables, uncharged), caller };
  }

  /** Refuses variables of a wrong type. A plan's program does so too, but without saying what is wrong. */
  checkTypes({ schema, definition }: Operation, variables: Variables): void {
    const definitions = definition.variableDefinitions ?? [];
    const { errors } = getVariableValues(schema.public, definitions, variables, { maxErrors: 10 });
    if (errors) throw new InvalidOperation(errors);
  }

  #planOf(operation: Operation, variables: Variables, caller: Caller): Plan {
    const { schema, definition, analysis, plans } = operation;
    let key = "";
    for (const name of analysis.conditions) key += variables[name] === true ? 1 : variables[name] === false ? 0 : "?";
    let plan = plans.get(key);
    if (!plan) {
      this.checkTypes(operation, variables);
      if (plans.size) {
        this.#rates.checkNotOverdrawn(caller);
        this.#chargeForFields(operation, caller);
      }
      if (plans.size === MOST_PLANS) plans.delete(plans.keys().next().value as string);
      plan = this.#pacer.run(caller.account, () => planOperation(schema, definition, analysis, variables));
      // In another schema, the same selection may make other JSON.
      for (const selection of plan.selections) selection.id = `${schema.id} ${selection.id}`;
      plans.set(key, plan);
    }
    return plan;
  }

  #chargeForFields({ analysis }: Operation, caller: Caller): void {
    this.#rates.charge(caller, Math.floor(analysis.fields / FIELDS_PER_REQUEST));
  }

  #prepare(schema: ServedSchema, query: string, name: string | undefined): Operation {
    const document = parseWithinLimits(query);
    const definition = getOperationAST(document, name);
    const analysis = definition && analyzeOperation(schema.policies, document, definition);
    const errors = validated(schema.public, document);
    const gaveUp = errors.find(({ message }) => GAVE_UP.test(message));
    if (gaveUp) throw tooComplex(`This query is too intricate to check: ${gaveUp.message}`);
    if (errors.length) throw new InvalidOperation(errors);
    if (!definition || !analysis) {
      throw new GraphQLError(
        name ? `There is no operation named "${name}".` : "Name the operation to run in operationName.",
      );
    }
    checkLiterals(document);
    const defaults = (definition.variableDefinitions ?? []).flatMap(({ variable, defaultValue }) =>
      defaultValue ? [[variable.name.value, valueFromASTUntyped(defaultValue)]] : [],
    );
    return {
      schema,
      query,
      document,
      definition,
      analysis,
      defaults: defaults.length ? Object.fromEntries(defaults) : undefined,
      plans: new Map(),
    };
  }
}
