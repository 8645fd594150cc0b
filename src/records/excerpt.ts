/** At most `width` characters of a text, with an ellipsis where it was cut. */
export function excerpt(text: string, width: number, from = 0): string {
  const start = from > 0 && (text.codePointAt(from - 1) ?? 0) > 0xffff ? from - 1 : from;
  // A value can take megabytes, so only the part that may be shown is split into characters.
  const shown = [...text.slice(start, start + 2 * width)].slice(0, width).join("");
  return `${start > 0 ? "…" : ""}${shown}${text.length > start + shown.length ? "…" : ""}`;
}

/** Two texts, cut around their first difference if either is long. A fifth of the width shows what leads up to it. */
export function excerptsOfDifference(left: string, right: string, width: number): [string, string] {
  let differsAt = 0;
  while (differsAt < left.length && left[differsAt] === right[differsAt]) differsAt++;
  const start = Math.max(left.length, right.length) > width ? Math.max(0, differsAt - Math.floor(width / 5)) : 0;
  return [excerpt(left, width, start), excerpt(right, width, start)];
}
