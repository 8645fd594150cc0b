import { readdir, readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const here = fileURLToPath(new URL(".", import.meta.url));

/** The explorer's files by name. Runs in Node, and only from the source: the package holds what it gives. */
export async function bundleExplorer(): Promise<Map<string, Uint8Array>> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: here,
    entryPoints: ["main.tsx", "graphiql/graphiql.ts", "index.html", "icon.svg"],
    loader: { ".html": "copy", ".svg": "copy", ".woff2": "file", ".tsv": "text" },
    jsx: "automatic",
    jsxImportSource: "preact",
    charset: "utf8",
    bundle: true,
    minify: true,
    format: "iife",
    outdir: "out",
    write: false,
    metafile: true,
  });
  const files = new Map(outputFiles.map(({ path, contents }) => [basename(path), contents]));
  const credits = await readFile(join(here, "names/credits.txt"), "utf8");
  return files.set("licenses.txt", Buffer.from(`${credits}\n${await licensesOf(Object.keys(metafile.inputs))}`));
}

async function licensesOf(inputs: string[]): Promise<string> {
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  const texts = [...folders].map(async (folder) => {
    const name = (await readdir(join(here, folder))).find((file) => /^licen[cs]e/i.test(file));
    if (!name) throw new Error(`${folder} has no licence file to ship with the explorer.`);
    return `${folder.split("node_modules/").at(-1)}\n\n${await readFile(join(here, folder, name), "utf8")}`;
  });
  return (await Promise.all(texts)).join("\n\n");
}
