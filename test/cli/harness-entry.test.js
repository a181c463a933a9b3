import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addEntry, withEntry } from "../../src/cli/commands/harness/config-entry.ts";
import { folder } from "../sandbox/fixtures.js";
import { writeFiles } from "../support/files.js";

const ENTRY = { type: "acp", command: ["run"] };
const BLOCK = "  new:\n    type: acp\n    command: [run]\n";
const FLOW = '"new":{"type":"acp","command":["run"]}';

// `^` marks where the entry goes.
test.for([
  ["nothing", "^", `harnesses:\n${BLOCK}`],
  ["only a comment", "# Later.^", `\nharnesses:\n${BLOCK}`],
  ["no harnesses", "concurrency:  2 # few\n\n# The end.\n^", `harnesses:\n${BLOCK}`],
  [
    "a comment for the next key",
    "harnesses:\n  a:\n    type: pi\n    # model: x\n^\n# Why.\nsandbox: none\n",
    BLOCK,
  ],
  ["no last newline", "harnesses:\n  a: { type: pi } # mine^", `\n${BLOCK}`],
  [
    "a block of text",
    "harnesses:\n  a:\n    type: command\n    command:\n      - |\n        ls\n^mounts: []\n",
    BLOCK,
  ],
  ["an alias", "mounts: &m [/opt]\nharnesses:\n  a:\n    type: pi\n    mounts: *m\n^", BLOCK],
  [
    "wide indents",
    "harnesses:\n    a: { type: pi }\n^",
    "    new:\n        type: acp\n        command: [run]\n",
  ],
  ["Windows line ends", "\uFEFFharnesses:\r\n  a: { type: pi }\r\n^", BLOCK.replaceAll("\n", "\r\n")],
  ["only comments under the key", "harnesses: # mine\n^  # a: { type: pi }\nsandbox: none\n", BLOCK],
  ["empty braces", "harnesses: {^} # none\n", FLOW],
  ["braces", "harnesses: { a: { type: pi }^, }\n", `, ${FLOW}`],
  ["JSON", '{ "concurrency": 2^ }', `, "harnesses":{${FLOW}}`],
])("a server.yml with %s keeps every character", ([, marked, inserted]) => {
  expect(withEntry(marked.replace("^", ""), "server.yml", "new", ENTRY)).toBe(marked.replace("^", inserted));
});

test("a server.yml with tabs and old Mac line ends is repaired", () => {
  expect(withEntry("harnesses:\r\ta: { type: pi }\r", "server.yml", "new", ENTRY)).toBe(
    `harnesses:\n  a: { type: pi }\n${BLOCK}`,
  );
});

test("a file keeps its byte-order mark", async () => {
  const file = join(folder({ "server.yml": "\uFEFFsandbox: none\n" }), "server.yml");
  await addEntry(file, "new", ENTRY);
  expect(readFileSync(file, "utf8")).toBe(`\uFEFFsandbox: none\nharnesses:\n${BLOCK}`);
});

test("an entry that would change the meaning of the rest is not written", () => {
  const text = "<<: { harnesses: { a: { type: pi } } }\n";
  expect(() => withEntry(text, "server.yml", "new", ENTRY)).toThrow("without changing what else it says");
});

test("a file that has mistakes, or is being changed, is left alone", async () => {
  const home = folder();
  const file = join(home, "server.yml");
  writeFiles(home, { "server.yml": "concurency: 2\n" });
  await expect(addEntry(file, "new", ENTRY)).rejects.toThrow(/server\.yml:1: .*concurrency/);
  expect(readdirSync(home)).toEqual(["server.yml"]);

  writeFiles(home, { "server.yml": "concurrency: 2\n", "server.yml.lock": "another's" });
  await expect(addEntry(file, "new", ENTRY)).rejects.toThrow("is being changed by another command");
  expect([file, `${file}.lock`].map((path) => readFileSync(path, "utf8"))).toEqual([
    "concurrency: 2\n",
    "another's",
  ]);
});
