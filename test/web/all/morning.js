// A night's work in three repositories, made by the real Coppice: 50 threads, in every state.

import { buildTestFile, PROJECT } from "../../../demo/sample/project.ts";
import { getToolsCommand } from "../../support/agent-tools.js";
import { modelRequestCommand, pinnedHarness, startScriptedModel } from "../../support/model.js";

const MODELS = { "large-1": { input: 310, output: 900 }, "small-1": { input: 60, output: 240 } };
const TITLES = [
  "Round the VAT of each line, not of the total",
  "Café names lose their accents in the export",
  "<Dialog> crashes on List<String>",
  "Keep the basket after signing in",
  "Show the delivery date on the order page",
  "A refund of a partly shipped order with a voucher that has expired charges the customer a second time, and sends two receipts",
  "検索結果を日付で並べ替える",
  "Retry a payment that timed out",
  "Add an index to orders.created_at",
  "Drop the old /v1/prices route",
];
const SCHEDULES = {
  "update-dependencies": { cron: "0 3 * * 1", timezone: "Europe/Berlin", task: "Update the dependencies" },
  "fix-links": { cron: "30 7 1 * *", timezone: "Asia/Tokyo", task: "Fix the broken links" },
};

/** Options for `newTestbed`, with the model that its agents ask. */
export async function prepareMorning() {
  const command = "npx prisma migrate reset --force && rm -rf .cache/build";
  const model = await startScriptedModel(({ text }) =>
    text.includes("Reset the test database") ? { tool: "Bash", input: { command } } : { text: "Yes." },
  );
  const options = {
    fakeAgents: { first: { api: "anthropic" } },
    config: {
      concurrency: 12,
      prices: MODELS,
      limits: { approval: "2h", silence: "2h", run: "3h" },
      harnesses: { claude: pinnedHarness("claude") },
    },
    env: model.anthropic,
  };
  return { model, options };
}

const write = (files) =>
  Object.entries(files)
    .map(([path, text]) => `mkdir -p "$(dirname '${path}')"; cat > '${path}' <<'END'\n${text}\nEND`)
    .join("\n");

/** A new function, and a test that expects `expected` of it. */
const addFunction = (name, expected = 4) => ({
  [`src/${name}.js`]: `/** Doubles an amount, in cents. */\nexport function ${name}(cents) {\n  return cents * 2;\n}`,
  [`test/${name}.test.js`]: buildTestFile(name, [[[2], expected]]),
});

async function work(turn, files, requests = 1) {
  await turn.print("Reading the code and its tests.");
  if (turn.harness === "first") await turn.sh(modelRequestCommand(turn.model || "large-1", requests));
  await turn.does(write(files), "Made the change, and ran the tests.");
}

async function fillRepository(repo, kinds) {
  let count = 0;
  async function start(title = TITLES[(count + repo.id) % TITLES.length]) {
    const issue = await repo.labelIssue(title);
    return { issue, name: `amount${++count}`, turn: await issue.turn() };
  }
  async function open(files) {
    const { issue, name, turn } = await start();
    await work(turn, files?.(name) ?? addFunction(name), 1 + (count % 3));
    const pull = await issue.pull();
    await pull.reaches("(in-review|needs-you)");
    return { issue, pull, name };
  }
  const report = async (pull, name, conclusion) =>
    repo.as("bot").rest.checks.create({ ...repo.at, head_sha: await pull.head(), name, conclusion });
  const makers = {
    async merged() {
      const { issue, pull } = await open();
      await pull.merge();
      await issue.reaches("settled");
    },
    closed: async () => (await open()).pull.close(),
    ready: async () => report((await open()).pull, "build", "success"),
    untested: () => open((name) => ({ [`docs/${name}.md`]: "# Notes" })),
    conflicting: () => open((name) => ({ "README.md": `# ${name}` })),
    async large() {
      const { issue, name, turn } = await start("Update the dependencies");
      await turn.sh(`seq -f '"package-%g@1.0.0": {}' 9000 > yarn.lock`);
      await work(turn, { "docs/日本語.md": "# 説明", ...addFunction(name) });
      await issue.pull();
    },
    async redCi() {
      const { pull } = await open();
      await report(pull, "build", "success");
      await report(pull, "lint (ubuntu-latest, 24)", "failure");
    },
    failing: () => open((name) => addFunction(name, 5)),
    weakened: () => open((name) => ({ ...addFunction(name), "test/count.test.js": "// Skipped for now." })),
    async forks() {
      const { issue, pull, name } = await open();
      async function fork(letter, words, files) {
        await pull.comment(`/fork ${words}`);
        await work(await issue.turn(letter), files);
        await (await issue.pull(letter)).reaches("in-review");
      }
      await fork("b", "second keep it in one function", { [`docs/${name}.md`]: "# Another way" });
      await fork("c", "first:small-1 try a table of rates", addFunction(`${name}Table`));
    },
    async question() {
      const { turn } = await start();
      const question =
        "Orders from before 2021 have no currency. Should I treat them as euros, or leave them out?";
      await turn.does(`${getToolsCommand(turn)} ask --question '${question}'`, "I asked.");
    },
    async crashed() {
      const { turn } = await start();
      await turn.finish("\u001b[31mError:\u001b[0m connect ECONNREFUSED 127.0.0.1:5432", 1);
    },
    noChange: async () => (await start()).turn.finish("This works already. Which browser shows the fault?"),
    async overBudget() {
      const { issue, turn } = await start();
      for (let asked = 0; asked < 4 && turn.running; asked++)
        await turn.attempt(modelRequestCommand("large-1", 4));
      await issue.reaches("needs-you");
    },
    snoozed: async () => (await open()).issue.ask("/snooze 2d"),
    async working() {
      const { issue, turn } = await start();
      for (let line = 1; line <= 60; line++) await turn.print(`\u001b[32m✔\u001b[0m case ${line} passes`);
      await issue.ask("/agent Also cover an empty basket.");
      await issue.ask("/agent Then add a line to the changelog.");
    },
  };
  for (const [kind, times] of Object.entries(kinds))
    for (let made = 0; made < times; made++) await makers[kind]();
}

export async function makeMorning(testbed) {
  const create = (name, config) =>
    testbed.repository({
      name,
      files: { ...PROJECT, ".github/coppice.yml": JSON.stringify({ verify: "node --test", ...config }) },
    });
  const autofix = { rounds: 0 };
  const shop = await create("shop", { autofix, schedules: SCHEDULES, budget: { run: 3, day: 60 } });
  const billing = await create("billing-service", { autofix });
  const site = await create("site", { harness: "claude", permissions: "ask" });
  const ofShop = {
    merged: 5,
    closed: 1,
    ready: 5,
    untested: 2,
    conflicting: 2,
    large: 1,
    redCi: 1,
    forks: 1,
  };
  const problems = { failing: 1, weakened: 1, question: 2, crashed: 1, noChange: 1, snoozed: 1, working: 2 };
  await Promise.all([
    fillRepository(shop, { ...ofShop, overBudget: 1, ...problems }),
    fillRepository(billing, { merged: 4, closed: 1, ready: 4, untested: 1, ...problems }),
    site.labelIssue("Reset the test database before each run").then((issue) => issue.reaches("needs-you")),
  ]);
  await testbed.idle();
  return { shop, billing, site };
}
