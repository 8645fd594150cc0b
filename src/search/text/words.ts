/** Scripts that put no spaces between words, or join particles to them. Each character counts as a word. */
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}ー\\p{sc=Hangul}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}";
const WORD = new RegExp(`[${UNSPACED}]|[[\\p{L}\\p{N}]--[${UNSPACED}ʼ]][[\\p{L}\\p{N}\\p{M}]--[${UNSPACED}ʼ]]*`, "gv");
const ASCII = /^[\t-~]*$/;

export const HAS_UNSPACED = new RegExp(`[${UNSPACED}]`, "u");

/** The words of a text, as they are written. */
export function splitWords(text: string): string[] {
  if (ASCII.test(text)) return text.match(/[A-Za-z0-9]+/g) ?? [];
  return text.replaceAll("\u00ad", "").replaceAll("™", " ").normalize("NFKC").match(WORD) ?? [];
}

/** The letters that Unicode does not take apart. */
const LETTERS: Record<string, string> = { ß: "ss", œ: "oe", æ: "ae", ø: "o", ł: "l", đ: "d", ħ: "h", ı: "i", ς: "σ" };
const ACCENT = new RegExp(`[\\u0300-\\u036f]|[${Object.keys(LETTERS).join("")}]`, "g");

/** Longer words are cut short. */
const MAX_WORD_LENGTH = 100;

export const lowerCase = (word: string) =>
  (word.length > MAX_WORD_LENGTH ? word.slice(0, MAX_WORD_LENGTH).toWellFormed() : word).toLowerCase();

/** A word without case and accents. */
export function fold(word: string): string {
  const lower = lowerCase(word);
  if (ASCII.test(lower)) return lower;
  return lower
    .normalize("NFD")
    .replace(ACCENT, (letter) => LETTERS[letter] ?? "")
    .normalize();
}

export const isAcronym = (word: string) => /^\p{Lu}{2,}$/u.test(word);
