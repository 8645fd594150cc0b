import { createRequire } from "node:module";
import { defaultExclude, defineConfig } from "vitest/config";

/** Files that start commands, servers or browsers of their own, kill processes, wait for timeouts, or run in bulk. */
const SLOW = [
  "test/browser/**/*.test.ts",
  "test/chaos/chaos.test.ts",
  "test/client/{browser,commands,recipes}.test.ts",
  "test/db/{embedded*,tls}.test.ts",
  "test/files/{command,stalls}.test.ts",
  "test/api/serve.test.ts",
  "test/access/{bad-input,features,keys,limits,statement-time,unread}.test.ts",
  "test/{api/result-cache,client/sync-model,feed/hidden,feed/live,feed/queue,history/spelling}.test.ts",
  "test/{library/recipes,sources/pull,tracking/command,tracking/merge}.test.ts",
  "test/operation/{manual,monitoring,nodes,outages,pgbouncer,replica,transfer}.test.ts",
  "test/{sources/invented-examples,tracking/dates,tracking/dump,tracking/schema-changes}.test.ts",
  "test/package.test.ts",
  "test/upgrade/stored-data.test.ts",
  "test/**/{eu-history,assemblee}.test.ts",
  "test/**/*.slow.test.ts",
];

const project = (name: string, include: string[], exclude: string[] = []) => ({
  resolve: {
    // Vite would pick graphql's ES build while dependencies load its CommonJS one, and two copies mask every error.
    alias: [{ find: /^graphql$/, replacement: createRequire(import.meta.url).resolve("graphql") }],
  },
  test: {
    name,
    // The quick tests mostly wait for the database.
    maxWorkers: name === "slow" ? 2 : 4,
    sequence: { groupOrder: name === "slow" ? 1 : 0 },
    include,
    exclude: [...defaultExclude, ...exclude],
    // Loading the server anew for each file takes longer than most files do.
    isolate: name === "slow",
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000 }, requireAssertions: true },
  },
});

export default defineConfig({
  test: {
    globalSetup: ["test/support/global-setup.ts"],
    projects: [project("quick", ["test/**/*.test.ts"], SLOW), project("slow", SLOW)],
  },
});
