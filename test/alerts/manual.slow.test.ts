import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { metricsOf } from "../operation/setup.ts";
import { cliArgs, root } from "../support/cli.ts";
import { createTestDatabase } from "../support/postgres.ts";
import { eventually, startTidemark } from "../support/tidemark.ts";
import { brief, closingIn, titled } from "./searches.ts";

const manual = readFileSync(`${root}docs/alerts.md`, "utf8");
const blocks = (language: string) =>
  [...manual.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs"))].map(([, code]) => code!);

async function freePort(): Promise<string> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return String(port);
}

test("the recipe goes from a fresh start to a received webhook", async () => {
  const { env, drop } = await createTestDatabase();
  onTestFinished(drop);
  const port = await freePort();
  const program = [process.execPath, ...cliArgs()].map((word) => `"${word}"`).join(" ");
  /** Gives what it has printed so far. */
  function terminal(commands: string) {
    const script = `exec 2>&1\n${commands.replaceAll("npx tidemark", program).replaceAll("4001", port)}`;
    const options = { cwd: root, env: { PATH: process.env.PATH, PORT: "0", ...env }, detached: true };
    const shell = spawn("sh", ["-ec", script], options);
    let output = "";
    shell.stdout.on("data", (text) => (output += text));
    onTestFinished(() => void (shell.exitCode === null && process.kill(-shell.pid!, "SIGKILL")));
    return (expected: string) => eventually(() => expect(output).toContain(expected), 60_000);
  }
  const [serve, receive, write] = blocks("sh");
  await terminal(serve!)("Tidemark is serving");
  const receiverPrints = terminal(receive!);
  await receiverPrints("Listening");
  terminal(write!);
  await receiverPrints(blocks("text")[0]!);
}, 120_000);

test("the recipe's receiver imports only what an installed package brings", () => {
  const { dependencies } = JSON.parse(readFileSync(`${root}package.json`, "utf8"));
  const receiver = readFileSync(`${root}examples/receive-webhook.mjs`, "utf8");
  const packages = [...receiver.matchAll(/from "(?!node:)(.+)"/g)].map(([, name]) => name);
  expect(packages).not.toEqual([]);
  expect(Object.keys(dependencies)).toEqual(expect.arrayContaining(packages));
});

test("the manual's operations run, and the metrics count their match", async () => {
  const t = await startTidemark();
  const [save, page, subscribe] = blocks("graphql");
  const { id, latestCursor: after } = (await t.query(save!)).saveSearch;
  const socket = t.overSocket(subscribe!, { id, after });
  onTestFinished(socket.close);
  await t.import([titled("roofs", "Solar roofs", { status: "open", ...closingIn(20 * 86_400_000) })]);
  const { matchCount, matches } = (await t.query(page!, { id, after })).savedSearch;
  expect([matchCount, matches.nodes.map(brief)]).toEqual([1, ["ENTERED test:roofs"]]);
  await eventually(() => expect(brief(socket.results[0].data.matches)).toBe("ENTERED test:roofs"));
  await expect
    .poll(() => metricsOf(t.url))
    .toMatchObject({ tidemark_saved_searches: 1, tidemark_matches_total: 1, tidemark_matching_lag_events: 0 });
});
