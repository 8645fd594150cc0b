import { spawnSync } from "node:child_process";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { calls, serveCatalogue } from "./catalogue.ts";

const executablePath = spawnSync("which", ["chromium"], { encoding: "utf8" }).stdout.trim();

test.skipIf(!executablePath)("in Chromium, a slow follower gets every event and a mirror verifies", async () => {
  const server = await serveCatalogue();
  await server.list("a", calls(2500));
  const browser = await chromium.launch({ executablePath });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(new URL("/healthz", server.url).href);
  const bundle = await build({
    entryPoints: ["src/client/index.ts"],
    bundle: true,
    globalName: "client",
    write: false,
  });
  await page.addScriptTag({ content: bundle.outputFiles[0].text });

  const hungUp = page.waitForEvent("websocket").then((socket) => socket.waitForEvent("close"));
  await page.exposeFunction("hungUp", () => hungUp.then(() => true));
  const { seqs, connections, report } = await page.evaluate(async () => {
    const { client, hungUp } = globalThis as any;
    const seqs: number[] = [];
    let connections = 0;
    const onState = ({ status }: any) => status === "live" && connections++;
    for await (const { seq } of client.follow({ url: "/graphql", since: "2000-01-01", onState })) {
      if (seq === 1) await hungUp();
      if (seqs.push(seq) === 2500) break;
    }
    const held: object[] = [];
    const store = {
      upsert: (page: object[]) => held.push(...page),
      list: () => held,
      loadCursor() {},
      saveCursor() {},
    };
    return { seqs, connections, report: await client.mirror({ url: "/", subject: "subsidy", store, verify: true }) };
  });
  expect(seqs).toEqual(Array.from({ length: 2500 }, (_, index) => index + 1));
  expect(connections).toBe(2);
  expect(report).toMatchObject({ upserted: 2500, digest: expect.any(String) });
});
