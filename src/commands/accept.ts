import { getVerdictKind } from "../checks/verdict.ts";
import { shortSha } from "../text/words.ts";
import * as acceptance from "../threads/issue/acceptance.ts";
import type { Thread } from "../threads/model/documents.ts";
import { getHeadStatus, getThreadByPull } from "../threads/model/state.ts";
import { type Command, refuse } from "./shared/command.ts";
import { resolvePull } from "./shared/pulls.ts";

/** GitHub gives times in whole seconds. */
const ROUNDING_MS = 999;

function waitsForAcceptance(thread: Thread): boolean {
  const { verdict } = thread.checks;
  const isWeakened = verdict && verdict.commit === thread.pushed && getVerdictKind(verdict) === "weakened";
  return thread.pull?.state === "open" && (isWeakened || getHeadStatus(thread)?.kind === "weakened");
}

export const accept: Command = {
  name: "accept",
  syntax: "",
  summary:
    "Accept the tests that this commit drops, and its changes to the checks. An approving review does the same.",
  changesNoCode: true,
  button: {
    label: "Accept",
    about: "commit",
    confirm: "Accept the tests that this commit drops, and its changes to the checks?",
    when: waitsForAcceptance,
  },
  decide(request) {
    const { draft, actor, writtenAt = Infinity } = request;
    const pull = resolvePull(request);
    if ("refusal" in pull) return pull;
    const thread = getThreadByPull(draft.issue, pull.number);
    const commit = pull.commit ?? thread?.pushed;
    if (!commit || writtenAt + ROUNDING_MS < (thread?.publishing.pushedAt ?? 0))
      return refuse(
        `#${pull.number} has a commit that is newer than your comment. Look at it, then \`/accept\` again.`,
      );
    const wasWaiting = acceptance.accept(draft, { pull: pull.number, commit, by: actor.login });
    return {
      reply: wasWaiting
        ? `Accepted commit ${shortSha(commit)} of #${pull.number}. A later commit that ${thread?.init ? "changes" : "weakens"} the checks needs that again.`
        : `Accepted commit ${shortSha(commit)} of #${pull.number}, though no check was waiting for that.`,
    };
  },
};
