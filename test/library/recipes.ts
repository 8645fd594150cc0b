import { readFileSync } from "node:fs";
import { root } from "../support/cli.ts";

const page = readFileSync(`${root}docs/extending.md`, "utf8");

export const blocksOf = (language: string) =>
  [...page.matchAll(new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, "gs"))].map(([, block]) => block!);

/** The programs of docs/extending.md, in order. */
export const recipes = blocksOf("ts");
