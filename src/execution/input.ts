import { type DocumentNode, Kind, type OperationDefinitionNode, type TypeNode, visit } from "graphql";
import { formatNumber, LIMITS, tooComplex } from "../access/limits.ts";
import { invalid } from "../errors.ts";

/** Postgres would refuse the statement, and with it the other requests in its batch. */
function checkText(text: string, place: string): void {
  if (text.includes("\0")) throw invalid(`${place} holds a NUL character. Leave it out.`);
  if (!text.isWellFormed()) throw invalid(`${place} holds half of a surrogate pair. Leave it out.`);
}

function checkValue(value: unknown, name: string, isDocument: boolean, nesting: number): void {
  if (typeof value === "string" && !isDocument) checkText(value, `The variable $${name}`);
  if (typeof value !== "object" || value === null) return;
  if (nesting > LIMITS.nesting) throw tooComplex(`A variable nests at most ${LIMITS.nesting} levels.`);
  if (!isDocument && Array.isArray(value) && value.length > LIMITS.listValues) {
    throw tooComplex(`A list in the variable $${name} holds at most ${formatNumber(LIMITS.listValues)} values.`);
  }
  for (const item of Array.isArray(value) ? value : Object.values(value)) {
    checkValue(item, name, isDocument, nesting + 1);
  }
}

const nameOf = (type: TypeNode): string => (type.kind === Kind.NAMED_TYPE ? type.name.value : nameOf(type.type));

/** Documents are exempt from the check of their text, here and in literals: the importer cleans them, as it does files. */
export function checkVariables(
  { variableDefinitions = [] }: OperationDefinitionNode,
  variables: Record<string, unknown>,
) {
  for (const { variable, type } of variableDefinitions) {
    checkValue(variables[variable.name.value], variable.name.value, nameOf(type) === "JSON", 1);
  }
}

export function checkLiterals(document: DocumentNode): void {
  visit(document, {
    Argument: ({ name }) => (name.value === "records" ? false : undefined),
    StringValue: ({ value }) => checkText(value, "A string in the query"),
  });
}
