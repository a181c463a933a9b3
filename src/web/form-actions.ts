import { z } from "zod";
import {
  buttonChange,
  type ButtonUser,
  MAX_TEXT_LENGTH,
  QUEUE_ACTIONS,
  queueChange,
} from "../commands/shared/buttons.ts";
import { type ThreadChange, decideChange } from "../commands/shared/changes.ts";
import type { Answer } from "../commands/shared/command.ts";
import { fetchIssue } from "../github/issues/issues.ts";
import { fetchSchedules } from "../github/config/schedules.ts";
import { decideScheduleButton, REPOSITORY } from "../threads/repository/decide.ts";
import { findSchedule } from "../threads/repository/schedules/documents.ts";
import { readIssueStatuses } from "../threads/repository/schedules/issue-status.ts";
import { stripInvisible } from "../text/printable.ts";
import { requireRepository, type RequestContext } from "./context.ts";
import { HttpError } from "./base-app.ts";
import { pathSchema } from "./links.ts";
import { setFlash, requireWriter } from "./sessions.ts";
import { getCommand } from "../commands/shared/list.ts";
import { REDACTED } from "../text/words.ts";

const text = z.string().max(MAX_TEXT_LENGTH).default("");
/** A new id for each form that is shown, so that a form sent twice is applied once. */
const once = z.string().regex(/^[\w-]{1,64}$/);

async function readForm<Form>(c: RequestContext, schema: z.ZodType<Form>): Promise<Form> {
  const form = schema.safeParse(await c.req.parseBody());
  if (form.success) return form.data;
  const advice = `The form is incomplete, or its text has over ${MAX_TEXT_LENGTH.toLocaleString("en")} characters. Go back, and try again.`;
  throw new HttpError(400, "Nothing was done", advice);
}

const goBack = async (c: RequestContext) => c.redirect(pathSchema.parse((await c.req.parseBody()).back), 303);

const cleanText = (typed: string) => stripInvisible(typed).trim();

async function changeThread(
  c: RequestContext,
  form: { receipt: string; typed: string; usesText: boolean },
  buildChange: (user: ButtonUser) => ThreadChange,
) {
  const { engine, harnessNames } = c.env;
  const repository = await requireRepository(c);
  await requireWriter(c, repository);
  const id = c.req.param("thread") ?? "";
  const key = { repo: repository.id, number: parseInt(id) };
  const change = buildChange({
    login: c.var.viewer.login,
    harnessNames: await harnessNames(),
    spending: await engine.ledger.spending(key),
  });
  const answers: Answer[] = [];
  await engine.store.apply(
    key,
    (stored, now) => {
      const { answer, decision } = decideChange(stored, id, change, now);
      answers.unshift(answer);
      return decision;
    },
    { receipt: `button-${form.receipt}` },
  );
  const [answer = {}] = answers;
  const refused = "refusal" in answer;
  await setFlash(c, {
    refused,
    text: refused ? answer.refusal : (answer.reply ?? "Done. What comes of it shows here, and on GitHub."),
    typed: refused || !form.usesText ? form.typed : undefined,
  });
  return goBack(c);
}

export async function pressButton(c: RequestContext): Promise<Response> {
  const schema = z.object({ name: z.string().max(30), text, once });
  const form = await readForm(c, schema);
  const receipt = `${form.once}-${encodeURIComponent(form.name)}`;
  const usesText = getCommand(form.name)?.button?.takesText === true;
  return changeThread(c, { receipt, typed: form.text, usesText }, (user) =>
    buttonChange({ ...form, text: cleanText(form.text), shown: c.req.query("shown") }, user),
  );
}

export async function changeQueue(c: RequestContext): Promise<Response> {
  const form = await readForm(
    c,
    z.object({ act: z.enum(QUEUE_ACTIONS), message: z.coerce.number(), text, once }),
  );
  // A page shows a message with its secrets redacted. That text must not replace the real message.
  const edited =
    form.act === "drop" || (form.act !== "edit" && form.text.includes(REDACTED)) ? "" : cleanText(form.text);
  if (edited.includes(REDACTED))
    throw new HttpError(
      400,
      "Nothing was done",
      `The text holds ${REDACTED}, where a secret was masked. Go back, and write that part out.`,
    );
  const receipt = `${form.once}-${form.act}-${form.message}`;
  return changeThread(c, { receipt, typed: edited, usesText: true }, (user) =>
    queueChange({ ...form, text: edited }, user),
  );
}

export async function switchSchedule(c: RequestContext): Promise<Response> {
  const { engine, github } = c.env;
  const { login } = c.var.viewer;
  const form = await readForm(
    c,
    z.object({ verb: z.enum(["pause", "resume", "run"]), name: z.string().max(100), once }),
  );
  const known = await requireRepository(c);
  await requireWriter(c, known);
  const { id: repo, installation } = known;
  const key = { repo, number: REPOSITORY };
  const repository = await github.repository({ installation, repo, signal: AbortSignal.timeout(60_000) });
  const readAt = await engine.now();
  const reading = await fetchSchedules(repository);
  const schedule = findSchedule((await engine.repositories.read(key))?.scheduling, form.name);
  const issueStatuses = await readIssueStatuses(form.verb === "run" ? schedule : undefined, (number) =>
    Promise.all([fetchIssue(repository, number), engine.store.read({ repo, number })]),
  );
  const asker = login === undefined ? { by: "the operator", operator: true } : { by: login };
  const request = { ...asker, id: form.once, at: readAt, verb: form.verb, name: form.name };
  const input = { installation, readAt, reading, request, issueStatuses };

  const replies: (string | undefined)[] = [];
  await engine.repositories.apply(
    key,
    (stored, now) => {
      const { reply, decision } = decideScheduleButton(stored, input, now);
      replies.unshift(reply);
      return decision;
    },
    { receipt: `button-${form.once}-${form.verb}-${encodeURIComponent(form.name)}` },
  );
  const [reply] = replies;
  const refused = form.verb === "run" && reply !== undefined;
  await setFlash(c, { refused, text: reply ?? "It runs now. Its thread shows in the inbox in a moment." });
  return goBack(c);
}
