import { once } from "node:events";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import { expect } from "vitest";
import { eventually } from "../support/api.ts";

// Neither has types.
const require = createRequire(import.meta.url);
const { SMTPServer } = require("smtp-server");
const { simpleParser } = require("mailparser");

export interface Received {
  recipients: string[];
  subject: string;
  text: string;
  html: string;
  messageId: string;
  /** Unfolded, and otherwise as sent. */
  header(name: string): string | undefined;
}

const refusal = (responseCode: number) => Object.assign(new Error("Not now"), { responseCode });

/** A real SMTP server on loopback, which a test can make fail. */
export async function openSmtp() {
  const mails: Received[] = [];
  const faults: {
    greeting?: number;
    recipients: Record<string, number>;
    /** Runs after a mail has arrived, and before the answer. */
    beforeAnswer?(hangUp: () => void): Promise<void> | void;
  } = { recipients: {} };
  const server = new SMTPServer({
    authOptional: true,
    disabledCommands: ["STARTTLS"],
    disableReverseLookup: true,
    closeTimeout: 10,
    onConnect: (_: unknown, done: (error?: Error) => void) =>
      done(faults.greeting ? refusal(faults.greeting) : undefined),
    onRcptTo({ address }: { address: string }, _: unknown, done: (error?: Error) => void) {
      const code = faults.recipients[address];
      done(code ? refusal(code) : undefined);
    },
    async onData(stream: unknown, session: any, done: () => void) {
      const parsed = await simpleParser(stream);
      mails.push({
        ...parsed,
        recipients: session.envelope.rcptTo.map(({ address }: any) => address),
        header: (name) =>
          parsed.headerLines
            .find(({ key }: any) => key === name)
            ?.line.replace(/\r\n/g, "")
            .replace(/^[^:]*:\s*/, ""),
      });
      const connection = [...server.connections].find(({ id }) => id === session.id);
      await faults.beforeAnswer?.(() => connection._socket.destroy());
      done();
    },
  });
  server.on("error", () => {});
  await once(server.listen(0, "127.0.0.1"), "listening");
  const to = (address: string) => mails.filter(({ recipients }) => recipients.includes(address));
  return {
    url: `smtp://127.0.0.1:${(server.server.address() as AddressInfo).port}`,
    mails,
    faults,
    to,
    /** Waits until an address has had exactly this many mails, and gives the last. */
    async nth(address: string, count: number) {
      await eventually(() => expect(to(address)).toHaveLength(count));
      return to(address)[count - 1] as Received;
    },
    close: () => new Promise<void>((resolve) => server.close(resolve)),
  };
}
