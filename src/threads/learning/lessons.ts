// An issue's lessons, which wait for an agent to word them as rules. They share one scratch worktree, so they take turns.

import type { IssueDraft } from "../issue/draft.ts";
import { MAX_QUEUED } from "../issue/transitions.ts";
import type { EventOf } from "../model/inputs.ts";
import { getThreadByPull } from "../model/state.ts";
import { sumUsage } from "../model/usage.ts";
import { buildWorkerNeeds, getRequiredTags } from "../model/worker-needs.ts";
import { TOO_MANY_RULES } from "../wording/repository/learning.ts";

function planNext({ issue: { lessons = [], config, key }, effects }: IssueDraft): void {
  const [next] = lessons;
  if (!next) return;
  effects.push({
    effect: { type: "word-rule" },
    needs: buildWorkerNeeds(getRequiredTags(config), next.agent.harness),
    slot: { name: `repo/${key.repo}`, limit: config.concurrency },
  });
}

export function onLessonFound(draft: IssueDraft, { lesson }: EventOf<"lesson-found">): void {
  const { lessons = [] } = draft.issue;
  if (lessons.length >= MAX_QUEUED) return draft.say(TOO_MANY_RULES, lesson.replyTo, { isUrgent: true });
  draft.issue.lessons = [...lessons, lesson];
  planNext(draft);
}

export function onLessonEnded(draft: IssueDraft, { id, usage, result }: EventOf<"lesson-ended">): void {
  const { issue } = draft;
  const [lesson, ...rest] = issue.lessons ?? [];
  if (lesson?.id !== id) return;
  issue.lessons = rest.length > 0 ? rest : undefined;
  const { by, replyTo, comment } = lesson;
  const payer = getThreadByPull(issue, replyTo.number) ?? issue;
  payer.sideUsage = sumUsage([payer.sideUsage, usage]);
  if ("rule" in result) draft.addEffect({ type: "learn", id, by, replyTo, comment, text: result.rule });
  else draft.say(result.reply, replyTo, { isUrgent: true });
  planNext(draft);
}
