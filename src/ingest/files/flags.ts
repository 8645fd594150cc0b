// Spells options as they are typed.

/** The options that say how values are spelt. A mapping may give them too. */
export const CONVENTION_OPTIONS = [
  "timezone",
  "dateOrder",
  "midnight",
  "decimalMark",
  "listSeparator",
  "language",
] as const;

/** The options that say how a file is read. All but the encoding are saved with a source that is given columns. */
export const READING_OPTIONS = [
  "column",
  "set",
  "translate",
  "timezoneOf",
  "ignoreColumns",
  "records",
  "sheet",
  "delimiter",
  "encoding",
  ...CONVENTION_OPTIONS,
] as const;

export type ReadingOption = (typeof READING_OPTIONS)[number];

/** A word as a POSIX shell takes it. */
export const shellWord = (word: string) => (/^[\w./@:=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** `{ dateOrder: "dmy" }` is `--date-order dmy`, and a list repeats its flag. */
export const flagsOf = (options: Record<string, string | string[] | undefined>) =>
  Object.entries(options).flatMap(([name, values = []]) =>
    [values]
      .flat()
      .map((value) => `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)} ${shellWord(value)}`),
  );

export function readingOptionsIn<Options extends Partial<Record<ReadingOption, unknown>>>(options: Options) {
  const given = READING_OPTIONS.filter((name) => options[name] !== undefined);
  return Object.fromEntries(given.map((name) => [name, options[name]])) as Pick<Options, ReadingOption>;
}
