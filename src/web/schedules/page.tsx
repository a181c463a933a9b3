import { formatLocalTime } from "../../config/schema/cron.ts";
import type { KnownRepository } from "../../engine/records/known-repositories.ts";
import { getState } from "../../threads/model/state.ts";
import { REPOSITORY } from "../../threads/repository/decide.ts";
import type { Schedule, Scheduling } from "../../threads/repository/schedules/documents.ts";
import { configMistakes } from "../../threads/wording/notices.ts";
import { describeScheduleState } from "../../threads/wording/repository/schedules.ts";
import type { Tone } from "../../threads/views/tones.ts";
import { readVisibleRepositories, type RequestContext, threadPath } from "../context.ts";
import { Ago, Empty, DefinitionList, Pill, StatePill } from "../parts/basics.tsx";
import { Form } from "../parts/form.tsx";
import { page } from "../parts/layout.tsx";
import { LostNote } from "../parts/lost.tsx";
import { Markdown } from "../parts/markdown.tsx";

interface RowProps {
  c: RequestContext;
  repository: KnownRepository;
  schedule: Schedule;
  scheduling: Scheduling;
}

function getPill({ repository, schedule, scheduling }: RowProps): [Tone, string] {
  if (repository.lost) return ["calm", "cannot run"];
  if (schedule.paused) return [schedule.paused.by ? "calm" : "warn", "paused"];
  if (scheduling.problems) return ["warn", "waits"];
  return (schedule.missed ?? schedule.last?.problem) ? ["warn", "missed its last run"] : ["good", "active"];
}

/** assets/scripts/local-time.js adds the reader's own time. */
function NextRun({ time, zone }: { time: number; zone: string }) {
  const shown = formatLocalTime(time, zone);
  return (
    <>
      <Ago time={time} />, at{" "}
      <local-time datetime={new Date(time).toISOString()} shown={shown}>
        {shown} {zone}
      </local-time>
    </>
  );
}

async function LastIssue({ c, repository, number }: Pick<RowProps, "c" | "repository"> & { number: number }) {
  const threads = (await c.env.engine.store.read({ repo: repository.id, number }))?.threads ?? [];
  return (
    <span class="line">
      <a href={`${c.env.website}/${repository.name}/issues/${number}`}>#{number}</a>
      {threads.slice(0, 1).map((thread) => (
        <>
          <a class="id" href={threadPath(repository.id, thread.id)}>
            {thread.id}
          </a>
          <StatePill state={getState(thread)} />
        </>
      ))}
    </span>
  );
}

function Row(props: RowProps) {
  const { c, repository, schedule, scheduling } = props;
  const { name, cron, timezone, next, paused, last } = schedule;
  const id = `schedule-${repository.id}-${name}`;
  const [tone, word] = getPill(props);
  const state = !repository.lost && describeScheduleState(schedule, scheduling);
  const willRun = next !== undefined && !repository.lost && !scheduling.problems;
  const verb = paused ? "resume" : "pause";
  return (
    <li id={`${id}-row`}>
      <Form c={c} id={id} action={`/schedules/${repository.id}`} label={name}>
        <input type="hidden" name="name" value={name} />
        <div class="heading">
          <h3>
            {name} <Pill tone={tone}>{word}</Pill>
          </h3>
          {!repository.lost && (
            <div class="buttons">
              <button id={`${id}-${verb}`} name="verb" value={verb}>
                {paused ? "Resume" : "Pause"}
              </button>
              <button id={`${id}-run`} name="verb" value="run">
                Run now
              </button>
            </div>
          )}
        </div>
        <DefinitionList
          rows={[
            [
              "Cron",
              <>
                <code>{cron}</code> in {timezone}
              </>,
            ],
            ["Next run", willRun && <NextRun time={next} zone={timezone} />],
            ["State", state && state !== "active" && <Markdown text={state} />],
            ["Last issue", last && <LastIssue c={c} repository={repository} number={last.issue} />],
          ]}
        />
      </Form>
    </li>
  );
}

export async function schedulesPage(c: RequestContext): Promise<Response> {
  const { repositories } = c.env.engine;
  const all = await Promise.all(
    (await readVisibleRepositories(c)).map(async (repository) => {
      const scheduling = (await repositories.read({ repo: repository.id, number: REPOSITORY }))?.scheduling;
      return scheduling && (scheduling.schedules.length > 0 || scheduling.problems)
        ? { repository, scheduling }
        : [];
    }),
  );
  const shown = all
    .flat()
    .toSorted((one, other) => Number(!!one.repository.lost) - Number(!!other.repository.lost));
  return page(
    c,
    { title: "Schedules", tab: "Schedules" },
    <>
      <h1>Schedules</h1>
      <div id="schedules" data-live="">
        {shown.length === 0 && (
          <Empty>
            No repository has a schedule. They are added under <code>schedules</code> in{" "}
            <code>.github/coppice.yml</code>.
          </Empty>
        )}
        {shown.map(({ repository, scheduling }) => (
          <section id={`schedules-${repository.id}`} aria-label={repository.name}>
            <h2>{repository.name}</h2>
            <LostNote repository={repository} />
            {scheduling.problems && !repository.lost && (
              <div class="note refused">
                <Markdown text={configMistakes(scheduling.problems)} />
              </div>
            )}
            {scheduling.schedules.length > 0 && (
              <ul class="card list">
                {scheduling.schedules.map((schedule) => (
                  <Row c={c} repository={repository} schedule={schedule} scheduling={scheduling} />
                ))}
              </ul>
            )}
          </section>
        ))}
      </div>
    </>,
  );
}
