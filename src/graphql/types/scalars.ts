import { valueFromASTUntyped } from "graphql";
import { invalid } from "../../errors.ts";
import { parseInstant } from "../../records/time.ts";
import type { Builder } from "../builder.ts";

export function defineScalars(builder: Builder): void {
  builder.scalarType("DateTime", {
    description:
      "ISO 8601. Served in UTC with milliseconds, so it sorts as text. Input needs a zone; a bare date means 00:00 UTC.",
    serialize: (instant) => (typeof instant === "string" ? instant : instant.toISOString()),
    parseValue: (text) => parseInstant(String(text), "A DateTime"),
  });

  builder.scalarType("JSON", {
    description: "Any JSON value.",
    serialize: (value) => value,
    parseValue: (value) => value,
    parseLiteral: valueFromASTUntyped,
  });

  builder.scalarType("SafeInt", {
    description: "An integer up to 2^53 - 1.",
    serialize: (value) => value,
    parseValue: (value) => {
      if (!Number.isSafeInteger(value)) throw invalid("A SafeInt must be an integer up to 2^53 - 1.");
      return value as number;
    },
  });
}
