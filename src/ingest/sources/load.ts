import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { z } from "zod";
import { invalid, messageOf } from "../../errors.ts";
import { CATALOGUE_SUBJECTS } from "../../records/document.ts";
import { builtInSources } from "./index.ts";
import { envelope } from "./reply.ts";
import { defineSource, type Source, type SourceDefinition } from "./source.ts";

const milliseconds = z.number().nonnegative();
const shape = z.strictObject({
  subject: z.enum(CATALOGUE_SUBJECTS),
  baseUrl: z.string(),
  graceMs: milliseconds.optional(),
  incremental: z.strictObject({ overlapMs: milliseconds, supports: z.function().optional() }).optional(),
  read: z.function(),
  fetch: z.function(),
});

const page = z.looseObject({
  rows: z.array(z.looseObject({ document: z.looseObject({}), place: z.string() })),
  total: z.int().optional(),
});

const withCheckedPages = (definition: SourceDefinition): SourceDefinition => ({
  ...definition,
  read(reply, place) {
    const read = definition.read(reply, place);
    envelope(page, read, `What read() made of ${place}`, "a page such as { rows: [{ document, place }], total }");
    return read;
  },
});

/** The address in a source's `TIDEMARK_BASE_URL_<ID>`. */
export const baseUrlSetting = (id: string) =>
  process.env[`TIDEMARK_BASE_URL_${id.toUpperCase().replaceAll("-", "_")}`] || undefined;

export const isBuiltIn = (name: string) => Object.hasOwn(builtInSources, name);

/** A built-in source by name, or the default export of a JavaScript or TypeScript module. */
export async function loadSource(name: string): Promise<Source> {
  if (isBuiltIn(name)) return builtInSources[name] as Source;
  if (!/\.[cm]?[jt]s$/.test(name) || !existsSync(name)) {
    const names = Object.keys(builtInSources).join(", ");
    throw invalid(`${JSON.stringify(name)} is neither a built-in source (${names}) nor the path of a module.`);
  }
  const { createJiti } = await import("jiti");
  try {
    const definition = await createJiti(import.meta.url, { fsCache: false }).import(resolve(name), { default: true });
    const issue = shape.safeParse(definition).error?.issues[0];
    if (issue) throw new Error([...issue.path, issue.message].join(": "));
    return defineSource(withCheckedPages(definition as SourceDefinition));
  } catch (error) {
    throw invalid(`${name} does not give a source as its default export. ${messageOf(error)}`);
  }
}

/** An address with no path only moves the source to another host. The source's own query stays unless overridden. */
export function baseUrlOf(source: Source, given = source.baseUrl): URL {
  const url = URL.parse(given);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw invalid("The base URL must start with http:// or https:// and hold no user name or password.");
  }
  const usual = URL.parse(source.baseUrl) ?? url;
  if (url.pathname === "/") url.pathname = usual.pathname;
  for (const [name, value] of usual.searchParams) if (!url.searchParams.has(name)) url.searchParams.set(name, value);
  return url;
}
