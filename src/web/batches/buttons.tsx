import { z } from "zod";
import { code } from "../../text/markdown/escape.ts";
import { formatCount } from "../../text/words.ts";
import { REPOSITORY } from "../../threads/repository/decide.ts";
import { decideLandAll, decideStop } from "../../threads/repository/queue/presses.ts";
import type { BaseView } from "../../threads/views/batches/contract.ts";
import { formatCappedList } from "../../threads/wording/repository/batch.ts";
import type { RequestContext } from "../context.ts";
import { hashValue } from "../fingerprint.ts";
import { Form } from "../parts/form.tsx";
import { requireWritable } from "../presses/access.ts";
import { answerPress, applyPress, readForm, refusal } from "../presses/answer.ts";
import { oncePerValue, readBatches } from "./read.ts";

interface ButtonProps {
  c: RequestContext;
  repo: number;
  view: BaseView;
}

const MAX_NAMED = 5;

/** Stands for the commits that Land all takes, so that a press on an outdated page lands nothing. */
const getShown = oncePerValue(({ base, ready }: BaseView) => hashValue([base, ready]));

/** A branch's name may hold any character. */
export const getBaseId = (repo: number, base: string) => `base-${repo}-${hashValue(base)}`;

export function LandAllButton({ c, repo, view }: ButtonProps) {
  const { base, ready, overlapping } = view;
  if (ready.length === 0) return null;
  const [id, action] = [`${getBaseId(repo, base)}-land`, `/batches/${repo}/land`];
  const names = formatCappedList(
    overlapping.map((number) => `#${number}`),
    MAX_NAMED,
  );
  return (
    <Form c={c} id={id} class="land-all" action={action} label={`Land all on ${base}`}>
      <input type="hidden" name="base" value={base} />
      {overlapping.length > 0 && (
        <label>
          <input id={`${id}-overlap`} type="checkbox" name="overlap" />
          <span>
            Include overlaps <small>{names} change the same files. Without this, only the older lands.</small>
          </span>
        </label>
      )}
      <button
        id={`${id}-button`}
        class="primary"
        formaction={`${action}?shown=${getShown(view)}`}
        title="/land all"
        data-confirm={`Test ${formatCount(ready.length, "pull request")} on the newest ${base}, and merge what passes?`}
      >
        Land all
      </button>
    </Form>
  );
}

export function StopButton({ c, repo, view: { base } }: ButtonProps) {
  const id = `${getBaseId(repo, base)}-stop`;
  return (
    <Form c={c} id={id} action={`/batches/${repo}/stop`} label={`Stop landing on ${base}`}>
      <input type="hidden" name="base" value={base} />
      <button id={`${id}-button`} title="/land stop">
        Stop
      </button>
    </Form>
  );
}

const formSchema = z.object({ base: z.string().max(1000), overlap: z.string().optional() });

export const landAll = (c: RequestContext) =>
  answerPress(c, async (press) => {
    const { engine } = c.env;
    const { base, overlap } = await readForm(c, formSchema);
    const { id: repo } = await requireWritable(c);
    const view = (await readBatches(engine, repo)).bases.find((one) => one.base === base);
    // A stacked PR might lead the landing to another base.
    const isStacked = new Set(view?.rows.flatMap((row) => (row.on ? row.number : [])));
    const on = (view?.ready.find(({ number }) => !isStacked.has(number)) ?? view?.ready[0])?.number;
    if (!view || on === undefined)
      throw refusal(
        `No pull request is ready to land on ${code(base)} now. The list says where each stands.`,
      );
    if (c.req.query("shown") !== getShown(view))
      throw refusal(
        `The pull requests that are ready for ${code(base)} have changed since the page showed them. Look at the list, then press again.`,
      );
    const request = {
      press,
      login: c.var.viewer.login,
      base,
      on,
      heads: view.ready,
      overlap: Boolean(overlap),
    };
    return applyPress(engine.store, await engine.findKey(repo, on), press, (stored, now) =>
      decideLandAll(stored, request, now),
    );
  });

export const stopLanding = (c: RequestContext) =>
  answerPress(c, async (press) => {
    const { base } = await readForm(c, formSchema);
    const { id: repo, installation } = await requireWritable(c);
    return applyPress(c.env.engine.repositories, { repo, number: REPOSITORY }, press, (stored, now) =>
      decideStop(stored, { press, login: c.var.viewer.login, base, installation }, now),
    );
  });
