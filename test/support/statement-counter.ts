import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

/** ReadyForQuery, which ends Postgres's answer to every statement, whichever pool or library sent it. */
const READY = "Z\0\0\0\x05";

/** Another URL for a database, which counts the statements that Postgres answers through it. */
export async function countStatements(databaseUrl: string) {
  const url = new URL(databaseUrl);
  const target = { host: url.hostname, port: Number(url.port || 5432), noDelay: true };
  const server = createServer({ noDelay: true }, (client) => {
    const postgres = connect(target);
    client.pipe(postgres).pipe(client);
    client.on("error", () => postgres.destroy());
    postgres.on("error", () => client.destroy());
    postgres.on("data", (bytes) => {
      counter.statements += bytes.toString("latin1").split(READY).length - 1;
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  Object.assign(url, { hostname: "127.0.0.1", port: (server.address() as AddressInfo).port });
  const counter = { url: url.href, statements: 0 };
  return counter;
}
