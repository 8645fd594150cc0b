import {
  type GraphQLField,
  type GraphQLNamedType,
  type GraphQLSchema,
  getNamedType,
  isAbstractType,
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
  /** Whether each of those narrows the field's type to an object type. */
  isNarrowed?: boolean;
}

/** The interfaces that each tracked table has a type of. */
const OF_ROWS = /^Row(Version(Connection|Edge)?)?$/;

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
    const given = givers.map((giver) => giver.getFields()[name] as typeof field);
    return {
      field,
      policies: given.map(policyOf),
      isNarrowed: given.every((own) => isObjectType(getNamedType(own.type))),
    };
  }

  /** How many object types a type can be. As `kinds`, all tables' count as one, so that tracking more refuses no query. */
  countOf(type: GraphQLNamedType | undefined): { types: number; kinds: number } {
    if (!isAbstractType(type)) return { types: 1, kinds: 1 };
    const all = this.schema.getPossibleTypes(type);
    const rows = all.filter((one) => one.getInterfaces().some(({ name }) => OF_ROWS.test(name))).length;
    return { types: all.length, kinds: all.length - Math.max(0, rows - 1) };
  }

  /** What documents can do without if only some parts are read, as a Postgres array. */
  unreadParts(read: Set<string>): string {
    return `{${this.#parts.filter((part) => !read.has(part)).map((part) => JSON.stringify(part))}}`;
  }
}
