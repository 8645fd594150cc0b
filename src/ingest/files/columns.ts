// Turns rows and JSON records into documents, by the columns' own names or by `--column`.
import { invalid, messageOf } from "../../errors.ts";
import type { CatalogueSubject } from "../../records/subject.ts";
import { type Amount, currencyOf } from "./amounts.ts";
import { type ColumnOptions, type FieldRule, fieldRules, hasTranslations, translated } from "./column-options.ts";
import type { Conventions } from "./conventions.ts";
import { fieldReader, type ValueAt } from "./field-readers.ts";
import { type Field, fieldOfOption, pathOf } from "./fields.ts";
import type { OnOtherKind } from "./translation.ts";

export interface PlacingOptions extends ColumnOptions, Conventions {
  subject: CatalogueSubject;
  /** Texts and addresses are taken as they are written. */
  isVerbatim?: boolean;
  onOtherKind?: OnOtherKind;
}

export interface Placing {
  /** The columns that hold the id. */
  keys: string[];
  /** Every column that is read. */
  columns: string[];
  /** Set if `--translate` names the id. */
  translateKey?(key: string): string;
  toDocument(valueAt: ValueAt): object;
}

type Group = Record<string, unknown>;

export const strictnessOf = ({ field, columns }: Pick<FieldRule<Field>, "field" | "columns">) =>
  field.kind === "deadline" && columns.length > 1 ? "timeColumn" : "oneColumn";

function rulesOf(options: PlacingOptions, byHeader: string[]): FieldRule<Field>[] {
  const find = (name: string): [string, Field] => {
    const field = fieldOfOption(name, options.subject, options.language);
    const isText = options.isVerbatim && (field.kind === "prose" || field.kind === "url");
    return [pathOf(field), isText ? { ...field, kind: "text" } : field];
  };
  const rules = fieldRules(options, find, byHeader);
  const [title, another] = rules.filter(({ field }) => field.group === "titles");
  // Month names are in the language of the titles, unless an option says otherwise.
  const language = options.language ?? (another ? undefined : title?.field.name.split("-")[0]);
  const isStrict = options.column?.length && !options.isVerbatim;
  return rules.map((rule) => ({
    ...rule,
    conventions: { ...rule.conventions, language, strictDeadlines: isStrict ? strictnessOf(rule) : undefined },
  }));
}

const isId = ({ field }: FieldRule<Field>) => pathOf(field) === "id";

export function keysOf(options: PlacingOptions): string[] {
  const rule = rulesOf(options, []).find(isId);
  if (rule?.constant) throw invalid("An id tells records apart, so it cannot be set. Give it a --column.");
  return rule?.columns.length ? rule.columns : ["id"];
}

/** Puts each amount's number in its place, and settles the currency of their group. */
function moneyReader(rules: FieldRule<Field>[]): (money: Group) => void {
  const amounts = rules.filter(({ field }) => field.kind === "amount");
  const columnsOf = (name: string) => rules.find(({ field }) => field.name === name)?.columns.join();
  const isOneRange = columnsOf("amount_min") === columnsOf("amount_max");
  // A subsidy may state a currency alone, and a notice's value may not.
  const needsAmount = !columnsOf("currency") || amounts.some(({ field }) => field.name === "amount");

  function numberIn({ least, most, isRange }: Amount, name: string) {
    if (name === "amount_min") return isOneRange && !isRange ? undefined : least;
    if (name === "amount_max" || least === undefined || !isRange) return most;
    throw invalid("is a range, and the field holds one amount");
  }

  return (money) => {
    let hasAmount = false;
    for (const { field, columns } of amounts) {
      const amount = money[field.name] as Amount | undefined;
      if (!amount) continue;
      try {
        money[field.name] = numberIn(amount, field.name);
        if (amount.signs.length) money.currency = currencyOf(amount.signs, money.currency as string | undefined);
      } catch (error) {
        throw invalid(`${columns.join(", ") || field.name}: ${messageOf(error)}`);
      }
      hasAmount ||= money[field.name] !== undefined;
    }
    if (!hasAmount && needsAmount) money.currency = undefined;
  };
}

/** `byHeader` are the columns that are named after their fields. */
export function placeColumns(options: PlacingOptions, byHeader: string[] = []): Placing {
  const keys = keysOf(options);
  const all = rulesOf(options, byHeader);
  const id = all.find(isId);
  const rules = all.filter((rule) => rule !== id);
  const readers = rules.map((rule) => ({ ...rule.field, read: fieldReader(rule, options.onOtherKind) }));
  // A whole `extra` comes first, so that single members are added to it.
  readers.sort((a, b) => Number(!!a.group) - Number(!!b.group));
  const moneyGroup = rules.find(({ field }) => field.kind === "amount" || field.kind === "currency")?.field.group;
  const readMoney = moneyReader(rules.filter(({ field }) => field.group === moneyGroup));
  return {
    keys,
    translateKey: id && hasTranslations(id) ? (key) => translated(key, id) ?? key : undefined,
    columns: [...new Set([...keys, ...rules.flatMap(({ columns }) => columns)])],
    toDocument(valueAt) {
      const document: Group = {};
      for (const { group, name, read } of readers) {
        if (group) document[group] ??= {};
        ((group ? document[group] : document) as Group)[name] = read(valueAt);
      }
      if (moneyGroup) readMoney(document[moneyGroup] as Group);
      return document;
    },
  };
}
