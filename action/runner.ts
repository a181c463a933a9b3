import { randomUUID } from "node:crypto";
import { endGroup, info, startGroup, warning } from "@actions/core";
import { describeNoChecks } from "../src/checks/local-commands.ts";
import { type ChecksRequest, type LocalChecks, openLocalChecks } from "../src/checks/local-open.ts";
import { openSandbox } from "../src/sandbox/open.ts";
import { ConfigError } from "../src/text/errors.ts";
import { printable } from "../src/text/printable.ts";
import { createRedactor } from "../src/text/redact.ts";
import { findSecrets } from "../src/worktrees/extras/secrets.ts";
import { buildUserEnvironment } from "../src/worktrees/local/environment.ts";
import type { Inputs } from "./inputs.ts";
import { leaveToJob } from "./job.ts";

/** As in a step with `shell: bash`, the first line that fails ends the script. */
const SHELL = ["bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "-c"];
/** GitHub's longest job, so the job's own `timeout-minutes` always comes first. */
const TIMEOUT_MS = 6 * 3_600_000;
/** Tokens, and the files through which a step can change later steps. */
const HIDDEN_VARIABLES = /^(INPUT_|ACTIONS_|(GH|GITHUB)_TOKEN$|GITHUB_(OUTPUT|ENV|PATH|STATE|STEP_SUMMARY)$)/;

const ADVICE = {
  submodule:
    "Give `token` one that may read it, or have actions/checkout fetch it with `submodules: recursive`.",
  lfs: "Run `git lfs push --all origin` in a clone that has the file, then run this job again.",
};

/** The runner masks only a whole secret, and a long name of a test is shortened. So these are taken out before that. */
const guessSecrets = (variables: [string, string][]) =>
  variables
    .filter(([name, value]) => !/^(GITHUB|RUNNER)_/.test(name) && !value.startsWith("/"))
    .flatMap(([name, value]) => findSecrets(Buffer.from(`${name}=${value}`)));

/** Run the commands only within `inRun`. */
export async function openChecks(
  inputs: Inputs,
  notes: string[],
  request: Pick<ChecksRequest, "local" | "scratch" | "signal" | "base" | "tips" | "defaultBranch" | "origin">,
): Promise<LocalChecks> {
  const { run, setup, token } = inputs;
  // The runner masks the token, but not the base64 form that git uses.
  const secrets = [token, Buffer.from(`x-access-token:${token}`).toString("base64")];
  const inherited = Object.entries(buildUserEnvironment(process.env)).filter(
    ([name, value]) => !HIDDEN_VARIABLES.test(name) && !secrets.some((secret) => value.includes(secret)),
  );
  const checks = await openLocalChecks(
    {
      ...request,
      sandbox: await openSandbox({ kind: "none", allow: [], mounts: [], hidden: [] }),
      // What the repository's own files give runs as it does everywhere else.
      shell: run ? SHELL : undefined,
      setupShell: setup ? SHELL : undefined,
      time: TIMEOUT_MS,
      // A script that uses GITHUB_WORKSPACE must find the combined files there, or it would test the wrong ones.
      env: (checkout) => ({ ...Object.fromEntries(inherited), GITHUB_WORKSPACE: checkout }),
      redact: createRedactor([...secrets, ...guessSecrets(inherited)]),
      onOutput: (text) => void process.stdout.write(text),
      onCheckout: (purpose) => info(`\nChecking ${purpose}`),
      note: (text) => info(disarm(text)),
      warn: warning,
      narrow: (needs) => leaveToJob(needs, (text) => notes.push(text)),
      advise: (kind) => ADVICE[kind],
      runName: "the input `run`",
    },
    inputs,
  );
  if (typeof checks !== "string") return checks;
  throw new ConfigError(
    `${describeNoChecks(checks, request.base.name)} Give this step the command that must pass, as in \`run: npm test\`.`,
  );
}

/** The runner would obey a line of the repository's text that looks like a workflow command, in either syntax. */
const disarm = (text: string) =>
  printable(text)
    .replaceAll(/^(\s*):(?=:)/gm, "$1: ")
    .replaceAll("##[", "## [");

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
