import { exec, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { openSocket, send } from "./access/callers.ts";
import { recipes } from "./library/recipes.ts";
import { apiAt, eventually } from "./support/api.ts";
import { root } from "./support/cli.ts";
import { freePort } from "./support/cluster.ts";

const scratch = mkdtempSync(join(tmpdir(), "tidemark-"));
const checkout = join(scratch, "checkout");
const app = join(scratch, "my app");
const installed = join(app, "node_modules/tidemark");
const manifest = JSON.parse(readFileSync(`${root}package.json`, "utf8"));

const env = { PATH: process.env.PATH, HOME: process.env.HOME, npm_config_cache: join(scratch, "cache") };
const sh = async (command: string, cwd = app) => {
  const { stdout } = await promisify(exec)(command, { cwd, env: { ...env, npm_config_offline: "true" } }).catch(
    (error) => Promise.reject(new Error(`${error.message}${error.stdout}`)),
  );
  return stdout.trim();
};

function write(path: string, text: string) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

function link(target: string, path: string) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

// Packs a copy, so that the checkout's dist/ is left alone, and installs it by hand, so that no registry is needed.
beforeAll(async () => {
  const inputs = ["package.json", "tsconfig.json", "codegen.ts", "prisma.config.ts", "scripts", "src", "test"];
  for (const path of [...inputs, ...manifest.files.filter((name: string) => name !== "dist")]) {
    cpSync(join(root, path), join(checkout, path), { recursive: true });
  }
  link(`${root}node_modules`, join(checkout, "node_modules"));
  write(join(checkout, "dist/stale.js"), "");
  await sh("npm pack", checkout);

  write(join(app, "package.json"), '{ "type": "module" }');
  mkdirSync(installed, { recursive: true });
  await sh("tar -xzf ../../../checkout/tidemark-*.tgz --strip-components 1", installed);
  for (const name of [...Object.keys(manifest.dependencies), "@types/node", "express", "@types/express"]) {
    link(`${root}node_modules/${name}`, join(app, "node_modules", name));
  }
  link(join(installed, manifest.bin.tidemark), join(app, "node_modules/.bin/tidemark"));
});

afterAll(() => rmSync(scratch, { recursive: true, force: true }));

test("nothing of an earlier build is packed", () => {
  expect(existsSync(join(installed, "dist/index.js"))).toBe(true);
  expect(existsSync(join(installed, "dist/stale.js"))).toBe(false);
});

test("npx tidemark in the checkout does not build again", async () => {
  write(join(checkout, "dist/in-use.js"), "");
  expect(await sh("npx tidemark --version", checkout)).toBe(manifest.version);
  expect(existsSync(join(checkout, "dist/in-use.js"))).toBe(true);
});

/** Starts a server in the project, and waits until it has printed something. `stop` gives its exit code. */
async function serve(program: string, args: string[], ready: RegExp, more = {}) {
  const server = spawn(program, args, {
    cwd: app,
    env: { ...env, PORT: "0", TIDEMARK_DATA_DIR: "it's here", ...more },
  });
  const exited = once(server, "exit");
  async function stop() {
    server.kill();
    return (await exited)[0];
  }
  onTestFinished(stop);
  let output = "";
  for (const stream of [server.stdout, server.stderr]) stream.on("data", (text) => (output += text));
  await expect.poll(() => output, { timeout: 90_000 }).toMatch(ready);
  return { output, stop };
}

const tsc = (files: string) => sh(`"${root}node_modules/.bin/tsc" --strict --module nodenext --types node ${files}`);

test("the installed bin serves the explorer, and the next command that it prints works", async () => {
  const { output } = await serve(join(app, "node_modules/.bin/tidemark"), ["serve", "--sample"], /terminal:\n.+\n/);

  await sh(/terminal:\n(.+)/.exec(output)![1]!);
  const explorer = /Explorer: (\S+)/.exec(output)![1]!;
  expect((await fetch(`${explorer}explorer/main.js`)).status).toBe(200);
  const reply = await fetch(`${explorer}graphql?query={subsidy(id:"mine:orchard"){title}}`);
  expect(await reply.json()).toEqual({ data: { subsidy: { title: "Replanting old orchards" } } });
});

test("both entry points import and type-check from outside", async () => {
  write(
    join(app, "use.ts"),
    `import { importListing, type SubsidyInput } from "tidemark";
     import { type Change, follow } from "tidemark/client";
     // @ts-expect-error
     const subsidy: SubsidyInput = { id: "a", titles: 1 };
     // @ts-expect-error
     const seq: Change["seq"] = "1";
     console.log(typeof importListing, typeof follow);`,
  );
  await tsc("use.ts");
  expect(await sh("node use.js")).toBe("function function");
});

test("the mounting example and the manual's recipes type-check and run from outside", async () => {
  cpSync(join(installed, "examples/express/app.ts"), join(app, "app.ts"));
  for (const [index, recipe] of recipes.entries()) write(join(app, `recipe${index}.ts`), recipe);
  write(
    join(app, "typed.ts"),
    `import { defineConfig, findRecord } from "tidemark/server";
     // @ts-expect-error
     defineConfig({ authenticate: () => ({ id: 7 }) });
     defineConfig({
       plugins: [{ onExecute: ({ args }) => void args.operationName }],
       extend(builder, { Subsidy, Source }) {
         // @ts-expect-error
         builder.objectField(Subsidy, "a", (t) => t.string({ resolve: (record) => record.document.titels }));
         // @ts-expect-error
         builder.objectField(Subsidy, "b", (t) => t.int({ feature: "histroy", resolve: () => 1 }));
         // @ts-expect-error
         builder.objectField(Source, "c", (t) => t.int({ resolve: (source) => source.id }));
         // @ts-expect-error
         builder.queryField("d", (t) => t.int({ resolve: async (_, __, c) => (await findRecord(c, "Notice", ""))!.document.titles }));
         builder.queryField("e", (t) => t.connection({ type: Subsidy, feature: "none", resolve: () => null as never }));
       },
     });`,
  );
  // Yoga's own declarations need skipLibCheck, which would skip Tidemark's too. Dependencies lie outside the project.
  const faults = await tsc("app.ts typed.ts recipe*.ts || true");
  expect(faults.split("\n").filter((line) => /^[^\s.]/.test(line))).toEqual([]);
  // It would not exit if importing the module started anything.
  expect(await sh("node typed.js")).toBe("");
  expect(await sh("node_modules/.bin/tidemark schema --config recipe3.ts")).toContain("starredSubsidies: [Subsidy!]!");

  const { output, stop } = await serve(process.execPath, ["app.js"], /Serving \S+\n/);
  const url = /Serving (\S+)/.exec(output)![1]!;
  const star = { query: `mutation { star(id: "demo:roofs") { title starred } }` };
  expect((await send(url, star, { authorization: "Session demo" })).data).toEqual({
    star: { title: "Green roofs for schools", starred: true },
  });
  expect((await send(url, star)).error.code).toBe("UNAUTHENTICATED");
  const socket = await openSocket(url, { authorization: "Session demo" });
  const query = `{ subsidy(id: "demo:roofs") { starred } }`;
  expect((await socket.ask({ query })).data).toEqual({ subsidy: { starred: true } });
  expect(await apiAt(url).query(query)).toEqual({ subsidy: { starred: false } });
  expect(await (await fetch(new URL("/", url))).text()).toContain("The catalogue");
  expect(await stop()).toBe(0);

  const port = await freePort();
  const plain = await serve(process.execPath, ["recipe0.js"], /^/, { PORT: String(port) });
  const viewer = () => apiAt(`http://127.0.0.1:${port}/graphql`).query("{ viewer { plan } }");
  expect(await eventually(viewer)).toEqual({ viewer: { plan: "free" } });
  expect(await plain.stop()).toBe(0);
});
