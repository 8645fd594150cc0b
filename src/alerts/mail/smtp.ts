import { isIP } from "node:net";
import { createTransport } from "nodemailer";
import type { Settings } from "../../settings.ts";
import { shortLine } from "../news/item.ts";
import type { Message } from "./messages.ts";

const CONNECT_MS = 15_000;
/** RFC 5321, section 4.5.3.2.6: to give up sooner on the answer to a whole message would double mails. */
const ANSWER_MS = 600_000;

interface NodemailerError extends Error {
  code?: string;
  command?: string;
  response?: string;
  responseCode?: number;
}

export class SmtpFailure extends Error {
  /** `refused` and `deferred` concern this mail alone, and `unavailable` every mail. */
  readonly kind: "refused" | "deferred" | "unavailable";
  /** The connection broke, so the server may have taken the mail without saying so. */
  readonly mayHaveArrived: boolean;
  /** For the search's owner, so it names neither the server nor its login. */
  readonly explanation: string;

  constructor({ message, code, command, response = "", responseCode }: NodemailerError, hasBegun: boolean) {
    super(message);
    this.mayHaveArrived = !responseCode && hasBegun;
    // 421 closes the service, and 530 asks for a login.
    if (responseCode && ["RCPT TO", "DATA"].includes(command ?? "") && ![421, 530].includes(responseCode)) {
      this.kind = responseCode >= 500 ? "refused" : "deferred";
      this.explanation = `The mail server ${this.kind} it: ${shortLine(response)}`;
    } else {
      this.kind = "unavailable";
      this.explanation = `The mail server is unavailable (${responseCode ?? code}). The node's log has the cause.`;
    }
  }
}

interface Envelope {
  to: string;
  /** The same for each attempt at one mail. */
  id: string;
  unsubscribeUrl: string;
}

/** Each mail has a connection of its own: Nodemailer's pool would send again by itself when one breaks. */
export function createSender({ smtpUrl, mailFrom, publicUrl }: Settings) {
  const { hostname } = new URL(publicUrl as string);
  const domain = isIP(hostname.replace(/^\[|\]$/g, "")) ? "localhost" : hostname;
  const timeouts = { connectionTimeout: CONNECT_MS, greetingTimeout: CONNECT_MS, socketTimeout: ANSWER_MS };
  return async ({ to, id, unsubscribeUrl }: Envelope, message: Message, signal: AbortSignal): Promise<void> => {
    const transport = createTransport({ url: smtpUrl, ...timeouts });
    let hasBegun = false;
    // Nodemailer starts to read a message only once the server has greeted it and taken its login.
    transport.use("stream", (mail, next) => {
      mail.message.processFunc((stream) => {
        hasBegun = true;
        return stream;
      });
      next();
    });
    await transport
      .sendMail({
        ...message,
        from: mailFrom ?? `Tidemark <tidemark@${domain}>`,
        to: { name: "", address: to },
        messageId: `<${id}@${domain}>`,
        list: { unsubscribe: unsubscribeUrl, "unsubscribe-post": "List-Unsubscribe=One-Click" },
        headers: { "Auto-Submitted": "auto-generated" },
        signal,
      })
      .catch((error) => Promise.reject(new SmtpFailure(error, hasBegun)));
  };
}
