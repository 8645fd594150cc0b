// What client caches must know of a server's own tables, beside what is generated from the built-in schema.
import { connections, introspection, possibleTypes, valueLists, valueTypes } from "./generated/cache-facts.ts";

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

/** A page of rows is like a page of versions. */
const asRows = (json: string) => json.replaceAll(`"${UNTYPED_ROW}Version`, `"${UNTYPED_ROW}`);
const isPage = (name: string) => isModel(name) && /(Connection|Edge)$/.test(name);

type Tables = readonly CachedTable[];

/** Copies of what holds for the untyped row's types, for each table. */
const copied = <Fact>(tables: Tables, facts: Fact[], change = (json: string) => json): Fact[] =>
  tables.flatMap(({ typeName }) =>
    JSON.parse(change(JSON.stringify(facts)).replaceAll(`"${UNTYPED_ROW}`, `"${typeName}`)),
  );

/** The fields that lead to rows, each with the type that has it. */
const linksOf = (tables: Tables) =>
  tables.flatMap(({ subject, typeName, fieldName, relations }) => [
    { type: "Tables", name: fieldName, isList: false, target: subject },
    { type: "Tables", name: `${fieldName}Collection`, isList: true, target: subject },
    ...relations.map((relation) => ({ type: typeName, ...relation })),
  ]);

export function factsWith(tables: Tables) {
  const withCopies = <Fact>(facts: Fact[], isCopied: (fact: Fact) => boolean) => [
    ...facts,
    ...copied(tables, facts.filter(isCopied)),
  ];
  const pages = linksOf(tables).flatMap(({ type, name, isList }) =>
    isList ? { type, field: name, keyArgs: ["filter", "orderBy"] } : [],
  );
  return {
    possibleTypes: Object.fromEntries(
      Object.entries(possibleTypes).map(([name, members]) => [name, withCopies(members, isModel)]),
    ),
    valueTypes: [...withCopies(valueTypes, isPage), ...copied(tables, valueTypes.filter(isPage), asRows)],
    valueLists: withCopies(valueLists, ({ type }) => isModel(type)),
    connections: [...withCopies(connections, ({ type }) => isModel(type)), ...pages],
  };
}

/** Apart from the other facts, because it is large and only Graphcache needs it. */
export function introspectionWith(tables: Tables): typeof introspection {
  const added = new Map<string, { name: string; type: object; args: [] }[]>();
  const add = (type: string, name: string, reference: object) =>
    added.set(type, [...(added.get(type) ?? []), { name, type: reference, args: [] }]);
  for (const { typeName, columns } of tables) {
    for (const { name } of columns) {
      for (const type of [typeName, `${typeName}Version`]) add(type, name, { kind: "SCALAR", name: "Any" });
    }
  }
  for (const { type, name, isList, target } of linksOf(tables)) {
    const row = tables.find((table) => table.subject === target)?.typeName;
    add(type, name, { kind: "OBJECT", name: isList ? `${row}Connection` : row });
  }

  const { types } = introspection.__schema;
  const copiesOf = <Type extends { name: string }>(all: Type[]) =>
    copied(
      tables,
      all.filter(({ name }) => isModel(name)),
    );
  const pages = types.filter(({ name }) => isPage(name)).map((type) => ({ ...type, interfaces: [] }));
  const all: typeof types = [...types, ...copiesOf(types), ...copied(tables, pages, asRows)];
  const completed = all.map((type) => {
    if (type.kind !== "UNION")
      return { ...type, fields: [...(type.fields as object[]), ...(added.get(type.name) ?? [])] };
    const members = type.possibleTypes as { name: string }[];
    return { ...type, possibleTypes: [...members, ...copiesOf(members)] };
  });
  return { __schema: { ...introspection.__schema, types: completed } };
}
