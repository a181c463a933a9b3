import { randomUUID } from "node:crypto";
import { endGroup, info, startGroup } from "@actions/core";
import type { Outcome } from "../src/merge/contract.ts";
import { openSandbox } from "../src/sandbox/open.ts";
import { checkLocally, type LocalCheck, buildUserEnvironment } from "../src/worktrees/local/check.ts";
import type { Inputs } from "./inputs.ts";

/** As for a step with `shell: bash`: the first line that fails is the verdict. */
const SHELL = ["bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "-c"];
/** The job's own `timeout-minutes` comes first on GitHub's runners, where no job lasts longer. */
const TIMEOUT_MS = 6 * 3_600_000;
/** Tokens, and the files through which a step changes the steps after it. */
const HIDDEN_VARIABLES = /^(INPUT_|ACTIONS_|(GH|GITHUB)_TOKEN$|GITHUB_(OUTPUT|ENV|PATH|STATE|STEP_SUMMARY)$)/;

export type Runner = (title: string, commit: string) => Promise<Outcome>;

export async function openRunner(
  { run, setup, token }: Inputs,
  grounds: Pick<LocalCheck, "local" | "scratch" | "signal">,
): Promise<Runner> {
  const secrets = [token, Buffer.from(`x-access-token:${token}`).toString("base64")];
  const inherited = Object.entries(buildUserEnvironment(process.env)).filter(
    ([name, value]) => !HIDDEN_VARIABLES.test(name) && !secrets.some((secret) => value.includes(secret)),
  );
  const check: LocalCheck = {
    ...grounds,
    sandbox: await openSandbox({ kind: "none", allow: [], mounts: [], hidden: [] }),
    shell: SHELL,
    setup,
    run,
    time: TIMEOUT_MS,
    // A script that goes to the workspace must find the combined files there, or it would test others.
    env: (checkout) => ({ ...Object.fromEntries(inherited), GITHUB_WORKSPACE: checkout }),
    onOutput: (text) => void process.stdout.write(text),
  };
  let runs = 0;

  return async (title, commit) => {
    const resume = randomUUID();
    startGroup(`Run ${++runs}: ${title}`);
    info(`::stop-commands::${resume}`);
    const outcome = await checkLocally(check, commit).finally(() => {
      info(`\n::${resume}::`);
      endGroup();
    });
    info(`Run ${runs} ${outcome.passed ? "passed" : "failed"}.`);
    // The runner may not know the token as git encodes it.
    return { ...outcome, log: secrets.reduce((log, secret) => log.replaceAll(secret, "***"), outcome.log) };
  };
}
