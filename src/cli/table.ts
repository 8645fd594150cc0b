import { stripVTControlCharacters } from "node:util";

/** Prints rows in aligned columns under a header. */
export function printTable(header: string[], rows: (string | number | null | undefined)[][]): void {
  const lines = [header, ...rows].map((row) =>
    row.map((cell) => stripVTControlCharacters(String(cell ?? "-")).replace(/\p{Cc}/gu, " ")),
  );
  const widths = header.map((_, column) => Math.max(...lines.map((line) => line[column]?.length ?? 0)));
  for (const line of lines)
    console.log(
      line
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    );
}
