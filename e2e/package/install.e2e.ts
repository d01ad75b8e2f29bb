import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";

const repository = join(import.meta.dirname, "../..");
const scratch = mkdtempSync(join(tmpdir(), "haltwise-install-"));
afterAll(() => rmSync(scratch, { recursive: true }));

const run = (cwd: string, command: string, ...args: string[]): string =>
  execFileSync(command, args, { cwd, encoding: "utf8", stdio: "pipe" });

function tarball(): string {
  run(repository, "npm", "pack", "--pack-destination", scratch);
  return join(scratch, readdirSync(scratch).find((name) => name.endsWith(".tgz")) ?? "");
}

test.each([
  ["a tarball", tarball],
  ["a git URL", () => `git+file://${repository}`],
])("installed from %s, a program compiles, denies with stop and carries on", (name, source) => {
  const app = join(scratch, name.replaceAll(" ", "-"));
  mkdirSync(app);
  writeFileSync(join(app, "package.json"), '{ "type": "module" }');
  copyFileSync(join(import.meta.dirname, "program.ts"), join(app, "program.ts"));
  run(app, "npm", "install", source(), "zod");

  const tsc = join(repository, "node_modules/.bin/tsc");
  run(app, tsc, "--strict", "--module", "nodenext", "--target", "es2022", "program.ts");
  expect(run(app, "node", "program.js").trim().split("\n")).toEqual([
    "waiting: book TP764",
    'You denied "book" and stopped the run: Too dear.',
    "Nothing is booked.",
    "bookings: 0",
  ]);
});
