import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { insertSql, lacksCluster, newDatabase, nodeProcess, rowsAt } from "../operation/setup.ts";
import { eventually } from "../support/tidemark.ts";
import { CREATE, startReceiver, verify } from "./hooks.ts";

test.skipIf(lacksCluster)("over HTTPS, events go only to a trusted certificate for the url's host", async () => {
  const cwd = mkdtempSync(join(tmpdir(), "tidemark-tls-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  function selfSigned(name: string, host: string) {
    const request = `req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=${name} -addext subjectAltName=${host} -keyout key -out cert`;
    execFileSync("openssl", request.split(" "), { cwd, stdio: "ignore" });
    return { key: readFileSync(join(cwd, "key")), cert: readFileSync(join(cwd, "cert")) };
  }
  const trusted = selfSigned("trusted", "IP:127.0.0.1");
  const misnamed = selfSigned("misnamed", "DNS:other.invalid");
  const unknown = selfSigned("unknown", "IP:127.0.0.1");
  const authorities = join(cwd, "authorities.pem");
  writeFileSync(authorities, `${trusted.cert}${misnamed.cert}`);
  const databaseUrl = await newDatabase();
  const node = await nodeProcess({
    DATABASE_URL: databaseUrl,
    TIDEMARK_WEBHOOK_ALLOW: "127.0.0.1",
    NODE_EXTRA_CA_CERTS: authorities,
  });
  async function hookWith(tls: typeof trusted) {
    const { url, requests } = await startReceiver(undefined, "127.0.0.1", 0, tls);
    return { requests, ...(await node.query(CREATE, { url })).createWebhook };
  }
  const good = await hookWith(trusted);
  const refused = [
    { ...(await hookWith(misnamed)), cause: "is for another host" },
    { ...(await hookWith(unknown)), cause: "not from a trusted authority" },
  ];
  await rowsAt(databaseUrl, insertSql("a"));
  await eventually(() => expect(good.requests).toHaveLength(1), 15_000);
  expect(verify(good.secret, good.requests[0])).toMatchObject({ data: { subjectId: "test:a" } });
  for (const { id, cause, requests } of refused) {
    await eventually(async () =>
      expect((await node.query(`{ webhook(id: "${id}") { lastError } }`)).webhook.lastError).toContain(cause),
    );
    expect(requests).toEqual([]);
  }
});
