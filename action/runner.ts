import { randomUUID } from "node:crypto";
import { endGroup, info, startGroup, warning } from "@actions/core";
import type { CheckSettings } from "../src/checks/contract.ts";
import { buildLocalChecks, type LocalSettings } from "../src/checks/local.ts";
import { openSandbox } from "../src/sandbox/open.ts";
import { createRedactor } from "../src/text/redact.ts";
import { readTestReports } from "../src/worktrees/local/config.ts";
import { buildUserEnvironment } from "../src/worktrees/local/environment.ts";
import type { Inputs } from "./inputs.ts";

/** As in a step with `shell: bash`, the first line that fails ends the script. */
const SHELL = ["bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "-c"];
/** GitHub's longest job, so the job's own `timeout-minutes` always comes first. */
const TIMEOUT_MS = 6 * 3_600_000;
/** Tokens, and the files through which a step can change later steps. */
const HIDDEN_VARIABLES = /^(INPUT_|ACTIONS_|(GH|GITHUB)_TOKEN$|GITHUB_(OUTPUT|ENV|PATH|STATE|STEP_SUMMARY)$)/;

/** `base` is the commit whose config has `test-reports`. Run the commands only within `inRun`. */
export async function openChecks(
  { run, setup, token }: Inputs,
  resources: Pick<LocalSettings, "local" | "scratch" | "signal">,
  base: string,
): Promise<CheckSettings> {
  // The runner masks the token, but not the base64 form that git uses.
  const secrets = [token, Buffer.from(`x-access-token:${token}`).toString("base64")];
  const inherited = Object.entries(buildUserEnvironment(process.env)).filter(
    ([name, value]) => !HIDDEN_VARIABLES.test(name) && !secrets.some((secret) => value.includes(secret)),
  );
  return buildLocalChecks({
    ...resources,
    sandbox: await openSandbox({ kind: "none", allow: [], mounts: [], hidden: [] }),
    shell: SHELL,
    setup,
    verify: [run],
    reports: await readTestReports(resources.local.mirror, base, warning),
    time: TIMEOUT_MS,
    // A script that uses GITHUB_WORKSPACE must find the combined files there, or it would test the wrong ones.
    env: (checkout) => ({ ...Object.fromEntries(inherited), GITHUB_WORKSPACE: checkout }),
    redact: createRedactor(secrets),
    onOutput: (text) => void process.stdout.write(text),
    onCheckout: (purpose) => info(`\nChecking ${purpose}`),
  });
}

/** Folds what `task` prints into a group of the log, where nothing counts as a workflow command. */
export async function inRun<Value>(
  number: number,
  title: string,
  task: () => Promise<Value>,
): Promise<Value> {
  const resume = randomUUID();
  startGroup(`Run ${number}: ${title}`);
  info(`::stop-commands::${resume}`);
  try {
    return await task();
  } finally {
    info(`\n::${resume}::`);
    endGroup();
  }
}
