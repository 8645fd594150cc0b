import {
  coerceInputValue,
  GraphQLBoolean,
  GraphQLFloat,
  type GraphQLInputObjectType,
  type GraphQLInputType,
  getNamedType,
  isEnumType,
  isListType,
} from "graphql";
import { invalid } from "../../errors.ts";
import { EXPORT_OPTIONS, type ExportOptions, type ExportRequest, readExportRequest } from "../../export/request.ts";

/** Items between commas, or a JSON array for items that hold one. */
function itemsIn(name: string, text: string): unknown[] {
  try {
    return text.startsWith("[") ? JSON.parse(text) : text.split(",").map((item) => item.trim());
  } catch {
    throw invalid(`${name} must be values between commas, or a JSON array.`);
  }
}

function filterValue(name: string, texts: string[], type: GraphQLInputType): unknown {
  const named = getNamedType(type);
  function typed(item: unknown) {
    if (item === "") throw invalid(`${name} has an empty value.`);
    if (typeof item !== "string") return item;
    if (isEnumType(named)) return item.toUpperCase();
    if (named === GraphQLBoolean && /^(true|false)$/.test(item)) return item === "true";
    return named === GraphQLFloat && Number.isFinite(Number(item)) ? Number(item) : item;
  }
  const value = isListType(type) ? texts.flatMap((text) => itemsIn(name, text)).map(typed) : typed(texts[0]);
  return coerceInputValue(value, type, (_path, _value, error) => {
    throw invalid(`${name}: ${error.message}`);
  });
}

/** A filter's parameters are the fields of the schema's `RecordFilter`. An unknown one must not widen the export. */
export function readExportParameters(parameters: URLSearchParams, filterType: GraphQLInputObjectType): ExportRequest {
  const fields = filterType.getFields();
  const known = [...EXPORT_OPTIONS, ...Object.keys(fields)];
  const options: ExportOptions = {};
  const filter: Record<string, unknown> = {};
  for (const name of new Set(parameters.keys())) {
    if (!known.includes(name)) throw invalid(`Unknown parameter ${JSON.stringify(name)}. Use: ${known.join(", ")}.`);
    const texts = parameters.getAll(name);
    const type = fields[name]?.type;
    if (texts.length > 1 && !isListType(type)) throw invalid(`Give ${name} once.`);
    if (type) filter[name] = filterValue(name, texts, type);
    else options[name as keyof ExportOptions] = texts[0];
  }
  const values = Object.values({ ...options, ...filter }).flat();
  if (values.some((value) => String(value).includes("\0"))) throw invalid("No parameter may hold the character NUL.");
  return readExportRequest(options, filter);
}
