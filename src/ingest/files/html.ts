import { createRequire } from "node:module";
import type * as HtmlToText from "html-to-text";

const BLOCKS = "p|br|hr|div|[oud]l|li|h[1-6]|table|t[rdh]|blockquote|pre|section|article|html|body";
const INLINE = "span|[abiu]|em|strong|su[bp]|small|font|img|script|style|o:p";
/** Attributes need a value, so that `a <b and c> d` is plain text. */
const tagOf = (names: string) => new RegExp(`</?(?:${names})(?:\\s[^<>=]*=[^<>]*|\\s*/?)>`, "i");
const TAG = tagOf(`${BLOCKS}|${INLINE}`);
const BLOCK_TAG = tagOf(BLOCKS);
const ENTITY = /&(?:#\d+|#x[\da-f]+|[a-z][a-z\d]+);/gi;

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
    selectors: [
      { selector: "a", options: { ignoreHref: true } },
      { selector: "img", format: "skip" },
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

const fromMarkup = (html: string) =>
  convert(html, !BLOCK_TAG.test(html))
    .replaceAll("\u00a0", " ")
    .replace(/[^\S\n]+/g, " ")
    .replace(/ ?\n(?: ?\n)+/g, "\n\n");

/** Publishers mix HTML and plain text in one field. Plain text keeps its line breaks and its `<`. */
export function htmlToText(text: string): string {
  if (text.includes("<") && TAG.test(text)) return fromMarkup(text);
  if (!text.includes("&")) return text;
  const decoded = decode(text);
  // Some escape their HTML once more, as in `&lt;p&gt;…&lt;/p&gt;` and `&amp;quot;`.
  return decoded.includes("</") && TAG.test(decoded) ? fromMarkup(decoded) : decode(decoded);
}
