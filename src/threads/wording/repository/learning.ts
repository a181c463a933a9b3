import { cut } from "../../../text/cut.ts";
import { code, quote } from "../../../text/markdown/escape.ts";
import { shortSha } from "../../../text/words.ts";
import { MAX_RULE_LENGTH } from "../../learning/rule.ts";
import { MAX_SECTION_BYTES, SECTION_TITLE } from "../../learning/section.ts";
import { paragraphs } from "../format.ts";
import { formatLog } from "../notices.ts";
import { CHECK_NAME } from "../verdict.ts";

const TYPE_IT = `To add a rule in your own words, comment \`/learn <rule>\`, as one line of up to ${MAX_RULE_LENGTH} characters.`;
const AGAIN = "then comment `/learn <rule>` again";

export const NOTHING_TO_LEARN = `There is nothing to learn from: no one with write access has left a review or a comment here. ${TYPE_IT}`;
export const TOO_MANY_RULES = "Too many rules are waiting to be added. Ask again when they are answered.";

export const noRuleFound = (why: string) =>
  paragraphs("The agent gave no rule to add.", why.trim() && quote(cut(why, 2000)), TYPE_IT);
export const ruleNotWorded = (reason: string) => paragraphs(`No rule was added. ${reason}`, TYPE_IT);

/** Why no rule can be added. */
export const OBSTACLES = {
  protected: (path: string) =>
    `${code(path)} is protected, so Coppice may not change it. Edit it yourself. Or take it out of \`push.protected\` in the config, ${AGAIN}.`,
  brokenLink: (path: string) =>
    `${code(path)} is not a file, nor a link to a file of this repository. Fix that, ${AGAIN}.`,
  notUtf8: (path: string) => `${code(path)} is not UTF-8 text. Save it as UTF-8, ${AGAIN}.`,
  full: (path: string) =>
    `The section “${SECTION_TITLE}” of ${code(path)} would pass ${MAX_SECTION_BYTES / 1000} KB, and agents might not get all of it. Shorten it, ${AGAIN}.`,
  noBase: (branch: string) =>
    `The branch ${code(branch)}, which the config's \`base\` names, does not exist. Fix that, ${AGAIN}.`,
  purged: (pull: number, base: string, commit: string) =>
    `#${pull} contains commit ${shortSha(commit)}, which a force-push has removed from ${code(base)}. Close #${pull}, ${AGAIN}.`,
  pushRefused: (branch: string, reason: string) =>
    paragraphs(`GitHub refused the push to ${code(branch)}. Remove the cause, ${AGAIN}.`, formatLog(reason)),
};

export const ruleNotAdded = (rule: string, reason: string) =>
  paragraphs("This rule was not added:", quote(rule), reason);
export const ruleHoldsSecret = (name: string) =>
  `No rule was added, because it contains the secret ${code(name)}. If a comment shows its value, revoke it and delete the comment. Leave it out of the rule, ${AGAIN}.`;

export const ruleInForce = (rule: string, path: string) =>
  paragraphs(`${code(path)} has this rule already:`, quote(rule));

export function ruleProposed(
  rule: string,
  { pull, path, isNew, conflicts }: { pull: number; path: string; isNew: boolean; conflicts: boolean },
): string {
  return paragraphs(
    isNew ? `Added this rule to ${code(path)} in #${pull}:` : `#${pull} has this rule already:`,
    quote(rule),
    `Agents get it once #${pull} is merged. You can reword it there.`,
    conflicts && `Edits in #${pull} conflict with its base. Resolve that on GitHub before you merge.`,
  );
}

export const rulePullClosed = (rule: string, pull: number) =>
  paragraphs(`This rule was in #${pull}, which has been closed:`, quote(rule));

export const RULES_PULL_TITLE = "Add rules for coding agents";

/** It names no rule, so it stays true when people edit them, and no rule's text can reach a merge commit. */
export const RULES_PULL_TEXT = `Each rule here was asked for with \`/learn\`, and links to that comment. Once this is merged, every agent gets the rules with its task.

- **To reword or drop a rule,** edit the file on this branch. Your edits are kept.
- **To accept the rules,** merge this, or comment \`/land\`. If the base requires the check \`${CHECK_NAME}\`, comment \`/verify\` first.
- **To refuse them all,** close this.

Until then, new rules are added here. A review of this pull request starts no agent unless it asks for one.`;

export const RULES_PULL_NOT_COPIED =
  "This pull request collects the rules from `/learn`, so Coppice makes no copy of it. It merges the base in by itself when only the rules conflict. Otherwise use *Update branch* or *Resolve conflicts* on this page.";

export const buildRuleCommit = (rule: string, path: string, source: string, conventional: boolean) =>
  paragraphs(`${conventional ? "docs: add" : "Add"} a rule to ${path}`, rule, `Source: ${source}`);
