import { escapeInline } from "../text/markdown/escape.ts";
import { hold } from "../threads/issue/transitions.ts";
import { stopLessons } from "../threads/learning/lessons.ts";
import { isSecondary, isStoppable } from "../threads/model/state.ts";
import { isBeingReviewed, stopReviews } from "../threads/review/rules.ts";
import { formatIds, paragraphs } from "../threads/wording/format.ts";
import { aboutThread, type Command, refuse } from "./shared/command.ts";

export const stop: Command = {
  name: "stop",
  syntax: "",
  summary: "Stop the agent and all that it started, and keep its work. On an issue, stop all of its threads.",
  forAgents: true,
  stopsWork: () => true,
  button: { label: "Stop", when: (thread) => isStoppable(thread) || isBeingReviewed(thread) },
  decide(request) {
    const { draft, threads, actor, named, replyTo } = request;
    const busy = threads.filter((thread) => isStoppable(thread, actor.agent !== undefined));
    const asked = threads.filter(({ questions }) => questions.queue.length > 0);
    const stoppedReview = !actor.agent && stopReviews(draft, threads, named);
    const lessonNote =
      !actor.agent &&
      !named &&
      stopLessons(draft, replyTo.number) &&
      "Stopped the agent that words a rule for `/learn`. To add the rule in your own words, comment `/learn <rule>`.";
    if (busy.length + asked.length === 0 && !stoppedReview && !lessonNote)
      return refuse("Nothing is running. `/retry` starts a new run.");
    for (const thread of asked) thread.questions.queue = [];
    const [first] = busy;
    if (!first)
      return {
        reply: paragraphs(
          stoppedReview && "Stopped the review. `/review` starts another.",
          asked.length > 0 && "Dropped the open questions.",
          lessonNote,
        ),
      };
    const person = actor.operator ? "the operator" : escapeInline(actor.login);
    const reason = `It was stopped by ${actor.agent ? `the agent of \`${actor.agent}\`` : person}, and its work is kept.`;
    const byAgent = actor.agent ? true : undefined;
    for (const thread of busy)
      hold(thread, { state: "needs-you", since: draft.now, reason, stopped: true, byAgent });
    const advice = aboutThread(request, first, "`/resume`");
    const rest =
      busy.filter((thread) => !isSecondary(thread)).length > 1 ? " Do the same for each of the others." : "";
    const stopped = `Stopped ${formatIds(busy)}. The work is kept, and ${advice} goes on.${rest}`;
    return { reply: paragraphs(stopped, lessonNote) };
  },
};
