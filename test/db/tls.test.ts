import { execFileSync } from "node:child_process";
import { chownSync } from "node:fs";
import { appendFile, writeFile } from "node:fs/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { runCli } from "../support/cli.ts";
import { type Cluster, canStartCluster, startCluster, unprivilegedUser } from "../support/cluster.ts";

describe.skipIf(!canStartCluster)("against a private certificate", () => {
  let cluster: Cluster;
  const run = (query: string) =>
    runCli(["source", "list"], { DATABASE_URL: `postgres://postgres@localhost:${cluster.port}/postgres?${query}` });
  const rootcert = () => `sslrootcert=${cluster.dataDir}/server.crt`;

  beforeAll(async () => {
    cluster = await startCluster();
    const { dataDir } = cluster;
    const request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost -keyout server.key -out server.crt";
    execFileSync("openssl", request.split(" "), { cwd: dataDir, stdio: "ignore" });
    const user = unprivilegedUser();
    if (user) chownSync(`${dataDir}/server.key`, user.uid, user.gid);
    await appendFile(`${dataDir}/postgresql.conf`, "ssl = on\n");
    await writeFile(`${dataDir}/pg_hba.conf`, "hostssl all all 127.0.0.1/32 trust\n");
    await cluster.stop();
    await cluster.start();
  });
  afterAll(() => cluster.destroy());

  test.each(["require", "prefer", "verify-ca", "verify-full"])(
    "sslmode=%s verifies, and names the cures",
    async (mode) => {
      const { code, stderr } = await run(`sslmode=${mode}`);
      expect(code).toBe(1);
      expect(stderr).toMatch(
        /^tidemark: Cannot reach .* certificate\. Add sslrootcert=.* or set sslmode=no-verify[^\n]*\n$/,
      );
    },
  );

  test("each cure works, without a warning", async () => {
    expect(await run(`sslmode=require&${rootcert()}`)).toMatchObject({ code: 0, stderr: "" });
    expect(await run("sslmode=no-verify")).toMatchObject({ code: 0, stderr: "" });
  });

  test("a certificate for another name, and a URL without TLS, each get their own advice", async () => {
    expect((await run("sslmode=disable")).stderr).toContain("add sslmode=require");
    const request = "req -x509 -key server.key -days 2 -subj /CN=db.example -out server.crt";
    execFileSync("openssl", request.split(" "), { cwd: cluster.dataDir, stdio: "ignore" });
    await cluster.stop();
    await cluster.start();
    expect((await run(`sslmode=require&${rootcert()}`)).stderr).toContain(
      "Use the host name that the certificate names",
    );
    expect(await run(`uselibpqcompat=true&sslmode=verify-ca&${rootcert()}`)).toMatchObject({ code: 0, stderr: "" });
  });
});
