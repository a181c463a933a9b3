import { expect, onTestFinished } from "vitest";
import { TokenCounter } from "../../src/agents/model-proxy/token-counter.ts";
import { standaloneTest } from "../support/fixtures.js";
import { startScriptedModel, pinnedHarness, MODEL_KEY } from "../support/model.js";
import { SHORT_TIMERS } from "../support/testbed.js";
import { until } from "../support/until.js";

async function startWithHarnesses(newTestbed, script, config, variable = "ANTHROPIC_API_KEY") {
  const model = await startScriptedModel(script);
  onTestFinished(() => model.close());
  const testbed = await newTestbed({
    config: {
      harnesses: { claude: pinnedHarness("claude"), codex: { ...pinnedHarness("codex"), model: "gpt-5.5" } },
      timers: SHORT_TIMERS,
      ...config,
    },
    env: {
      [variable]: MODEL_KEY,
      ANTHROPIC_BASE_URL: model.url,
      ...model.openai,
    },
  });
  return { testbed, requests: model.requests, coppice: await testbed.start() };
}

standaloneTest(
  "a thread at a subscription's limit resumes by itself after a restart, and /fork codex carries the context",
  async ({ newTestbed }) => {
    let reset;
    const { testbed, requests, coppice } = await startWithHarnesses(
      newTestbed,
      ({ api, step, text, lastToolResult }) => {
        if (api === "openai")
          return step === 0
            ? { shell: "cat export.txt; echo streamed > export.txt" }
            : { text: lastToolResult };
        if (!text.includes("wrote-it")) return { shell: "echo buffered > export.txt; echo wrote-$(echo it)" };
        if (reset) return { text: "I buffered the rows, since the files are small." };
        reset = Math.ceil(Date.now() / 1000 + 8) * 1000;
        return { limitedUntil: reset };
      },
      {},
      "CLAUDE_CODE_OAUTH_TOKEN",
    );
    const repo = await testbed.repository({ config: { harness: "claude" } });
    const issue = await repo.labelIssue("Export CSV");
    await issue.reaches("limited");
    await coppice.stop();
    await testbed.start();
    await until("the next request", () => requests.length > 2);
    expect(Date.now()).toBeGreaterThanOrEqual(reset);

    const source = await issue.pull();
    expect(
      JSON.stringify(requests.at(-1).body.messages.filter(({ role }) => role === "assistant")),
    ).toContain("echo buffered");
    expect(await source.reaches("in-review")).toContain("| Cost | 2.2K tokens on a subscription |");

    expect(await source.ask("/fork codex stream the rows")).toContain("Forked as `1-b` (`codex`)");
    const fork = await issue.pull("b");
    const [first, second] = requests.filter(({ api }) => api === "openai");
    expect(first.text).toMatch(
      /Export CSV[^]*Reported: I buffered the rows, since the files are small\.[^]*export\.txt \(added\)[^]*Bash: echo buffered[^]*stream the rows/,
    );
    expect(second.lastToolResult).toContain("buffered");
    expect([await source.file("export.txt"), await fork.file("export.txt")]).toEqual([
      "buffered\n",
      "streamed\n",
    ]);
    expect(await fork.reaches("in-review")).toContain("| Cost | $0.02 |");
  },
);

standaloneTest(
  "a request for permission outlasts its run, and a killed run's cost is counted once",
  async ({ newTestbed }) => {
    let kill, inFlight;
    const { testbed, coppice } = await startWithHarnesses(
      newTestbed,
      async ({ text, lastToolResult, body }) => {
        if (kill) return { text: "Made it." };
        if (text.includes("made-it\n") || text.endsWith("made-it")) {
          inFlight = new TokenCounter(Buffer.from(JSON.stringify(body))).usage;
          kill = coppice.stop("SIGKILL");
          await kill;
          return { text: "Nobody hears this." };
        }
        return lastToolResult?.includes("Nobody has answered")
          ? { text: "Waiting." }
          : { shell: 'node -p \'"made-" + "it"\' | tee made.txt' };
      },
      { limits: { approval: "1s" }, prices: { "claude-*": { input: 900, output: 1000 } } },
    );
    const repo = await testbed.repository({
      config: { harness: "claude", permissions: "ask", budget: { run: 10 } },
    });
    const issue = await repo.labelIssue("Make it");
    expect(await issue.reply()).toContain("asks for permission to use `Bash`");
    await issue.shows("| Tokens | 1K in, 100 out |");
    await until("the run to end", async () => (await issue.ask("/status")).includes("| interrupted |"));

    await issue.comment("/allow");
    await until("the kill", () => kill);
    await testbed.start();
    expect(await (await issue.pull()).file("made.txt")).toBe("made-it\n");
    const runs = (await issue.ask("/status")).match(/^\| \d .*/gm).map((row) => row.split(" | "));
    // The request that the kill cut off counts by its size.
    expect(runs.map((cells) => [cells[3], Number(cells[6].slice(1))])).toEqual([
      ["interrupted", 1],
      ["interrupted", expect.closeTo(1 + (inFlight.input * 900) / 1e6, 1)],
      ["done", 1],
    ]);
  },
);
