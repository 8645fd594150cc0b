import { invalid, messageOf } from "../../errors.ts";
import type { Cell } from "./cell.ts";
import { type FieldRule, wordOf } from "./column-options.ts";
import { OtherKindError } from "./conventions.ts";
import { shellWord } from "./flags.ts";
import { textOf } from "./values.ts";

/** Told of each value that `--translate FIELD:*=` replaced. */
export type OnOtherKind = (field: string, text: string) => void;

/** Wraps a field's reader in its `--translate`. A value of another kind is refused with the option that would help. */
export function translating<Value>(
  read: (cell: Cell) => Value,
  { words, otherwise }: FieldRule<unknown>,
  { name, example = "", onOtherKind }: { name: string; example?: string; onOtherKind?: OnOtherKind },
): (cell: Cell) => Value {
  for (const value of [...words.values(), otherwise]) checkOption(`--translate ${name}`, () => read(value));
  return (cell) => {
    try {
      return read(words.size && !(cell instanceof Error) ? (words.get(wordOf(String(cell ?? ""))) ?? cell) : cell);
    } catch (error) {
      if (!(error instanceof OtherKindError)) throw error;
      const text = textOf(cell) ?? "";
      if (otherwise === undefined) {
        const option = shellWord(`${name}:${text.length > 40 || text.includes("\n") ? "*" : text}=${example}`);
        throw invalid(
          `${error.message}. To ${example ? "say what it means" : "leave it blank"}, add --translate ${option}`,
        );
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
