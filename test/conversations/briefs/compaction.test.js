import { afterAll, expect } from "vitest";
import { replyInOrder } from "../../agents/fixtures.js";
import { testWith } from "../../support/fixtures.js";
import { pinnedHarness, startScriptedModel } from "../../support/model.js";

let script;
const model = await startScriptedModel((request) => script(request));
afterAll(() => model.close());

const test = testWith({
  config: {
    harnesses: { claude: pinnedHarness("claude"), codex: { ...pinnedHarness("codex"), model: "gpt-5.5" } },
    // The request that fills the context must not use up the budget.
    prices: { "gpt-5.5": { input: 0.01, output: 0.01 } },
  },
  env: { ...model.anthropic, ...model.openai },
});

const count = ({ body }, text) => JSON.stringify(body).split(text).length - 1;

test.for(["claude", "codex"])(
  "after %s has compacted, it still has the task, the instructions and the decisions",
  async (harness, { newRepo }) => {
    const repo = await newRepo({
      config: { harness, budget: { run: 100, issue: 100 } },
      files: { "AGENTS.md": "Indent with tabs.\n" },
    });
    const before = model.requests.length;
    script = replyInOrder(
      { shell: "echo first-$((1 + 1)) > fence; cat fence" },
      { mcp: { server: "coppice", tool: "ask", input: { question: "Red or blue?" } } },
      { text: "I asked." },
    );
    const issue = await repo.labelIssue("Paint the fence", { body: "All forty planks." });
    await issue.reply();
    for (const text of ["All forty planks.", "Indent with tabs."])
      expect(count(model.requests[before], text), `Copies of ${text}`).toBe(1);

    script = () => ({ text: "Painted." });
    await issue.ask("/agent The colour of the sky.");
    const pull = await issue.pull();
    await pull.reaches("in-review");

    const resumed = model.requests.length;
    script = replyInOrder({ shell: "echo matt >> fence", inputTokens: 1_100_000 }, { text: "A summary." });
    expect(await pull.ask("/agent Make it matt.")).toContain("Run 3 pushed");
    expect(count(model.requests[resumed], "first-2")).toBe(1);
    expect(count(model.requests[resumed], "All forty planks.")).toBe(1);

    // Codex also keeps the user's messages, so the decisions are looked for as the brief has them.
    const compacted = model.requests.at(-1);
    expect(count(compacted, "first-2")).toBe(0);
    for (const text of [
      "All forty planks.",
      "Indent with tabs.",
      String.raw`> Red or blue?\nmaintainer answered:\n> The colour of the sky.`,
      String.raw`maintainer asked:\n> Make it matt.`,
      "/coppice/context/prompt.md",
    ])
      expect(count(compacted, text), `Copies of ${text}`).toBe(1);
  },
);
