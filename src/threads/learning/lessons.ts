// An issue's lessons, which wait for an agent to word them as rules. They share one scratch worktree, so they take turns.

import type { IssueDraft } from "../issue/draft.ts";
import type { Lesson } from "../model/documents.ts";
import type { EventOf } from "../model/inputs.ts";
import { getThreadByPull } from "../model/state.ts";
import { sumUsage } from "../model/usage.ts";
import { buildWorkerNeeds, getRequiredTags } from "../model/worker-needs.ts";

export const MAX_LESSONS = 20;

function setLessons({ issue, effects }: IssueDraft, lessons: Lesson[]): void {
  const { config, key } = issue;
  const [next] = lessons;
  issue.lessons = next && lessons;
  if (!next) return;
  effects.push({
    effect: { type: "word-rule" },
    needs: buildWorkerNeeds(getRequiredTags(config), next.agent.harness),
    slot: { name: `repo/${key.repo}`, limit: config.concurrency },
  });
}

export function queueLesson(draft: IssueDraft, lesson: Lesson): void {
  setLessons(draft, [...(draft.issue.lessons ?? []), lesson]);
}

/** Drops the lessons that were asked for on a PR, or on the issue all of them. False if there is none. */
export function stopLessons(draft: IssueDraft, number: number): boolean {
  const { lessons = [], key } = draft.issue;
  const left = lessons.filter(({ replyTo }) => number !== key.number && replyTo.number !== number);
  if (left.length < lessons.length) setLessons(draft, left);
  return left.length < lessons.length;
}

/** A lesson that was stopped ends here too, and only its cost is left to record. */
export function onLessonEnded(
  draft: IssueDraft,
  { id, number, usage, result }: EventOf<"lesson-ended">,
): void {
  const { issue } = draft;
  const payer = getThreadByPull(issue, number) ?? issue;
  payer.sideUsage = sumUsage([payer.sideUsage, usage]);
  const [lesson, ...rest] = issue.lessons ?? [];
  if (lesson?.id !== id) return;
  const { by, replyTo, comment } = lesson;
  if ("rule" in result) draft.addEffect({ type: "learn", id, by, replyTo, comment, rule: result.rule });
  else draft.say(result.reply, replyTo, { isUrgent: true });
  setLessons(draft, rest);
}
