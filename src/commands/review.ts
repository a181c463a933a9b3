import { getThreadByPull } from "../threads/model/state.ts";
import { chooseReviewer } from "../threads/review/reviewer.ts";
import { formatAgent } from "../threads/wording/format.ts";
import { parseArguments } from "./shared/arguments.ts";
import { type Command, refuse } from "./shared/command.ts";
import { resolvePull } from "./shared/pulls.ts";

export const review: Command = {
  name: "review",
  syntax: "[harness[:model]] [text]",
  summary:
    "Have a second agent review the pull request, a person's too. It can run code, changes nothing and never approves. The text says what to look at.",
  decide(request) {
    const { draft, actor, harnessNames } = request;
    const args = parseArguments(request.text, { flags: {}, harnessNames });
    if ("refusal" in args) return args;
    const [named, another] = args.agents;
    if (another) return refuse("A review has one harness. Ask for the next when this one is posted.");
    const pull = resolvePull(request);
    if ("refusal" in pull) return pull;
    const thread = getThreadByPull(draft.issue, pull.number);
    const reviewed = thread ?? draft.issue;
    if (reviewed.review)
      return refuse(
        `${formatAgent(reviewed.review.agent)} is reviewing #${pull.number} already. Ask again when its review is posted, or end it with \`/stop\` on #${pull.number}.`,
      );
    const agent = named ?? chooseReviewer(draft.issue.config, thread, harnessNames);
    if ("problem" in agent) return refuse(agent.problem);
    // While a thread has something to publish, the head may be a person's commit that it has not taken in yet.
    const commit = pull.commit ?? (thread?.publishing.pending ? thread.pull?.head : thread?.pushed);
    if (!commit) return refuse(`#${pull.number} has no commit to review yet. Ask again when it has one.`);
    reviewed.review = {
      id: draft.nextId(),
      at: draft.now,
      pull: pull.number,
      commit,
      agent,
      by: actor.login,
      text: args.text,
      description: thread ? undefined : request.task,
    };
    return {};
  },
};
