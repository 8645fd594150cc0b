// What client caches must know of a server's own tables, beside what is generated from the built-in schema.
import * as builtIn from "./generated/cache-facts.ts";

/** An item of `{ trackedTables { subject typeName fieldName columns { name } relations { name isList target } } }`. */
export interface CachedTable {
  subject: string;
  typeName: string;
  fieldName: string;
  columns: readonly { name: string }[];
  relations: readonly { name: string; isList: boolean; target: string }[];
}

/** Each table has types like those whose names start with this. */
const UNTYPED_ROW = "UntypedRow";

const isModel = (name: string) => name.startsWith(UNTYPED_ROW);

const SCALAR = { kind: "SCALAR", name: "Any" };

export function factsWith(tables: readonly CachedTable[]): typeof builtIn {
  const { possibleTypes, valueTypes, connections, introspection } = builtIn;
  const types = introspection.__schema.types;
  /** Copies of what holds for the untyped row's types, for each table. */
  const forEach = <Fact>(facts: Fact[], copy = (name: string) => name): Fact[] =>
    tables.flatMap(({ typeName }) =>
      JSON.parse(copy(JSON.stringify(facts)).replaceAll(`"${UNTYPED_ROW}`, `"${typeName}`)),
    );
  // A page of rows is like a page of versions.
  const asRows = (json: string) => json.replaceAll(`"${UNTYPED_ROW}Version`, `"${UNTYPED_ROW}`);
  const isPage = (name: string) => isModel(name) && /(Connection|Edge)$/.test(name);

  const added = new Map<string, { name: string; type: object; args: [] }[]>();
  const pages = [];
  for (const { subject, typeName, fieldName, columns, relations } of tables) {
    const add = (type: string, name: string, reference: object) =>
      added.set(type, [...(added.get(type) ?? []), { name, type: reference, args: [] }]);
    for (const { name } of columns) for (const type of [typeName, `${typeName}Version`]) add(type, name, SCALAR);
    for (const { type, name, isList, target } of [
      { type: "Tables", name: fieldName, isList: false, target: subject },
      { type: "Tables", name: `${fieldName}Collection`, isList: true, target: subject },
      ...relations.map((relation) => ({ type: typeName, ...relation })),
    ]) {
      const row = tables.find((table) => table.subject === target)?.typeName;
      add(type, name, { kind: "OBJECT", name: isList ? `${row}Connection` : row });
      if (isList) pages.push({ type, field: name, keyArgs: ["filter", "orderBy"] });
    }
  }

  const own: typeof types = [
    ...forEach(types.filter(({ name }) => isModel(name))),
    ...forEach(
      types.filter(({ name }) => isPage(name)).map((type) => ({ ...type, interfaces: [] })),
      asRows,
    ),
  ];
  const withMembers = (members: { name: string }[]) => [
    ...members,
    ...forEach(members.filter(({ name }) => isModel(name))),
  ];
  const allTypes = [...types, ...own].map((type) =>
    type.kind === "UNION"
      ? { ...type, possibleTypes: withMembers(type.possibleTypes as { name: string }[]) }
      : { ...type, fields: [...(type.fields as object[]), ...(added.get(type.name) ?? [])] },
  );
  return {
    possibleTypes: Object.fromEntries(
      Object.entries(possibleTypes).map(([name, members]) => [name, [...members, ...forEach(members.filter(isModel))]]),
    ),
    valueTypes: [...valueTypes, ...forEach(valueTypes.filter(isPage)), ...forEach(valueTypes.filter(isPage), asRows)],
    valueLists: [...builtIn.valueLists, ...forEach(builtIn.valueLists.filter(({ type }) => isModel(type)))],
    connections: [...connections, ...forEach(connections.filter(({ type }) => isModel(type))), ...pages],
    introspection: { __schema: { ...introspection.__schema, types: allTypes } },
  };
}
