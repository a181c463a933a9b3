// A repository's rules that wait to be added to its one PR of rules.

import type { EffectRequest } from "../model/effects.ts";
import { TOO_MANY_RULES } from "../wording/repository/learning.ts";
import type { Learning, ProposedRule, RulesPull } from "./documents.ts";

const MAX_PROPOSED = 50;

export type LearningEvent =
  | { type: "rule-proposed"; proposed: ProposedRule }
  | { type: "rule-answered"; id: string; reply: string }
  | { type: "rules-pull-seen"; pull?: RulesPull };

const answer = ({ id, issue, replyTo }: ProposedRule, body: string, at: number): EffectRequest => ({
  on: issue,
  effect: { type: "notice", id: `learn-${id}`, replyTo, body, at, isUrgent: true },
});

export function applyToLearning(
  learning: Learning,
  event: LearningEvent & { installation: number },
  now: number,
): EffectRequest[] | undefined {
  const { proposedRules } = learning;
  const addNext = { effect: { type: "rules-pull", installation: event.installation } } as const;
  switch (event.type) {
    case "rule-proposed":
      if (proposedRules.length >= MAX_PROPOSED) return [answer(event.proposed, TOO_MANY_RULES, now)];
      proposedRules.push(event.proposed);
      return [addNext];
    case "rule-answered": {
      const [first] = proposedRules;
      if (first?.id !== event.id) return undefined;
      proposedRules.shift();
      return [answer(first, event.reply, now), ...(proposedRules.length > 0 ? [addNext] : [])];
    }
    case "rules-pull-seen":
      learning.rulesPull = event.pull;
      // Pushes from before this moment have woken nothing.
      return event.pull ? [addNext] : [];
  }
}
