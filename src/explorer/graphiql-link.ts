import { tags } from "./tags.ts";

const { a } = tags;

const ENUMS = ["statuses", "orderBy"];

function literal(name: string, value: unknown): string {
  if (Array.isArray(value)) return `[${value.map((item) => literal(name, item)).join(", ")}]`;
  if (typeof value !== "object") return ENUMS.includes(name) ? String(value) : JSON.stringify(value);
  const fields = Object.entries(value ?? {}).filter(([, field]) => field !== undefined);
  return `{${fields.map(([key, field]) => `${key}: ${literal(key, field)}`).join(", ")}}`;
}

/** GraphiQL takes a query from its URL but no variables, so they go in as defaults. */
export function GraphiqlLink({ operation, variables }: { operation: object; variables: Record<string, unknown> }) {
  const query = String(operation).replace(/\$(\w+): \w+!?/g, (declared, name) =>
    variables[name] === undefined ? declared : `${declared} = ${literal(name, variables[name])}`,
  );
  const href = `graphql?${new URLSearchParams({ query: query.trim().replace(/^ +(?=fragment )/gm, "\n") })}`;
  return a({ class: "graphiql", href, target: "_blank" }, "Open in GraphiQL");
}
