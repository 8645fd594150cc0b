import { z } from "zod";
import { invalid, messageOf } from "../../errors.ts";
import type { Row } from "./source.ts";

/** A list, where the source may also send a lone value, null or nothing. */
export const many = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((value) => (value == null ? [] : [value].flat()), z.array(item));

export const strings = many(z.string());
export const optionalText = z.string().nullish();

export const excerpt = (text: string) => text.replace(/\s+/g, " ").trim().slice(0, 200);

function causeOf(error: unknown): string {
  const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
  if (!issue) return messageOf(error);
  return [issue.path.join("."), issue.message.replace(/^Invalid input: /, "")].filter(Boolean).join(": ");
}

/** Checks the envelope of a reply. Its start is quoted, since an error reply explains itself there. */
export function envelope<Schema extends z.ZodType>(schema: Schema, reply: unknown, place: string, kind: string) {
  const parsed = schema.safeParse(reply);
  if (parsed.success) return parsed.data;
  const start = excerpt(JSON.stringify(reply) ?? "");
  throw invalid(`${place} is not ${kind} (${causeOf(parsed.error)}). It starts: ${start}`);
}

/** Maps each item on its own, so that one that makes no sense spoils only its row. */
export function rowsOf<Item>(
  items: Item[],
  place: string,
  idOf: (item: Item) => unknown,
  map: (item: Item) => Omit<Row, "place">,
): Row[] {
  return items.map((item, index) => {
    const where = `${place}, record ${index + 1}`;
    try {
      return { ...map(item), place: where };
    } catch (error) {
      return { document: { id: idOf(item) }, place: where, problem: causeOf(error) };
    }
  });
}

/** The items of an envelope, not yet checked. */
export const items = z.array(z.record(z.string(), z.unknown()));
