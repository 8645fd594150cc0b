import { afterAll, expect, test } from "vitest";
import { eventually } from "../support/api.ts";
import { customer, EMAIL, linkIn, openMailing, reach, watch } from "./setup.ts";

const { t, smtp, close } = await openMailing();
afterAll(close);

const open = (url: string, init?: RequestInit) => fetch(reach(t, url), { redirect: "manual", ...init });
const oneClick = { method: "POST", body: new URLSearchParams({ "List-Unsubscribe": "One-Click" }) };

test.concurrent("a recipient confirms first and unsubscribes in one click, and a GET does neither", async () => {
  const to = "ada@example.org";
  const search = await watch(t, await customer(t));
  expect(await search.email({ to, every: "week" })).toMatchObject({ status: "UNCONFIRMED" });
  const confirmUrl = linkIn(await smtp.nth(to, 1), "confirm");
  await search.write({ early: {} });
  for (const method of ["GET", "HEAD"]) expect((await open(confirmUrl, { method })).status).toBe(200);
  await search.flush();
  expect(await search.state()).toMatchObject({ status: "UNCONFIRMED" });

  expect(await (await open(confirmUrl, { method: "POST" })).text()).toContain("You are subscribed");
  await search.flush();
  const mail = await smtp.nth(to, 2);
  expect(mail.text).toContain("Call early");
  const unsubscribeUrl = linkIn(mail, "unsubscribe");
  expect(mail.header("list-unsubscribe")).toBe(`<${unsubscribeUrl}>`);
  expect(mail.header("list-unsubscribe-post")).toBe("List-Unsubscribe=One-Click");
  await open(unsubscribeUrl);
  expect(await search.email({ to, every: "day" })).toMatchObject({ status: "ACTIVE", every: "day" });

  expect((await open(unsubscribeUrl, oneClick)).status).toBe(200);
  await open(confirmUrl, { method: "POST" });
  expect(await search.email({ every: "week" })).toMatchObject({ status: "UNSUBSCRIBED", nextAt: null });
});

test.concurrent("a new address confirms anew, and the links of the old one do nothing", async () => {
  const search = await watch(t, await customer(t));
  await search.email({ to: "own@example.org" });
  const first = await smtp.nth("own@example.org", 1);
  await search.email({ to: "other@example.org" });
  for (const kind of ["confirm", "unsubscribe"]) expect((await open(linkIn(first, kind), oneClick)).status).toBe(404);

  const confirmUrl = linkIn(await smtp.nth("other@example.org", 1), "confirm");
  const expire =
    "UPDATE tidemark.search_mail SET confirm_by = now() WHERE search_id = $1 AND due_at IS NULL RETURNING 1";
  await eventually(async () => expect(await t.db.query(expire, [search.id])).toHaveLength(1));
  expect((await open(confirmUrl, oneClick)).status).toBe(404);
  expect(await search.state()).toMatchObject({ to: "other@example.org", status: "UNCONFIRMED" });
});

test.concurrent("an admin cannot subscribe an address again that has unsubscribed", async () => {
  const to = "left@example.org";
  const search = await watch(t);
  await search.email({ to });
  await search.write({ one: {} });
  await search.flush();
  await open(linkIn(await smtp.nth(to, 1), "unsubscribe"), oneClick);
  for (let times = 0; times < 2; times++) expect(await search.email({ to })).toMatchObject({ status: "UNCONFIRMED" });
});

test.concurrent("an address gets three unanswered confirmations a day, whoever asks and however it is spelt", async () => {
  const spellings = ["bo@example.org", "Bo@EXAMPLE.org", "bo+1@example.org", "b.o@example.org", "bo+2@example.org"];
  const asked = await Promise.all(
    spellings.map(async (to) => {
      const api = await customer(t);
      const { id } = await watch(t, api);
      const { errors } = await api.post(EMAIL, { id, to });
      await api.query("mutation ($id: ID!) { deleteSavedSearch(id: $id) }", { id });
      return errors?.[0].extensions.code ?? "asked";
    }),
  );
  expect(asked.sort()).toEqual(["RATE_LIMITED", "RATE_LIMITED", "asked", "asked", "asked"]);
});

test.concurrent("whoever answers can subscribe to more searches than that", async () => {
  const [api, to] = [await customer(t), "keen@example.org"];
  for (let count = 1; count <= 4; count++) {
    const search = await watch(t, api);
    await search.email({ to });
    await open(linkIn(await smtp.nth(to, count), "confirm"), oneClick);
    expect(await search.state()).toMatchObject({ status: "ACTIVE" });
  }
});

test.concurrent("one owner has twenty unanswered confirmations a day", async () => {
  const api = await customer(t);
  const { id, email, state } = await watch(t, api);
  for (let count = 0; count < 20; count++) await email({ to: `n${count}@example.org` });
  expect(await api.failure(EMAIL, { id, to: "n20@example.org" })).toMatchObject({ code: "RATE_LIMITED" });
  expect(await state()).toMatchObject({ to: "n19@example.org" });
});

test.concurrent("only its owner can set, stop or renew what a search sends", async () => {
  const [owner, other] = [await customer(t), await customer(t)];
  const { id, email, state } = await watch(t, owner);
  await email({ to: "mine@example.org" });
  const stop = "mutation ($id: ID!) { stopSavedSearchMail(id: $id) { mail { to } } }";
  for (const mutation of [EMAIL, stop, "mutation ($id: ID!) { renewSavedSearchUrls(id: $id) { feedUrl } }"])
    expect(await other.failure(mutation, { id, to: "x@example.org" })).toMatchObject({ code: "INVALID_PARAMETER" });
  expect(await state()).toMatchObject({ to: "mine@example.org" });
  expect(await owner.query(stop, { id })).toEqual({ stopSavedSearchMail: { mail: null } });
  await email({ to: "mine@example.org" });
  expect(await email({ to: null })).toBeNull();
});
