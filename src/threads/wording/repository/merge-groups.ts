// The checks on a commit of GitHub's merge queue. No text blames one PR for what the whole group does.

import { code, fenced } from "../../../text/markdown/escape.ts";
import { formatList } from "../../../text/words.ts";
import { codeList, paragraphs } from "../format.ts";

export interface GroupAnswer {
  /** Absent while it is pending. */
  conclusion?: "success" | "failure" | "action_required" | "cancelled";
  output: { title: string; summary: string; text?: string };
}

interface Subject {
  base: { branch: string };
  members: { number: number }[];
}

const AGAIN = "Then add the pull request to the merge queue again.";

const describe = ({ base, members }: Subject) =>
  `${code(base.branch)} with ${formatList(members.map(({ number }) => `#${number}`))}`;

const answer = (conclusion: GroupAnswer["conclusion"], title: string, summary: string, log?: string) => ({
  conclusion,
  output: { title, summary, text: log ? fenced(log) : undefined },
});

export const GROUP_ANSWERS = {
  pending: (group: Subject, note?: string) =>
    answer(undefined, "Being verified", paragraphs(`Coppice is verifying ${describe(group)}.`, note)),
  passes: (group: Subject, { leftToCi }: { leftToCi?: string[] }, isKnown = false) =>
    answer(
      "success",
      "Passes",
      paragraphs(
        `${describe(group)} passes \`verify\`.${isKnown ? " The same files passed before, so nothing was run again." : ""}`,
        leftToCi?.length ? `These steps of CI did not run: ${codeList(leftToCi)}.` : undefined,
      ),
    ),
  fails: (group: Subject, log: string) =>
    answer("failure", "Fails", `${describe(group)} fails \`verify\`. Fix what the log shows. ${AGAIN}`, log),
  weakened: (group: Subject, log: string) =>
    answer(
      "action_required",
      "Weakens the checks",
      `${describe(group)} drops tests, or changes what the checks run. If that is intended, someone with write access can approve the pull request that does it. ${AGAIN}`,
      log,
    ),
  baseFails: ({ base }: Subject, log?: string) =>
    answer(
      "action_required",
      "The base fails",
      `${code(base.branch)} fails \`verify\` by itself, so this group has no verdict. Fix the base. ${AGAIN}`,
      log,
    ),
  ownFailure: (pull: number) =>
    answer(
      "failure",
      "Fails",
      `#${pull} fails its own checks, as its check \`coppice / agent\` shows. Fix that. ${AGAIN}`,
    ),
  unaccepted: (pull: number) =>
    answer(
      "action_required",
      "Weakens the checks",
      `#${pull} drops tests, or changes what the checks run. If that is intended, someone with write access can approve it. ${AGAIN}`,
    ),
  unverified: (why: string) =>
    answer(
      "action_required",
      "Not verified",
      paragraphs(why, "Once that is solved, add the pull request to the merge queue again."),
    ),
  ended: answer(
    "cancelled",
    "No longer needed",
    "The merge queue was done with this commit before it had a verdict.",
  ),
  config: (problems: string[]) =>
    problems.length === 0
      ? answer("success", "The config has no mistakes", "This is the config of the merge group's commit.")
      : answer(
          "failure",
          "The config has mistakes",
          `Push a fix. ${AGAIN}`,
          problems.join("\n").slice(0, 6000),
        ),
};

export const GROUP_REASONS = {
  noBase: (base: string) => `This commit has no history in common with ${code(base)}.`,
  purged: (pull: number, commit: string) =>
    `#${pull} contains ${commit}, which a force-push removed from the base. It must be rebased.`,
  undecided: "The checks gave no result that held when they were run again.",
  noCiResult: (names: string[]) =>
    `CI gave no result for ${codeList(names)} on this commit. A workflow needs the trigger \`merge_group\` to run here.`,
};
