import { execFile } from "node:child_process";
import { mkdir, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { root } from "../support/cli.ts";

const page = await readFile(`${root}docs/frontends.md`, "utf8");

/** The page's modules by the file names in their first lines. */
const recipes = Object.fromEntries([...page.matchAll(/```js\n\/\/ (\S+)\n(.*?)```/gs)].map(([, ...named]) => named));

/** Does what Relay's Babel plugin does with a `graphql` tag. */
const withArtifacts = (source: string) =>
  source.replace(/graphql`\w+ (\w+).*?`/gs, `(await import("./__generated__/$1.graphql.js")).default`);

/** Loads a module of an application that has the page's recipes, and any other files given. */
export async function loadModule(name: string, more: Record<string, string> = {}) {
  // Inside the checkout, so that its imports find the libraries.
  const folder = await mkdtemp(`${root}.test-build-`);
  onTestFinished(() => rm(folder, { recursive: true }));
  const files = Object.entries<string>({ ...recipes, ...more });
  const write = (change: (source: string) => string) =>
    Promise.all(files.map(([file, source]) => writeFile(`${folder}/src/${file}`, change(source))));
  await mkdir(`${folder}/src`);

  if (files.some(([file, source]) => file === name && source.includes("graphql`"))) {
    await mkdir(`${folder}/node_modules/tidemark`, { recursive: true });
    await symlink(`${root}schema.graphql`, `${folder}/node_modules/tidemark/schema.graphql`);
    await writeFile(`${folder}/relay.config.json`, /```json\n(.*?)```/s.exec(page)![1]!);
    await write((source) => source);
    await promisify(execFile)(createRequire(import.meta.url)("relay-compiler"), [], { cwd: folder });
  }
  await write((source) => withArtifacts(source).replace("tidemark/client", `${root}src/client/index.ts`));
  return import(`${folder}/src/${name}`);
}
