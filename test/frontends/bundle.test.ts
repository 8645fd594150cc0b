import { build } from "esbuild";
import { expect, test } from "vitest";
import { root } from "../support/cli.ts";

async function cacheBytesWith(names: string): Promise<number> {
  const { metafile } = await build({
    stdin: { contents: `export { ${names} } from "./src/client/index.ts"`, resolveDir: root },
    bundle: true,
    minify: true,
    format: "esm",
    metafile: true,
    write: false,
  });
  return Object.entries(Object.values(metafile.outputs)[0]!.inputs)
    .filter(([path]) => /apollo|graphcache|cache-facts/.test(path))
    .reduce((sum, [, { bytesInOutput }]) => sum + bytesInOutput, 0);
}

test("cache settings add nothing to a bundle that does not import them", async () => {
  expect(await cacheBytesWith("follow, mirror, keepMirrored, request")).toBe(0);
  const forApollo = await cacheBytesWith("apolloCacheConfig");
  expect(forApollo).toBeGreaterThan(0);
  expect(forApollo, "Graphcache's copy of the schema is left out").toBeLessThan(5_000);
});
