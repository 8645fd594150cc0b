import {
  type DocumentNode,
  GraphQLError,
  getOperationAST,
  type OperationDefinitionNode,
  parse,
  validate,
} from "graphql";
import { type CompiledQuery, compileQuery, isCompiledQuery } from "graphql-jit";
import { LRUCache } from "lru-cache";
import { schema } from "../graphql/schema.ts";

/** An operation that is parsed, valid and compiled. */
export interface Operation {
  document: DocumentNode;
  definition: OperationDefinitionNode;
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

// The syntax tree and the compiled code take some hundred times the room of the text.
const operations = new LRUCache<string, Operation>({ maxSize: 500_000, sizeCalculation: (_, key) => key.length + 200 });

function compile(query: string, name: string | undefined): Operation {
  const document = parse(query);
  const errors = validate(schema, document);
  if (errors.length) throw new InvalidOperation(errors);
  const definition = getOperationAST(document, name);
  if (!definition) {
    throw new GraphQLError(
      name ? `There is no operation named "${name}".` : "Name the operation to run in operationName.",
    );
  }
  const compiled = compileQuery(schema, document, name);
  if (!isCompiledQuery(compiled)) throw new InvalidOperation(compiled.errors ?? []);
  return { document, definition, execute: compiled.query };
}

export function operationFor(query: string, operationName: string | null | undefined): Operation {
  const key = operationName ? `${JSON.stringify(operationName)}${query}` : ` ${query}`;
  let operation = operations.get(key);
  if (!operation) {
    operation = compile(query, operationName || undefined);
    operations.set(key, operation);
  }
  return operation;
}
