import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { operator } from "../operation/manual.ts";
import { metricsOf } from "../operation/setup.ts";
import { root } from "../support/cli.ts";
import { freePort } from "../support/cluster.ts";
import { copyMigratedDatabase } from "../support/postgres.ts";
import { eventually } from "../support/tidemark.ts";
import { calls, startReceiver, startSender, verify } from "./hooks.ts";

test("the manual's recipe ends in a verified webhook", async ({ onTestFinished }) => {
  const page = readFileSync(join(root, "docs/webhooks.md"), "utf8").replaceAll("8787", `${await freePort()}`);
  const { env, drop } = await copyMigratedDatabase();
  onTestFinished(drop);
  const shell = operator(page);
  symlinkSync(join(root, "node_modules"), join(shell.cwd, "node_modules"));
  writeFileSync(join(shell.cwd, "receiver.mjs"), /```js\n(.*?)```/s.exec(page)![1]!);
  const output = shell.start("Receive one", { ...env, PORT: "0" });
  await eventually(() => expect(output()).toContain("subsidy.created demo:roofs"), 60_000);
});

test("the commands manage a webhook, and status and metrics tell of it without its url's token", async () => {
  const tm = await startSender();
  const receiver = await startReceiver(() => 410);
  const json = async (...args: string[]) => JSON.parse((await tm.cli("webhooks", ...args, "--json")).stdout);
  const { id, secret } = await json("create", `${receiver.url}?token=private`, "--source", "test", "--batch", "5");
  await tm.import(calls("a", "b"));
  await eventually(async () => expect((await tm.db.prisma.webhook.findFirstOrThrow()).status).toBe("PAUSED"));
  expect((verify(secret, receiver.requests[0]!) as any).data).toHaveLength(2);

  const [status, listed, attempts] = await Promise.all([tm.cli("status"), json("list"), json("attempts", id)]);
  expect(status.code).toBe(1);
  expect(status.stdout).toContain(`!! ${id} to http://127.0.0.1:${receiver.port}, of local, is paused`);
  expect(listed).toMatchObject([{ id, status: "PAUSED", backlog: 2 }]);
  expect(attempts).toMatchObject([{ status: 410, events: 2 }]);
  expect(status.stdout + JSON.stringify([listed, attempts])).not.toMatch(/private|whsec_/);
  expect(await metricsOf(tm.url)).toMatchObject({
    'tidemark_webhooks{status="paused"}': 1,
    'tidemark_webhook_attempts_total{outcome="failed"}': 1,
  });

  receiver.answer = () => 204;
  const [rotated] = await Promise.all([json("rotate", id), tm.cli("webhooks", "update", id, "--batch", "none")]);
  expect((await tm.cli("webhooks", "rewind", id, "--since", "2001-01-01")).stdout).toBe(`Webhook ${id} is rewound.\n`);
  await eventually(async () => expect(await metricsOf(tm.url)).toMatchObject({ tidemark_webhook_events_total: 2 }));
  expect(verify(rotated.secret, receiver.requests[2]!)).toMatchObject({ data: { subjectId: "test:b" } });
});
