import { type DocumentNode, GraphQLError, getOperationAST, type OperationDefinitionNode, validate } from "graphql";
import { type CompiledQuery, compileQuery, isCompiledQuery } from "graphql-jit";
import { LRUCache } from "lru-cache";
import type { Caller } from "../access/caller.ts";
import { LIMITS, tooComplex } from "../access/limits.ts";
import type { Rates } from "../access/rates.ts";
import { schema } from "../graphql/schema.ts";
import type { Demands } from "./demands.ts";
import { checkLiterals } from "./input.ts";
import { survey } from "./survey.ts";
import { parseWithinLimits } from "./syntax.ts";

/** An operation that is parsed, valid and within the limits on its text. */
export interface Operation {
  document: DocumentNode;
  definition: OperationDefinitionNode;
  demands: Demands;
  /** Compiles it on first use, so that one which is refused never is. */
  execute: CompiledQuery["query"];
}

/** A request that is refused before it runs. */
export class InvalidOperation extends Error {
  readonly errors: readonly GraphQLError[];

  constructor(errors: readonly GraphQLError[]) {
    super(errors[0]?.message);
    this.errors = errors;
  }
}

/** What graphql's validation says when it runs out of its own budget. */
const GAVE_UP = /^(Validation aborted|Maximum (fragment reuse|introspection depth) exceeded)/;

const CHARACTERS_PER_REQUEST = 1_000;
const FIELDS_PER_REQUEST = 50;

// The syntax tree and the compiled code take some hundred times the room of the text, with its fragments spread.
const operations = new LRUCache<string, Operation>({
  maxSize: 500_000,
  sizeCalculation: ({ demands }, key) => Math.max(key.length, demands.fields * 10) + 200,
});

function compile(document: DocumentNode, name: string | undefined): Operation["execute"] {
  const compiled = compileQuery(schema, document, name);
  if (!isCompiledQuery(compiled)) throw new InvalidOperation(compiled.errors ?? []);
  return compiled.query;
}

function prepare(query: string, name: string | undefined): Operation {
  const document = parseWithinLimits(query);
  const definition = getOperationAST(document, name);
  const demands = definition && survey(document, definition);
  const errors = validate(schema, document, undefined, { maxErrors: 20 });
  const gaveUp = errors.find(({ message }) => GAVE_UP.test(message));
  if (gaveUp) throw tooComplex(`This query is too intricate to check: ${gaveUp.message}`);
  if (errors.length) throw new InvalidOperation(errors);
  if (!definition || !demands) {
    throw new GraphQLError(
      name ? `There is no operation named "${name}".` : "Name the operation to run in operationName.",
    );
  }
  checkLiterals(document);
  const operation: Operation = {
    document,
    definition,
    demands,
    execute(...args) {
      operation.execute = compile(document, name);
      return operation.execute(...args);
    },
  };
  return operation;
}

/** Checking and compiling a query takes far longer than running it, so a new one counts as more requests. */
export function operationFor(
  query: string,
  operationName: string | null | undefined,
  caller: Caller,
  rates: Rates,
): Operation {
  const key = operationName ? `${JSON.stringify(operationName)}${query}` : ` ${query}`;
  let operation = operations.get(key);
  if (!operation) {
    rates.checkNotOverdrawn(caller);
    rates.charge(caller, Math.floor(Math.min(query.length, LIMITS.queryLength) / CHARACTERS_PER_REQUEST));
    operation = prepare(query, operationName || undefined);
    rates.charge(caller, Math.floor(operation.demands.fields / FIELDS_PER_REQUEST));
    operations.set(key, operation);
  }
  return operation;
}
