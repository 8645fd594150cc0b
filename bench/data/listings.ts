import { createWriteStream } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import Papa from "papaparse";
import type { Bench } from "../harness/bench.ts";
import { type Document, documentOf } from "./documents.ts";

interface Format {
  file: string;
  header?: string[];
  line(document: Document): string;
}

const LANGUAGES = ["en", "nl", "fr", "de"];
const csvLine = (cells: unknown[]) => Papa.unparse([cells]);

export const JSON_LINES: Format = { file: "listing.jsonl", line: (document) => JSON.stringify(document) };

export const CSV: Format = {
  file: "listing.csv",
  header: [
    ...["id", ...LANGUAGES.map((language) => `titles.${language}`), "descriptions.en", "status", "issuer", "regions"],
    ...["topics", "url", "instrument_type", "funding.amount_min", "funding.amount_max", "funding.currency"],
    "application_window.closes_at",
  ],
  line: ({ id, titles, descriptions, status, issuer, regions, topics, url, funding, ...rest }) =>
    csvLine([
      ...[id, ...LANGUAGES.map((language) => titles[language]), descriptions.en, status, issuer, regions.join(";")],
      ...[topics.join(";"), url, rest.instrument_type, ...Object.values(funding), rest.application_window.closes_at],
    ]),
};

const copyCell = (value: unknown) =>
  Array.isArray(value) ? `{${value}}` : typeof value === "object" ? JSON.stringify(value) : value;

/** The table's own columns, for COPY. */
export const TABLE_ROWS: Format = {
  file: "rows.csv",
  header: Object.keys(documentOf(0, 1)),
  line: (document) => csvLine(Object.values(document).map(copyCell)),
};

/** Writes a listing to a scratch file, and gives its path. */
export async function writeListing(
  bench: Bench,
  { file, header, line }: Format,
  records: number,
  documentAt = (record: number) => documentOf(record, 1),
): Promise<string> {
  const path = join(await bench.folder(), file);
  await pipeline(function* () {
    if (header) yield `${header}\n`;
    for (let record = 0; record < records; record++) yield `${line(documentAt(record))}\n`;
  }, createWriteStream(path));
  return path;
}
