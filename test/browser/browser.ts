import { spawnSync } from "node:child_process";
import { readFile } from "node:fs/promises";
import axe from "axe-core";
import { strFromU8, unzipSync } from "fflate";
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import { afterAll, test as anywhere, beforeAll, expect, onTestFinished } from "vitest";
import { openTidemark, type Tidemark, type TidemarkOptions } from "../support/tidemark.ts";

const executablePath =
  process.env.CHROMIUM_PATH || spawnSync("which", ["chromium"], { encoding: "utf8" }).stdout?.trim();
if (!executablePath && process.env.CI === "true") {
  throw new Error("CI must not skip the browser tests. Put chromium on PATH, or set CHROMIUM_PATH.");
}

/** Skipped where there is no Chromium. */
export const test = anywhere.skipIf(!executablePath);

let browser: Promise<Browser> | undefined;
afterAll(async () => (await browser)?.close());

/** One server for all the tests of a file, which keep apart by their words and sources. Call the result for it. */
export function useTidemark(options?: TidemarkOptions, fill?: (tidemark: Tidemark) => Promise<unknown>) {
  let tidemark: Tidemark;
  beforeAll(async () => {
    tidemark = await openTidemark(options);
    await fill?.(tidemark);
  });
  afterAll(() => tidemark.close());
  return () => tidemark;
}

/** Opens a path of a server. The test fails if a page throws, breaks its policy or turns to another host. */
export async function visit(
  server: { url: string },
  path: string,
  { key, ...options }: BrowserContextOptions & { key?: string } = {},
) {
  browser ??= chromium.launch({ executablePath, args: ["--disable-quic"] });
  const context = await (await browser).newContext({
    locale: "en-GB",
    timezoneId: "UTC",
    reducedMotion: "reduce",
    ...options,
  });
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
  context.setDefaultTimeout(30_000);
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  const page = await context.newPage();
  if (key) await page.addInitScript((key) => location.host && sessionStorage.setItem("tidemark.key /", key), key);
  await page.goto(new URL(path, server.url).href);
  return page;
}

export const expectTexts = (locator: Locator) => expect.poll(() => locator.allTextContents());

/** The editor draws spaces as no-break ones. */
export const expectText = (locator: Locator) =>
  expect.poll(async () => (await locator.allInnerTexts()).join(" ").replace(/\s+/g, " "));

/** Waits until nothing on the page is loading. */
export const settled = (page: Page) =>
  page.waitForFunction(() => document.querySelector("main") && !document.querySelector(".loading, [aria-busy=true]"));

/** Follows an address as a link would, which is far quicker than loading the page again. */
export async function open(page: Page, address: string) {
  await page.evaluate((address) => {
    history.pushState(null, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
    return new Promise(requestAnimationFrame);
  }, address);
  await settled(page);
}

/** The page as it stands passes axe and does not scroll sideways: wide and light, and then 375 px and dark. */
export async function expectAccessible(page: Page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const viewport = page.viewportSize()!;
  for (const [width, colorScheme] of [
    [1280, "light"],
    [375, "dark"],
  ] as const) {
    await page.setViewportSize({ width, height: 800 });
    await page.emulateMedia({ colorScheme });
    const found = await page.evaluate(async () => {
      await Promise.allSettled(document.getAnimations().map(({ finished }) => finished));
      const { violations } = await (window as any).axe.run({ resultTypes: ["violations"] });
      const faults = violations.flatMap(({ id, nodes }: any) => nodes.map(({ html }: any) => `${id}: ${html}`));
      return { faults, width: document.documentElement.scrollWidth };
    });
    expect(found, `${page.url()} in ${colorScheme}`).toEqual({ faults: [], width });
  }
  await page.setViewportSize(viewport);
}

/** Clicks a button that saves a workbook, and gives the text of all its parts. */
export async function downloadedText(button: Locator): Promise<string> {
  const [download] = await Promise.all([button.page().waitForEvent("download"), button.click()]);
  expect(download.suggestedFilename()).toMatch(/\.xlsx$/);
  return Object.values(unzipSync(await readFile(await download.path())))
    .map((part) => strFromU8(part))
    .join();
}

export const dialogOf = (page: Page) => page.getByRole("dialog");

/** Clicks the button that has exactly this name. */
export const press = (within: Page | Locator, name: string) =>
  within.getByRole("button", { name, exact: true }).click();
