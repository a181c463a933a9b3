import { expect, test } from "vitest";
import { splitReport } from "../../src/text/agent-report.ts";

const BLOCK = "<pull-request>\nTitle: Export\n\nIt exports.\n</pull-request>";
const BOTH = { title: "Quote", summary: "Quoted.", description: { title: "Export", text: "It exports." } };

test.each([
  ["as asked", `Title: Quote\n\nQuoted.\n\n${BLOCK}`, BOTH],
  ["in the other order", `${BLOCK}\n\nTitle: Quote\n\nQuoted.`, BOTH],
  ["in a fence", `Title: Quote\n\nQuoted.\n\n\`\`\`markdown\n${BLOCK}\n\`\`\``, BOTH],
  ["with Windows line ends", `Title: Quote\n\nQuoted.\n\n${BLOCK}`.replaceAll("\n", "\r\n"), BOTH],
  ["with no last tag", `Title: Quote\n\nQuoted.\n${BLOCK.replace("</pull-request>", "")}`, BOTH],
  ["with only the block", BLOCK, { ...BOTH, title: "Export", summary: "It exports." }],
  ["with an empty block", "Quoted.\n<pull-request>\n</pull-request>", { summary: "Quoted." }],
  [
    "that only names the tag",
    "I left out <pull-request>\nthis time.",
    { summary: "I left out <pull-request>\nthis time." },
  ],
])("a last message %s", (_, message, expected) => {
  expect(splitReport(message)).toEqual(expected);
});
