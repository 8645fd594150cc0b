import { afterAll, beforeAll, expect, test } from "vitest";
import { call, openTidemark, type Tidemark } from "../support/tidemark.ts";

const CODES = {
  works: "45000000",
  roads: "45233120-6",
  sites: "45100000",
  office: "30000000",
  pcs: "30200000",
  ore: "34000000",
};

let tidemark: Tidemark;
beforeAll(async () => {
  tidemark = await openTidemark();
  const notices = Object.entries({ ...CODES, odd: "other" }).map(([id, code]) => call(id, { topics: [code] }));
  await tidemark.import(notices, { subject: "notice" });
  await tidemark.import([call("grant", { topics: ["45233120"] })], { source: "grants" });
});
afterAll(() => tidemark.close());

test.each([
  ["45", "roads sites works"],
  ["45000000", "roads sites works"],
  ["45000000-7", "roads sites works"],
  ["45200000", "roads"],
  ["4523312", "roads"],
  ["45233121", ""],
  ["30000000", "office pcs"],
  ["4", ""],
  ["other", "odd"],
  ["oth", ""],
])("topic %s selects %j in search, sync, catalogueAsOf and the feed", async (topic, expected) => {
  const { subsidies, ...lists } = await tidemark.query(
    `query ($topics: [String!], $at: DateTime!) {
      subsidies(filter: { topics: $topics }) { totalCount }
      notices(filter: { topics: $topics }) { nodes { subjectId: id } }
      sync(subject: "notice", filter: { topics: $topics }) { nodes { ... on Version { subjectId } } }
      catalogueAsOf(subject: "notice", at: $at, filter: { topics: $topics }) { nodes { subjectId } }
      changes(filter: { topics: $topics }) { nodes { subjectId } }
    }`,
    { topics: [topic], at: new Date().toISOString() },
  );
  for (const { nodes } of Object.values<any>(lists)) {
    expect(
      nodes
        .map(({ subjectId }: any) => subjectId.slice(5))
        .sort()
        .join(" "),
    ).toBe(expected);
  }
  expect(subsidies.totalCount).toBe(0);
});
