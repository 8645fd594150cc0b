import { expect, onTestFinished, test, vi } from "vitest";
import WebSocket from "ws";
import { call, eventually, startTidemark } from "../support/tidemark.ts";
import { loadModule } from "./project.ts";

const numbered = (n: number, amount = n) =>
  call(`c${n}`, { funding: { amount_max: amount }, application_window: { closes_at: `${2100 + n}-01-01` } });
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

test.each([
  ["Apollo", "apollo.js"],
  ["urql", "urql.js"],
  ["Relay", "calls.js"],
])("the recipe for %s pages a list, changes a card on an event, and refetches", async (_library, file) => {
  const t = await startTidemark();
  await t.import(upTo(45).map((n) => numbered(n)));
  const { showCalls } = await loadModule(file);
  const complaints = (["warn", "error"] as const).map((level) => vi.spyOn(console, level));
  const requests = vi.spyOn(globalThis, "fetch");
  vi.stubGlobal("WebSocket", WebSocket);
  onTestFinished(() => void vi.restoreAllMocks().unstubAllGlobals());
  let shown: any;
  const screen = showCalls(t.url, (list: unknown) => {
    shown = list;
  });
  onTestFinished(screen.stop);
  const amounts = () => shown.edges.map(({ node }: any) => node.funding.amountMax);

  await eventually(() => expect(amounts()).toEqual(upTo(20)));
  for (const count of [40, 45]) {
    await screen.more(shown.pageInfo.endCursor);
    await eventually(() => expect(amounts()).toEqual(upTo(count)));
  }
  expect(shown.pageInfo.hasNextPage).toBe(false);

  await eventually(() => expect(t.server.node.readStates.watcherCount).toBe(1));
  await t.import([call("n")], { source: "tenders", subject: "notice" });
  await t.import([{ ...numbered(30, 999), status: "cancelled" }]);
  await eventually(() => expect(amounts()).toEqual(upTo(45).with(29, 999)));
  expect(shown.edges[29].node).toMatchObject({ id: "test:c30", title: "Call c30", status: "CANCELLED" });
  expect(requests).toHaveBeenCalledTimes(3);

  await t.import([numbered(0)]);
  await screen.refetch();
  await eventually(() => expect(amounts().slice(0, 20)).toEqual([0, ...upTo(19)]));
  expect(new Set(amounts()).size).toBe(amounts().length);
  for (const complaint of complaints) expect(complaint.mock.calls).toEqual([]);
});
