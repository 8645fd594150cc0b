// The floor for latency: each notification goes to every socket as it came, with no GraphQL, order or resume.
import { createServer } from "node:http";
import { WebSocketServer } from "ws";
import { listenOnLoopback } from "./listen.ts";
import { onNotification } from "./notifications.ts";

const server = createServer();
const sockets = new WebSocketServer({ server });
sockets.on("connection", (socket) => socket.once("message", () => socket.send('{"type":"connection_ack"}')));
await onNotification((payload) => {
  for (const socket of sockets.clients)
    socket.send(`{"id":"1","type":"next","payload":{"data":{"changes":${payload}}}}`);
});
await listenOnLoopback(server);
