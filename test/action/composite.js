import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { parse } from "yaml";
import { execute } from "./fixtures.js";

function evaluate(text, context) {
  return text.replace(/\$\{\{ *([\w.-]+) *\}\}/g, (_, path) => {
    const value = path.split(".").reduce((scope, key) => scope[key], context);
    if (value === undefined) throw new Error(`${path} has no value.`);
    return value;
  });
}

/** Runs a composite action as a runner does, and gives its outputs. */
export async function runComposite(folder, job, given, token) {
  const { inputs, outputs, runs } = parse(readFileSync(join(folder, "action.yml"), "utf8"));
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

/** Gives the job a Node that is too old on its PATH, and this one in the runner's tool cache. */
export function useOldNode(job, directory) {
  const [old, tools] = [join(directory, "old"), join(directory, "tools")];
  mkdirSync(old);
  writeFileSync(join(old, "node"), '#!/bin/sh\n[ "$1" = --version ] && echo v16.20.2\n', { mode: 0o755 });
  mkdirSync(join(tools, "node/24.0.0/x64"), { recursive: true });
  symlinkSync(dirname(process.execPath), join(tools, "node/24.0.0/x64/bin"));
  Object.assign(job.env, { PATH: `${old}:${job.env.PATH}`, RUNNER_TOOL_CACHE: tools });
}
