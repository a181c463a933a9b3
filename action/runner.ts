import { randomUUID } from "node:crypto";
import { endGroup, info, startGroup } from "@actions/core";
import type { Outcome } from "../src/merge/contract.ts";
import { openSandbox } from "../src/sandbox/open.ts";
import { checkLocally, type LocalCheck, buildUserEnvironment } from "../src/worktrees/local/check.ts";
import type { Inputs } from "./inputs.ts";

/** As in a step with `shell: bash`, the first line that fails ends the script. */
const SHELL = ["bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "-c"];
/** GitHub's longest job, so the job's own `timeout-minutes` always comes first. */
const TIMEOUT_MS = 6 * 3_600_000;
/** Tokens, and the files through which a step can change later steps. */
const HIDDEN_VARIABLES = /^(INPUT_|ACTIONS_|(GH|GITHUB)_TOKEN$|GITHUB_(OUTPUT|ENV|PATH|STATE|STEP_SUMMARY)$)/;

type Runner = (title: string, commit: string) => Promise<Outcome>;

export async function openRunner(
  { run, setup, token }: Inputs,
  resources: Pick<LocalCheck, "local" | "scratch" | "signal">,
): Promise<Runner> {
  const secrets = [token, Buffer.from(`x-access-token:${token}`).toString("base64")];
  const inherited = Object.entries(buildUserEnvironment(process.env)).filter(
    ([name, value]) => !HIDDEN_VARIABLES.test(name) && !secrets.some((secret) => value.includes(secret)),
  );
  const check: LocalCheck = {
    ...resources,
    sandbox: await openSandbox({ kind: "none", allow: [], mounts: [], hidden: [] }),
    shell: SHELL,
    setup,
    run,
    time: TIMEOUT_MS,
    // A script that uses GITHUB_WORKSPACE must find the combined files there, or it would test the wrong ones.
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
    // The runner masks the token, but not the base64 form that git uses.
    return { ...outcome, log: secrets.reduce((log, secret) => log.replaceAll(secret, "***"), outcome.log) };
  };
}
