import { expect, test } from "vitest";
import { hook } from "../webhooks/hooks.ts";
import { authenticate, DOC, doc, startTenants } from "./tenants.ts";

test("a webhook waits while its owner works for another tenant, and gets none of that tenant's rows", async () => {
  const t = await startTenants(DOC, [doc], {
    env: { TIDEMARK_WEBHOOK_ALLOW: "127.0.0.1" },
    authenticate: async (request) => {
      const user = await authenticate?.(request);
      return user ? { ...user, id: "consultant" } : null;
    },
  });
  const [acme, bolt] = [t.as("acme"), t.as("bolt")];
  const ofAcme = await hook(acme);
  const ofSubsidies = await hook(acme, { filter: { subjects: ["subsidy"] } });
  const ofBolt = await hook(bolt);
  await ofAcme.reaches({ status: "BLOCKED", lastError: expect.stringContaining("other rows of public.doc") }, bolt);
  await t.sql("INSERT INTO doc VALUES (1, 'acme'), (2, 'bolt')");
  await ofBolt.got("2");
  expect(ofAcme.keys()).toEqual([]);
  expect(await ofSubsidies.read(bolt)).toMatchObject({ status: "ACTIVE" });

  await acme.query("{ viewer { plan } }");
  await ofAcme.got("1");
  expect(ofBolt.keys()).toEqual(["2"]);
});
