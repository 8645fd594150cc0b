import { type GraphQLObjectType, type GraphQLSchema, getNamedType, isLeafType, isObjectType } from "graphql";

const MOST_COLUMNS = 8;

/** It names no table, since whoever opens the page may not know of the private ones. */
export const FIND_TABLES = `query Tables {
  # Lists your own tables, once you have run: tidemark track TABLE
  # For private ones, put {"authorization": "Bearer <admin key>"} under Headers.
  __type(name: "Tables") { fields { name } }
}
`;

/** A row's own fields, without those that every row has. */
const ownFieldsOf = (type: GraphQLObjectType) =>
  Object.values(type.getFields()).filter(
    ({ name }) => !type.getInterfaces().some((shared) => name in shared.getFields()),
  );

function objectTypeOf(parent: GraphQLObjectType | null | undefined, field: string): GraphQLObjectType | undefined {
  const type = getNamedType(parent?.getFields()[field]?.type);
  return isObjectType(type) ? type : undefined;
}

const columnsOf = (row: GraphQLObjectType, most: number) =>
  ownFieldsOf(row)
    .filter(({ type }) => isLeafType(getNamedType(type)))
    .slice(0, most)
    .map(({ name }) => name);

/** The selection of the row's first relation, if it has one. */
function relationOf(row: GraphQLObjectType): string[] {
  const selections = ownFieldsOf(row).flatMap(({ name }) => {
    const target = objectTypeOf(row, name);
    const item = target && "pageInfo" in target.getFields() && objectTypeOf(target, "nodes");
    if (item) return `${name}(first: 3) { nodes { ${columnsOf(item, 3).join(" ")} } }`;
    return target ? `${name} { ${columnsOf(target, 3).join(" ")} }` : [];
  });
  return selections.slice(0, 1);
}

/** A query for the first rows of a tracked table, preferably one with a relation. Undefined if the schema has none. */
export function tablesExample(schema: GraphQLSchema): string | undefined {
  const tables = objectTypeOf(schema.getQueryType(), "tables");
  const pages = Object.keys(tables?.getFields() ?? {}).flatMap((name) => {
    const row = name.endsWith("Collection") && objectTypeOf(objectTypeOf(tables, name), "nodes");
    return row ? { name, row } : [];
  });
  const page = pages.find(({ row }) => relationOf(row).length) ?? pages[0];
  if (!page) return undefined;
  return `query Tables {
  # For the same at a past instant, write tables(at: "2026-03-01T12:00:00Z").
  tables {
    ${page.name}(first: 10) {
      nodes {
        ${["id", ...columnsOf(page.row, MOST_COLUMNS), ...relationOf(page.row)].join("\n        ")}
      }
    }
  }
}
`;
}
