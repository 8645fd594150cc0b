import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Bench } from "./bench.ts";
import { run } from "./postgres.ts";

const SCRIPT = fileURLToPath(new URL("requests.lua", import.meta.url));

export interface Requests {
  query: string;
  /** Each request takes one at random. */
  variables: object[];
  key?: string;
}

export interface Load {
  rate: number;
  /** In milliseconds. */
  p50: number;
  p99: number;
}

export async function ask<Data>(url: string, query: string, variables?: object, key?: string): Promise<Data> {
  const response = await fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
    body: JSON.stringify({ query, variables }),
  });
  const { data, errors } = (await response.json()) as { data: Data; errors?: unknown };
  if (errors) throw new Error(`${query} failed: ${JSON.stringify(errors)}`);
  return data;
}

/** Gives the function that loads a server with wrk for a round. It fails on any error in any response. */
export async function loader(
  bench: Bench,
  url: string,
  { query, variables, key }: Requests,
  { connections = 32 } = {},
): Promise<(seconds?: number) => Promise<Load>> {
  const file = join(await bench.folder(), "requests");
  const opening = `{"query":${JSON.stringify(query.replace(/\s+/g, " "))},"variables":`;
  await writeFile(file, [opening, ...variables.map((values) => JSON.stringify(values))].join("\n"));
  const headers = ["-HContent-Type: application/json", ...(key ? [`-HAuthorization: Bearer ${key}`] : [])];
  let seed = 0;
  return async (seconds = bench.options.seconds) => {
    const options = ["-t1", `-c${connections}`, `-d${seconds}s`, "--timeout=60s", `-s${SCRIPT}`, ...headers];
    const { stdout, stderr } = await run("wrk", [...options, url, "--", file, String(++seed)]);
    const { failures, ...load } = JSON.parse(stdout.slice(stdout.lastIndexOf("{"))) as Load & { failures: number };
    if (failures) throw new Error(`${failures} requests failed: ${stderr}\n${query}`);
    if (!load.rate) throw new Error(`No answer came in ${seconds} s. Give a larger --seconds.\n${query}`);
    return load;
  };
}
