// The fields of a subsidy or notice that a form can correct, and how each is typed.
import { invalid } from "../../../errors.ts";
import { isJsonObject, type Json, type JsonObject } from "../../../records/document.ts";
import { fieldLabel, ruleText } from "../../../records/wording.ts";
import { language } from "../../api/endpoint.ts";
import { instantOfLocal, localOf, readerZone } from "../../navigation/days.ts";
import type { Editable } from "./editable.ts";

interface Input {
  control: "text" | "textarea" | "number" | "datetime-local" | "select";
  hint?: string;
  options?: Record<string, string>;
  /** The texts of its controls. */
  show(value: Json): string[];
  /** Gets at least one text that is not empty. */
  read(texts: string[], before: Json): Json;
}

const localTime = (instant: Json) => localOf(String(instant));

/** Without the noise of binary fractions: 0.07 × 100 is 7.000000000000001. */
const rounded = (number: number) => Number(number.toPrecision(12));

const single = (
  control: Input["control"],
  read: (text: string) => Json,
  show = (value: Json) => String(value),
): Input => ({
  control,
  show: (value) => [value === null ? "" : show(value)],
  read: ([text = ""]) => read(text),
});

const TEXT = single("text", String);
const LONG_TEXT = single("textarea", String);
const NUMBER = single("number", Number);
const YES_OR_NO: Input = { ...single("select", (text) => text === "true"), options: { "": "No", true: "Yes" } };
const STATUS: Input = {
  ...single("select", String),
  options: { announced: "Announced", open: "Open", closed: "Closed", cancelled: "Cancelled" },
  hint: "A call still closes by itself once its deadline has passed.",
};
const SHARE: Input = {
  ...single(
    "number",
    (text) => rounded(Number(text) / 100),
    (share) => String(rounded(Number(share) * 100)),
  ),
  hint: "In per cent.",
};
const LIST: Input = {
  ...single(
    "textarea",
    (text) => text.split("\n").flatMap((line) => line.trim() || []),
    (list) => [list].flat().join("\n"),
  ),
  hint: "One on each line.",
};
const TIME: Input = { ...single("datetime-local", instantOfLocal, localTime), hint: `In your zone, ${readerZone}.` };
const TIMES: Input = {
  ...TIME,
  show: (all) => [...(all as Json[]).map(localTime), ""],
  read: (texts, before) =>
    texts
      .filter(Boolean)
      .map((text) => (before as Json[]).find((old) => localTime(old) === text) ?? instantOfLocal(text)),
};
const MONEY: Input = {
  control: "text",
  hint: "An amount and its currency, as 250000 EUR.",
  show: (money) => [isJsonObject(money) ? `${money.amount} ${money.currency}` : ""],
  read([text = ""]) {
    const [, amount, currency = ""] = /^(\d+(?:\.\d+)?)\s*([a-z]{3})$/i.exec(text) ?? [];
    if (!amount) throw invalid("Write an amount without separators, and its currency, as 250000 EUR.");
    return { amount: Number(amount), currency: currency.toUpperCase() };
  },
};
const RULE: Input = {
  control: "textarea",
  hint: "The rule's wording.",
  show: (rule) => [ruleText(rule as JsonObject)],
  read: ([text], rule) => ({ ...(rule as JsonObject), text }),
};

const OF_SUBJECT: Record<string, Record<string, Input>> = {
  subsidy: {
    "funding.amount_max": NUMBER,
    "funding.amount_min": NUMBER,
    "funding.budget_total": NUMBER,
    "funding.rate_max": SHARE,
    "funding.currency": TEXT,
    instrument_type: TEXT,
  },
  notice: { estimated_value: MONEY, contract_nature: TEXT, notice_type: TEXT, published_at: TIME, related_ids: LIST },
};

const OF_TYPE: Record<string, Input> = { string: TEXT, number: NUMBER };

export interface Field {
  name: string;
  label: string;
  value: Json;
  input: Input;
}

export function fieldsOf({ subject, document }: Editable): Field[] {
  const group = (name: string) => (isJsonObject(document[name]) ? document[name] : {});
  const languages = (name: string, input: Input) =>
    Object.fromEntries([...Object.keys(group(name)), language].map((code) => [`${name}.${code}`, input]));
  const inputs: Record<string, Input> = {
    // Where a call has phases, they decide its deadline.
    ...(group("application_window").deadlines
      ? { "application_window.deadlines": TIMES }
      : { "application_window.closes_at": TIME }),
    "application_window.may_have_moved": YES_OR_NO,
    "application_window.opens_at": TIME,
    status: STATUS,
    ...OF_SUBJECT[subject],
    ...languages("titles", TEXT),
    ...languages("descriptions", LONG_TEXT),
    issuer: TEXT,
    regions: LIST,
    topics: LIST,
    url: TEXT,
    references: LIST,
  };
  for (const [name, value] of Object.entries(group("extra"))) {
    const input = OF_TYPE[typeof value];
    if (input) inputs[`extra.${name}`] = input;
  }
  const named = Object.entries(inputs).map(([name, input]) => {
    const [top = "", ...rest] = name.split(".");
    const value = (rest.length ? group(top)[rest.join(".")] : document[top]) ?? null;
    return { name, label: fieldLabel(name, subject), value, input };
  });
  const rules = ((group("eligibility").rules ?? []) as JsonObject[]).map((rule) => ({
    name: `eligibility.rules[${rule.id}]`,
    label: `Who can apply: ${ruleText(rule).slice(0, 40)}`,
    value: rule,
    input: RULE,
  }));
  return [...named, ...rules];
}

/** What was typed, as a value. Left as it was shown, it is the value before, to the last millisecond. */
export function readField({ value, input }: Field, typed: string[]): Json {
  const texts = typed.map((text) => text.replaceAll("\r\n", "\n").trim());
  if (input.show(value).every((shown, index) => shown === texts[index])) return value;
  return texts.some(Boolean) ? input.read(texts, value) : null;
}
