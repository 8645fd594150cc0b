import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";

/** A TCP relay to the server under test, whose links can be cut or silenced. Closes when the test ends. */
export async function startProxy(target: string) {
  const { hostname, port } = new URL(target);
  const links = new Set<[Socket, Socket]>();
  const server = createServer((client) => {
    if (proxy.refusing) return client.destroy();
    const link: [Socket, Socket] = [client, connect(Number(port), hostname)];
    links.add(link);
    for (const [from, to] of [link, link.toReversed()]) {
      from.pipe(to);
      from.on("error", () => {});
      from.on("close", () => {
        to.destroy();
        links.delete(link);
      });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const sockets = () => [...links].flat();
  const proxy = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/graphql`,
    refusing: false,
    cut: () => sockets().map((socket) => socket.destroy()),
    /** The links stay open and carry nothing more, as after a NAT forgot them. */
    silence: () => sockets().map((socket) => socket.unpipe().resume()),
  };
  onTestFinished(() => {
    proxy.cut();
    server.close();
  });
  return proxy;
}
