import {
  type GraphQLField,
  type GraphQLOutputType,
  type GraphQLSchema,
  getNamedType,
  getNullableType,
  isAbstractType,
  isCompositeType,
  isInterfaceType,
  isIntrospectionType,
  isListType,
  isNonNullType,
  isObjectType,
  isUnionType,
} from "graphql";

/** What tells an object without an id from the others in its list. Null if only a mutation gives it, once. */
const ITEM_KEYS: Record<string, string | null> = {
  Correction: "field",
  EditedField: null,
  FieldChange: "field",
  RelatedNotice: "noticeId",
  RevertedRecord: "subjectId",
  Rule: "key",
  ServedColumn: "name",
  StatusCount: "value",
  TrackedColumn: "name",
  TrackedRelation: "name",
  TrackedTable: "subject",
  ValueCount: "value",
  WebhookAttempt: "number",
};

const PAGE_ARGUMENTS = ["first", "after", "last", "before"];

const isConnection = (type: unknown) => isObjectType(type) && "pageInfo" in type.getFields();
const hasId = (type: unknown) => isObjectType(type) && "id" in type.getFields();

function itemKeyOf({ type }: GraphQLField<unknown, unknown>): string | undefined {
  const item = getNamedType(type);
  if (!isListType(getNullableType(type)) || !isObjectType(item) || hasId(item)) return undefined;
  const key = ITEM_KEYS[item.name];
  if (key === null) return undefined;
  if (key && key in item.getFields()) return key;
  throw new Error(`${item.name} is in a list and has no id. Name the field that identifies it in ITEM_KEYS.`);
}

/** Graphcache reads only whether a field may be null, and which composite type it gives. */
function referenceTo(type: GraphQLOutputType): object {
  if (isNonNullType(type)) return { kind: "NON_NULL", ofType: referenceTo(type.ofType) };
  if (isListType(type)) return { kind: "LIST", ofType: referenceTo(type.ofType) };
  return isCompositeType(type) ? { kind: kindOf(type), name: type.name } : { kind: "SCALAR", name: "Any" };
}

const kindOf = (type: unknown) => (isObjectType(type) ? "OBJECT" : isInterfaceType(type) ? "INTERFACE" : "UNION");

/** The source of a module with what client caches must know of a schema. */
export function cacheFactsModule(schema: GraphQLSchema): string {
  const types = Object.values(schema.getTypeMap()).filter((type) => !isIntrospectionType(type));
  const [queryType, mutationType, subscriptionType] = [
    schema.getQueryType(),
    schema.getMutationType(),
    schema.getSubscriptionType(),
  ];
  const objects = types.filter(isObjectType);
  const fields = objects.flatMap((type) => Object.values(type.getFields()).map((field) => ({ type, field })));

  const possibleTypes = Object.fromEntries(
    types.filter(isAbstractType).map((type) => [type.name, schema.getPossibleTypes(type).map(String)]),
  );
  const valueTypes = objects
    .filter((type) => !hasId(type) && ![queryType, mutationType, subscriptionType].includes(type))
    .map(String);
  const connections = fields
    .filter(({ field }) => isConnection(getNamedType(field.type)))
    .map(({ type, field }) => ({
      type: type.name,
      field: field.name,
      keyArgs: field.args.map(({ name }) => name).filter((name) => !PAGE_ARGUMENTS.includes(name)),
    }));
  const valueLists = fields.flatMap(({ type, field }) => {
    const key = isConnection(type) ? undefined : itemKeyOf(field);
    return key ? { type: type.name, field: field.name, key } : [];
  });
  const introspected = types.filter(isCompositeType).map((type) => ({
    kind: kindOf(type),
    name: type.name,
    ...(isUnionType(type)
      ? { possibleTypes: type.getTypes().map(referenceTo) }
      : {
          interfaces: type.getInterfaces().map(referenceTo),
          fields: Object.values(type.getFields()).map(({ name, type }) => ({
            name,
            type: referenceTo(type),
            args: [],
          })),
        }),
  }));
  const [query, mutation, subscription] = [queryType, mutationType, subscriptionType].map((type) => ({
    name: type?.name,
  }));
  const introspection = {
    __schema: { queryType: query, mutationType: mutation, subscriptionType: subscription, types: introspected },
  };

  return [
    `export const possibleTypes: Record<string, string[]> = ${JSON.stringify(possibleTypes)};`,
    `export const valueTypes = ${JSON.stringify(valueTypes)};`,
    `export const connections = ${JSON.stringify(connections)};`,
    `export const valueLists = ${JSON.stringify(valueLists)};`,
    "type Named = { kind?: string; name: string };",
    "type Roots = Record<'queryType' | 'mutationType' | 'subscriptionType', Named>;",
    "type Introspection = { __schema: Roots & { types: (Required<Named> & Record<string, unknown>)[] } };",
    `export const introspection: Introspection = ${JSON.stringify(introspection)};`,
    "",
  ].join("\n");
}
