import { nameButtons } from "../../commands/shared/buttons.ts";
import { shortSha } from "../../text/words.ts";
import { type Result, resultSchema } from "../../threads/model/outcomes.ts";
import { isDismissed } from "../../threads/views/outcomes.ts";
import type { RequestContext } from "../context.ts";
import { Ago } from "../parts/basics.tsx";
import { Form } from "../parts/form.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { getPressKey, readPresses } from "./address.ts";
import { readBackPath } from "./answer.ts";
import { readOutcome } from "./outcomes.ts";

export const DISMISS_PATH = "/dismiss";

/** Replies give a commit in full, because GitHub shortens it. */
const COMMIT = /(?<= is at )[\da-f]{40}\b/g;

/** Colour alone would not tell them apart for everyone. */
const LABELS: Record<Result, string> = {
  done: "Result",
  waiting: "Under way",
  failed: "Needs attention",
  refused: "Not done",
};

/** The outcomes of this tab's presses, newest first. It stays in view at the bottom of the window. */
export async function Answers({ c }: { c: RequestContext }) {
  const presses = await readPresses(c, c.req.url);
  const all = await Promise.all(presses.map(async (press) => ({ press, ...(await readOutcome(c, press)) })));
  const shown = all.filter(({ press, result }) => !isDismissed(press.dismissed, result)).toReversed();
  const last = presses.at(-1)?.first;
  return (
    <section
      id="answers"
      aria-label="Answers"
      aria-live="polite"
      data-live=""
      data-refused={last?.result === "refused" ? "" : undefined}
    >
      {shown.map(({ press: { id, at }, result, text }) => (
        <Form c={c} id={`answer-${id}`} class={`answer ${result}`} action={DISMISS_PATH}>
          <div
            data-answer=""
            class={result}
            role={result === "failed" || result === "refused" ? "alert" : "status"}
          >
            <strong class="result">{LABELS[result]}</strong>
            <Markdown text={nameButtons(text).replaceAll(COMMIT, shortSha)} />
            {result === "waiting" && <noscript>Reload the page to see what came of it.</noscript>}
          </div>
          <input type="hidden" name="result" value={result} />
          <div class="aside" aria-live="off">
            <Ago time={at} />
            <button id={`answer-${id}-dismiss`} class="plain" name="press" value={id}>
              Dismiss
            </button>
          </div>
        </Form>
      ))}
    </section>
  );
}

export async function dismissAnswer(c: RequestContext): Promise<Response> {
  const { press, result } = await c.req.parseBody();
  const seen = resultSchema.safeParse(result).data;
  if (typeof press === "string" && seen) await c.env.engine.presses.dismiss(getPressKey(c, press), seen);
  return c.redirect(await readBackPath(c), 303);
}
