import { randomUUID } from "node:crypto";

/** Stands in a JSON text's place until the text is put back. No user can guess it. */
const MARK = randomUUID();
const QUOTED_MARK = JSON.stringify(MARK);
let collecting: (string | EncodedJson)[] | undefined;

/** A JSON value that is still text. Parsing a document only to serialise it again is most of what serving it costs. */
export class JsonText {
  private text: string | undefined;
  private parsed: unknown;

  constructor(text: string) {
    this.text = text;
  }

  /** Parsed on first use, after which the text is let go. */
  get value(): unknown {
    if (this.text !== undefined) this.parsed = JSON.parse(this.text);
    this.text = undefined;
    return this.parsed;
  }

  toJSON(): unknown {
    if (!collecting || this.text === undefined) return this.value;
    collecting.push(this.text);
    return MARK;
  }
}

/** JSON that is UTF-8 already. It is held as a string of bytes, because a small Buffer would pin its whole pool. */
export class EncodedJson {
  readonly bytes: string;

  constructor(bytes: string) {
    this.bytes = bytes;
  }

  toJSON(): unknown {
    if (!collecting) return JSON.parse(Buffer.from(this.bytes, "latin1").toString());
    collecting.push(this);
    return MARK;
  }
}

/** `JSON.stringify` to UTF-8, which copies each `JsonText` and `EncodedJson` as it is. */
export function encodeJson(value: unknown): Buffer {
  const texts: NonNullable<typeof collecting> = [];
  let json: string;
  collecting = texts;
  try {
    json = JSON.stringify(value);
  } finally {
    collecting = undefined;
  }
  if (!texts.length) return Buffer.from(json);
  const between = json.split(QUOTED_MARK);
  const pieces: typeof texts = [between[0] as string];
  for (let index = 0; index < texts.length; index++) pieces.push(texts[index] as string, between[index + 1] as string);
  let size = 0;
  for (const piece of pieces) size += typeof piece === "string" ? Buffer.byteLength(piece) : piece.bytes.length;
  const buffer = Buffer.allocUnsafe(size);
  let end = 0;
  for (const piece of pieces)
    end += typeof piece === "string" ? buffer.write(piece, end) : buffer.write(piece.bytes, end, "latin1");
  return buffer;
}
