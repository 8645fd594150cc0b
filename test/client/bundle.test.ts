import { build } from "esbuild";
import { expect, test } from "vitest";

async function bundledFrom(platform: "browser" | "node") {
  const { metafile } = await build({
    entryPoints: ["src/client/index.ts"],
    bundle: true,
    format: "esm",
    platform,
    metafile: true,
    write: false,
  });
  const owners = Object.keys(metafile.inputs).map(
    (path) => /.*node_modules\/((@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? path.replace(/^(src\/client)\/.*/, "$1"),
  );
  return [...new Set(owners)].sort();
}

const EVERYWHERE = [
  "@noble/hashes",
  "graphql-ws",
  "isomorphic-ws",
  "safe-stable-stringify",
  "src/client",
  "src/errors.ts",
  "src/records/content.ts",
  "src/records/document.ts",
];

test("the client bundles with no server code, zod or graphql", async () => {
  expect(await bundledFrom("browser")).toEqual(EVERYWHERE);
  expect(await bundledFrom("node")).toEqual([...EVERYWHERE, "ws"]);
});
