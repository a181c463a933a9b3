import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { expect, test as plainTest } from "vitest";
import { parse } from "yaml";
import { repositoryAt } from "../cli/fixtures.js";
import { PATH } from "../support/coppice.js";
import { execute, NOT_BOTH, ROOT, test } from "./fixtures.js";

const read = (...path) => readFileSync(join(...path), "utf8");

function evaluate(text, context) {
  return text.replace(/\$\{\{ *([\w.-]+) *\}\}/g, (_, path) => {
    const value = path.split(".").reduce((scope, key) => scope[key], context);
    if (value === undefined) throw new Error(`${path} has no value.`);
    return value;
  });
}

/** Runs a composite action as a runner does, and gives its outputs. */
async function runComposite(folder, job, given, token) {
  const { inputs, outputs, runs } = parse(read(folder, "action.yml"));
  const context = { github: { token }, inputs: {}, steps: {} };
  for (const [name, input] of Object.entries(inputs)) {
    context.inputs[name] = given[name] ?? evaluate(input.default ?? "", context);
  }
  const steps = [];
  for (const step of runs.steps) {
    expect(step).toMatchObject({ shell: "bash", run: expect.not.stringContaining("${{") });
    const own = Object.entries(step.env ?? {}).map(([name, value]) => [name, evaluate(value, context)]);
    const env = { ...job.env, GITHUB_ACTION_PATH: folder, ...Object.fromEntries(own) };
    steps.push(
      await execute("bash", ["--noprofile", "--norc", "-eo", "pipefail", "-c", step.run], {
        cwd: job.workspace,
        env,
      }),
    );
    context.steps[step.id] = { outputs: job.outputs() };
    const { code, stdout, stderr } = steps.at(-1);
    if (code !== 0 && step !== runs.steps.at(-1)) throw new Error(`${step.name} failed:\n${stdout}${stderr}`);
  }
  const values = Object.entries(outputs).map(([name, { value }]) => [name, evaluate(value, context)]);
  return { steps, outputs: Object.fromEntries(values) };
}

/** Where this machine's npm has its cache and its registry, which a job's scratch home would hide. */
async function npmSettings() {
  const own = Object.entries(process.env).filter(([name]) =>
    /^npm_config_(cache|registry|userconfig)$/i.test(name),
  );
  const env = { PATH, HOME: homedir(), ...Object.fromEntries(own) };
  const { stdout } = await execute("npm", ["config", "get", "cache", "registry"], { cwd: ROOT, env });
  const settings = [...stdout.matchAll(/^(\w+)=(.*)$/gm)].map(([, name, value]) => [
    `npm_config_${name}`,
    value,
  ]);
  return {
    ...Object.fromEntries(settings),
    npm_config_update_notifier: "false",
    npm_config_prefer_offline: "true",
  };
}

test(
  "the steps of action.yml run from a clean clone, in a shallow workspace whose Node is too old",
  { tags: "slow" },
  async ({ directory, github, shop, as, job: newJob, comments }) => {
    const a = await shop.propose("a", { a: "a" });
    const b = await shop.propose("b", { b: "b" });
    await shop.git("checkout", "trunk");
    await shop.push({ later: "later" });

    const job = newJob("pull_request", { pull_request: b });
    const workspace = repositoryAt(job.workspace);
    const header = `http.extraHeader=Authorization: Basic ${btoa(`x-access-token:${github.actionsToken}`)}`;
    const clone = [
      "clone",
      "--depth=1",
      "--branch=b",
      "--config",
      header,
      shop.repo.clone_url,
      job.workspace,
    ];
    expect(await execute("git", clone, { env: job.env })).toMatchObject({ code: 0 });
    const refs = workspace.git("for-each-ref");
    repositoryAt(directory).git("-c", "safe.directory=*", "clone", "--shared", ROOT, "coppice");

    const [old, tools] = [join(directory, "old"), join(directory, "tools")];
    mkdirSync(old);
    writeFileSync(join(old, "node"), '#!/bin/sh\n[ "$1" = --version ] && echo v16.20.2\n', { mode: 0o755 });
    mkdirSync(join(tools, "node/24.0.0/x64"), { recursive: true });
    symlinkSync(dirname(process.execPath), join(tools, "node/24.0.0/x64/bin"));
    Object.assign(job.env, await npmSettings(), {
      PATH: `${old}:${PATH}`,
      RUNNER_TOOL_CACHE: tools,
      NODE_ENV: "production",
    });

    const given = {
      "pull-requests": `${a.number}, #${b.number}`,
      setup: 'echo "$(node --version) $PATH" > "$HOME/seen"; git config --list >> "$HOME/seen"',
      run: `test -f later\n${NOT_BOTH}`,
      label: "$(touch $HOME/injected)",
    };
    const { steps, outputs } = await runComposite(
      join(directory, "coppice/action"),
      job,
      given,
      as.actions.token,
    );

    expect(steps.map(({ code }) => code)).toEqual([0, 1]);
    expect(outputs).toEqual({
      passing: "[1]",
      failing: "[[1,2]]",
      conflicts: "[]",
      unverified: "[]",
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
  },
);

plainTest("the examples use only the Action's inputs, and its page names every input and output", () => {
  const { inputs, outputs } = parse(read(ROOT, "action/action.yml"));
  const used = readdirSync(join(ROOT, "examples"))
    .flatMap((file) => Object.values(parse(read(ROOT, "examples", file)).jobs))
    .flatMap(({ steps }) => steps.filter(({ uses }) => uses?.includes("coppice/action")))
    .flatMap((step) => Object.keys(step.with));
  expect(used).toContain("label");
  expect(used.filter((name) => !inputs[name])).toEqual([]);
  const page = read(ROOT, "docs/reference/action.md");
  expect(Object.keys({ ...inputs, ...outputs }).filter((name) => !page.includes(`| \`${name}\``))).toEqual(
    [],
  );
});
