import { createRequire } from "node:module";
import type * as HtmlToText from "html-to-text";

const BLOCKS = "p|br|hr|div|[oud]l|li|h[1-6]|table|t[rdh]|blockquote|pre|section|article|html|body";
const INLINE = "span|[abiu]|em|strong|su[bp]|small|font|img|script|style|o:p";
/** Attributes need a value, so that `a <b and c> d` is plain text. */
const tagOf = (names: string) => new RegExp(`</?(?:${names})(?:\\s[^<>=]*=[^<>]*|\\s*/?)>`, "i");
const TAG = tagOf(`${BLOCKS}|${INLINE}`);
const BLOCK_TAG = tagOf(BLOCKS);
const ENTITY = /&(?:#\d+|#x[\da-f]+|[a-z][a-z\d]+);/gi;

const NAME = "[a-z][\\w-]*(?::[a-z][\\w-]*)?";
const END_TAG = new RegExp(`</(${NAME})\\s*>`, "gi");
/** What a parser would take for a start tag: its name if it can be one, what follows that, and its `>`. */
const START = new RegExp(`<(?=[a-z])(?:(${NAME})(?=[\\s/>])([^<>]*)(>?))?`, "gi");
const COMMON = new RegExp(`^(?:${BLOCKS}|${INLINE})$`);
const NEEDS_NO_END =
  /^(?:p|[bh]r|wbr|li|d[td]|t[rdh]|t(?:body|head|foot)|col|colgroup|img|meta|center|(?!mailto:|tel:)\w+:\w+)$/;
/** An attribute with a value. After words, only quotes tell it from prose such as `a<b and c=d`. */
const VALUED = /^\s+[\w:-]+\s*=|^(?:\s+[\w:-]+)+\s*=\s*["']/;
/** Attributes that HTML writes without a value. */
const FLAGS =
  /^(?:\s+(?:border|checked|clear|compact|controls|disabled|download|hidden|href|itemscope|noshade|nowrap|readonly|required|[a-z]+-[a-z-]+))+\s*$/i;
const TAKES_FLAGS = new RegExp(`^(?:${BLOCKS}|${INLINE}|input|audio|video)$`);

/** A parser would drop `</=18` as a comment, and read the `&reg` of `&region=` as an entity. */
const NO_END_TAG = /<(?=\/(?![a-z]))/gi;
const NO_ENTITY = /&(?=[\w.-]+=)/g;
const EXPONENT = /(?<=\d)<sup>([-−]?\d+)<\/sup>/gi;
const CDATA = /<!\[CDATA\[|\]\]>/g;

/** Or 10<sup>6</sup> would be 106. */
const withExponents = (html: string) =>
  html.replace(EXPONENT, (_, exponent: string) => exponent.replace(/./g, (sign) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[Number(sign)] ?? "⁻"));

/** As in `the <table> element`. */
const standsAsWord = (text: string, start: number, end: number) =>
  /[\p{L},] $|\($/u.test(text.slice(Math.max(0, start - 2), start)) &&
  /^(?:$|[.,;:)]| [^<])/.test(text.slice(end, end + 2));

/** Escapes each `<` that starts no tag, as in `<ada@example.org>`, `<Your name>` and `a<b`. A parser would drop the words after it. */
function withTextEscaped(text: string): string {
  const ended = new Set(Array.from(text.matchAll(END_TAG), ([, name = ""]) => name.toLowerCase()));
  return text.replace(START, (found, written: string = "", rest: string = "", close: string = "", at: number) => {
    const name = written.toLowerCase();
    const hasFlags = TAKES_FLAGS.test(name) && FLAGS.test(rest);
    // As in `a<b and c>d`, even where the text has a real `<b>`, and in `<Center for Health>`.
    const mayBeWord = name.length === 1 || (/^[A-Z][a-z]/.test(written) && !ended.has(name));
    const isProse = mayBeWord && /\w/.test(rest) && !rest.includes("=") && !hasFlags;
    const endsOrNeedsNoEnd = ended.has(name) || NEEDS_NO_END.test(name);
    const isKnown = endsOrNeedsNoEnd || TAKES_FLAGS.test(name);
    // Without its `>`, a tag was cut short or has a `<` in quotes. `a<b c=d` is neither, and nor is `p<alpha n=3 or q>0`.
    const hasValue = VALUED.test(rest) && ((close && isKnown) || /=\s*["']/.test(rest));
    const isTag =
      hasValue ||
      (close &&
        !isProse &&
        (hasFlags ||
          endsOrNeedsNoEnd ||
          rest.trim() === "/" ||
          (COMMON.test(name) && !rest.trim() && !standsAsWord(text, at, at + found.length))));
    return isTag ? found : `&lt;${found.slice(1)}`;
  });
}

const converters = new Map<boolean, HtmlToText.compiledFunction>();

function convert(html: string, preserveNewlines: boolean): string {
  const known = converters.get(preserveNewlines);
  if (known) return known(html);
  // Loaded at first use, since most files hold no HTML.
  const { compile }: typeof HtmlToText = createRequire(import.meta.url)("html-to-text");
  const converter = compile({
    wordwrap: false,
    preserveNewlines,
    limits: { maxDepth: 200 },
    // By default, text outside a `body` is dropped.
    baseElements: { selectors: [] },
    selectors: [
      { selector: "a", options: { ignoreHref: true } },
      ...["img", "head"].map((selector) => ({ selector, format: "skip" })),
      ...["dt", "dd"].map((selector) => ({ selector, format: "block" })),
      { selector: "ul", options: { itemPrefix: "- " } },
      ...["h1", "h2", "h3", "h4", "h5", "h6", "tr"].map((selector) => ({ selector, format: "paragraph" })),
      ...["td", "th"].map((selector) => ({ selector, format: "inlineSurround", options: { suffix: " " } })),
    ],
  });
  converters.set(preserveNewlines, converter);
  return converter(html);
}

function characterOf(entity: string): string {
  const character = convert(entity, true);
  // HTML would read the start of `&notes;` as `&not`.
  if (character.length > 1 && character.endsWith(";")) return entity;
  return character === "" || character === "\u00a0" ? " " : character;
}

const decode = (text: string) => text.replace(ENTITY, characterOf);

/** Undefined if the text has no tag. */
function fromMarkup(text: string): string | undefined {
  if (!text.includes("<") || !TAG.test(text)) return undefined;
  const html = withTextEscaped(text).replace(NO_END_TAG, "&lt;").replace(NO_ENTITY, "&amp;");
  if (!TAG.test(html)) return undefined;
  return convert(withExponents(html), !BLOCK_TAG.test(html))
    .replaceAll("\u00a0", " ")
    .replace(/[^\S\n]+/g, " ")
    .replace(/ ?\n(?: ?\n)+/g, "\n\n");
}

/** Publishers mix HTML and plain text in one field. Plain text keeps its line breaks and its `<`. */
export function htmlToText(given: string): string {
  const text = given.includes("<![CDATA[") ? given.replace(CDATA, "") : given;
  const converted = fromMarkup(text);
  if (converted !== undefined) return converted;
  if (!text.includes("&")) return text;
  const decoded = decode(text);
  // Some escape their HTML once more, as in `&lt;p&gt;…&lt;/p&gt;` and `&amp;quot;`.
  return (decoded.includes("</") ? fromMarkup(decoded) : undefined) ?? decode(decoded);
}
