import { mkdirSync, mkdtempSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { keyOn, send } from "../access/callers.ts";
import { root, runCli, serveCli } from "../support/cli.ts";
import { apiAt, call, eventually, startTidemark } from "../support/tidemark.ts";
import { blocksOf, recipes } from "./recipes.ts";

const build = process.env.TEST_BUILD!;
const recipeWith = (text: string) => recipes.find((recipe) => recipe.includes(text))!;

/** A project in which `tidemark/server` is this run's build. It goes when the build does. */
function project(files: Record<string, string>) {
  const cwd = mkdtempSync(join(build, "project-"));
  const installed = join(cwd, "node_modules/tidemark");
  mkdirSync(installed, { recursive: true });
  symlinkSync(build, join(installed, "dist"));
  symlinkSync(`${root}package.json`, join(installed, "package.json"));
  for (const [name, text] of Object.entries({ "package.json": "{}", ...files })) writeFileSync(join(cwd, name), text);
  return { cwd, run: (args: string[], env = {}) => runCli(args, env, "", { cwd }) };
}

async function configWith(text: string) {
  const { cwd } = project({ "recipe.ts": recipeWith(text).replace("tidemark/server", `${root}src/server/index.ts`) });
  return (await import(join(cwd, "recipe.ts"))).default;
}

test("the commands read the config file of the working directory", async () => {
  const t = await startTidemark();
  await t.sql("CREATE TABLE votes (id int PRIMARY KEY, hash text)");
  const { cwd, run } = project({ "tidemark.config.ts": recipeWith("tables:") });
  expect((await run(["schema"])).stdout).toContain("  me: ID\n");
  expect(readdirSync(cwd)).not.toContain(".tidemark");
  expect((await run(["track"], t.env)).stdout).toMatch(/votes is tracked and public.*ignored: hash/s);
  const node = await serveCli(t.env, [], { cwd });
  onTestFinished(() => node.stop().then(() => {}));
  expect(await apiAt(node.url).query("{ me viewer { plan } }")).toEqual({ me: null, viewer: { plan: "developer" } });
});

test("--config names another file, whose own errors reach the caller", async () => {
  const t = await startTidemark();
  const { cwd } = project({ "users.ts": recipeWith("authenticate(") });
  const node = await serveCli(t.env, ["--config", "users.ts"], { cwd });
  onTestFinished(() => node.stop().then(() => {}));
  const ask = (cookie: string) => send(node.url, { query: "{ viewer { plan } }" }, { cookie });
  expect((await ask("a=b; session=s3cret")).data).toEqual({ viewer: { plan: "pro" } });
  expect(await ask("session=old")).toMatchObject({ status: 401, error: { message: "Sign in again." } });
});

test.each([
  [
    { "tidemark.config.mjs": "export default { extnd() {} }" },
    /Unknown option "extnd"\. The options are: authenticate/,
  ],
  [{ "tidemark.config.js": "export default { settings: { port: '1' } }" }, /settings\.port: .*expected number/],
  [{ "tidemark.config.ts": "export const extend = 1" }, /needs a default export/],
  [{ "tidemark.config.ts": "export default {" }, /Cannot load tidemark\.config\.ts/],
  [{ "tidemark.config.ts": "", "tidemark.config.js": "" }, /Keep one/],
])("a mistake in the config is named: %j", async (files, cause) => {
  expect(await project(files).run(["schema"])).toMatchObject({ code: 1, stderr: expect.stringMatching(cause) });
});

test("the stars recipe: a mutation, a batched field and a root field from the application's own table", async () => {
  const authenticate = ({ headers }) => (headers.has("x-user") ? { id: headers.get("x-user") } : null);
  const t = await startTidemark({ ...(await configWith("starsOf")), authenticate });
  await t.sql(blocksOf("sql")[0]!);
  await t.import(Array.from({ length: 30 }, (_, index) => call(String(index))));
  await t.import([call("1")], { source: "other" });
  const as = (user: string, query: string) => send(t.url, { query }, { "x-user": user });
  for (const id of ["test:7", "other:1"]) {
    expect((await as("ada", `mutation { star(id: "${id}") { id starred } }`)).data).toEqual({
      star: { id, starred: true },
    });
  }
  expect((await as("ada", `mutation { star(id: "test:99") { id } }`)).error.message).toBe("There is no such subsidy.");
  expect((await t.failure(`mutation { star(id: "test:1") { id } }`)).message).toBe("Sign in first.");

  const statements = vi.spyOn(t.db, "query");
  for (const [user, stars] of Object.entries({ ada: 2, bob: 0 })) {
    const { data } = await as(user, "{ subsidies(first: 50) { nodes { title starred } } }");
    expect(data.subsidies.nodes.filter(({ starred }) => starred)).toHaveLength(stars);
  }
  expect(statements.mock.calls.filter(([sql]) => String(sql).includes("FROM star"))).toHaveLength(2);

  await t.admin.query(`mutation { setSourceEnabled(id: "other", enabled: false) { id } }`);
  const left = async () => (await as("ada", "{ viewer { quotaRemaining } }")).data.viewer.quotaRemaining;
  const before = await left();
  expect((await as("ada", "{ starredSubsidies { title } }")).data).toEqual({ starredSubsidies: [{ title: "Call 7" }] });
  expect(await left()).toBe(before - 1);
});

test("the recipe of a cached field follows its record, and needs its feature", async () => {
  const t = await startTidemark(await configWith('"languages"'));
  const query = `{ subsidy(id: "test:1") { languages } }`;
  for (const titles of [{ en: "A" }, { en: "A", fr: "B" }]) {
    await t.import([call("1", { titles })]);
    await eventually(async () => expect((await t.query(query)).subsidy.languages).toEqual(Object.keys(titles)));
  }
  expect((await (await keyOn(t, "free")).failure(query)).feature).toBe("history");
});
