import type { z } from "zod";
import { invalid } from "../errors.ts";
import type { CatalogueDocument, Status } from "./document.ts";
import { cleanText, MAX_KEY_LENGTH } from "./fields.ts";
import type { CatalogueSubject } from "./subject.ts";

const SOURCE_ID = /^[a-z0-9][a-z0-9_-]{0,62}$/;

export function checkSourceId(source: string): void {
  if (SOURCE_ID.test(source)) return;
  throw invalid(`A source id is up to 63 lower-case letters, digits, - and _; got ${JSON.stringify(source)}.`);
}

/** `<source>:<key>`, from either that or the key alone. */
export function recordId(source: string, keyOrId: string | number): string {
  const given = cleanText(String(keyOrId));
  const key = given.startsWith(`${source}:`) ? given.slice(source.length + 1) : given;
  if (key === "") throw invalid("id: is required");
  if (Buffer.byteLength(key) > MAX_KEY_LENGTH) throw invalid(`id: is longer than ${MAX_KEY_LENGTH} bytes`);
  // Tabs and line breaks delimit the lines of a digest.
  if (/\p{Cc}/u.test(key)) throw invalid("id: must not hold tabs, line breaks or other control characters");
  return `${source}:${key}`;
}

const pathOf = (path: PropertyKey[]) =>
  path.map((step, index) => (typeof step === "number" ? `[${step}]` : `${index ? "." : ""}${String(step)}`)).join("");

function describe(issue: z.core.$ZodIssue): string {
  if (issue.code === "unrecognized_keys") {
    return issue.keys.map((key) => `${pathOf([...issue.path, key])}: is not a known field`).join("; ");
  }
  const message = issue.message
    .replace(/^Invalid input: expected \w+, received undefined/, "is required")
    .replace(/^Invalid input: /, "")
    .replace("expected record", "expected object");
  return issue.path.length ? `${pathOf(issue.path)}: ${message}` : message;
}

/** What a document without a status is taken to say. */
export const impliedStatus = ({ application_window: window }: Partial<CatalogueDocument>): Status =>
  window?.opens_at ? "announced" : "open";

/** Whether a valid document gives a status of its own. */
export const declaresStatus = (input: unknown) => Boolean((input as { status?: string | null }).status?.trim());

/** Checks an imported document and gives it the one spelling that is stored. Its status is the declared one. */
export function normalise(subject: CatalogueSubject, source: string, input: unknown): CatalogueDocument {
  const parsed = subject.schema.safeParse(input);
  if (!parsed.success) throw invalid(parsed.error.issues.slice(0, 5).map(describe).join("; "));
  const { id = "", status, ...fields } = parsed.data as Partial<CatalogueDocument>;
  const document = {
    id: recordId(source, id),
    status: status ?? impliedStatus(fields),
    ...fields,
  } as CatalogueDocument;
  return subject.normaliseLinks?.(document, source) ?? document;
}
