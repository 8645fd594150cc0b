import { invalid } from "../../errors.ts";
import { type Input, nameOf } from "./input.ts";

export const FILE_FORMATS = ["json", "jsonl", "csv", "tsv", "xlsx"] as const;
export type FileFormat = (typeof FILE_FORMATS)[number];

const ALIASES: Record<string, FileFormat> = { ndjson: "jsonl", tab: "tsv", xlsm: "xlsx" };

export const isFileFormat = (name: string): name is FileFormat => (FILE_FORMATS as readonly string[]).includes(name);

export function formatByName(path: string): FileFormat | undefined {
  const [, extension = ""] = /\.(\w+?)(?:\.gz)?$/.exec(path.toLowerCase()) ?? [];
  return isFileFormat(extension) ? extension : ALIASES[extension];
}

export function formatOf(input: Input): FileFormat {
  const format = formatByName(input.path);
  if (format) return format;
  if (/\.(xls|xlsb|ods|numbers)$/i.test(input.path)) {
    throw invalid(`${input.path} is a kind of workbook that Tidemark does not read. Save it as xlsx or CSV.`);
  }
  throw invalid(`Cannot tell the format of ${nameOf(input)}. Add --format with one of ${FILE_FORMATS.join(", ")}.`);
}
