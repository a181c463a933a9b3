import { chooseHarness } from "../threads/issue/harnesses.ts";
import { asRule, saysNothing } from "../threads/learning/rule.ts";
import { type Command, refuse } from "./shared/command.ts";

export const learn: Command = {
  name: "learn",
  syntax: "[text]",
  summary:
    "Propose a rule for the repository's `AGENTS.md`, in one standing PR. One short line is kept as you wrote it. Otherwise an agent words the rule, from your text and the review.",
  changesNoCode: true,
  decide({ draft, threads, text, supportingText, actor, replyTo, reactTo, harnessNames }) {
    const { key, config } = draft.issue;
    const id = `${key.number}-${draft.nextId()}-${draft.now}`;
    const request = { type: "learn", id, by: actor.login, replyTo, comment: reactTo } as const;
    const rule = asRule(text);
    if (rule) {
      draft.addEffect({ ...request, text: rule });
      return {};
    }
    const agent = threads.at(-1)?.agent ?? chooseHarness(config.harness, harnessNames);
    if ("problem" in agent) return refuse(agent.problem);
    draft.addEffect({ ...request, text: saysNothing(text) ? "" : text, supportingText, agent });
    return {};
  },
};
