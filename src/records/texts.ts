import type { Texts } from "./document.ts";

/** The text in a language, else in its base language, else in English, else in any. */
export function textIn(texts: Texts | undefined, language: string | null | undefined): string | undefined {
  if (!texts) return undefined;
  const code = language?.toLowerCase();
  const asked = code && [code, code.split("-")[0] as string].find((candidate) => Object.hasOwn(texts, candidate));
  return (asked && texts[asked]) || (texts.en ?? Object.values(texts)[0]);
}
