// The zip archive of XML parts that a workbook is. Its bytes stay outside the heap, and no part becomes a tree.
import { posix } from "node:path";
import { buffer } from "node:stream/consumers";
import { unzipSync } from "fflate";
import { SaxesParser } from "saxes";
import { invalid } from "../../errors.ts";
import { type Input, nameOf, readBytes } from "./input.ts";

type Attributes = Record<string, string | undefined>;

/** `path` holds the names of the open elements, without prefixes, and ends in the one at hand. */
interface XmlHandlers {
  open?(path: string[], attributes: Attributes): void;
  text?(path: string[], text: string): void;
  close?(path: string[]): void;
}

const LIMIT = { bytes: 100_000_000, advice: "Save it as CSV, which has no limit." };
/** For the parts that describe the workbook, which are kept in memory. */
const MAX_DESCRIPTION_BYTES = 30_000_000;
const MAX_ELEMENT_BYTES = 4_000_000;
const MAX_DEPTH = 100;
const SLICE_BYTES = 64 * 1024;

/** A workbook that may be sound, and is past a limit. */
export class LimitError extends Error {}

/** Pauses after each slice of the text, so that the caller can take what the handlers have gathered. */
export function* scanXml(bytes: Uint8Array, handlers: XmlHandlers): Generator<void> {
  const parser = new SaxesParser({ position: false, xmlns: false });
  const decoder = new TextDecoder();
  const path: string[] = [];
  let sinceTag = 0;
  const onText = (text: string) => handlers.text?.(path, text);
  parser.on("text", onText);
  parser.on("cdata", onText);
  parser.on("opentag", ({ name, attributes }) => {
    sinceTag = 0;
    if (path.push(name.slice(name.indexOf(":") + 1)) > MAX_DEPTH) throw new Error("its XML is nested too deeply");
    handlers.open?.(path, attributes);
  });
  parser.on("closetag", () => {
    handlers.close?.(path);
    path.pop();
  });
  // Some programs write control characters as they are, which XML forbids.
  parser.on("error", (error) => {
    if (!/disallowed character|malformed character entity/.test(error.message)) throw error;
  });
  for (let start = 0; start < bytes.length; start += SLICE_BYTES) {
    sinceTag += SLICE_BYTES;
    if (sinceTag > MAX_ELEMENT_BYTES) throw new LimitError(`it has a value of more than ${MAX_ELEMENT_BYTES / 1e6} MB`);
    parser.write(decoder.decode(bytes.subarray(start, start + SLICE_BYTES), { stream: true }));
    yield;
  }
  parser.close();
}

export const readXml = (bytes: Uint8Array, handlers: XmlHandlers) => void [...scanXml(bytes, handlers)];

/** The value of `r:id`, whatever its prefix. */
export const relationIdIn = (attributes: Attributes) =>
  Object.entries(attributes).find(([name]) => name.endsWith(":id"))?.[1];

export class XlsxPackage {
  readonly #zip: Uint8Array;

  static async open(input: Input): Promise<XlsxPackage> {
    const zip = await buffer(readBytes(input, LIMIT));
    if (zip.length === 0) throw invalid(`${nameOf(input)} is empty.`);
    let unzipped = 0;
    unzipSync(zip, {
      filter({ originalSize }) {
        unzipped += originalSize;
        return false;
      },
    });
    if (unzipped > LIMIT.bytes) {
      throw invalid(`${nameOf(input)} unzips to more than ${LIMIT.bytes / 1e6} MB. ${LIMIT.advice}`);
    }
    return new XlsxPackage(zip);
  }

  private constructor(zip: Uint8Array) {
    this.#zip = zip;
  }

  /** Empty if there is no such part. */
  part(path = ""): Buffer {
    const [part] = Object.values(unzipSync(this.#zip, { filter: ({ name }) => name === path }));
    return part ? Buffer.from(part.buffer, part.byteOffset, part.length) : Buffer.alloc(0);
  }

  /** Calls `open` for each element of a part that describes the workbook. */
  describe(path: string | undefined, open: XmlHandlers["open"]): void {
    const part = this.part(path);
    if (part.length > MAX_DESCRIPTION_BYTES)
      throw new LimitError(`${path} has more than ${MAX_DESCRIPTION_BYTES / 1e6} MB`);
    if (part.length > 0) readXml(part, { open });
  }

  /** The parts that one refers to. `type` is the last word of the relationship's type, and `target` is as written. */
  relationsOf(path: string) {
    const { dir, base } = posix.parse(path);
    const relations: { id?: string; type: string; path: string; target: string }[] = [];
    this.describe(posix.join(dir, "_rels", `${base}.rels`), (_, { Id, Type = "", Target }) => {
      if (Target)
        relations.push({
          id: Id,
          type: posix.basename(Type),
          path: posix.resolve("/", dir, Target).slice(1),
          target: Target,
        });
    });
    return relations;
  }
}
