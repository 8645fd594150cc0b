import {
  type ASTNode,
  type DocumentNode,
  type ExecutionResult,
  execute,
  type FragmentDefinitionNode,
  type GraphQLSchema,
  Kind,
  type OperationDefinitionNode,
  visit,
} from "graphql";
import { type CompiledQuery, compileQuery, isCompiledQuery } from "graphql-jit";
import type { MaybePromise } from "../cache/items.ts";
import type { Variables } from "./cost.ts";
import { InvalidOperation } from "./errors.ts";

// Compiling holds up every other request, for a time that grows with the fields.
const FIELDS_COMPILED_AT_ONCE = 60;
const MOST_FIELDS_COMPILED = 400;
const RUNS_BEFORE_COMPILING = 50;

/** An operation as a document of its own: with the fragments that it spreads, and by default only the variables that it uses. */
export function documentOf(
  operation: OperationDefinitionNode,
  fragments: Record<string, FragmentDefinitionNode>,
  { allVariables = false } = {},
): DocumentNode {
  const parts = new Set<ASTNode>([operation.selectionSet]);
  const variables = new Set<string>();
  for (const part of parts) {
    visit(part, {
      FragmentSpread: ({ name }) => void parts.add(fragments[name.value] as FragmentDefinitionNode),
      Variable: ({ name }) => void variables.add(name.value),
    });
  }
  const variableDefinitions = operation.variableDefinitions?.filter(
    ({ variable }) => allVariables || variables.has(variable.name.value),
  );
  const spread = [...parts].slice(1) as FragmentDefinitionNode[];
  return { kind: Kind.DOCUMENT, definitions: [{ ...operation, variableDefinitions, directives: [] }, ...spread] };
}

/** Runs a document's one operation: interpreted, or compiled where that pays. */
export class Program {
  readonly #schema: GraphQLSchema;
  readonly #document: DocumentNode;
  #runsLeft: number;
  #compiled: CompiledQuery["query"] | undefined;

  constructor(schema: GraphQLSchema, document: DocumentNode, fields: number) {
    this.#schema = schema;
    this.#document = document;
    this.#runsLeft =
      fields <= FIELDS_COMPILED_AT_ONCE ? 0 : fields <= MOST_FIELDS_COMPILED ? RUNS_BEFORE_COMPILING : Infinity;
  }

  run(rootValue: unknown, contextValue: object, variableValues: Variables): MaybePromise<ExecutionResult> {
    if (!this.#compiled && this.#runsLeft-- > 0) {
      return execute({ schema: this.#schema, document: this.#document, rootValue, contextValue, variableValues });
    }
    this.#compiled ??= this.#compile();
    return this.#compiled(rootValue, contextValue, variableValues);
  }

  #compile(): CompiledQuery["query"] {
    // The compiler writes on the nodes, which other programs share.
    const compiled = compileQuery(this.#schema, visit(this.#document, { leave: (node) => ({ ...node }) }));
    if (!isCompiledQuery(compiled)) throw new InvalidOperation(compiled.errors ?? []);
    return compiled.query;
  }
}
