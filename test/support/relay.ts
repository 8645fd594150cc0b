import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** A TCP relay to a local port, whose links can be cut, silenced or stalled. The caller closes it. */
export async function startRelay(targetPort: () => number) {
  const links = new Set<[Socket, Socket]>();
  const server = createServer({ noDelay: true }, (client) => {
    if (relay.refusing) return client.destroy();
    const link: [Socket, Socket] = [client, connect({ port: targetPort(), host: "127.0.0.1", noDelay: true })];
    links.add(link);
    for (const [from, to] of [link, link.toReversed()]) {
      if (relay.swallowing) from.resume();
      else from.pipe(to);
      from.on("error", () => {});
      from.on("close", () => {
        to.destroy();
        links.delete(link);
      });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  const sockets = () => [...links].flat();
  const relay = {
    port,
    /** The same URL, through the relay. */
    via: (url: string) => Object.assign(new URL(url), { port }).href,
    refusing: false,
    /** New links open and carry nothing. */
    swallowing: false,
    cut: () => sockets().map((socket) => socket.destroy()),
    /** The links stay open and carry nothing more, as after a NAT forgot them. */
    silence: () => sockets().map((socket) => socket.unpipe().resume()),
    /** Stops reading from the target. Gives the function that goes on. */
    stall() {
      const stalled = [...links];
      for (const [client, target] of stalled) target.unpipe(client);
      return () => stalled.map(([client, target]) => target.pipe(client));
    },
    close() {
      relay.cut();
      server.close();
    },
  };
  return relay;
}
