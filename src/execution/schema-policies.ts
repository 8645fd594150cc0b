import {
  type GraphQLField,
  type GraphQLNamedType,
  type GraphQLSchema,
  isInterfaceType,
  isObjectType,
  SchemaMetaFieldDef,
  TypeMetaFieldDef,
} from "graphql";
import { type FieldPolicy, policyOf } from "../graphql/policy.ts";

/** About how long introspection's lists are. */
const INTROSPECTION_SIZES = new Map(Object.entries({ types: 80, fields: 10, args: 2, inputFields: 2 }));

/** The engine reads these of every document. */
const ALWAYS_LOADED = ["id", "status"];

export interface DeclaredField {
  field: GraphQLField<unknown, unknown>;
  /** One for each object type that can give the field, since each may declare another. */
  policies: FieldPolicy[];
}

/** The policies of a schema's fields, as an operation meets them. */
export class SchemaPolicies {
  readonly schema: GraphQLSchema;
  readonly #parts: string[];

  constructor(schema: GraphQLSchema) {
    this.schema = schema;
    const fields = Object.values(schema.getTypeMap())
      .filter(isObjectType)
      .flatMap((type) => Object.values(type.getFields()));
    const parts = new Set(fields.flatMap((field) => policyOf(field).parts ?? []));
    this.#parts = [...parts].filter((part) => !ALWAYS_LOADED.includes(part));
  }

  /** Undefined for `__typename`, and for a name that the schema lacks, which validation will report. */
  find(type: GraphQLNamedType | undefined, name: string): DeclaredField | undefined {
    if (name === "__schema" || name === "__type") {
      return { field: name === "__type" ? TypeMetaFieldDef : SchemaMetaFieldDef, policies: [{ cost: 1, parts: [] }] };
    }
    if (!isObjectType(type) && !isInterfaceType(type)) return undefined;
    const field = type.getFields()[name];
    if (!field) return undefined;
    if (type.name.startsWith("__")) {
      const { cost } = policyOf(field);
      const size = INTROSPECTION_SIZES.get(name);
      return {
        field,
        policies: [size ? { itemCost: cost as number, listSize: () => size, parts: [] } : { cost, parts: [] }],
      };
    }
    const givers = isObjectType(type) ? [type] : this.schema.getPossibleTypes(type);
    return { field, policies: givers.map((giver) => policyOf(giver.getFields()[name] as typeof field)) };
  }

  /** What documents can do without if only some parts are read, as a Postgres array. */
  unreadParts(read: Set<string>): string {
    return `{${this.#parts.filter((part) => !read.has(part)).map((part) => JSON.stringify(part))}}`;
  }
}
