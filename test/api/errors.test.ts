import { expect, onTestFinished, test, vi } from "vitest";
import { follow, mirror } from "../../src/client/index.ts";
import { Follower } from "../../src/feed/read/follower.ts";
import { openSocket, send } from "../access/callers.ts";
import { memoryStore } from "../client/memory-store.ts";
import { call, startTidemark } from "../support/tidemark.ts";

async function startLogged() {
  const t = await startTidemark();
  await t.import([call("1")]);
  const log = vi.spyOn(t.server.node.log, "error").mockImplementation(() => {});
  const loggedIds = () => log.mock.calls.map(([{ errorId }]: any) => errorId);
  return { t, log, loggedIds };
}

test("a bug is INTERNAL, with an id that is in the log and nothing of its cause", async () => {
  const { t, log, loggedIds } = await startLogged();
  await t.db.query("ALTER TABLE tidemark.span RENAME content_hash TO secret_name");
  const query = `{ sync(subject: "subsidy") { digest } }`;
  const errors = [(await send(t.url, { query })).error, (await (await openSocket(t.url, {})).ask({ query })).error];
  for (const error of errors) {
    expect(error).toMatchObject({ code: "INTERNAL", message: expect.stringContaining(error.errorId) });
    expect(error.message).not.toMatch(/content_hash|secret_name/);
  }
  expect(loggedIds()).toEqual(errors.map(({ errorId }) => errorId));
  expect((log.mock.calls[0]![0] as any).err.message).toContain("content_hash");

  const failure = await mirror({ url: t.url, subject: "subsidy", store: memoryStore() }).catch((error) => error);
  expect(failure).toMatchObject({
    code: "INTERNAL",
    message: expect.stringMatching(/id \w{12}\. Gave up after 4 tries/),
  });
  expect(loggedIds()).toHaveLength(2 + 4);
});

test("follow stops after a few tries at a bug, and says so", async () => {
  const { t, loggedIds } = await startLogged();
  const next = vi.spyOn(Follower.prototype, "next").mockRejectedValue(new TypeError("a bug"));
  onTestFinished(() => next.mockRestore());
  const failure = await follow({ url: t.url })
    .next()
    .catch((error) => error);
  expect(failure).toMatchObject({ code: "INTERNAL", message: expect.stringContaining("Gave up after 4 tries") });
  expect(loggedIds()).toHaveLength(4);
  expect(failure.extensions.errorId).toBe(loggedIds()[3]);
});

test("a database that is being restored is UNAVAILABLE, and no bug", async () => {
  const { t, loggedIds } = await startLogged();
  await t.db.query("ALTER TABLE tidemark.span RENAME TO not_there_yet");
  const error = await t.failure(`{ sync(subject: "subsidy") { digest } }`);
  expect(error).toMatchObject({ code: "UNAVAILABLE", errorId: loggedIds()[0] });
});

test.each([
  ["subscription { changes @skip(if: true) { seq } }", {}],
  ["subscription ($on: Boolean!) { changes @include(if: $on) { seq } }", { on: false }],
  ["subscription ($off: Boolean = true) { ... @skip(if: $off) { changes { seq } } }", {}],
  ["subscription { ...F @include(if: false) } fragment F on Subscription { changes { seq } }", {}],
  ["subscription { changes @skip(if: true) { seq } __typename }", {}],
])("a subscription to nothing is the caller's mistake: %s", async (query, variables) => {
  const { t, log } = await startLogged();
  const { error } = await (await openSocket(t.url, {})).ask({ query, variables });
  expect(error.code).toBe("INVALID_PARAMETER");
  expect(log).not.toHaveBeenCalled();
});

test("a variable in a condition on a subscription's field is refused for what it is", async () => {
  const { t } = await startLogged();
  const query = "subscription ($on: Boolean!) { changes @include(if: $on) { seq } }";
  const { error } = await (await openSocket(t.url, {})).ask({ query, variables: { on: true } });
  expect(error).toEqual({ code: "INVALID_PARAMETER", message: expect.stringContaining("A variable cannot @skip") });
});
