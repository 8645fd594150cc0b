import { existsSync, readdirSync } from "node:fs";
import type { Page } from "playwright-core";
import { describe, expect } from "vitest";
import { root } from "../support/cli.ts";
import { expectAccessible, expectText, open, settled, test, useTidemark, visit } from "./browser.ts";

const DATA = `${root}../shared/data`;

const linksOf = (page: Page, selector: string) =>
  page.locator(selector).evaluateAll((links) => [...new Set(links.map((link) => (link as HTMLAnchorElement).href))]);

describe.skipIf(!existsSync(DATA))("on real EU calls and notices, where ../shared/data has them", () => {
  const server = useTidemark({}, async (tidemark) => {
    async function load(...args: string[]) {
      const { code, stderr } = await tidemark.cli("import", ...args);
      if (code) throw new Error(stderr);
    }
    const replies = (source: string) =>
      readdirSync(`${DATA}/native/${source}`).map((name) => `${DATA}/native/${source}/${name}`);
    await load(
      `${DATA}/eu-history`,
      "--source",
      "eu",
      "--map",
      `${root}examples/eu-history.mjs`,
      "--complete",
      "--grace",
      "14d",
    );
    for (const source of ["boamp", "ted", "ocds"])
      for (const reply of replies(source)) await load(reply, "--source", source, "--format", source);
  });

  async function expectWorking(page: Page, address: string) {
    await open(page, address);
    const main = page.locator("main");
    expect(await main.getByRole("alert").allInnerTexts(), address).toEqual([]);
    expect(await main.innerText(), address).not.toMatch(
      /No such|Nothing matches|undefined|NaN|\[object|application_window/,
    );
  }

  /** Opens every link of a page, and one record in `every`, with that record's own links. */
  async function crawl(page: Page, address: string, seen: Set<string>, every: number) {
    await expectWorking(page, address);
    const queries = await linksOf(page, "main a.graphiql");
    expect(queries).toHaveLength(1);
    const query = new URL(queries[0]!).searchParams.get("query")!;
    if (query.startsWith("query")) await server().query(query);
    const links = await linksOf(page, "main a[href^='?']:not(.segments a)");
    const records = links.filter((link) => link.includes("record="));
    for (const link of links.filter((link) => !seen.has(link))) {
      seen.add(link);
      await expectWorking(page, link);
      const isDeep = every > 0 && records.indexOf(link) % every === 0;
      if (isDeep) await crawl(page, link, seen, 0);
    }
  }

  test("every link of both searches opens, and each screen passes axe", async () => {
    const page = await visit(server(), "/");
    const seen = new Set<string>();
    for (const address of ["?q=hydrogen+storage", "?in=notices"]) {
      await crawl(page, address, seen, 7);
      await open(page, address);
      await expectAccessible(page);
    }
    expect(seen.size).toBeGreaterThan(50);
    await open(page, "?record=boamp:25-127510");
    await expectText(page.locator("article")).toMatch(/Related Cancels Marché.*Val-d’Oise/);
    await expectAccessible(page);
  });

  test("every tab of the feed goes live, and its links open", async () => {
    const page = await visit(server(), "/?view=feed");
    await settled(page);
    const tabs = await linksOf(page, ".segments a");
    expect(tabs).toHaveLength(7);
    const records = new Set<string>();
    for (const tab of tabs) {
      await expectWorking(page, tab);
      await expectText(page.getByRole("status")).toBe("Live");
      for (const link of (await linksOf(page, ".timeline a")).slice(0, 5)) records.add(link);
    }
    await expectAccessible(page);
    expect(records.size).toBeGreaterThan(10);
    for (const link of records) await expectWorking(page, link);
  });
});
