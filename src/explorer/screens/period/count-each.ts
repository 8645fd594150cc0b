import { type Endpoint, request } from "../../../client/index.ts";

/** A count costs 30,000 and a request may cost 1,000,000. This leaves room for long filters. */
const PER_REQUEST = 16;

interface Count {
  field: string;
  /** The GraphQL type of each argument. */
  types: Record<string, string>;
  selection: string;
}

/** Asks a paged field for its counts, once for each set of arguments, in as few requests as its cost allows. */
export async function countEach<Counts>(from: Endpoint, { field, types, selection }: Count, sets: object[]) {
  async function ask(some: object[]) {
    const list = (entry: (name: string) => string) => Object.keys(types).map(entry).join(", ");
    const declared = some.map((_, index) => list((name) => `$${name}${index}: ${types[name]}`));
    const fields = some.map(
      (_, index) =>
        `count${index}: ${field}(first: 0, ${list((name) => `${name}: $${name}${index}`)}) { ${selection} }`,
    );
    const variables = some.flatMap((set, index) => Object.entries(set).map(([name, value]) => [name + index, value]));
    const query = `query CountEach(${declared.join(", ")}) { ${fields.join(" ")} }`;
    const result = await request<Record<string, Counts>>(from, query, Object.fromEntries(variables));
    return some.map((_, index) => result[`count${index}`] as Counts);
  }
  const requests = [];
  for (let start = 0; start < sets.length; start += PER_REQUEST)
    requests.push(ask(sets.slice(start, start + PER_REQUEST)));
  return (await Promise.all(requests)).flat();
}
