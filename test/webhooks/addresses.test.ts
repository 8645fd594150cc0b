// Nothing here can connect: the policy only reads text, and the resolvers are fakes.
import { expect, test, vi } from "vitest";
import { AddressPolicy, type Resolve } from "../../src/alerts/webhooks/addresses.ts";
import { fairResolver } from "../../src/alerts/webhooks/resolver.ts";

const resolvingTo =
  (...addresses: string[]): Resolve =>
  async () =>
    addresses.map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));
const failing = (code: string) => () => Promise.reject(Object.assign(new Error(code), { code }));
const byDefault = new AddressPolicy();

test.each(
  `127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 169.254.7.7 100.64.0.1 198.18.0.1
   192.0.0.8 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fc00::1 fd12::1 fec0::1 ff02::1 ::ffff:10.0.0.1
   ::ffff:7f00:1 ::10.0.0.1 ::a00:1 64:ff9b::a00:1 2002:a00:1:: 2001::1 2001:db8::1 nonsense`.split(/\s+/),
)("%s is refused by default", (address) => expect(byDefault.allows(address)).toBe(false));

test("addresses just outside those ranges are public", () => {
  for (const address of ["11.0.0.1", "172.32.0.1", "100.128.0.1", "198.20.0.1", "2a00::1"]) {
    expect(byDefault.allows(address), address).toBe(true);
  }
});

test.each([
  "127.1",
  "2130706433",
  "0x7f.0.0.1",
  "0177.0.0.1",
  "[::1]",
  "[::ffff:127.0.0.1]",
  "hooks.invalid@127.0.0.1",
  "１２７.０.０.１",
])("the host %s is seen to be loopback", async (host) => {
  await expect(byDefault.checkUrl(`http://${host}/`, resolvingTo())).rejects.toThrow(/is a private, loopback/);
});

test("a name is refused if any of its addresses is, and the error does not tell which", async () => {
  await expect(byDefault.checkUrl("https://hooks.invalid/", resolvingTo("11.0.0.1", "10.0.0.7"))).rejects.toThrow(
    /^hooks.invalid resolves to a private\D*$/,
  );
  expect(await byDefault.checkUrl("HTTPS://Hooks.invalid", resolvingTo("11.0.0.1"))).toBe("https://hooks.invalid/");
});

test("a name that does not exist is refused, and one whose server is away is not", async () => {
  const url = "https://hooks.invalid/";
  await expect(byDefault.checkUrl(url, failing("ENOTFOUND"))).rejects.toThrow("There is no host named hooks.invalid.");
  expect(await byDefault.checkUrl(url, failing("EAI_AGAIN"))).toBe(url);
});

test.each([
  ["file:///hook", "must start with"],
  ["hooks.invalid", "must start with"],
  [`https://hooks.invalid/${"a".repeat(2_000)}`, "at most 2000"],
  ["https://me:100%@hooks.invalid/", "%25"],
])("a url that cannot be called is refused (%#)", async (url, message) => {
  await expect(byDefault.checkUrl(url, resolvingTo("11.0.0.1"))).rejects.toThrow(message);
});

test("the operator's list allows what it names and no more", () => {
  const policy = new AddressPolicy(["127.0.0.1", "0:0::1", "10.1.0.0/16"]);
  const asked = ["127.0.0.1", "127.0.0.2", "::1", "10.1.9.9", "10.2.0.1", "::ffff:10.2.0.1"];
  expect(asked.filter((address) => policy.allows(address))).toEqual(["127.0.0.1", "::1", "10.1.9.9"]);
  for (const entry of ["localhost", "10.0.0.0/33", "10.0.0.0/", "*"]) {
    expect(() => new AddressPolicy([entry])).toThrow("TIDEMARK_WEBHOOK_ALLOW takes addresses and ranges");
  }
});

test("names that were slow take turns, and hold up no other", async () => {
  const asked: string[] = [];
  const answers: (() => void)[] = [];
  const { forSending: resolve } = fairResolver((name) => {
    asked.push(name);
    return name === "quick" ? Promise.resolve([]) : new Promise((done) => answers.push(() => done([])));
  });
  const first = Promise.all(["slow 1", "slow 1", "slow 2"].map(resolve));
  const clock = vi.spyOn(performance, "now").mockReturnValue(performance.now() + 5_000);
  for (const answer of answers.splice(0)) answer();
  await first.finally(() => clock.mockRestore());
  expect(asked.splice(0)).toEqual(["slow 1", "slow 2"]);

  const [slow] = ["slow 1", "slow 2"].map(resolve);
  await resolve("quick");
  expect(asked.toSorted()).toEqual(["quick", "slow 1"]);
  answers[0]!();
  await slow;
  await vi.waitFor(() => expect(asked).toContain("slow 2"));
});

test("urls being saved look up one name at a time, and give up on it without holding up deliveries", async () => {
  const asked: string[] = [];
  const stuck: (() => void)[] = [];
  const { forSaving, forSending } = fairResolver(async (name) => {
    asked.push(name);
    if (name.startsWith("stuck")) await new Promise<void>((done) => stuck.push(done));
    return resolvingTo("10.0.0.7")(name);
  }, 50);
  expect(await Promise.all(["stuck 1", "stuck 2", "stuck 3"].map(forSaving))).toEqual([[], [], []]);
  expect(await forSending("quick")).toHaveLength(1);
  stuck[0]!();
  await expect(byDefault.checkUrl("https://hooks.invalid/", forSaving)).rejects.toThrow("resolves to a private");
  expect(asked).toEqual(["stuck 1", "quick", "hooks.invalid"]);
});
