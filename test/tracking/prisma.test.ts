import { execFileSync } from "node:child_process";
import { symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { PrismaPg } from "@prisma/adapter-pg";
import { createJiti } from "jiti";
import { expect, onTestFinished, test } from "vitest";
import { root } from "../support/cli.ts";
import { scratchFolder, startTracking } from "./tracked.ts";

const SCHEMA = `
generator client {
  provider = "prisma-client"
  output   = "client"
}
datasource db {
  provider = "postgresql"
}
model Amendment {
  id        Int      @id @default(autoincrement())
  title     String   @unique
  createdAt DateTime @default(now())
  updatedAt DateTime @updatedAt
  signers   Member[]
}
model Member {
  id     String      @id
  signed Amendment[]
}`;

const TABLES = `
  CREATE TABLE "Amendment" (id serial PRIMARY KEY, title text NOT NULL UNIQUE,
    "createdAt" timestamp(3) NOT NULL DEFAULT CURRENT_TIMESTAMP, "updatedAt" timestamp(3) NOT NULL);
  CREATE TABLE "Member" (id text PRIMARY KEY);
  CREATE TABLE "_AmendmentToMember" (
    "A" int NOT NULL REFERENCES "Amendment" ON DELETE CASCADE ON UPDATE CASCADE,
    "B" text NOT NULL REFERENCES "Member" ON DELETE CASCADE ON UPDATE CASCADE, PRIMARY KEY ("A", "B"))`;

async function generateClient() {
  const folder = await scratchFolder();
  await writeFile(join(folder, "schema.prisma"), SCHEMA);
  await symlink(join(root, "node_modules"), join(folder, "node_modules"));
  execFileSync(join(root, "node_modules/.bin/prisma"), ["generate", "--schema", join(folder, "schema.prisma")], {
    cwd: root,
    env: { ...process.env, CHECKPOINT_DISABLE: "1" },
    stdio: "pipe",
  });
  return (await createJiti(folder).import<any>(join(folder, "client/client.ts"))).PrismaClient;
}

test("a Prisma application writes to tracked tables as before", async () => {
  const t = await startTracking(TABLES, "Amendment", "Member", { table: "_AmendmentToMember", datesParent: ["A"] });
  const prisma = new (await generateClient())({ adapter: new PrismaPg(t.db.pool) });
  onTestFinished(() => prisma.$disconnect());
  const where = { title: "First" };
  const nightly = (...ids: string[]) =>
    prisma.amendment.upsert({
      where,
      create: where,
      update: { ...where, signers: { set: ids.map((id) => ({ id })) } },
    });
  const updatedAt = async () => (await prisma.amendment.findUnique({ where })).updatedAt.getTime();

  await prisma.member.createMany({ data: [{ id: "a" }, { id: "b" }] });
  await prisma.amendment.create({ data: { ...where, signers: { connect: { id: "a" } } } });
  const first = await updatedAt();
  expect(await t.eventsOf(() => nightly("a"))).toEqual([]);
  expect(await prisma.amendment.updateMany({ data: where })).toEqual({ count: 1 });
  expect(await updatedAt()).toBe(first);

  expect(await t.eventsOf(() => nightly("a", "b"))).toEqual(['created public._AmendmentToMember:["1","b"]']);
  expect(await updatedAt()).toBeGreaterThan(first);
  expect(await t.eventsOf(() => prisma.amendment.delete({ where }))).toEqual([
    "removed public.Amendment:1",
    'removed public._AmendmentToMember:["1","a"]',
    'removed public._AmendmentToMember:["1","b"]',
  ]);
});
