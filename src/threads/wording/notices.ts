import { findMissingProgram, formatHeadline } from "../../checks/verdict.ts";
import { formatConfigPath, type RepositoryConfig } from "../../config/schema/repository.ts";
import { cut, cutMiddle } from "../../text/cut.ts";
import { code, escapeInline, fenced, quote } from "../../text/markdown/escape.ts";
import { formatCount, shortSha } from "../../text/words.ts";
import type { HumanHold, Message, Run, Thread } from "../model/documents.ts";
import type { UsageLimited } from "../model/inputs.ts";
import { codeList, excerpt, formatTime, paragraphs } from "./format.ts";
import { programMissing } from "./toolchains.ts";
import { getBudgetNextSteps } from "./spending.ts";

const MAX_QUOTE_BYTES = 50_000;

/** Quoting makes text longer, so it is cut until the quote fits. */
export function quoted(text: string, max = MAX_QUOTE_BYTES): string {
  for (let room = max; ; room = Math.floor(room / 2)) {
    const result = quote(cutMiddle(text.trim() || "(no text)", room));
    if (Buffer.byteLength(result) <= max || room < 400) return result;
  }
}

export const formatLog = (log: string, max = 6000) =>
  log.trim() ? fenced(cut(log.trim(), max, "end")) : undefined;

export const NEXT_STEPS = {
  "needs-you": "`/agent <text>` tells the agent what to do, and `/resume` lets it continue as before.",
  failed: "`/retry` tries again.",
  answer: "`/agent <text>` answers it, and `/resume` lets it decide for itself.",
  approval:
    "`/allow` grants this once, `/allow all` grants all until the task is done, and `/deny [text]` refuses.",
};

export function getNextSteps({ state, wants, limit }: HumanHold): string {
  return limit ? getBudgetNextSteps(limit) : NEXT_STEPS[wants ?? state];
}

export function formatHoldNotice(login: string, thread: Thread, hold: HumanHold): string {
  const what = hold.state === "failed" ? "failed" : "needs you";
  return paragraphs(`@${login} Thread \`${thread.id}\` ${what}. ${hold.reason}`, getNextSteps(hold));
}

export function formatRunResult({ pushed, checks: { verdict }, pull }: Thread, run: Run): string {
  const changed = pushed !== undefined && run.outcome === "done" && run.work?.head !== run.from;
  const result = changed
    ? `pushed ${pushed} to #${pull?.number}.${verdict?.commit === pushed ? ` ${formatHeadline(verdict)}.` : ""}`
    : "changed no files.";
  return paragraphs(`@${run.message.by} Run ${run.number} ${result}`, quoted(run.summary ?? ""));
}

export function formatAnswer({ by }: Message, answer: string, failed: boolean): string {
  if (failed) return paragraphs(`@${by} Your question got no answer. ${answer}`, "`/ask <text>` asks again.");
  return paragraphs(`@${by}`, quoted(answer));
}

export const notRerun = ({ id, hold }: Thread) =>
  `The checks were not run again, because thread \`${id}\` is ${hold?.state}. \`/resume\` continues it.`;

export const HOW_TO_ACCEPT =
  "If that is intended, someone with write access can `/accept` this commit, or approve it in a review. Until then Coppice neither tests it with other PRs nor merges it.";

export const NO_HARNESS =
  "This Coppice has no harness. Its operator can see how to add one with `coppice harness list`.";
export const TOO_MANY_THREADS = "This issue has as many threads as one can have. Open a new issue to go on.";
export const LABEL_AGAIN = "Then take the label off and put it on again.";
export const ONLY_WRITERS = "Only people with write access to this repository can give Coppice commands.";

export const onlyWritersLabel = (label: string) =>
  `Nothing was started: someone with write access can start this, by taking ${code(label)} off and putting it on again.`;

export const unknownHarness = (name: string, harnessNames: string[], nearest?: string) =>
  `There is no harness ${code(name)} here${nearest ? `; did you mean ${code(nearest)}?` : "."} On offer: ${codeList(harnessNames)}.`;

export const formatProblems = (problems: string[]) => excerpt(problems.join("\n"), 10_000);

export const configMistakes = (problems: string[]) =>
  paragraphs(
    "The repository's config has mistakes. Fix them on the default branch.",
    formatProblems(problems),
  );

const withAnswer =
  (lead: string) =>
  (summary = "", refusedHosts: string[] = []) =>
    paragraphs(`${lead} Its answer:`, quoted(summary, 30_000), hostsRefused(refusedHosts));
export const changedNothing = withAnswer("The agent made no change, so nothing was pushed.");
export const fixChangedNothing = withAnswer("The agent was asked to fix the failure, and changed nothing.");

export const failedOnCommit = (kind: "verify" | "ci", head: string) =>
  `${kind === "ci" ? "CI" : "The checks"} failed on commit ${shortSha(head)}.`;
export const outOfRounds = (rounds: number, problem: string) =>
  rounds === 0
    ? `${problem} Automatic fixes are off (\`autofix.rounds\`).`
    : `${problem} Coppice has already tried ${formatCount(rounds, "automatic fix", "automatic fixes")}, which is the limit (\`autofix.rounds\`).`;

/** A sentence to append. It is empty if the provider gave no message. */
export const providerSaid = (said?: string) => (said ? ` The provider said: “${escapeInline(said)}”` : "");

export const staysLimited = (login: string, thread: string, { until, said }: UsageLimited) =>
  paragraphs(
    `@${login} Thread \`${thread}\` is stopped for more than a day by the usage limit of the agent's account. It tries again at ${formatTime(until)}.${providerSaid(said)}`,
    "If the limit is raised before that, `/resume` continues. `/retry <harness>` switches to another agent or account.",
  );

export const staysOverloaded = (tries: number, cause: string) =>
  `The model's API was overloaded or out of reach on ${tries} tries in a row, over about an hour. The work is kept.\n\n${fenced(cause)}`;

export const keepsCrashing = (times: number) =>
  `A worker died ${times} times during this run. The operator can look for the cause, such as too little memory.`;

export const tooManyRuns = (max: number) =>
  `It has had ${max} runs, which is the most for one thread. \`/fork\` goes on in a new one.`;

/** A reason may quote a harness, so all markup is escaped but for code spans that hold a setting's or a model's name. */
const withNames = (reason: string) =>
  escapeInline(reason).replaceAll(/(?<=^| )\\`([a-z][\w./:-]*)\\`(?=[ .,;]|$)/gi, "`$1`");

export function agentFailed(reason: string, log: string, refusedHosts: string[]): string {
  return paragraphs(withNames(cut(reason, 2000)), formatLog(log), hostsRefused(refusedHosts));
}

export function setupFailed(
  command: string,
  ending: string,
  { log, refusedHosts }: { log: string; refusedHosts: string[] },
  config: RepositoryConfig,
): string {
  const file = formatConfigPath(config);
  const program = findMissingProgram(log);
  return paragraphs(
    `The setup command ${code(command)} ended with ${ending}, so the agent did not start.`,
    program && programMissing(program, config),
    config.setup
      ? `It is \`setup\` in ${file}.`
      : `Coppice detected that command. To use another, set \`setup\` in ${file}, or comment \`/init\` to have an agent work it out.`,
    formatLog(log),
    hostsRefused(refusedHosts),
  );
}

function hostsRefused(hosts: string[]): string | undefined {
  if (hosts.length === 0) return undefined;
  return `The sandbox refused ${codeList(hosts.slice(0, 10))}. The operator can list hosts under \`network.allow\` in \`server.yml\`.`;
}

export const leftUnfinished = (what: string) =>
  `The agent ended with its work half done (${escapeInline(what)}), so nothing was pushed. Its files are kept.`;

export const EMPTY_REPOSITORY =
  "The repository has no commits, so there is nothing to start from. Push a first commit.";
export const FRESH_BUT_SHARED =
  "A person has pushed to this branch, and `--fresh` would undo that. `/retry` goes on from their commits.";

export const noSuchBase = (branch: string, config: RepositoryConfig) =>
  `The base branch ${code(branch)} does not exist. \`/agent --base <branch> <text>\` names another before the first run, and \`base\` in ${formatConfigPath(config)} names one for all threads.`;

export const commitGone = (commit: string) =>
  `Commit ${shortSha(commit)} is no longer on GitHub, so the thread cannot go on from it.`;

export const pushRefused = (branch: string, reason: string) =>
  paragraphs(
    `GitHub refused the push to ${code(branch)}. The work is kept. If you remove the cause, \`/resume\` pushes it as it is; if the agent should change it, use \`/retry\`.`,
    formatLog(reason),
  );

export const gaveUp = (doing: string, error: string) =>
  paragraphs(`Coppice could not ${doing}:`, formatLog(error));

export const separated = (number: number) =>
  `Opened #${number} for it, with this thread's context. An agent starts there.`;
export const separateIssue = (by: string, from: number, text: string) =>
  paragraphs(quoted(text), `Split off from #${from} at the request of @${by}.`);

export const NOT_METERED = "The run was stopped because its spending could not be counted. The work is kept.";
export const delegatedIssue = (by: string, from: string, text: string) =>
  paragraphs(quoted(text), `Delegated by the agent of ${from}, which works for @${by}.`);

export const noSuchRole = (name: string, roles: string[]) =>
  `There is no role ${code(name)} in \`.claude/agents\` of the default branch.${roles.length > 0 ? ` There are: ${codeList(roles.slice(0, 50))}.` : ""}`;

export const NO_THREAD = "No agent has worked here yet. `/agent <text>` starts one.";
