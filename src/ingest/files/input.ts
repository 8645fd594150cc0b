import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { invalid, messageOf, TidemarkError } from "../../errors.ts";
import { withSpool } from "./spool.ts";

export const STANDARD_INPUT = "-";

/** A file to read, gzipped if its name ends in `.gz`. */
export interface Input {
  path: string;
  /** A label that `TextDecoder` knows. UTF-8 by default. */
  encoding?: string;
  /** For JSON: a number of any form that a double would change comes back as text. */
  keepDigits?: boolean;
  /** For JSON that does not parse: gives the text to try instead. */
  repair?(text: string): string;
  /** For a file that is not on disk, such as one in a commit. */
  stored?: { name: string; open(): Readable };
  /** Called with the size of each piece taken from disk. */
  onRead?: (bytes: number) => void;
}

const CHUNK_BYTES = 256 * 1024;

const CAUSES: Record<string, string> = {
  ENOENT: "there is no such file or folder",
  EISDIR: "it is a folder",
  EACCES: "permission is denied",
  Z_DATA_ERROR: "it is damaged, or not gzipped as its name says",
  Z_BUF_ERROR: "it is cut short",
};

export const nameOf = ({ path, stored }: Input) => stored?.name ?? (path === STANDARD_INPUT ? "standard input" : path);

export function unreadable(input: Input, error: unknown): TidemarkError {
  if (error instanceof TidemarkError) return error;
  const cause = CAUSES[(error as NodeJS.ErrnoException).code ?? ""] ?? messageOf(error);
  return invalid(`Cannot read ${nameOf(input)}: ${cause}.`);
}

/** False for standard input and named pipes, which may stall. */
export const isPlainFile = async (path: string) =>
  path !== STANDARD_INPUT &&
  (await stat(path).then(
    (found) => found.isFile(),
    () => false,
  ));

/** What `withInputRead` has taken from pipes, by path. */
const readAhead = new Map<string, Iterable<Buffer>>();

function openStream(path: string): Readable {
  const pieces = readAhead.get(path);
  if (pieces) return Readable.from(pieces, { objectMode: false });
  return path === STANDARD_INPUT ? process.stdin : createReadStream(path, { highWaterMark: CHUNK_BYTES });
}

/** Reads standard input or a named pipe to its end first, so that `work` never waits for the other side. */
export async function withInputRead<Result>(path: string, work: () => Promise<Result>): Promise<Result> {
  if (await isPlainFile(path)) return work();
  return withSpool(async (spool) => {
    const pieces: (() => Buffer)[] = [];
    try {
      for await (const chunk of openStream(path)) pieces.push(spool.add(chunk));
    } catch (error) {
      throw unreadable({ path }, error);
    }
    readAhead.set(path, {
      *[Symbol.iterator]() {
        for (const read of pieces) yield read();
      },
    });
    return work().finally(() => readAhead.delete(path));
  });
}

/** Past `limit.bytes` after unzipping, the file is refused with `limit.advice`. */
export async function* readBytes(input: Input, limit?: { bytes: number; advice: string }): AsyncGenerator<Buffer> {
  const { path, onRead } = input;
  const stored = input.stored?.open() ?? openStream(path);
  // The last stream of a pipeline is destroyed with any error, so the loop below sees it.
  const plain = /\.gz$/i.test(path) ? pipeline(stored, createGunzip({ chunkSize: CHUNK_BYTES }), () => {}) : stored;
  if (onRead) stored.on("data", (chunk: Buffer) => onRead(chunk.length));
  let total = 0;
  try {
    for await (const chunk of plain) {
      total += chunk.length;
      if (limit && total > limit.bytes) {
        throw invalid(`${nameOf(input)} is larger than ${limit.bytes / 1e6} MB. ${limit.advice}`);
      }
      yield chunk;
    }
  } catch (error) {
    throw unreadable(input, error);
  }
}

/** The text in pieces, without a byte-order mark. */
export async function* readText(input: Input, bytes = readBytes(input)): AsyncGenerator<string> {
  const decoder = new TextDecoder(input.encoding, { fatal: true });
  try {
    for await (const chunk of bytes) yield decoder.decode(chunk, { stream: true });
    yield decoder.decode();
  } catch (error) {
    if (error instanceof TidemarkError) throw error;
    throw invalid(
      `${nameOf(input)} is not ${decoder.encoding.toUpperCase()} text. Name its encoding, such as ` +
        `--encoding windows-1252 for Excel's "CSV" or --encoding utf-16le for its "Unicode Text".`,
    );
  }
}

/** The longest line of JSON Lines or row of CSV, in characters. */
export const MAX_LINE_LENGTH = 16_000_000;
