import { chooseHarness } from "../threads/issue/harnesses.ts";
import { MAX_LESSONS, queueLesson } from "../threads/learning/lessons.ts";
import { asRule, saysNothing } from "../threads/learning/rule.ts";
import { TOO_MANY_RULES } from "../threads/wording/repository/learning.ts";
import { type Command, refuse } from "./shared/command.ts";

export const learn: Command = {
  name: "learn",
  syntax: "[text]",
  summary:
    "Propose a rule for the repository's `AGENTS.md`, in one standing PR. One short line is kept as you wrote it. Otherwise an agent words the rule, from your text and the review.",
  changesNoCode: true,
  decide({ draft, threads, text, supportingText, actor, replyTo, reactTo, harnessNames }) {
    const { key, config, lessons = [] } = draft.issue;
    const id = `${key.number}-${draft.nextId()}-${draft.now}`;
    const request = { id, by: actor.login, replyTo, comment: reactTo };
    const rule = asRule(text);
    if (rule) {
      draft.addEffect({ type: "learn", ...request, rule });
      return {};
    }
    if (lessons.length >= MAX_LESSONS) return refuse(TOO_MANY_RULES);
    const agent = threads.at(-1)?.agent ?? chooseHarness(config.harness, harnessNames);
    if ("problem" in agent) return refuse(agent.problem);
    queueLesson(draft, { ...request, text: saysNothing(text) ? "" : text, supportingText, agent });
    return {};
  },
};
