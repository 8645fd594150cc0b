import type { FieldChange } from "./diff.ts";
import { isCatalogueSubject } from "./document.ts";
import { catalogueSubjects } from "./subjects.ts";

const categoriesByField = (subject: string) =>
  isCatalogueSubject(subject) ? catalogueSubjects[subject].categories : {};

/** The categories that changes touch, most important first, without the subject's prefix. */
export function categorise(subject: string, changes: FieldChange[]): string[] {
  const fields = new Set(changes.map(({ field }) => field.split(".", 1)[0]));
  const touched: string[] = [];
  for (const [field, category] of Object.entries(categoriesByField(subject))) {
    if (fields.delete(field)) touched.push(category);
  }
  return fields.size ? [...touched, "updated"] : touched;
}

/** Every type that an event of the subject can have. */
export function eventTypes(subject: string): string[] {
  const timed = isCatalogueSubject(subject) ? ["closing_soon"] : [];
  const types = ["created", ...Object.values(categoriesByField(subject)), "updated", "removed", "restored", ...timed];
  return types.map((type) => `${subject}.${type}`);
}
