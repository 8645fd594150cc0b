import { spawnSync } from "node:child_process";
import { type Browser, type BrowserContextOptions, chromium, type Locator } from "playwright-core";
import { afterAll, test as anywhere, expect, onTestFinished } from "vitest";

const executablePath =
  process.env.CHROMIUM_PATH || spawnSync("which", ["chromium"], { encoding: "utf8" }).stdout?.trim();
if (!executablePath && process.env.CI === "true") {
  throw new Error("CI must not skip the browser tests. Put chromium on PATH, or set CHROMIUM_PATH.");
}

/** Skipped where there is no Chromium. */
export const test = anywhere.skipIf(!executablePath);

let browser: Promise<Browser> | undefined;
afterAll(async () => (await browser)?.close());

/** Opens a path of a server. The test fails if a page throws, breaks its policy or turns to another host. */
export async function visit(server: { url: string }, path: string, options: BrowserContextOptions = {}) {
  browser ??= chromium.launch({ executablePath, args: ["--disable-quic"] });
  const context = await (await browser).newContext({ locale: "en-GB", timezoneId: "UTC", ...options });
  const faults: string[] = [];
  const isForeign = ({ protocol, host }: URL) => /^(http|ws)/.test(protocol) && host !== new URL(server.url).host;
  await context.route(isForeign, (route) => {
    faults.push(route.request().url());
    return route.abort();
  });
  context.on("page", (page) =>
    page.on("websocket", (socket) => isForeign(new URL(socket.url())) && faults.push(socket.url())),
  );
  context.on("weberror", (error) => faults.push(String(error.error())));
  context.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
  context.setDefaultTimeout(60_000);
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  const page = await context.newPage();
  await page.goto(new URL(path, server.url).href);
  return page;
}

export const expectTexts = (locator: Locator) => expect.poll(() => locator.allTextContents());

/** The editor draws spaces as no-break ones. */
export const expectText = (locator: Locator) =>
  expect.poll(async () => (await locator.allInnerTexts()).join(" ").replace(/\s+/g, " "), { timeout: 60_000 });
