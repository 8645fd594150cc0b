import { expect, test } from "vitest";
import { useCatalogue } from "./catalogue.ts";
import { release } from "./upstream.ts";

const fresh = useCatalogue();

const RELEASES = {
  tender: { tag: ["tender"], tender: { title: "Road salt", status: "active" } },
  dated: { tag: ["tender"], tender: { title: "Road salt", tenderPeriod: { endDate: "2099-06-01T12:00:00Z" } } },
  cancellation: { tag: ["tenderCancellation"] },
  award: { tag: ["award"], awards: [{ status: "active" }] },
  update: { tag: ["tenderUpdate"], tender: { title: "Road salt" } },
  active: { tag: ["tenderUpdate"], tender: { status: "active" } },
  complete: { tag: ["tenderUpdate"], tender: { status: "complete" } },
};

const ordersOf = <Item>(items: Item[]): Item[][] =>
  items.length < 2
    ? [items]
    : items.flatMap((first, at) => ordersOf(items.toSpliced(at, 1)).map((rest) => [first, ...rest]));

test.each<[(keyof typeof RELEASES)[], string]>([
  [["award", "active"], "open"],
  [["tender", "complete"], "closed"],
  [["award", "update"], "closed"],
  [["dated", "cancellation", "update"], "cancelled"],
  [["tender", "update", "award"], "closed"],
  [["complete", "active", "update"], "open"],
  [["tender", "award", "update"], "closed"],
])("the releases %j leave a process %s, in whatever order they are read", async (names, status) => {
  const dayOf = (index: number) => new Date(Date.now() - (10 - index) * 86_400_000).toISOString();
  const releases = names.map((name, index) => release("ocds-x-1", dayOf(index), RELEASES[name]));
  for (const order of ordersOf(releases)) {
    const { save, records } = fresh("ocds");
    for (const each of order) await save({ releases: [each] });
    const read = order.map((each) => names[releases.indexOf(each)]);
    expect((await records())["ocds-x-1"].status, read.join()).toBe(status);
    for (const again of [...order.map((each) => [each]), order]) {
      expect(await save({ releases: again })).toMatchObject({ updated: 0 });
    }
  }
});
