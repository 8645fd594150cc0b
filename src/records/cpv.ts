const CPV = /^(\d{2}\d*?)0*(?:-\d)?$/;

/** The digits that a CPV code shares with its children: `45` for `45`, `45000000` and `45000000-7`. */
export const cpvPrefix = (topic: string) => (/^(\d{2,8}|\d{8}-\d)$/.test(topic) ? CPV.exec(topic)?.[1] : undefined);

/** The prefixes that match a code: its own and its ancestors'. */
export function cpvLineage(topic: string): string[] {
  const prefix = cpvPrefix(topic) ?? "";
  return [...prefix.slice(1)].flatMap((_, index) => cpvPrefix(prefix.slice(0, index + 2)) ?? []);
}
