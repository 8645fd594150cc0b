const ENUMS = ["statuses", "orderBy"];

function literal(name: string, value: unknown): string {
  if (Array.isArray(value)) return `[${value.map((item) => literal(name, item)).join(", ")}]`;
  if (typeof value !== "object") return ENUMS.includes(name) ? String(value) : JSON.stringify(value);
  const fields = Object.entries(value ?? {}).filter(([, field]) => field != null);
  return `{${fields.map(([key, field]) => `${key}: ${literal(key, field)}`).join(", ")}}`;
}

/** An operation's text with its variables as defaults, for where variables cannot be sent. */
export const withDefaults = (operation: object, variables: Record<string, unknown>) =>
  String(operation).replace(/\$(\w+): [\w[\]!]+/g, (declared, name) =>
    variables[name] == null ? declared : `${declared} = ${literal(name, variables[name])}`,
  );
