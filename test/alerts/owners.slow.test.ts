import { SignJWT } from "jose";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { revokeKey } from "../../src/access/keys.ts";
import { setPlan } from "../../src/access/plans.ts";
import { moveOwner, pruneOwners } from "../../src/alerts/owners.ts";
import { keyOn, send } from "../access/callers.ts";
import { apiAt, eventually, openTidemark, type Tidemark } from "../support/tidemark.ts";
import { FOLLOW, pageQuery, SAVE, save, titled } from "./searches.ts";

const SECRET = "an-invented-secret-for-the-tests-only";
const LIST = "{ viewer { savedSearchLimit savedSearches { id name q filter isPaused } } }";

let t: Tidemark;
beforeAll(async () => {
  t = await openTidemark({
    env: { TIDEMARK_JWT_SECRET: SECRET, TIDEMARK_ANONYMOUS_PLAN: "free" },
    authenticate: ({ headers }) => {
      const id = headers.get("x-user");
      return id ? { id, plan: "pro", claims: { tenant: "acme" } } : null;
    },
  });
});
afterAll(() => t.close());

async function userWith(sub: string, plan: string, ageSeconds = 0) {
  const token = new SignJWT({ sub, plan }).setProtectedHeader({ alg: "HS256" }).setExpirationTime("1h");
  return apiAt(t.url, await token.setIssuedAt(Date.now() / 1000 - ageSeconds).sign(Buffer.from(SECRET)));
}

const callerOf = (account: string) => t.server.node.alerts.owners.callerOf(account);

test("nobody but its owner can see or change a search, not even an admin", async () => {
  const owner = await keyOn(t, "pro");
  const filter = { statuses: ["OPEN"], regions: ["FR1"], closesAfter: "2031-01-01T00:00:00.000Z" };
  const { id, start } = await save(owner, { q: " solar ", filter: { ...filter, topics: [] } });
  for (const other of [t, t.admin, await keyOn(t, "pro"), await userWith(owner.id, "pro")]) {
    expect((await other.query(LIST)).viewer.savedSearches).toEqual([]);
    expect(await other.query(pageQuery(), { id })).toEqual({ savedSearch: null });
    for (const field of [`deleteSavedSearch(id: "${id}")`, `renameSavedSearch(id: "${id}", name: "x") { id }`]) {
      expect((await other.failure(`mutation { ${field} }`)).message).toContain("no such saved search");
    }
    const socket = other.overSocket(FOLLOW, { id, after: start });
    await eventually(() => expect(socket.errors[0]?.message).toContain("no such saved search"));
    await socket.close();
  }
  await owner.query(`mutation { renameSavedSearch(id: "${id}", name: "Roofs") { name } }`);
  expect((await owner.query(LIST)).viewer).toEqual({
    savedSearchLimit: 1000,
    savedSearches: [{ id, name: "Roofs", q: "solar", filter, isPaused: false }],
  });
});

test("an anonymous caller can save nothing", async () => {
  expect((await t.query(LIST)).viewer.savedSearchLimit).toBe(0);
  expect((await t.failure(SAVE)).code).toBe("UNAUTHENTICATED");
});

test("requests at once cannot pass the allowance", async () => {
  const owner = await keyOn(t, "free");
  const replies = await Promise.all(Array.from({ length: 8 }, () => owner.post(SAVE)));
  const codes = replies.map(({ errors }) => errors?.[0].extensions.code ?? "saved");
  expect(codes.sort()).toEqual([...Array(5).fill("FORBIDDEN"), ...Array(3).fill("saved")]);
});

test("a smaller plan pauses the newest searches, which lose no match", async () => {
  const owner = await keyOn(t, { savedSearches: 2 });
  const [older, newer] = [await save(owner, { q: "kelp" }), await save(owner, { q: "kelp" })];
  const socket = owner.overSocket(FOLLOW, { id: newer.id });
  onTestFinished(socket.close);
  await setPlan(t.db, owner.plan, { savedSearches: 1 });
  await eventually(async () =>
    expect((await owner.query(LIST)).viewer.savedSearches).toMatchObject([{ isPaused: false }, { isPaused: true }]),
  );
  await t.import([titled("a", "kelp")], { source: "kelp" });
  expect(await older.briefs()).toEqual(["ENTERED kelp:a"]);
  expect((await owner.failure(pageQuery(), { id: newer.id })).code).toBe("FORBIDDEN");
  await eventually(async () => {
    await t.import([titled("a", `kelp ${Date.now()}`)], { source: "kelp" });
    expect(socket.errors[0]?.extensions.code).toBe("FORBIDDEN");
  });
  await owner.query(`mutation { deleteSavedSearch(id: "${older.id}") }`);
  expect((await newer.briefs())[0]).toBe("ENTERED kelp:a");
});

test("a user is one owner by token or by authenticate, with the plan that they last showed", async () => {
  const { id } = await save(await userWith("ada", "developer", 100));
  expect(await callerOf("user:ada")).toMatchObject({ id: "ada", plan: "developer", isAdmin: false });
  const { data } = await send(t.url, { query: LIST }, { "x-user": "ada" });
  expect(data.viewer.savedSearches).toMatchObject([{ id }]);
  await eventually(async () =>
    expect(await callerOf("user:ada")).toMatchObject({ plan: "pro", claims: { tenant: "acme" } }),
  );
  await t.admin.query(`mutation { setOwnerPlan(owner: "user:ada", plan: "free") }`);
  await (await userWith("ada", "pro", 50)).query(LIST);
  await t.server.node.alerts.owners.save();
  expect(await t.db.prisma.owner.findUnique({ where: { account: "user:ada" } })).toMatchObject({ planName: "free" });
  await t.admin.query(`mutation { deleteOwner(owner: "user:ada") }`);
  expect(await t.db.prisma.savedSearch.count({ where: { id } })).toBe(0);
  await eventually(() => expect(callerOf("user:ada")).rejects.toThrow("deleted"));
});

test("an older token that follows a newer one at once does not undo it", async () => {
  const [older, newer] = [await userWith("bo", "pro", 100), await userWith("bo", "free", 10)];
  await save(older);
  for (const user of [newer, older]) await user.query(LIST);
  await t.server.node.alerts.owners.save();
  expect(await t.db.prisma.owner.findUnique({ where: { account: "user:bo" } })).toMatchObject({ planName: "free" });
});

test("searches can be moved to a key that has deleted its own, and to none that still has one", async () => {
  const [old, next] = [await keyOn(t, "pro"), await keyOn(t, "pro")];
  const [moved, tried] = [await save(old), await save(next)];
  const move = () => moveOwner(t.db, `key:${old.id}`, next.id);
  await expect(move()).rejects.toThrow("has saved searches or webhooks");
  await next.query(`mutation { deleteSavedSearch(id: "${tried.id}") }`);
  await move();
  expect((await next.query(LIST)).viewer.savedSearches).toMatchObject([{ id: moved.id }]);
});

test("a revoked key's searches can be moved to a new key, and are otherwise deleted after 30 days", async () => {
  const [old, lost, next] = [await keyOn(t, "pro"), await keyOn(t, "pro"), await keyOn(t, "pro")];
  const [search, forgotten] = [await save(old, { q: "reed" }), await save(lost)];
  for (const { id } of [old, lost]) await revokeKey(t.db, id);
  await expect(callerOf(`key:${old.id}`)).rejects.toMatchObject({ code: "UNAUTHENTICATED" });
  await t.import([titled("a", "reed")], { source: "reed" });
  const listed = await t.cli("searches", "list", "--json", "--owner", `key:${old.id}`);
  expect(JSON.parse(listed.stdout)).toMatchObject([{ id: search.id, state: "no access", q: "reed" }]);
  await pruneOwners(t.db);
  expect((await t.cli("searches", "move", `key:${old.id}`, next.id)).code).toBe(0);
  expect((await search.page({ after: search.start }, undefined, next)).nodes).toHaveLength(1);
  await t.db.query("UPDATE tidemark.api_key SET revoked_at = revoked_at - interval '31 days'");
  await pruneOwners(t.db);
  const left = await t.db.prisma.savedSearch.findMany({ where: { id: { in: [search.id, forgotten.id] } } });
  expect(left).toMatchObject([{ id: search.id }]);
});

test("the commands rename and delete anyone's search", async () => {
  const { id } = await save(t.admin);
  await t.cli("searches", "rename", id, "Harbours");
  expect((await t.cli("searches", "list")).stdout).toMatch(new RegExp(`${id} +admin +Harbours +active`));
  expect((await t.cli("searches", "delete", id)).code).toBe(0);
  expect(await t.cli("searches", "delete", id)).toMatchObject({ code: 1, stderr: expect.stringContaining("no such") });
});
