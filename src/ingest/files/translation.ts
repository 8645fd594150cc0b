import { invalid, messageOf } from "../../errors.ts";
import type { Cell } from "./cell.ts";
import { type FieldRule, hasTranslations, translated } from "./column-options.ts";
import { OtherKindError } from "./conventions.ts";
import { shellWord } from "./flags.ts";
import { textOf } from "./values.ts";

/** Told of each value that `--translate FIELD:*=` replaced. */
export type OnOtherKind = (field: string, text: string) => void;

function adviceFor(name: string, text: string, example: string): string {
  const add = (translation: string) => `add --translate ${shellWord(`${name}:${translation}`)}`;
  if (name === "url" && text.startsWith("/")) return `To complete such paths, ${add("/*=https://HOST/*")}`;
  if (name === "url" && /^www\./i.test(text)) return `To complete such names, ${add("www.*=https://www.*")}`;
  const word = text.length > 40 || text.includes("\n") ? "*" : text;
  return `To ${example ? "say what it means" : "leave it blank"}, ${add(`${word}=${example}`)}`;
}

/** Wraps a field's reader in its `--translate`. A value of another kind is refused with the option that would help. */
export function translating<Value>(
  read: (cell: Cell) => Value,
  rule: FieldRule<unknown>,
  { name, example = "", onOtherKind }: { name: string; example?: string; onOtherKind?: OnOtherKind },
): (cell: Cell) => Value {
  const { words, otherwise } = rule;
  const isTranslated = hasTranslations(rule);
  for (const value of [...words.values(), otherwise]) checkOption(`--translate ${name}`, () => read(value));
  return (cell) => {
    try {
      if (!isTranslated || cell instanceof Error) return read(cell);
      return read(translated(String(cell ?? "").trim(), rule) ?? cell);
    } catch (error) {
      if (!(error instanceof OtherKindError)) throw error;
      const text = textOf(cell) ?? "";
      if (otherwise === undefined) {
        throw invalid(`${error.message}. ${adviceFor(name, text, example)}`);
      }
      onOtherKind?.(name, text);
      return read(otherwise);
    }
  };
}

/** A wrong value in an option is reported once, and not as a fault of each record. */
export function checkOption<Value>(option: string, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw invalid(`${option}: ${messageOf(error)}.`);
  }
}
