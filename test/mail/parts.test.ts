import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { mailboxOf, parseAddress } from "../../src/alerts/mail/address.ts";
import { confirmationMessage } from "../../src/alerts/mail/messages.ts";
import { nextMailAt, parseEvery } from "../../src/alerts/mail/schedule.ts";
import { createSender } from "../../src/alerts/mail/smtp.ts";
import { type CallDocument, itemOf, textLines } from "../../src/alerts/news/item.ts";
import { checkNewsSettings } from "../../src/alerts/news/settings.ts";
import { diff } from "../../src/records/diff.ts";
import { readSettings } from "../../src/settings.ts";

test("a mail is due at 07:00 on the recipient's clock, also when the clocks change", () => {
  const next = (every: string, after: string) =>
    nextMailAt({ every, timeZone: "Europe/Brussels" }, new Date(after)).toISOString();
  expect(next("day", "2027-03-27T05:59:00Z")).toBe("2027-03-27T06:00:00.000Z");
  expect(next("day", "2027-03-27T06:00:00Z")).toBe("2027-03-28T05:00:00.000Z");
  expect(next("week", "2027-03-22T06:00:01Z")).toBe("2027-03-29T05:00:00.000Z");
  expect(next("90m", "2027-03-22T06:00:00Z")).toBe("2027-03-22T07:30:00.000Z");
});

test("only an admin can have more than a mail a day", () => {
  expect(["Daily", "1d", "7d", "week"].map((text) => parseEvery(text, false))).toEqual(["day", "day", "week", "week"]);
  expect(parseEvery("1h", true)).toBe("1h");
  expect(() => parseEvery("1h", false)).toThrow("every must be day or week;");
  expect(() => parseEvery("0s", true)).toThrow("every must be day or week, or");
});

test("a recipient is one plain address", () => {
  expect(parseAddress(" O'Neil+eu@Bücher.example ")).toBe("O'Neil+eu@xn--bcher-kva.example");
  const others = ["a@example.org, b@example.org", "Ada <a@example.org>", "a@example.org\r\nBcc: b", "a", "a@", ""];
  for (const text of [...others, "a@example.org/x", "a@example.org.", "a%b.example@example.org", '"a"@example.org'])
    expect(() => parseAddress(text), text).toThrow("one mail address");
  expect(mailboxOf("A.da+1@googlemail.com")).toBe(mailboxOf("ada@gmail.com"));
});

test("a confirmation carries no link of the one who asked for it", () => {
  const about = { every: "day", baseUrl: "https://example.org/", unsubscribeUrl: "https://example.org/u" };
  const textFor = (name: string) => confirmationMessage({ ...about, name }, "https://example.org/c").text;
  expect(textFor("Hydrogen, e.g. storage")).toContain("“Hydrogen, e.g. storage”");
  expect(textFor("Win at prizes.example")).not.toContain("prizes");
});

test("a phase that ends does not read as a deadline that moved", () => {
  const [may, june, july] = ["05", "06", "07"].map((month) => `2037-${month}-01T17:00:00.000Z`) as [
    string,
    string,
    string,
  ];
  const call = (closes_at: string, deadlines: string[]) => ({
    id: "test:a",
    titles: { en: "A" },
    status: "open",
    application_window: { closes_at, deadlines },
  });
  function linesOf(before: ReturnType<typeof call>, after: typeof before) {
    const happening = { document: after as CallDocument, changes: diff("subsidy", before, after) };
    return textLines(itemOf(happening, { timeZone: "UTC", baseUrl: "" })).filter((line) => !line.startsWith("All"));
  }
  expect(linesOf(call(may, [may, july]), call(july, [may, july]))).toEqual([
    "Deadline passed: 1 May 2037, 17:00 UTC",
    "Next deadline: 1 July 2037, 17:00 UTC",
  ]);
  expect(linesOf(call(may, [may, july]), call(june, [june, july]))).toEqual([
    "Deadline: 1 May 2037, 17:00 UTC → 1 June 2037, 17:00 UTC",
  ]);
  expect(linesOf(call(july, [july]), call(june, [june, july]))).toEqual([
    "Deadline: 1 July 2037, 17:00 UTC → 1 June 2037, 17:00 UTC",
  ]);
});

test("settings that cannot work are refused, without repeating a password", () => {
  const check = (env: Record<string, string>) => () => checkNewsSettings(readSettings(env));
  expect(check({ TIDEMARK_SMTP_URL: "smtp://localhost" })).toThrow("needs TIDEMARK_PUBLIC_URL");
  expect(check({ TIDEMARK_SMTP_URL: "me:hunter2@localhost" })).toThrow(/^TIDEMARK_SMTP_URL must be(?!.*hunter2)/);
  expect(check({ TIDEMARK_PUBLIC_URL: "example.org" })).toThrow("TIDEMARK_PUBLIC_URL must be");
  expect(check({ TIDEMARK_TIME_ZONE: "Brussels" })).toThrow("TIDEMARK_TIME_ZONE must be a time zone");
});

test("a mail cannot have arrived if the connection ended before the greeting, as behind a proxy", async () => {
  const server = createServer((socket) => socket.end()).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const TIDEMARK_SMTP_URL = `smtp://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const send = createSender(readSettings({ TIDEMARK_SMTP_URL, TIDEMARK_PUBLIC_URL: "https://example.org" }));
  const envelope = { to: "ada@example.org", id: "1", unsubscribeUrl: "https://example.org/u" };
  await expect(send(envelope, { subject: "", text: "", html: "" }, new AbortController().signal)).rejects.toMatchObject(
    {
      kind: "unavailable",
      mayHaveArrived: false,
    },
  );
});
