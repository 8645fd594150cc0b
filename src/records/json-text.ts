import { randomUUID } from "node:crypto";

/** Stands in a JSON text's place until the text is put back. No user can guess it. */
const MARK = randomUUID();
let collecting: string[] | undefined;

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

/** `JSON.stringify`, which copies each `JsonText` as it is. */
export function stringifyJson(value: unknown): string {
  const texts: string[] = [];
  collecting = texts;
  try {
    const json = JSON.stringify(value);
    if (!texts.length) return json;
    // With +, the texts are copied once, when they are sent.
    return json.split(`"${MARK}"`).reduce((whole, part, index) => whole + texts[index - 1] + part);
  } finally {
    collecting = undefined;
  }
}
