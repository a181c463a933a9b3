import type { Verdict } from "../../checks/verdict.ts";
import type { RepositoryConfig } from "../../config/schema/repository.ts";
import { INIT_KEYS } from "../init/keys.ts";
import { codeList, paragraphs, shortCode, withRest } from "./format.ts";
import { formatLog, formatProblems, outOfRounds } from "./notices.ts";
import { formatChecks } from "./verdict.ts";

export const INIT_TASK = {
  title: "Configure Coppice",
  body: "Coppice prepares this repository for agents, and runs its checks on every change. Work out the config with which it can. The issue itself is not your task.",
};

/** Stands as the command of a step that failed because the config breaks a rule. */
export const CHECK_CONFIG = "check the config";

/** Why a config is refused. These become a step's log, so they are plain text. */
export const CONFIG_REFUSALS = {
  otherFiles: (path: string, others: string[]) =>
    `Only ${path} may change. Put back or remove:\n${withRest(others.slice(0, 30), others.length).join("\n")}`,
  notAFile: (path: string) => `${path} must be a file, and not a link.`,
  otherKeys: (keys: string[], inherited?: string) =>
    `Only ${INIT_KEYS.join(", ")} may change. These keys must be as ${inherited ? `the repository inherits them from ${inherited}` : "they were"}: ${keys.join(", ")}.`,
  noCommands: (verify: string) =>
    `${verify === "undetected" ? "No test command is detected" : `With verify: ${verify}, nothing runs here`}. Name the commands that run the tests under verify.`,
  noTests:
    "The commands pass, but no known test runner ran a test. Have verify run the tests. For another runner, have it write JUnit XML, and name those files under test-reports.",
};

const MAX_FAILURES = 3;

/** For the agent and for people alike. */
export function formatReplayFailure({ steps }: Verdict): string {
  const failed = steps.filter(({ result }) => result !== "passed").slice(0, MAX_FAILURES);
  return paragraphs(
    ...failed.flatMap(({ command, ending, log }) => [
      command === CHECK_CONFIG
        ? "The config was refused:"
        : `In a clean checkout, ${shortCode(command)} ended with ${ending}:`,
      formatLog(log, 12_000 / failed.length),
    ]),
  );
}

export const SENT_BACK = "The config did not pass. Change it so that it does.";
export const PASSES_ON_BASE = "In a clean checkout, every command passed, and tests ran.";

export const neverPassed = (rounds: number, failure: string) =>
  paragraphs(outOfRounds(rounds, "Its config does not pass, so it was not pushed."), failure);

export const notNeeded = (by: string, verdict: Verdict, config: RepositoryConfig) =>
  paragraphs(
    `@${by} The checks already pass as Coppice finds them, so no agent was started.`,
    formatChecks(verdict, config),
    "If they should be different, say how: `/init <hints>`.",
  );

export const otherKeysBroken = (problems: string[]) =>
  paragraphs(
    `The config has mistakes outside ${codeList(INIT_KEYS)}, and an agent may change only those. Fix these on the default branch.`,
    formatProblems(problems),
  );

export const SHARED_CONFIG =
  "This repository's config also holds for each of the owner's repositories that has none, so an agent may not change it. Edit it by hand.";
