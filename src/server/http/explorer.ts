import { readdir, readFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { extname } from "node:path";
import type { Logger } from "pino";
import { compress, encodingFor } from "./compression.ts";
import { etagOf, matchesEtag } from "./etag.ts";

const FOLDER = new URL("../../explorer/", import.meta.url);

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".txt": "text/plain; charset=utf-8",
  ".svg": "image/svg+xml",
  ".woff2": "font/woff2",
};

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cache-control": "no-cache",
  vary: "accept-encoding",
};

/** Its files are the same for everyone, so they share one turn at compression. */
const ACCOUNT = "explorer";

/** Run from the source, the server bundles the explorer itself, so that it is never stale. */
async function loadFiles(): Promise<Map<string, Uint8Array>> {
  if (import.meta.url.endsWith(".ts")) return (await import("../../explorer/bundle.ts")).bundleExplorer();
  const read = async (name: string) => [name, await readFile(new URL(name, FOLDER))] as const;
  return new Map(await Promise.all((await readdir(FOLDER)).map(read)));
}

let files: ReturnType<typeof loadFiles> | undefined;

export const isExplorerPath = (path: string) => path === "/" || path.startsWith("/explorer/");

export async function serveExplorer(
  path: string,
  request: IncomingMessage,
  response: ServerResponse,
  { log, next }: { log: Logger; next: (() => void) | undefined },
): Promise<void> {
  if (request.method !== "GET" && request.method !== "HEAD") {
    if (next) return next();
    return void response.writeHead(405, { allow: "GET, HEAD" }).end("The API is at /graphql.\n");
  }
  files ??= loadFiles();
  const loaded = await files.catch((error) => {
    files = undefined;
    log.error({ err: error }, "The explorer's files cannot be read. Run `npm run build`.");
  });
  if (!loaded) return void response.writeHead(500).end("The explorer is missing. The server's log has the cause.\n");
  const name = path === "/" ? "index.html" : path.slice("/explorer/".length);
  const contents = loaded.get(name);
  if (!contents) return next ? next() : void response.writeHead(404).end("Not found.\n");
  const type = TYPES[extname(name)] ?? "application/octet-stream";
  const headers = { ...HEADERS, etag: await etagOf(contents as Uint8Array<ArrayBuffer>, ACCOUNT, type) };
  if (matchesEtag(request.headers["if-none-match"], headers.etag)) return void response.writeHead(304, headers).end();
  const encoding = encodingFor(request);
  const compressed = encoding && (await compress(contents, encoding, ACCOUNT));
  response
    .writeHead(200, { ...headers, "content-type": type, ...(compressed && { "content-encoding": encoding }) })
    .end(compressed ?? contents);
}
