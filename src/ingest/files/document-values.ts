// What holds for the values of a document from any file, whoever made the document.
import { invalid, messageOf } from "../../errors.ts";
import { isJsonObject, type JsonObject } from "../../records/document.ts";
import type { CatalogueSubject } from "../../records/subject.ts";
import type { Cell } from "./cell.ts";
import { fieldsOf, pathOf } from "./fields.ts";
import { checkedUrl, type Readers } from "./values.ts";

/** Names a value that has the right type, and cannot be what the file means. */
export function problemOfValues(document: unknown): string | undefined {
  if (!isJsonObject(document)) return undefined;
  const { url, funding } = document;
  const rate = isJsonObject(funding) ? funding.rate_max : undefined;
  if (typeof rate === "number" && rate > 1) {
    const share = Number((rate / 100).toPrecision(12));
    return `funding.rate_max: is a share of at most 1, so write ${rate} percent as ${share}, or as ${rate}% in a cell. For a whole column, add --translate 'rate_max:*=*%'`;
  }
  try {
    if (typeof url === "string" && url.trim()) checkedUrl(url.trim());
    return undefined;
  } catch (error) {
    return `url: ${messageOf(error)}`;
  }
}

/** Reads the dates that a mapping passes on as they are written, so that its time zone holds for them too. */
export function dateReader(subject: CatalogueSubject, values: Readers<Cell>): (document: unknown) => unknown {
  const dates = [...fieldsOf(subject).values()].filter(({ kind }) => /^(instant|deadlines?)$/.test(kind));
  return (mapped) => {
    if (!isJsonObject(mapped) || mapped instanceof Promise) return mapped;
    const document = { ...mapped };
    for (const field of dates) {
      const { group, name, kind } = field;
      const holder = group ? document[group] : document;
      if (!isJsonObject(holder) || !holder[name]) continue;
      const readOne = (value: unknown) =>
        typeof value === "string" ? values[kind === "instant" ? kind : "deadline"](value) : value;
      try {
        const given = holder[name];
        const read = { [name]: Array.isArray(given) ? given.map(readOne) : readOne(given) } as JsonObject;
        Object.assign(document, group ? { [group]: { ...holder, ...read } } : read);
      } catch (error) {
        throw invalid(`${pathOf(field)}: ${messageOf(error)}`);
      }
    }
    return document;
  };
}
