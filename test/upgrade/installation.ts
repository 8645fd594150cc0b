import { join } from "node:path";
import pg from "pg";
import { prepareLayout } from "../../src/db/embedded/layout.ts";
import { apiAt } from "../support/api.ts";
import { runCli, serveCli } from "../support/cli.ts";

/** What a user does. `$URL` in a command stands for the server's, and `omit` names fields that differ between runs. */
export type Step = { about: string } & (
  | { query: string; variables?: object; key?: string }
  | { command: string[]; omit?: string[] }
  | { sql: string }
);

/** Or the day would come when the fixture's events are pruned. */
const RETENTION = { TIDEMARK_RETENTION: "99999d" };

/**
 * One build of Tidemark in a working folder, used only as its docs describe. Without a URL the database is embedded.
 * The server starts when a step first needs it.
 */
export function installation(build: string, cwd: string, databaseUrl?: string) {
  const env = { ...RETENTION, ...(databaseUrl && { DATABASE_URL: databaseUrl }) };
  let running: ReturnType<typeof serveCli> | undefined;
  const server = () => (running ??= serveCli(env, [], { build, cwd }));

  async function command(args: string[], more: Record<string, string> = {}) {
    const url = args.includes("$URL") ? (await server()).url : "";
    const given = args.map((arg) => (arg === "$URL" ? url : arg));
    const { code, stdout, stderr } = await runCli(given, { ...env, ...more }, "", { build, cwd });
    if (code) throw new Error(`tidemark ${args.join(" ")} failed: ${stderr}`);
    return stdout;
  }

  async function sql(text: string) {
    await server();
    const client = new pg.Client(databaseUrl ?? (await prepareLayout(join(cwd, ".tidemark"))).url);
    await client.connect();
    return client
      .query(text)
      .then(
        (results) => [results].flat().at(-1)!.rows,
        (error) => ({ refused: error.code }),
      )
      .finally(() => client.end());
  }

  const api = async (key?: string) => apiAt((await server()).url, key);

  /** Errors are compared by code, since their wording may improve. */
  async function take(step: Step): Promise<unknown> {
    if ("sql" in step) return sql(step.sql);
    if ("command" in step) {
      const printed = await command(step.command);
      if (!step.command.includes("--json")) return {};
      return JSON.parse(printed, (name, value) => (step.omit?.includes(name) ? undefined : value));
    }
    const { data, errors } = await (await api(step.key)).post(step.query, step.variables);
    return errors ? { refused: errors[0].extensions?.code ?? errors[0].message } : data;
  }

  async function stop() {
    await (await running?.catch(() => undefined))?.stop();
    running = undefined;
  }

  return { command, api, take, stop };
}
