import { type GraphQLField, type GraphQLObjectType, getNamedType, isObjectType } from "graphql";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createSchema } from "../../src/graphql/schema.ts";
import { call, openTidemark, type Tidemark } from "../support/tidemark.ts";

const schema = createSchema();

/** Invented, with every part filled, and each but the dates different in every version. */
const shared = (n: number) => ({
  titles: { en: `Title ${n}` },
  descriptions: { en: `Description ${n}` },
  issuer: `Issuer ${n}`,
  regions: [`region-${n}`],
  topics: [`topic-${n}`],
  url: `https://calls.example/${n}`,
  application_window: { opens_at: "2001-01-01", closes_at: "2099-01-01" },
  provenance: { content_hash: `hash-${n}` },
});
const OWN = {
  subsidy: (n: number) => ({
    instrument_type: `kind-${n}`,
    funding: { amount_max: n, currency: "EUR" },
    eligibility: { rules: [{ id: "age", text: `Rule ${n}` }] },
  }),
  notice: (n: number) => ({
    notice_type: `type-${n}`,
    contract_nature: `nature-${n}`,
    published_at: "2001-01-01",
    estimated_value: { amount: n, currency: "EUR" },
    related_ids: [`other:${n}`],
  }),
};
const ARGUMENTS: Record<string, string> = {
  diff: "(from: 1, to: 2)",
  atVersion: "(version: 1)",
  asOf: '(at: "2099-01-01")',
};

let t: Tidemark;
beforeAll(async () => {
  t = await openTidemark();
  for (const [subject, own] of Object.entries(OWN)) {
    for (const n of [1, 2]) await t.import([call("a", { ...shared(n), ...own(n) })], { subject, source: subject });
  }
});
afterAll(() => t.close());

const fieldsOf = (name: string) => Object.values((schema.getType(name) as GraphQLObjectType).getFields());

/** A field with the plain fields of its type. Those that read a document themselves would hide its fault. */
function selectionOf(field: GraphQLField<unknown, unknown>): string {
  const type = getNamedType(field.type);
  if (!isObjectType(type)) return field.name;
  const inner = /Version|^(Subsidy|Notice)$/.test(type.name) ? ["__typename"] : fieldsOf(type.name).map(selectionOf);
  return `${field.name}${ARGUMENTS[field.name] ?? ""} { ${inner.join(" ")} }`;
}

test.each([
  ["subsidy", "Subsidy"],
  ["notice", "Notice"],
])("each field of a %s and of its version gives alone what it gives from the whole document", async (subject, type) => {
  const selections = [
    ...fieldsOf(type).map(selectionOf),
    ...fieldsOf(`${type}Version`).map((field) => `atVersion(version: 2) { ${selectionOf(field)} }`),
  ];
  for (const selection of selections) {
    const record = `${subject}(id: "${subject}:a")`;
    const { alone } = await t.admin.query(`{ alone: ${record} { ${selection} } }`);
    const { whole } = await t.admin.query(
      `{ whole: ${record} { ${selection} first: atVersion(version: 1) { document } } }`,
    );
    expect({ ...alone, first: whole.first }, selection).toEqual(whole);
  }
});

test("a part that no field reads is not loaded", async () => {
  const last = await t.server.node.readStates.latest.versions.without("{descriptions,funding}").last("subsidy:a");
  expect(Object.keys(last?.document ?? {})).not.toContain("descriptions");
  expect(last?.document).toMatchObject({ issuer: "Issuer 2", status: "open" });
});
