import { createRequire } from "node:module";
import { defaultExclude, defineConfig } from "vitest/config";

/** Files that start servers or browsers of their own, kill processes, wait for timeouts or replay real data. */
const SLOW = [
  "test/browser/**/*.test.ts",
  "test/chaos/chaos.test.ts",
  "test/client/{browser,commands,recipes}.test.ts",
  "test/db/embedded-process.test.ts",
  "test/operation/{manual,nodes,outages,pgbouncer,replica,transfer}.test.ts",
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
    include,
    exclude: [...defaultExclude, ...exclude],
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000 } },
  },
});

export default defineConfig({
  test: {
    globalSetup: ["test/support/global-setup.ts"],
    maxWorkers: 2,
    projects: [project("quick", ["test/**/*.test.ts"], SLOW), project("slow", SLOW)],
  },
});
