import { once } from "node:events";
import type { AddressInfo } from "node:net";
import express from "express";
import { expect, onTestFinished, test } from "vitest";
import { createTidemark } from "../../src/server/tidemark.ts";
import { serveCli } from "../support/cli.ts";
import { ADMIN_KEY, apiAt, startTidemark } from "../support/tidemark.ts";
import { EMAIL, linkIn, PUBLIC_URL, watch } from "./setup.ts";
import { openSmtp } from "./smtp.ts";

/** A server without SMTP, and an SMTP server for the nodes that a test adds. */
async function start() {
  const smtp = await openSmtp();
  onTestFinished(smtp.close);
  return { smtp, t: await startTidemark() };
}

test("the commands set, list and stop a mail, and a node that is killed while it sends loses nothing", async () => {
  const { t, smtp } = await start();
  const [search, to] = [await watch(t), "ada@example.org"];
  expect((await t.admin.failure(EMAIL, { id: search.id, to })).message).toContain("TIDEMARK_SMTP_URL is not set");
  expect((await t.cli("mail", "set", search.id, "--to", to, "--every", "week")).stdout).toContain(`${to} is active`);
  await search.write({ first: {} });

  const env = { ...t.env, TIDEMARK_SMTP_URL: smtp.url, TIDEMARK_PUBLIC_URL: PUBLIC_URL };
  const node = await serveCli(env);
  onTestFinished(() => void node.child.kill("SIGKILL"));
  smtp.faults.beforeAnswer = async () => void (await node.stop("SIGKILL"));
  await t.cli("mail", "send", search.id);
  const first = await smtp.nth(to, 1);
  await node.stop("SIGKILL");
  smtp.faults.beforeAnswer = undefined;
  await t.db.query("UPDATE tidemark.lease SET expires_at = now() WHERE name = 'mail'");
  await startTidemark({ env });
  expect((await smtp.nth(to, 2)).messageId).toBe(first.messageId);

  const [list, status, urls] = await Promise.all([
    t.cli("mail", "list", "--json"),
    t.cli("status"),
    t.cli("mail", "urls", search.id, "--renew"),
  ]);
  expect(JSON.parse(list.stdout)).toMatchObject([{ search: search.id, to, every: "week", status: "active" }]);
  expect(status.stdout).toContain("ok mail has 1 active");
  const renewed = new URL(urls.stdout.split("\n")[0]!, t.url);
  expect([(await fetch(search.feedUrl)).status, (await fetch(renewed)).status]).toEqual([404, 200]);
  await t.cli("mail", "stop", search.id);
  expect(await search.state()).toBeNull();
});

test.for([true, false])("mounted behind a body parser, with a public URL: %s", async (isPublic) => {
  const { t, smtp } = await start();
  const app = express().use(express.urlencoded());
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  const base = `http://127.0.0.1:${(server.address() as AddressInfo).port}/catalogue`;
  const mailing = isPublic && { publicUrl: base, smtpUrl: smtp.url };
  const mounted = await createTidemark({ settings: { ...t.db.settings, logLevel: "error", ...mailing } });
  onTestFinished(() => mounted.close().then(() => server.close().closeAllConnections()));
  app.use("/catalogue", mounted.handler).get("/catalogue/mail/inbox", (_, response) => response.send("own"));
  expect(await (await fetch(`${base}/mail/inbox`)).text()).toBe("own");

  const search = await watch(t, apiAt(`${base}/graphql`, ADMIN_KEY));
  await search.write({ first: {} });
  const feed = await fetch(new URL(search.feedUrl, `${base}/graphql`));
  expect(await feed.text()).toContain(`<link href="${base}/?record=`);
  if (!isPublic) return;
  await search.email({ to: "ada@example.org" });
  await search.write({ second: {} });
  await search.flush();
  const body = new URLSearchParams({ "List-Unsubscribe": "One-Click" });
  await fetch(linkIn(await smtp.nth("ada@example.org", 1), "unsubscribe"), { method: "POST", body });
  expect(await search.state()).toMatchObject({ status: "UNSUBSCRIBED" });
});
