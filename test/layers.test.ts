import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { root } from "./support/cli.ts";

/** A layer imports only those before it. */
const LAYERS =
  "errors records runtime settings client explorer db paging cache tables history feed sync search tracking ingest revert merge dump mirror export access alerts erasure graphql execution server cli index".split(
    " ",
  );

const layerOf = (path: string) => path.split(/[/.]/)[0]!;

const imports = readdirSync(`${root}src`, { recursive: true, encoding: "utf8" })
  .filter((file) => /\.tsx?$/.test(file) && !file.includes("generated/"))
  .flatMap((file) =>
    [...readFileSync(`${root}src/${file}`, "utf8").matchAll(/\b(?:from|import)[\s(]+"(\.[^"]+)"/g)].map(([, path]) => {
      const target = posix.join(posix.dirname(file), path!);
      return { file, target, from: layerOf(file), to: layerOf(target) };
    }),
  );

test("every folder of src is a layer, and the architecture page lists them in this order", () => {
  expect(new Set(imports.flatMap(({ from, to }) => [from, to]))).toEqual(new Set(LAYERS));
  const page = readFileSync(`${root}docs/architecture.md`, "utf8").split("## Layers")[1]!;
  const cells = [...page.matchAll(/^\| (`.*?) \|/gm)].map(([, cell]) => cell).join();
  expect(cells.match(/\w+/g)).toEqual(LAYERS);
});

test("imports point one way", () => {
  expect(imports.filter(({ from, to }) => LAYERS.indexOf(to) > LAYERS.indexOf(from))).toEqual([]);
});

test("code for browsers imports nothing of the server's", () => {
  const forBrowsers = ["errors", "records", "client", "explorer"];
  expect(imports.filter(({ from, to }) => forBrowsers.includes(from) && !forBrowsers.includes(to))).toEqual([]);
});

test("the command line loads no package but Commander until a command runs", () => {
  const loaded = new Set(["cli/main.ts"]);
  for (const file of loaded) {
    if (!file.endsWith(".ts")) continue;
    const statements = readFileSync(`${root}src/${file}`, "utf8").matchAll(/^import (?!type )[^;]*?"([^"]+)";/gm);
    for (const [, path] of statements)
      loaded.add(path!.startsWith(".") ? posix.join(posix.dirname(file), path!) : path!);
  }
  expect([...loaded].filter((name) => !/^node:|\.ts$/.test(name))).toEqual(["commander"]);
});
