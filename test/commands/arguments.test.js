import { expect, test } from "vitest";
import { parseArguments } from "../../src/commands/shared/arguments.ts";

const read = (text) => parseArguments(text, { flags: {}, harnessNames: ["claude", "claude@spare"] });

test("a harness may be named with its account, and an account that is not on offer is refused", () => {
  expect(read("claude@spare:opus be brief")).toMatchObject({
    agents: [{ harness: "claude@spare", model: "opus" }],
    text: "be brief",
  });
  expect(read("claude@other be brief").refusal).toContain("claude@spare");
  expect(read("react@19 is out")).toMatchObject({ agents: [], text: "react@19 is out" });
});

test("a command with no flags says so", () => {
  expect(read("--fresh").refusal).toBe("This command has no `--fresh`. It takes no flags.");
});

test.for([
  "Claude missed the null case",
  "Codex missed the null case",
  "Claude Code missed it",
  "Claude's fix is wrong",
  "CLAUDE MISSED IT",
  "Claude — not again",
])("`%s` is a sentence, and names no harness", (text) => {
  expect(read(text)).toMatchObject({ agents: [], text });
});

test.for([
  ["Claude", ["claude"], ""],
  ["Claude\nFix the null case", ["claude"], "Fix the null case"],
  ["claude fix the null case", ["claude"], "fix the null case"],
  ["Claude:opus fix it", ["claude"], "fix it"],
  ["Claude claude@spare", ["claude", "claude@spare"], ""],
  ["claude Claude missed it", ["claude"], "Claude missed it"],
])("%j names a harness", ([typed, harnesses, text]) => {
  expect(read(typed)).toMatchObject({ agents: harnesses.map((harness) => ({ harness })), text });
});

test("a harness that is not here is refused, with the way to use its name as a word", () => {
  expect(read("codex missed it").refusal).toMatch(/no harness `codex`.*with a capital letter\.$/);
  expect(read("Codex").refusal).not.toContain("capital");
});
