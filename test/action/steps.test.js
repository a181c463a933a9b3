import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test as plainTest } from "vitest";
import { parse } from "yaml";
import { parseRepositoryConfig } from "../../src/config/read/repository-file.ts";
import { repositoryAt } from "../cli/fixtures.js";
import { runComposite, useOldNode } from "./composite.js";
import { execute, NOT_BOTH, ROOT, test } from "./fixtures.js";

const read = (...path) => readFileSync(join(...path), "utf8");

test("the steps of action.yml run in a shallow workspace whose Node is too old", async ({
  directory,
  github,
  shop,
  as,
  job: newJob,
  comments,
}) => {
  const a = await shop.propose("a", { a: "a" });
  const b = await shop.propose("b", { b: "b" });
  await shop.git("checkout", "trunk");
  await shop.push({ later: "later" });

  const job = newJob("pull_request", { pull_request: b });
  const workspace = repositoryAt(job.workspace);
  const header = `http.extraHeader=Authorization: Basic ${btoa(`x-access-token:${github.actionsToken}`)}`;
  const clone = ["clone", "--depth=1", "--branch=b", "--config", header, shop.repo.clone_url, job.workspace];
  expect(await execute("git", clone, { env: job.env })).toMatchObject({ code: 0 });
  const refs = workspace.git("for-each-ref");
  useOldNode(job, directory);

  const given = {
    "pull-requests": `${a.number}, #${b.number}`,
    setup: 'echo "$(node --version) $PATH" > "$HOME/seen"; git config --list >> "$HOME/seen"',
    run: `test -f later\n${NOT_BOTH}`,
    label: "$(touch $HOME/injected)",
  };
  const { steps, outputs } = await runComposite(join(ROOT, "action"), job, given, as.actions.token);

  expect(steps.map(({ code }) => code)).toEqual([0, 1]);
  expect(outputs).toEqual({
    passing: "[1]",
    failing: "[[1,2]]",
    conflicts: "[]",
    unverified: "[]",
    weakened: "[]",
    evidence: "",
    baseFails: "false",
    flaky: "false",
    runs: String(steps[1].stdout.match(/^::group::Run /gm).length),
    commit: expect.stringMatching(/^[0-9a-f]{40}$/),
  });
  expect(job.read("STEP_SUMMARY")).toMatch(/#1 and #2 fail together[^]*a meets b/);
  expect(await comments(b)).toMatchObject([
    {
      user: { login: "github-actions[bot]" },
      body: expect.stringMatching(/fails together with #1/),
    },
  ]);
  expect(job.read("seen").split("\n")[0]).toBe(`v16.20.2 ${job.env.PATH}`);
  expect(job.read("seen")).not.toMatch(/extraheader/i);
  expect(job.read("PATH") + job.read("ENV")).toBe("");
  expect(existsSync(join(job.env.HOME, "injected"))).toBe(false);
  expect(workspace.git("for-each-ref")).toBe(refs);
  expect(workspace.git("ls-tree", "--name-only", outputs.commit)).toBe("a\nlater\nlist.txt");
});

plainTest("the examples use only the Action's inputs, and its page names every input and output", () => {
  const { inputs, outputs } = parse(read(ROOT, "action/action.yml"));
  const used = readdirSync(join(ROOT, "examples"))
    .flatMap((file) => Object.values(parse(read(ROOT, "examples", file)).jobs))
    .flatMap(({ steps }) => steps.filter(({ uses }) => uses?.includes("coppice/action")))
    .flatMap((step) => Object.keys(step.with ?? {}));
  expect(used).toContain("label");
  expect(used.filter((name) => !inputs[name])).toEqual([]);
  const page = read(ROOT, "docs/reference/action.md");
  expect(Object.keys({ ...inputs, ...outputs }).filter((name) => !page.includes(`| \`${name}\``))).toEqual(
    [],
  );
});

plainTest(
  "the label's example selects a label that the App's pull requests carry, with the config that it gives",
  () => {
    const example = read(ROOT, "examples/label.yml");
    const text = [...example.matchAll(/^# {3}(.*)/gm)].map(([, line]) => line).join("\n");
    const { config } = parseRepositoryConfig([{ name: ".github/coppice.yml", text }]);
    const { steps, if: condition } = parse(example).jobs.verify;
    const { label } = steps.at(-1).with;
    expect(config["pull-requests"].labels).toContain(label);
    expect(condition).toContain(`labels.*.name, '${label}')`);
  },
);
