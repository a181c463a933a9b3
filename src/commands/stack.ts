import { startThread } from "../threads/issue/transitions.ts";
import { firstWord } from "./shared/arguments.ts";
import { type Command, refuse } from "./shared/command.ts";
import { originFromPull, PULL_MOVED, queueMerge, threadToMerge } from "./shared/pulls.ts";
import { agentToStart, whyClosed } from "./shared/work.ts";

export const stack: Command = {
  name: "stack",
  syntax: "#<pull request> [text]",
  summary:
    "Put this PR on top of another, and have the agent make the two fit. For a person's PR, that is done in a new PR.",
  decide(request) {
    const { draft, actor, task, pull, replyTo } = request;
    const [word, text] = firstWord(request.text);
    const onto = Number(/^(?:#|https?:\S+\/pull\/)?([1-9]\d{0,8})\W*$/.exec(word)?.[1]);
    if (!onto) return refuse("Name the PR that this one goes on top of, as in `/stack #12`.");
    if (!pull || request.named) {
      const thread = threadToMerge(request);
      return "refusal" in thread ? thread : queueMerge(request, thread, { pull: onto }, text);
    }

    if (pull.movedSince) return whyClosed(draft) ?? refuse(PULL_MOVED);
    const agent = agentToStart(request);
    if ("refusal" in agent) return agent;
    const { head, repair } = draft.issue.batchStatus ?? {};
    const supportingText = head === pull.commit && repair?.pull === onto ? repair.log : undefined;
    const { id } = startThread(
      draft,
      { ...originFromPull(draft, pull, pull.base), askedBy: actor.login, task, agent },
      { origin: "merge", by: actor.login, text, supportingText, replyTo, merge: { pull: onto } },
    );
    return {
      reply: `Thread \`${id}\` puts these commits on top of #${onto}, in a PR of its own. This branch stays as it is.`,
    };
  },
};
