// As much of Postgres's wire protocol as sharing a session takes. A message is a type byte, a length and a body.

const HEADER = 5;
const PROTOCOL_MAJOR = 3;
const CANCEL_REQUEST = 80877102;
const LARGEST_STARTUP = 10_000;
const LARGEST_MESSAGE = 256 * 2 ** 20;

/** The client's fault, and the end of its connection only. */
export class ClientError extends Error {}

export const typeOf = (message: Buffer) => String.fromCharCode(message.readUInt8(0));

/** The body's zero-terminated strings, after `skip` bytes. */
export const stringsOf = (message: Buffer, skip = 0) => message.toString("utf8", HEADER + skip).split("\0");

/** The command tags among replies, such as `INSERT 0 1`. */
export const tagsOf = (replies: Buffer[]) =>
  replies.filter((reply) => typeOf(reply) === "C").map((reply) => stringsOf(reply)[0] ?? "");

export function encode(type: string, body = "") {
  const message = Buffer.from(`${type}\0\0\0\0${body}`);
  message.writeInt32BE(message.length - 1, 1);
  return message;
}

export const fatal = (text: string) => encode("E", `SFATAL\0VFATAL\0C08P01\0M${text}\0\0`);

export const errorField = (error: Buffer, field: "V" | "M") =>
  stringsOf(error)
    .find((text) => text.startsWith(field))
    ?.slice(1);

export function split(bytes: Buffer) {
  const messages: Buffer[] = [];
  for (let start = 0; start < bytes.length; ) {
    const end = start + 1 + bytes.readInt32BE(start + 1);
    messages.push(bytes.subarray(start, end));
    start = end;
  }
  return messages;
}

/** The packets that open a connection have no type byte. They are short, so their length starts with a zero. */
export const isOpening = (message: Buffer) => message[0] === 0;

export function kindOfOpening(packet: Buffer) {
  if (packet.readUInt16BE(4) === PROTOCOL_MAJOR) return "startup";
  return packet.readUInt32BE(4) === CANCEL_REQUEST ? "cancel" : "encryption";
}

/** Whole messages. Chunks are joined only once a message is complete, which keeps large ones linear. */
export async function* readMessages(chunks: AsyncIterable<Buffer>) {
  let held: Buffer[] = [];
  let length = 0;
  let needed = HEADER;
  for await (const chunk of chunks) {
    held.push(chunk);
    length += chunk.length;
    if (length < needed) continue;
    let bytes = Buffer.concat(held);
    for (needed = sizeOfFirst(bytes); bytes.length >= needed; needed = sizeOfFirst(bytes)) {
      yield bytes.subarray(0, needed);
      bytes = bytes.subarray(needed);
    }
    held = [bytes];
    length = bytes.length;
  }
}

function sizeOfFirst(bytes: Buffer) {
  if (bytes.length < HEADER) return HEADER;
  const opening = isOpening(bytes);
  const size = opening ? bytes.readUInt32BE(0) : 1 + bytes.readUInt32BE(1);
  if (opening ? size < 8 || size > LARGEST_STARTUP : size < HEADER) throw new ClientError("invalid message length");
  if (size > LARGEST_MESSAGE) throw new ClientError("the embedded database takes messages of up to 256 MiB");
  return size;
}

/** A pattern for what may stand before a statement. */
export const COMMENTS = String.raw`(?:\s|--[^\n]*\n|/\*[^*]*\*/)*`;

export function sqlOf(request: Buffer) {
  if (typeOf(request) === "Q") return stringsOf(request)[0] ?? "";
  return typeOf(request) === "P" ? (stringsOf(request)[1] ?? "") : "";
}
