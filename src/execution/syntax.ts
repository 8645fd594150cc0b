import { type DocumentNode, Lexer, parse, Source, TokenKind } from "graphql";
import { formatNumber, LIMITS, tooComplex } from "../access/limits.ts";
import { invalid } from "../errors.ts";

const NESTING: Partial<Record<TokenKind, number>> = {
  [TokenKind.BRACE_L]: 1,
  [TokenKind.BRACKET_L]: 1,
  [TokenKind.BRACE_R]: -1,
  [TokenKind.BRACKET_R]: -1,
};

const USE_VARIABLES = "Pass long values in variables.";

/** Parses a document once its tokens show that the parser's recursion and memory are safe. */
export function parseWithinLimits(query: string): DocumentNode {
  if (query.length > LIMITS.queryLength) {
    throw tooComplex(`A query holds at most ${formatNumber(LIMITS.queryLength)} characters. ${USE_VARIABLES}`);
  }
  const source = new Source(query);
  const lexer = new Lexer(source);
  for (let tokens = 1, nesting = 0; lexer.advance().kind !== TokenKind.EOF; tokens++) {
    const { kind, value } = lexer.token;
    nesting += NESTING[kind] ?? 0;
    if (tokens > LIMITS.tokens)
      throw tooComplex(`A query holds at most ${formatNumber(LIMITS.tokens)} tokens. ${USE_VARIABLES}`);
    if (nesting > LIMITS.nesting) throw tooComplex(`A query nests at most ${LIMITS.nesting} brackets.`);
    // The compiled code uses names as the keys of plain objects.
    if (kind === TokenKind.NAME && value === "__proto__") throw invalid("The name __proto__ is reserved. Use another.");
    if (kind === TokenKind.NAME && value.length > LIMITS.nameLength) {
      throw tooComplex(`A name in a query has at most ${LIMITS.nameLength} characters.`);
    }
  }
  return parse(source);
}
