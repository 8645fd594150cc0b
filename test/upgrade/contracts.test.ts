import { readFileSync } from "node:fs";
import { buildSchema, findBreakingChanges } from "graphql";
import { describe, expect, test } from "vitest";
import { root } from "../support/cli.ts";
import { migrationsOf, readFixture, releases } from "./fixture.ts";

/** A change is explained by an item of the changelog that has graphql's sentence for it, and goes on after that. */
function unexplainedChanges(released: string, current: string, changelog: string): string[] {
  const items = changelog.split(/\n(?=\s*- |\n|#)/).map((item) => item.replaceAll("`", "").replace(/\s+/g, " ").trim());
  return findBreakingChanges(buildSchema(released), buildSchema(current))
    .map(({ description }) => description)
    .filter((sentence) => !items.some((item) => item.includes(` ${sentence} `)));
}

describe.each(releases())("since release %s", (release) => {
  test("released migrations are unchanged, and new ones come after them", () => {
    const released = Object.entries(JSON.parse(readFixture(release, "migrations.json")));
    expect(migrationsOf(root).slice(0, released.length)).toEqual(released);
  });

  test("the schema has no breaking change that the changelog does not explain", () => {
    const [schema, changelog] = ["schema.graphql", "CHANGELOG.md"].map((name) => readFileSync(root + name, "utf8"));
    expect(
      unexplainedChanges(readFixture(release, "schema.graphql"), schema, changelog),
      "CHANGELOG.md needs an item that starts with each of these sentences, and then gives the upgrade step",
    ).toEqual([]);
  });
});

describe("the check for breaking changes", () => {
  const released = readFixture("4f45470", "schema.graphql");
  const broken = released.replace("  latestSeq: SafeInt!", "  latestSeq: SafeInt").replace("  rateMax:", "  rate:");
  const RETYPED = "ChangeConnection.latestSeq changed type from SafeInt! to SafeInt.";
  const REMOVED = "Funding.rateMax was removed.";

  test.each([
    ["no entry", "", [RETYPED, REMOVED]],
    ["a mention", "- `Funding.rateMax` is quicker to read.", [RETYPED, REMOVED]],
    ["no upgrade step", "- `Funding.rateMax` was removed.\n- Search is quicker.\n", [RETYPED, REMOVED]],
    ["an upgrade step", "- `Funding.rateMax` was\n  removed. Select `rate`.\n", [RETYPED]],
  ])("finds what is unexplained by %s", (_name, changelog, unexplained) => {
    expect(unexplainedChanges(released, broken, changelog)).toEqual(unexplained);
  });

  test("allows additions", () => {
    expect(unexplainedChanges(released, `${released} extend type Funding { note: String }`, "")).toEqual([]);
  });
});
