import { z } from "zod";
import { buttonChange, type ButtonUser, MAX_TEXT_LENGTH } from "../../commands/shared/buttons.ts";
import { type ThreadChange, decideChange } from "../../commands/shared/changes.ts";
import { getCommand } from "../../commands/shared/list.ts";
import { QUEUE_ACTIONS, queueChange } from "../../commands/shared/queue-buttons.ts";
import type { FirstOutcome } from "../../engine/records/presses.ts";
import { stripInvisible } from "../../text/printable.ts";
import { describeAccepted } from "../../threads/views/outcomes.ts";
import type { RequestContext } from "../context.ts";
import { fingerprint } from "../fingerprint.ts";
import { requireWritable } from "./access.ts";
import { answerPress, applyPress, readForm, readUnusedText } from "./answer.ts";

const text = z.string().max(MAX_TEXT_LENGTH).default("");

const cleanText = (typed: string) => stripInvisible(typed).trim();

/** Runs the command `name` on the thread that the path names. */
async function changeThread(
  c: RequestContext,
  { press, name, usesText }: { press: string; name: string; usesText: boolean },
  buildChange: (user: ButtonUser) => ThreadChange,
): Promise<FirstOutcome> {
  const { engine, harnessNames } = c.env;
  // Settling needs nothing of GitHub, and takes a lost repository's thread out of the inbox.
  const repository = await requireWritable(c, { evenIfLost: name === "settle" });
  const thread = c.req.param("thread") ?? "";
  const key = { repo: repository.id, number: parseInt(thread) };
  const change = buildChange({
    login: c.var.viewer.login,
    harnessNames: await harnessNames(),
    spending: await engine.ledger.spending(key),
  });
  const unused = usesText ? undefined : await readUnusedText(c);
  return applyPress(engine.store, key, press, (before, now) => {
    const { answer, decision } = decideChange(before, thread, change, now, press);
    if ("refusal" in answer) return { outcome: { result: "refused", text: answer.refusal } };
    return {
      decision,
      outcome: { ...describeAccepted({ name, thread, ...answer, before, decision }), unused },
    };
  });
}

export const pressButton = (c: RequestContext) =>
  answerPress(c, async (press) => {
    const form = await readForm(c, z.object({ name: z.string().max(30), text }));
    const usesText = getCommand(form.name)?.button?.takesText === true;
    return changeThread(c, { press, name: form.name, usesText }, (user) =>
      buttonChange({ ...form, text: cleanText(form.text), shown: c.req.query("shown") }, user),
    );
  });

export const changeQueue = (c: RequestContext) =>
  answerPress(c, async (press) => {
    const form = await readForm(
      c,
      z.object({ act: z.enum(QUEUE_ACTIONS), message: z.coerce.number(), text, was: z.string() }),
    );
    const wasShown = (some: string) => fingerprint(some) === form.was;
    return changeThread(c, { press, name: "queue", usesText: true }, (user) =>
      queueChange({ ...form, text: cleanText(form.text), wasShown }, user),
    );
  });
