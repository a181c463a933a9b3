import type { KnownRepository } from "../../engine/records/known-repositories.ts";
import { REPOSITORY } from "../../threads/repository/decide.ts";
import type { Schedule, Scheduling } from "../../threads/repository/schedules/documents.ts";
import { configMistakes } from "../../threads/wording/notices.ts";
import { formatNextTick, describeScheduleState } from "../../threads/wording/repository/schedules.ts";
import { readVisibleRepositories, type RequestContext } from "../context.ts";
import { Ago, Empty, DefinitionList, Pill } from "../parts/basics.tsx";
import { Form } from "../parts/form.tsx";
import { page } from "../parts/layout.tsx";
import { Markdown } from "../parts/markdown.tsx";

interface RowProps {
  c: RequestContext;
  repository: KnownRepository;
  schedule: Schedule;
  scheduling: Scheduling;
}

function Row({ c, repository, schedule, scheduling }: RowProps) {
  const { name, cron, timezone, next, paused, last } = schedule;
  const state = describeScheduleState(schedule, scheduling);
  const lastIssue = last && (
    <a href={`${c.env.website}/${repository.name}/issues/${last.issue}`}>#{last.issue}</a>
  );
  return (
    <li>
      <Form
        c={c}
        id={`schedule-${repository.id}-${name}`}
        action={`/schedules/${repository.id}`}
        label={name}
      >
        <input type="hidden" name="name" value={name} />
        <div class="heading">
          <h3>
            {name}{" "}
            <Pill tone={paused ? "calm" : scheduling.problems ? "warn" : "good"}>
              {paused ? "paused" : scheduling.problems ? "waits" : "active"}
            </Pill>
          </h3>
          <div class="buttons">
            <button name="verb" value={paused ? "resume" : "pause"}>
              {paused ? "Resume" : "Pause"}
            </button>
            <button name="verb" value="run">
              Run now
            </button>
          </div>
        </div>
        <DefinitionList
          rows={[
            [
              "Cron",
              <>
                <code>{cron}</code> in {timezone}
              </>,
            ],
            [
              "Next run",
              next !== undefined && (
                <>
                  {formatNextTick(schedule)}, <Ago time={next} />
                </>
              ),
            ],
            ["State", state !== "active" && <Markdown text={state} />],
            ["Last issue", lastIssue],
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
  const shown = all.flat();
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
          <section aria-label={repository.name}>
            <h2>{repository.name}</h2>
            {scheduling.problems && (
              <div class="note refused">
                <Markdown text={configMistakes(scheduling.problems)} />
              </div>
            )}
            <ul class="card list">
              {scheduling.schedules.map((schedule) => (
                <Row c={c} repository={repository} schedule={schedule} scheduling={scheduling} />
              ))}
            </ul>
          </section>
        ))}
      </div>
    </>,
  );
}
