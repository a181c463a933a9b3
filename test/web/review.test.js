import { expect } from "vitest";
import { test as base } from "../support/fixtures.js";
import { workflow } from "../support/reviewer.js";
import { confirm, expectResponsive, follow, press, waitForText } from "./browser.js";
import { withOperator } from "./operator.js";

const test = withOperator(base);

const region = (page, name) => page.getByRole("region", { name, exact: true }).first();
const file = (page, path) =>
  page.locator("details.file", { has: page.locator("summary", { hasText: path }) });
const openThread = (page, repo, rest) => page.goto(`${repo.testbed.coppice.url}/threads/${repo.id}/${rest}`);
const write = (files) =>
  Object.entries(files)
    .map(([path, text]) => `echo ${Buffer.from(text).toString("base64")} | base64 -d > '${path}'`)
    .join("\n");

test("every file shows, readably; CI and a newer commit are told; Land merges", async ({
  testbed,
  newRepo,
  operator: page,
}) => {
  const repo = await newRepo({
    config: { autofix: { rounds: 0 } },
    files: { ...workflow("ci", ["pull_request"], ["unit"]), "old name.txt": "the same\n" },
  });
  const source = `/* A comment\n   of two lines */\nexport const greet = (name) => "Hello, " + name; // \u202E\u2028\u{E0100}\n`;
  const { issue, pull } = await repo.openAgentPull(
    "Greet in Japanese",
    `seq -f 'package-%g resolved to a version with a long checksum' 9000 > a.lock
     seq 600 > numbers.txt; touch 'z\u200B.js'; mv 'old name.txt' 'new name.txt'; printf '\\0\\1' > logo.png
     ${write({ "日本語.md": "# こんにちは\n", "z.js": source })}`,
  );
  await openThread(page, repo, "1-a");
  await follow(page, "Review");
  const list = page.getByRole("list", { name: "Changed files" });
  await list.waitFor();
  expect(await list.getByRole("link").allTextContents()).toEqual([
    "a.lock",
    "logo.png",
    "new name.txt",
    "numbers.txt",
    "z.js",
    "z‹U+200B›.js",
    "日本語.md",
  ]);
  expect(await page.locator("details.file:not([open]) .path").allTextContents()).toEqual([
    "a.lock",
    "numbers.txt",
  ]);
  await waitForText(file(page, "日本語.md"), "+# こんにちは");
  await waitForText(file(page, "new name.txt"), "renamed from old name.txt");
  expect(await file(page, "z.js").locator(".hljs-comment").allTextContents()).toEqual([
    "/* A comment",
    "   of two lines */",
    "// ‹U+202E›‹U+2028›‹U+E0100›",
  ]);
  expect(await page.locator("main h2").allTextContents()).toEqual([
    "Evidence",
    "The repository's CI",
    "Summary",
    "Changes",
    "Ask for changes",
  ]);

  // A fold that the reader has opened stays open while the results above it change.
  await file(page, "a.lock").locator("summary").click();
  const [ci, evidence] = [region(page, "The repository's CI"), region(page, "Evidence")];
  await waitForText(ci, "No result on this commit so far.");
  const run = testbed.github.listRuns(repo.name).at(-1);
  run.end("failure");
  await waitForText(ci, "unit failed");
  await waitForText(evidence, "Checks pass here, but CI fails");
  expect(await page.locator(".evidence .good, .decision .good").count()).toBe(0);
  expect(await page.locator(".decision .primary").textContent()).toBe("Retry");
  await expectResponsive(page, "review");

  await follow(page, "Show a.lock on a page of its own");
  await waitForText(page, /\d+ changed lines cannot be shown here/);
  expect(await page.locator(".patch .added").first().textContent()).toContain("+package-1 resolved");
  expect(await page.getByRole("button", { name: "Land" }).count()).toBe(0);
  await follow(page, "Show all files");
  await list.waitFor();

  await page.getByRole("textbox", { name: "What the agent should change" }).fill("Add a farewell");
  await press(page, "Send");
  const turn = await issue.turn();
  await waitForText(region(page, "Next step"), "Run 2 is under way");
  await turn.does("echo Goodbye > farewell.txt", "Added a farewell.");
  expect(await pull.reply()).toContain("Run 2 pushed");
  await page.locator("#title").getByText("in review").waitFor();
  await waitForText(page, "There is a newer commit.");
  expect(await list.textContent()).not.toContain("farewell.txt");
  expect(await page.getByRole("button", { name: "Land" }).count()).toBe(0);
  await ci.getByText("unit failed").waitFor({ state: "detached" });

  await follow(page, "Show the new diff");
  await waitForText(page, "+Goodbye");
  await repo.as().rest.repos.updateBranchProtection({
    ...repo.at,
    branch: "main",
    required_status_checks: { strict: false, contexts: ["unit", "preview"] },
    enforce_admins: null,
    required_pull_request_reviews: null,
    restrictions: null,
  });
  const pass = async (context) =>
    repo
      .as()
      .rest.repos.createCommitStatus({ ...repo.at, sha: await pull.head(), context, state: "success" });
  await pass("lint");
  await waitForText(ci, "CI is running");
  testbed.github.listRuns(repo.name).at(-1).end("success");
  await waitForText(ci, "CI lacks a required check");
  await pass("preview");
  await waitForText(ci, "CI passes");
  await confirm(page, page, "Land");
  await waitForText(region(page, "Next step"), "Its pull request was merged.");
  expect(await repo.file("farewell.txt")).toBe("Goodbye\n");
  await testbed.idle();
  for (const { id } of [...(await issue.unread()), ...(await pull.unread())]) repo.read.add(id);
});

test("forks stand side by side; one is picked, and what it drops is accepted", async ({
  newRepo,
  operator: page,
}) => {
  const check = (name, body) => `require("node:test")("${name}", () => { ${body} });\n`;
  const expecting = (text) =>
    check("greets", `require("node:assert").equal(require("./greet.js"), "${text}");`);
  const greeting = (text) => ({
    "greet.js": `module.exports = "${text}";\n`,
    "greet.test.js": expecting(text),
  });
  const repo = await newRepo({
    config: { verify: "node --test", autofix: { rounds: 0 } },
    files: { "old.test.js": check("an old promise", "") },
  });
  const { issue } = await repo.openAgentPull("Add a greeting", write(greeting("Hello")));
  await issue.ask("/fork Say it shorter");
  await (await issue.turn("b")).does(`rm old.test.js\n${write(greeting("Hi"))}`, "Says `Hi`.");
  const fork = await issue.pull("b");
  await openThread(page, repo, "1-a/diff");
  const table = page.getByRole("table");
  const cells = (name) => table.getByRole("row", { name }).getByRole("cell").allTextContents();
  await expect.poll(() => cells(/^Tests of 1-a/)).toEqual(["–", "0 of 1 pass"]);
  expect(await cells(/^Evidence/)).toEqual([
    expect.stringMatching(/Proved by tests.*greets/),
    expect.stringMatching(/Weakens the checks.*an old promise/),
  ]);

  await follow(page, "Compare diffs with 1-b");
  const [left, right] = ["1-a", "1-b"].map((id) => page.getByRole("group", { name: `greet.js in ${id}` }));
  await waitForText(left, `"Hello"`);
  await waitForText(right, `"Hi"`);
  expect((await left.boundingBox()).y).toBe((await right.boundingBox()).y);
  await waitForText(page, "It does not change old.test.js.");
  await expectResponsive(page, "review-forks");

  await follow(table, "1-b");
  await waitForText(region(page, "Evidence"), "1 test passed on the base, and no longer runs");
  await confirm(page, table.getByRole("form", { name: "Commands for 1-b" }), "Pick");
  await expect.poll(async () => (await (await issue.pull("a")).get()).state).toBe("closed");
  await confirm(page, page, "Accept");
  await waitForText(region(page, "Evidence"), "has accepted what this commit does to the checks");
  await page.getByRole("button", { name: "Land" }).waitFor();
  await expect.poll(async () => (await fork.check()).conclusion).toBe("success");
});

test("coloured logs read as text, and on a phone the checks come before a long transcript", async ({
  newRepo,
  operator: page,
}) => {
  const verify = String.raw`test ! -e broken || { printf '\033[2J\033[1;31mNo greeting\033[0m was found\n'; exit 1; }`;
  const repo = await newRepo({ config: { verify, autofix: { rounds: 0 }, push: { protected: ["鍵.js"] } } });
  const issue = await repo.labelIssue("Break it");
  const turn = await issue.turn();
  await turn.print(`\x1b[32mReading\x1b[0m the code\n${"A step of the work\n".repeat(150)}`);
  await turn.does("touch broken", "It is \x1b[31mbroken\x1b[0m.");
  const pull = await issue.pull();
  await pull.reaches("in-review");

  await openThread(page, repo, "1-a");
  const transcript = page.getByRole("list", { name: "Transcript of run 1" });
  expect(await transcript.textContent()).toContain("Reading the code");
  expect(await region(page, "Evidence").locator("pre").innerText()).toBe("No greeting was found");
  await expectResponsive(page, "thread-failed");
  await page.setViewportSize({ width: 375, height: 740 });
  const top = async (part) => (await part.boundingBox()).y;
  for (const part of [region(page, "Evidence"), region(page, "The repository's CI"), page.locator("aside")])
    expect(await top(part)).toBeLessThan(await top(transcript));
  await page.setViewportSize({ width: 1200, height: 780 });

  await follow(page, "Review");
  await page.getByRole("heading", { name: "Summary" }).click();
  await waitForText(page, "It is broken.");
  expect(await page.content()).not.toContain("\x1b");
  expect(await region(page, "Next step").getByRole("button").allTextContents()).toEqual(["Retry"]);

  // A protected file is not pushed. It can be read, and its token is masked although it is highlighted.
  await press(page, "Retry");
  await (
    await issue.turn()
  ).does(write({ "鍵.js": `const key = "ghp_${"a1B2".repeat(9)}";\n` }), "Added a key.");
  expect(await pull.reply()).toContain("+++ b/鍵.js");
  await page.reload();
  await follow(page, "With unpushed work");
  await waitForText(page.locator(".hljs-string"), '"[hidden]"');
});
