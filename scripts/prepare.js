// npm runs `prepare` for every `npx tidemark` in the checkout. A build then would cost seconds, and replace dist/
// under a running server.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";

if (process.env.npm_command !== "exec" || !existsSync("dist/cli/main.js")) {
  process.exitCode = spawnSync("npm run build", { shell: true, stdio: "inherit" }).status ?? 1;
}
