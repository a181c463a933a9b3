import { lstatSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ensurePolling } from "../../src/config/write/polling.ts";
import { folder } from "../sandbox/fixtures.js";

// `^` marks where the setting goes.
test.for([
  ["comments alone", "# Later.\n^", "github:\n  poll: 20s\n"],
  ["no last newline", "sandbox: none # why^", "\ngithub:\n  poll: 20s\n"],
  ["a section", "github:\n    reconcile: 1m # mine\n^\n# Why.\nsandbox: none\n", "    poll: 20s\n"],
  ["an empty section", "github:\n^  # poll: 1m\nsandbox: none\n", "  poll: 20s\n"],
  ["braces", "github: { reconcile: 1m^ }\n", ', "poll":"20s"'],
  ["Notepad's mark and line ends", "\uFEFFgithub:\r\n  reconcile: 1m\r\n^", "  poll: 20s\r\n"],
])("polling is added to a server.yml with %s, and every character stays", async ([, marked, inserted]) => {
  const home = folder({ "server.yml": marked.replace("^", "") });
  expect(await ensurePolling(home)).toBe(20_000);
  expect(readFileSync(join(home, "server.yml"), "utf8")).toBe(marked.replace("^", inserted));
});

test("a missing file is made, a link is followed, and the operator's own interval holds", async () => {
  const empty = folder();
  await ensurePolling(empty);
  expect(readFileSync(join(empty, "server.yml"), "utf8")).toBe("github:\n  poll: 20s\n");

  const linked = folder({ "dotfile.yml": "" });
  symlinkSync("dotfile.yml", join(linked, "server.yaml"));
  await ensurePolling(linked);
  expect(lstatSync(join(linked, "server.yaml")).isSymbolicLink()).toBe(true);
  expect(readFileSync(join(linked, "dotfile.yml"), "utf8")).toContain("poll: 20s");

  expect(await ensurePolling(folder({ "server.yml": "github: { poll: 1m }" }))).toBe(60_000);
});
