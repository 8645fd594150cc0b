/** An array is cut at the first comma after so many characters. */
const PART_LENGTH = 200_000;

/**
 * Cuts the long arrays out of a JSON text, in parts that end between two items. An array within another stays in its
 * item. It follows only strings and brackets, and leaves all checking to `JSON.parse`.
 */
export class JsonSplitter {
  /** The text so far, without the arrays that are cut out. */
  outline = "";
  /** What has been read of the open array, since its last cut. */
  part = "";
  /** Whether the open array has been cut. */
  isCut = false;
  /** Gets the text from `[` or a cut, to a cut or `]`. For the last part it gives what stands in for the array. */
  readonly #onPart: (isLast: boolean) => string;
  /** Of brackets, from the outermost array. */
  #depth = 0;
  #isInString = false;
  #isEscaped = false;

  constructor(onPart: (isLast: boolean) => string) {
    this.#onPart = onPart;
  }

  write(piece: string): void {
    let taken = 0;
    /** Where the open array starts, if that is in this piece. */
    let opened = -1;
    for (let at = this.#isInString ? this.#skipString(piece, 0) : 0; at < piece.length; at++) {
      const sign = piece[at];
      if (sign === '"') at = this.#skipString(piece, at + 1) - 1;
      else if (this.#depth === 0) {
        if (sign !== "[") continue;
        this.#depth = 1;
        opened = at;
      } else if (sign === "[" || sign === "{") this.#depth++;
      else if (sign === "]" || sign === "}") {
        if (--this.#depth > 0 || opened >= 0) continue;
        this.part += piece.slice(taken, at + 1);
        taken = at + 1;
        this.outline += this.isCut ? this.#onPart(true) : this.part;
        this.part = "";
        this.isCut = false;
      } else if (sign === "," && this.#depth === 1 && this.part.length >= PART_LENGTH) {
        this.part += piece.slice(taken, at);
        taken = at + 1;
        this.#onPart(false);
        this.part = "";
        this.isCut = true;
      }
    }
    const arrayStart = this.#depth === 0 ? piece.length : Math.max(opened, taken);
    this.outline += piece.slice(taken, arrayStart);
    this.part += piece.slice(arrayStart);
  }

  /** Gives the position after the string's closing quote, or the piece's end. */
  #skipString(piece: string, from: number): number {
    for (let at = from; at < piece.length; at++) {
      if (this.#isEscaped) this.#isEscaped = false;
      else if (piece[at] === "\\") this.#isEscaped = true;
      else if (piece[at] === '"') {
        this.#isInString = false;
        return at + 1;
      }
    }
    this.#isInString = true;
    return piece.length;
  }
}
