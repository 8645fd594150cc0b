import { convert } from "html-to-text";
import { afterAll, expect, test } from "vitest";
import { ADMIN } from "../../src/access/caller.ts";
import { setMail } from "../../src/alerts/mail/subscribe.ts";
import { tick } from "../../src/ingest/clock.ts";
import { AWKWARD, AWKWARD_LINE, closing, customer, openMailing, PUBLIC_URL, watch } from "./setup.ts";

const { t, smtp, close } = await openMailing();
afterAll(close);

const euros = (amount_max: number) => ({ funding: { amount_max, currency: "EUR" } });

test.concurrent("a mail has the net changes since the last, in an adviser's words, and none is empty", async () => {
  const to = "net@example.org";
  const search = await watch(t, t.admin, { filter: { statuses: ["OPEN"] } });
  const may3 = closing("2037-05-03T17:00:00+02:00");
  await search.write({ moved: { ...may3, ...euros(2500) }, back: euros(1), shut: {}, gone: {}, again: {} });
  expect(await search.email({ to })).toMatchObject({ to, every: "day", timeZone: "Europe/Brussels", status: "ACTIVE" });

  await search.write({ moved: { ...closing("2037-05-07"), ...euros(2500) }, back: euros(2), brief: {}, fresh: {} });
  await search.write({ again: { status: "closed" } });
  await search.write({
    moved: { ...closing("2037-05-10T17:00:00+02:00"), ...euros(75_000) },
    back: euros(1),
    shut: { status: "closed" },
    fresh: { ...closing("2037-06-01"), ...euros(900), url: "https://example.org/fresh?a=1&b=2" },
    again: {},
  });
  await search.remove("brief");
  await search.remove("gone");
  await search.flush();

  const mail = await smtp.nth(to, 1);
  const explorer = `${PUBLIC_URL}/?record=${search.source}%3A`;
  expect(mail.subject).toBe("Energy: 1 new, 1 changed, 2 no longer match");
  expect(mail.text.split("\n\n-- ")[0]).toBe(`${mail.subject}

NEW (1)

* Call fresh
  Deadline: 1 June 2037, end of day UTC
  Amount: Up to €900
  https://example.org/fresh?a=1&b=2

CHANGED (1)

* Call moved
  Deadline: 3 May 2037, 17:00 CEST → 10 May 2037, 17:00 CEST
  Maximum amount: €2,500 → €75,000
  ${explorer}moved

NO LONGER MATCHES (2)

* Call shut
  Status: Open → Closed
  ${explorer}shut

* Call gone
  Reason: Withdrawn, or no longer listed by its source
  ${explorer}gone`);
  expect(convert(mail.html, { wordwrap: false })).toContain("Maximum amount: €2,500 → €75,000");

  await search.write({ back: euros(3) });
  await search.write({ back: euros(1) });
  await search.flush();
  await search.flush();
  expect(smtp.to(to)).toHaveLength(1);
});

test.concurrent("a record's text and a search's name stay text", async () => {
  const to = "text@example.org";
  const search = await watch(t, t.admin, { name: "<i>=?utf-8?q?x?=</i>" });
  await search.email({ to });
  await search.write({ odd: { titles: { en: AWKWARD }, issuer: AWKWARD, url: "javascript:alert(1)" } });
  await search.flush();
  const mail = await smtp.nth(to, 1);
  expect(mail.recipients).toEqual([to]);
  expect(mail.subject).toContain("<i>");
  expect(mail.text).toContain(`* ${AWKWARD_LINE}\n  Issuer: ${AWKWARD_LINE}\n`);
  expect(convert(mail.html, { wordwrap: false })).toContain(`Issuer: ${AWKWARD_LINE}`);
  expect(mail.html).not.toMatch(/<script|<b>|<i>|javascript:/);
});

test.concurrent("what was erased before a mail is sent is not in it", async () => {
  const to = "erased@example.org";
  const search = await watch(t);
  await search.write({ known: { titles: { en: "Secret one" } } });
  await search.email({ to });
  await search.write({
    known: { titles: { en: "Secret two" } },
    unknown: { titles: { en: "Secret three" } },
    kept: {},
  });
  for (const key of ["known", "unknown"]) await search.erase(key);
  await search.flush();
  const mail = await smtp.nth(to, 1);
  expect(mail.subject).toBe("Energy: 1 new, 1 no longer matches");
  expect(mail.text + mail.html).not.toMatch(/Secret|known/);
});

test.concurrent("a long mail shows some of each kind, and counts all", async () => {
  const to = "long@example.org";
  const search = await watch(t);
  await search.write({ old: euros(1) });
  await search.email({ to });
  await search.write(Object.fromEntries(Array.from({ length: 1200 }, (_, index) => [`r${index}`, {}])));
  await search.write({ old: euros(2) });
  await search.flush();
  const { subject, text } = await smtp.nth(to, 1);
  expect(subject).toBe("Energy: 1,200 new, 1 changed");
  expect(text).toMatch(/And 1,100 more\.\s+CHANGED \(1\)\s+\* Call old/);
});

test("a mail warns of a deadline that is near, unless it has moved away since", async () => {
  const to = "soon@example.org";
  const inDays = (days: number) => closing(new Date(Date.now() + days * 86_400_000).toISOString());
  const search = await watch(t);
  await search.write({ near: inDays(40), extended: inDays(40) });
  await search.email({ to });
  await search.write({ near: inDays(3), extended: inDays(3) });
  await tick(t.db);
  await search.write({ extended: inDays(60) });
  await search.flush();
  const { subject, text } = await smtp.nth(to, 1);
  expect(subject).toBe("Energy: 1 changed, 1 closing soon");
  expect(text).toMatch(/CLOSING SOON \(1\)\s+\* Call near\s+Deadline: .* → /);
});

test("a record that came and went is left out, also when its source is disabled", async () => {
  const to = "disabled@example.org";
  const search = await watch(t, await customer(t), { filter: { statuses: ["OPEN"] } });
  await search.write({ known: {} });
  await setMail(t.db, search.id, ADMIN, { to });
  await search.write({ known: euros(1), unknown: {}, brief: {} });
  await search.write({ brief: { status: "closed" } });
  await t.cli("source", "disable", search.source);
  await search.matched();
  await search.flush();
  const mail = await smtp.nth(to, 1);
  expect(mail.subject).toBe("Energy: 1 no longer matches");
  expect(mail.text + mail.html).not.toMatch(/known|brief|€/);
});
