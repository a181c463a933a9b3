import { createHmac } from "node:crypto";
import { z } from "zod";
import { MAX_TEXT_LENGTH } from "../../commands/shared/buttons.ts";
import type { FirstOutcome } from "../../engine/records/presses.ts";
import type { Decide, Store } from "../../engine/store.ts";
import { RetryLaterError } from "../../github/errors.ts";
import type { IssueKey } from "../../threads/model/documents.ts";
import { HttpError } from "../base-app.ts";
import type { RequestContext } from "../context.ts";
import { pathSchema } from "../links.ts";
import { getPressKey, withPresses } from "./address.ts";
import { listOpenPresses } from "./outcomes.ts";

/** The same for a form that is sent twice. A form has a new `once` each time that it is shown. */
async function getPressId(c: RequestContext): Promise<string> {
  const sent = JSON.stringify([c.req.path, c.req.query(), await c.req.parseBody()]);
  return createHmac("sha256", c.var.viewer.formToken).update(sent).digest("hex").slice(0, 12);
}

export const readBackPath = async (c: RequestContext) => pathSchema.parse((await c.req.parseBody()).back);

/** Keeps what was typed, so that a page without script can put it back. */
export async function readUnusedText(c: RequestContext): Promise<FirstOutcome["unused"]> {
  const { form, text } = await c.req.parseBody();
  return typeof form === "string" && typeof text === "string" && text ? { form, text } : undefined;
}

/** Throw it from a handler that has changed nothing. The page that held the form says why. */
export const refusal = (why: string) => new HttpError(400, "Nothing was done", why);

/** A new id for each form that is shown, so that the same press can be made again later. */
const onceSchema = z.object({ once: z.string().regex(/^[\w-]{1,64}$/) });

export async function readForm<Form>(c: RequestContext, schema: z.ZodType<Form>): Promise<Form> {
  const sent = await c.req.parseBody();
  const form = schema.safeParse(sent);
  if (form.success && onceSchema.safeParse(sent).success) return form.data;
  throw refusal(
    `The form is incomplete, or its text has over ${MAX_TEXT_LENGTH.toLocaleString("en")} characters. Try again.`,
  );
}

function explainRefusal(error: unknown): string {
  if (error instanceof RetryLaterError) return `${error.message} Try again later.`;
  if (error instanceof HttpError && error.status === 400) return error.message;
  throw error;
}

/**
 * Handles a form, and returns to the page that held it, which shows the outcome. `act` refuses by throwing a
 * `refusal`. If a job decides later, put `press` into the `replyTo` of its effect, and answer with `waiting`.
 */
export async function answerPress(
  c: RequestContext,
  act: (press: string) => Promise<FirstOutcome>,
): Promise<Response> {
  const { presses } = c.env.engine;
  const [id, back] = [await getPressId(c), await readBackPath(c)];
  const press = getPressKey(c, id);
  const earlier = (await presses.read(press))?.first;
  const outcome =
    earlier && earlier.result !== "refused"
      ? earlier
      : await act(press).catch((error: unknown): FirstOutcome => ({
          result: "refused",
          text: explainRefusal(error),
        }));
  const unused = outcome.result === "refused" ? await readUnusedText(c) : outcome.unused;
  await presses.answer(press, { ...outcome, unused });
  const others = (await listOpenPresses(c, back)).filter((other) => other !== id);
  return c.redirect(withPresses(back, [...others, id]), 303);
}

/** Changes a document at most once for a press, and saves the outcome in the same write. */
export async function applyPress<Document, Input>(
  store: Store<Document, Input>,
  key: IssueKey,
  press: string,
  decide: (
    stored: Document | undefined,
    now: number,
  ) => { outcome: FirstOutcome; decision?: ReturnType<Decide<Document, Input>> },
): Promise<FirstOutcome> {
  let latest: FirstOutcome | undefined;
  await store.apply(
    key,
    (stored, now) => {
      const { outcome, decision } = decide(stored, now);
      latest = { ...outcome, repo: key.repo };
      return decision && { ...decision, pressed: { press, outcome: latest } };
    },
    {},
  );
  if (!latest) throw new Error("The store has not asked for a decision.");
  return latest;
}
