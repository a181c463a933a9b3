import { expect, test } from "vitest";
import { applyToLearning } from "../../src/threads/learning/proposals.ts";
import { asRule, formatRule, parseRuleAnswer } from "../../src/threads/learning/rule.ts";
import {
  addRule,
  carryRules,
  cutKeepingRules,
  findRule,
  isSectionFull,
} from "../../src/threads/learning/section.ts";

const HEAD = "## Rules from reviews";
const LINK = "([#7](https://example.com/7))";

test.each([
  ["Use `fetchJson`, not `fetch`.", "Use `fetchJson`, not `fetch`."],
  ["- No  semicolons", "No semicolons"],
  ["“Keep it short.”", "Keep it short."],
  ['"a" is not "b"', '"a" is not "b"'],
  ["不要使用全局变量", "不要使用全局变量"],
  ...["", "this", "from this review, please", "Please!", "the above", "👍"].map((text) => [text, undefined]),
  ["Use tabs.\n\nAlso fix the typo.", undefined],
  ["x".repeat(301), undefined],
])("%j as a rule is %j", (text, rule) => expect(asRule(text)).toBe(rule));

test.each([
  ["I read it.\n\nRule: Use tabs.", { rule: "Use tabs." }],
  ["**Rule:** `a` comes first.<!-- and more -->", { rule: "`a` comes first." }],
  ["Rule: A draft.\nRule: Use tabs.\n\nThat is all.", { rule: "Use tabs." }],
  ["No rule: It was a typo.", { why: "It was a typo." }],
  ["Done.", { why: "Done." }],
  [`Rule: ${"x".repeat(301)}`, { why: "x".repeat(301) }],
])("an agent's message %j is read", (message, answer) => expect(parseRuleAnswer(message)).toEqual(answer));

test.each([
  ["Import @acme/ui, see `@x`, mail a@b.example.", "Import `@acme/ui`, see `@x`, mail a@b.example."],
  ["```js is the fence to use", "\\```js is the fence to use"],
  ["# starts a comment", "\\# starts a comment"],
  ["1. is how lists begin", "1\\. is how lists begin"],
])("%j stays one list item, imports nothing, and is found again", (rule, written) => {
  const item = formatRule(rule, { number: 7, url: "https://example.com/7" });
  expect(item).toBe(`${written} ${LINK}`);
  expect(findRule(addRule("", item), rule)).toBe(item);
});

test.each([
  ["nothing", "", `# Instructions for agents\n\n${HEAD}\n\n- New\n`],
  ["no final newline", "Be brief.", `Be brief.\n\n${HEAD}\n\n- New\n`],
  ["a BOM and CRLF", "\uFEFF# A\r\n\r\n* b\r\n", `\uFEFF# A\r\n\r\n* b\r\n\r\n${HEAD}\r\n\r\n* New\r\n`],
  ["a BOM before the section", `\uFEFF${HEAD}\n- a`, `\uFEFF${HEAD}\n- a\n- New\n`],
  ["an open fence", "~~~~sh\nmake", `~~~~sh\nmake\n~~~~\n\n${HEAD}\n\n- New\n`],
  ["an open comment", "<!-- todo\n", `<!-- todo\n-->\n\n${HEAD}\n\n- New\n`],
  ["the heading as an example", `\`\`\`\n${HEAD}\n\`\`\`\n`, `\`\`\`\n${HEAD}\n\`\`\`\n\n${HEAD}\n\n- New\n`],
  ["an emptied section", `${HEAD}\n## Next\n- x\n`, `${HEAD}\n\n- New\n\n## Next\n- x\n`],
  [
    "more after the section",
    `${HEAD}\n\n- a\n  wrapped\n  - sub\n\n<!-- generated -->\n\nNext\n----\n\n- x\n`,
    `${HEAD}\n\n- a\n  wrapped\n  - sub\n- New\n\n<!-- generated -->\n\nNext\n----\n\n- x\n`,
  ],
])("a rule is added to a file with %s", (_, before, after) => expect(addRule(before, "New")).toBe(after));

test("a rule is the same whatever its form, but not as a part of another", () => {
  const text = `Never use \`==\`.\n\n${HEAD}\n\n- Keep functions\n  short. ${LINK}\n\n\`\`\`\nUse tabs\n\`\`\`\n`;
  const has = (rule) => findRule(text, rule) !== undefined;
  expect(["never use ==", "Keep functions short!"].map(has)).toEqual([true, true]);
  expect(["use `==`", "Never use `===`.", "Use tabs"].map(has)).toEqual([false, false, false]);
});

test("added, reworded and dropped rules are carried to a base that has changed, but other edits are not", () => {
  const from = `Intro\n\n${HEAD}\n\n- Old\n- Gone\n`;
  const to = `Intro\n\n${HEAD}\n\n- Old, reworded\n- New\n  wrapped\n- Both\n`;
  const onto = `Other\r\n\r\n${HEAD}\r\n\r\n- Old\r\n- Gone\r\n- Both.\r\n`;
  expect(carryRules({ from, to, onto })).toBe(
    `Other\r\n\r\n${HEAD}\r\n\r\n- Both.\r\n- Old, reworded\r\n- New\r\n  wrapped\r\n`,
  );
  expect(carryRules({ from: "", to: addRule("", "New"), onto: "Mine" })).toBe(`Mine\n\n${HEAD}\n\n- New\n`);
  expect(carryRules({ from, to: to.replace("Intro", "Edited"), onto })).toBeUndefined();
});

test("a long file is cut around its rules, and their section has a cap", () => {
  const long = addRule(`# Guide\n\n${"Words of advice.\n".repeat(3000)}`, "The last rule");
  const kept = cutKeepingRules(long, 40_000);
  expect(kept.startsWith(`${HEAD}\n\n- The last rule\n\n# Guide\n`)).toBe(true);
  expect(Buffer.byteLength(kept)).toBeLessThanOrEqual(40_000);
  expect([isSectionFull(long), isSectionFull(long + "- Another rule\n".repeat(1400))]).toEqual([false, true]);
});

test("proposed rules are answered once each, in order, and too many are turned away", () => {
  const learning = { proposedRules: [] };
  const apply = (event) =>
    applyToLearning(learning, { ...event, installation: 1 }, 0)?.map(
      ({ effect }) => effect.body ?? effect.type,
    );
  const propose = (id) =>
    apply({ type: "rule-proposed", proposed: { id, issue: 1, replyTo: { number: 1 } } });
  for (let count = 0; count < 50; count++) expect(propose(`${count}`)).toEqual(["rules-pull"]);
  expect(propose("more")).toEqual([expect.stringContaining("Too many rules")]);
  const answered = { type: "rule-answered", id: "0", reply: "Added." };
  expect([apply(answered), apply(answered)]).toEqual([["Added.", "rules-pull"], undefined]);
});
