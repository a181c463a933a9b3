import { z } from "zod";
import { pressed, type Presser, QUEUE_ACTS, rearranged } from "../commands/shared/buttons.ts";
import { type Change, decideCall } from "../commands/shared/changes.ts";
import type { Answer } from "../commands/shared/command.ts";
import { readIssue } from "../github/issues/issues.ts";
import { readSchedules } from "../github/config/schedules.ts";
import { decideUnposted, REPOSITORY } from "../threads/repository/decide.ts";
import { scheduleOf } from "../threads/repository/schedules/documents.ts";
import { glancesAt } from "../threads/repository/schedules/issue-status.ts";
import { withoutUnseen } from "../text/printable.ts";
import { repositoryOf, threadPath, type Visit } from "./context.ts";
import { Refusal } from "./base-app.ts";
import { leaveNote, requireWriter } from "./sessions.ts";
import { commandNamed } from "../commands/shared/list.ts";
import { HIDDEN } from "../text/words.ts";

/** As for a comment. */
export const LONGEST_TEXT = 65_536;

const text = z.string().max(LONGEST_TEXT).default("");
/** Each form that is shown has its own, so that sending one twice does it once. */
const once = z.string().regex(/^[\w-]{1,64}$/);

async function formOf<Form>(c: Visit, schema: z.ZodType<Form>): Promise<Form> {
  const form = schema.safeParse(await c.req.parseBody());
  if (form.success) return form.data;
  const advice = `The form is incomplete, or its text has over ${LONGEST_TEXT.toLocaleString("en")} characters. Go back, and try again.`;
  throw new Refusal(400, "Nothing was done", advice);
}

const cleaned = (typed: string) => withoutUnseen(typed).trim();

async function changeThread(
  c: Visit,
  form: { receipt: string; typed: string; usesText: boolean },
  of: (presser: Presser) => Change,
) {
  const { engine, offer } = c.var.backing;
  const repository = await repositoryOf(c);
  await requireWriter(c, repository);
  const id = c.req.param("thread") ?? "";
  const key = { repo: repository.id, number: parseInt(id) };
  const change = of({
    login: c.var.viewer.login,
    offer: await offer(),
    spending: await engine.ledger.spending(key),
  });
  const answers: Answer[] = [];
  await engine.store.apply(
    key,
    (stored, now) => {
      const { answer, decision } = decideCall(stored, id, change, now);
      answers.unshift(answer);
      return decision;
    },
    { receipt: `button-${form.receipt}` },
  );
  const [answer = {}] = answers;
  await leaveNote(
    c,
    "refusal" in answer
      ? { refused: true, text: answer.refusal, typed: form.typed }
      : {
          refused: false,
          text: answer.reply ?? "Done. What comes of it shows here, and on GitHub.",
          typed: form.usesText ? undefined : form.typed,
        },
  );
  return c.redirect(threadPath(repository.id, id), 303);
}

export async function pressButton(c: Visit): Promise<Response> {
  const form = await formOf(
    c,
    z.object({ name: z.string().max(30), text, saw: z.string().default(""), once }),
  );
  return changeThread(
    c,
    {
      receipt: `${form.once}-${encodeURIComponent(form.name)}`,
      typed: form.text,
      usesText: commandNamed(form.name)?.button?.takesText === true,
    },
    (presser) => pressed({ ...form, text: cleaned(form.text) }, presser),
  );
}

export async function changeQueue(c: Visit): Promise<Response> {
  const form = await formOf(c, z.object({ act: z.enum(QUEUE_ACTS), message: z.coerce.number(), text, once }));
  // A page shows a message with its secrets masked, which must not take the place of the real one.
  const edited =
    form.act === "drop" || (form.act !== "edit" && form.text.includes(HIDDEN)) ? "" : cleaned(form.text);
  if (edited.includes(HIDDEN))
    throw new Refusal(
      400,
      "Nothing was done",
      `The text holds ${HIDDEN}, where a secret was masked. Go back, and write that part out.`,
    );
  const receipt = `${form.once}-${form.act}-${form.message}`;
  return changeThread(c, { receipt, typed: edited, usesText: true }, (presser) =>
    rearranged({ ...form, text: edited }, presser),
  );
}

export async function switchSchedule(c: Visit): Promise<Response> {
  const { engine, github } = c.var.backing;
  const { login } = c.var.viewer;
  const form = await formOf(
    c,
    z.object({ verb: z.enum(["pause", "resume", "run"]), name: z.string().max(100), once }),
  );
  const listed = await repositoryOf(c);
  await requireWriter(c, listed);
  const { id: repo, installation } = listed;
  const key = { repo, number: REPOSITORY };
  const repository = await github.repository({ installation, repo, signal: AbortSignal.timeout(60_000) });
  const readAt = await engine.now();
  const reading = await readSchedules(repository);
  const schedule = scheduleOf((await engine.repositories.read(key))?.scheduling, form.name);
  const glances = await glancesAt(form.verb === "run" ? schedule : undefined, (number) =>
    Promise.all([readIssue(repository, number), engine.store.read({ repo, number })]),
  );
  const asker = login === undefined ? { by: "the operator", operator: true } : { by: login };
  const request = { ...asker, id: form.once, at: readAt, verb: form.verb, name: form.name };

  const replies: (string | undefined)[] = [];
  await engine.repositories.apply(
    key,
    (stored, now) => {
      const { reply, decision } = decideUnposted(
        stored,
        { installation, readAt, reading, request, glances },
        now,
      );
      replies.unshift(reply);
      return decision;
    },
    { receipt: `button-${form.once}-${form.verb}-${encodeURIComponent(form.name)}` },
  );
  const [reply] = replies;
  const refused = form.verb === "run" && reply !== undefined;
  await leaveNote(c, { refused, text: reply ?? "It runs now. Its thread shows in the inbox in a moment." });
  return c.redirect("/schedules", 303);
}
