import { formatPause } from "../../engine/limits/pauses.ts";
import type { KnownRepository } from "../../engine/records/known-repositories.ts";
import type { RequestContext } from "../context.ts";
import { describePolling, listAlarms } from "../intake-wording.ts";

const withCode = (text: string) =>
  text.split("`").map((part, index) => (index % 2 === 1 ? <code>{part}</code> : part));

/** Whether Coppice hears of events. Only the operator learns how the server is reached. */
export async function IntakeNotes({
  c,
  repositories,
}: {
  c: RequestContext;
  repositories: KnownRepository[];
}) {
  const { engine } = c.env;
  const intake = await engine.intake.read(repositories);
  if (!intake) return <></>;
  const isOperator = c.var.viewer.login === undefined;
  const polling = describePolling(intake, await engine.now());
  return (
    <>
      {listAlarms(intake).map(({ text, reason, fix }) => (
        <p class="note refused">
          {text} {withCode(isOperator ? `${reason} ${fix}` : "The operator's `coppice status` says why.")}
        </p>
      ))}
      {polling && <p class="quiet">{polling}</p>}
    </>
  );
}

/** What waits for a rate limit, in the installations that the viewer can see. */
export async function PauseNotes({
  c,
  repositories,
}: {
  c: RequestContext;
  repositories: KnownRepository[];
}) {
  const pauses = (await c.env.engine.listPauses()).filter(
    ({ installation }) => !installation || repositories.some((one) => one.installation === installation),
  );
  return (
    <>
      {pauses.map((pause) => (
        <p class={pause.cause === "progress" ? "quiet" : "note refused"}>{withCode(formatPause(pause))}</p>
      ))}
    </>
  );
}
