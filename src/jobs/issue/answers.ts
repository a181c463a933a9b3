import { postOnce } from "../../github/issues/comments.ts";
import { ANSWER_TOPIC, postReplies } from "../../github/pulls/answers.ts";
import { listReviewThreads } from "../../github/pulls/reviews.ts";
import type { Repository } from "../../github/repository.ts";
import type { EffectOf } from "../../threads/model/effects.ts";
import { answerOutsideThread } from "../../threads/wording/answers.ts";
import { paragraphs } from "../../threads/wording/format.ts";

type Answer = NonNullable<EffectOf<"notice">["answers"]>[number];

/** Posts a notice as a review, with each answer in its thread. What cannot go there is added to the notice's text. */
export async function postWithAnswers(
  repository: Repository,
  number: number,
  notice: { topic: string; since: number; answers: Answer[]; format(this: void, more: string): string },
): Promise<void> {
  const { topic, since, answers, format } = notice;
  const threads = new Map((await listReviewThreads(repository, number)).map((one) => [one.id, one]));
  // `/retry` brings back every unresolved comment, also one that has had its answer.
  function isWaiting({ to }: Answer) {
    const last = threads.get(to)?.comments.at(-1);
    return (
      last && !(last.author === repository.app.login && last.body.startsWith(`<!-- coppice:${ANSWER_TOPIC} `))
    );
  }
  const replies = answers.filter((answer) => !answer.isMissing || isWaiting(answer));
  const formatBody = (left: Answer[]) =>
    format(
      paragraphs(
        ...left.map(
          ({ to, body, isMissing }) => !isMissing && answerOutsideThread(threads.get(to)?.url, body),
        ),
      ),
    );
  if (await postReplies(repository, number, { topic, replies, formatBody })) return;
  await postOnce(repository, { number }, { topic, text: formatBody(replies), since });
}
