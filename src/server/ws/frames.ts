const MOST_BYTES = 64 * 1024;
const FINAL_TEXT_FRAME = 0x81;
const CLOSING_BRACE = 0x7d;

const headerBytes = (length: number) => (length < 126 ? 2 : length < 65_536 ? 4 : 10);

/** RFC 6455, section 5.2, without a mask, as a server sends it. Gives the offset after it. */
function writeHeader(frames: Buffer, at: number, length: number): number {
  const bytes = headerBytes(length);
  frames[at] = FINAL_TEXT_FRAME;
  frames[at + 1] = bytes === 2 ? length : bytes === 4 ? 126 : 127;
  if (bytes === 4) frames.writeUInt16BE(length, at + 2);
  if (bytes === 10) frames.writeBigUInt64BE(BigInt(length), at + 2);
  return at + bytes;
}

/**
 * The WebSocket frames of messages that each wrap a result, from `start` until they fill one write. `ws` sends
 * one message at a time, at several times the cost, and this is what a node with many subscribers spends its time on.
 * A result that is a string has a character for each byte.
 */
export function framesOf(
  opening: Buffer,
  results: (Buffer | string)[],
  start: number,
): { frames: Buffer; end: number } {
  const lengthOf = (index: number) => opening.length + (results[index] as Buffer).length + 1;
  let end = start;
  let bytes = 0;
  for (; end < results.length && bytes < MOST_BYTES; end++) bytes += headerBytes(lengthOf(end)) + lengthOf(end);
  const frames = Buffer.allocUnsafe(bytes);
  for (let index = start, at = 0; index < end; index++) {
    const length = lengthOf(index);
    at = writeHeader(frames, at, length);
    frames.set(opening, at);
    const result = results[index] as Buffer | string;
    if (typeof result === "string") frames.write(result, at + opening.length, "latin1");
    else frames.set(result, at + opening.length);
    at += length;
    frames[at - 1] = CLOSING_BRACE;
  }
  return { frames, end };
}
