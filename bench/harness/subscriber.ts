// A graphql-ws client that only counts frames. A library client would take more CPU than the server it loads.
import { connect, type Socket } from "node:net";

const TEXT = 0x81;
const PING = 0x89;
const PONG = 0x8a;
const RESULT = Buffer.from('{"id":"1","type":"next","payload":{"data":{"');
const ACKNOWLEDGEMENT = '{"type":"connection_ack"';
const sharedBuffer = Buffer.allocUnsafe(256 * 1024);

/** With a mask of zeros, which leaves the payload as it is. */
function frame(kind: number, payload: Buffer): Buffer {
  const length = payload.length < 126 ? [0x80 | payload.length] : [0xfe, payload.length >> 8, payload.length & 0xff];
  return Buffer.concat([Buffer.from([kind, ...length, 0, 0, 0, 0]), payload]);
}

const message = (value: object) => frame(TEXT, Buffer.from(JSON.stringify(value)));

function isResult(data: Buffer, start: number, end: number): boolean {
  for (let offset = 0; offset < RESULT.length; offset++) if (data[start + offset] !== RESULT[offset]) return false;
  // Errors after the data would end it with "]}}".
  return data[end - 3] === 0x7d;
}

export interface Listener {
  onResult(subscriber: Subscriber): void;
  onFailure(error: Error): void;
}

export class Subscriber {
  count = 0;
  /** Every message, if this subscriber is in the sample. */
  readonly messages: string[] | undefined;
  readonly subscribed: Promise<void>;
  readonly #socket: Socket;
  readonly #listener: Listener;
  #acknowledge: (() => void) | undefined;
  #isUpgraded = false;
  #unread: Buffer | undefined;

  constructor(url: URL, payload: object, isSampled: boolean, listener: Listener) {
    this.messages = isSampled ? [] : undefined;
    this.#listener = listener;
    const onread = { buffer: sharedBuffer, callback: (length: number) => this.#read(sharedBuffer.subarray(0, length)) };
    this.#socket = connect({ host: url.hostname, port: Number(url.port), noDelay: true, onread });
    this.#socket.on("error", listener.onFailure).on("end", () => listener.onFailure(new Error("A socket was closed.")));
    this.#socket.write(
      `GET ${url.pathname} HTTP/1.1\r\nHost: ${url.host}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n` +
        `Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: ${Buffer.alloc(16).toString("base64")}\r\n` +
        "Sec-WebSocket-Protocol: graphql-transport-ws\r\n\r\n",
    );
    this.subscribed = new Promise((resolve) => {
      this.#acknowledge = () => this.#socket.write(message({ id: "1", type: "subscribe", payload }), () => resolve());
    });
  }

  close(): void {
    this.#socket.destroy();
  }

  #read(chunk: Buffer): true {
    const data = this.#unread ? Buffer.concat([this.#unread, chunk]) : chunk;
    const used = this.#isUpgraded ? this.#readFrames(data) : this.#readUpgrade(data);
    this.#unread = used < data.length ? Buffer.from(data.subarray(used)) : undefined;
    return true;
  }

  #readUpgrade(data: Buffer): number {
    if (!data.includes("\r\n\r\n")) return 0;
    if (!data.includes("HTTP/1.1 101")) this.#listener.onFailure(new Error(`A socket was refused: ${data}`));
    this.#isUpgraded = true;
    this.#socket.write(message({ type: "connection_init" }));
    return data.length;
  }

  /** Frames are under 64 kB here. */
  #readFrames(data: Buffer): number {
    let at = 0;
    while (at + 2 <= data.length) {
      const isLong = (data[at + 1] as number) >= 126;
      const start = at + (isLong ? 4 : 2);
      if (start > data.length) break;
      const end = start + (isLong ? data.readUInt16BE(at + 2) : (data[at + 1] as number));
      if (end > data.length) break;
      if (data[at] === TEXT && isResult(data, start, end)) {
        this.count++;
        this.messages?.push(data.toString("utf8", start, end));
        this.#listener.onResult(this);
      } else this.#readOther(data[at], data.subarray(start, end));
      at = end;
    }
    return at;
  }

  #readOther(kind: number | undefined, payload: Buffer): void {
    if (kind === PING) this.#socket.write(frame(PONG, payload));
    else if (payload.includes(ACKNOWLEDGEMENT)) this.#acknowledge?.();
    else this.#listener.onFailure(new Error(`A subscriber got ${payload}`));
  }
}
