// A press is one use of a button in the dashboard. Its outcome is shown on the page, also if it is decided later.

import type { ReplyTarget } from "./documents.ts";
import type { EffectOf, EffectRequest } from "./effects.ts";
import type { Result } from "./outcomes.ts";

/** No issue has this number, so a reply to it is only shown on the page. */
const PAGE = 0;
/** A comment may begin by notifying whoever asked. */
const MENTION = /^@[\w-]+ /;

export const onlyOnPage = (press: string | undefined): ReplyTarget => ({ number: PAGE, press });

/** For a command whose comment needs no reply, but whose button does. */
export function tellPage({ press }: ReplyTarget, result: Result, body: string): EffectRequest[] {
  if (press === undefined) return [];
  return [{ effect: { type: "notice", id: "page", replyTo: onlyOnPage(press), body, result, at: 0 } }];
}

/** The effects that need a job, and the replies that a page waits for. Most replies are both. */
export function splitReplies(requests: EffectRequest[]) {
  const notices = requests.flatMap(({ effect }): EffectOf<"notice">[] =>
    effect.type === "notice" ? [effect] : [],
  );
  return {
    jobs: requests.filter(({ effect }) => effect.type !== "notice" || effect.replyTo.number !== PAGE),
    replies: notices.flatMap(({ replyTo: { press }, result = "done", body }) =>
      press === undefined ? [] : { press, outcome: { result, text: body.replace(MENTION, "") } },
    ),
  };
}
