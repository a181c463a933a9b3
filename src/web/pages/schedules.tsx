import type { KnownRepository } from "../../engine/records/directory.ts";
import { REPOSITORY } from "../../threads/repository/decide.ts";
import type { Schedule, Scheduling } from "../../threads/repository/schedules/documents.ts";
import { configMistakes } from "../../threads/wording/notices.ts";
import { formatNextTick, describeScheduleState } from "../../threads/wording/repository/schedules.ts";
import { readVisibleRepositories, type RequestContext } from "../context.ts";
import { Ago, Empty, DefinitionList, Pill } from "../parts/basics.tsx";
import { page, FormTokens } from "../parts/layout.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { takeFlash } from "../sessions.ts";

function Row({
  c,
  repository,
  schedule,
  timetable,
}: {
  c: RequestContext;
  repository: KnownRepository;
  schedule: Schedule;
  timetable: Scheduling;
}) {
  const { name, cron, timezone, next, paused, last } = schedule;
  const state = describeScheduleState(schedule, timetable);
  const lastIssue = last && (
    <a href={`${c.var.backing.website}/${repository.name}/issues/${last.issue}`}>#{last.issue}</a>
  );
  return (
    <li>
      <form method="post" action={`/schedules/${repository.id}`} aria-label={name}>
        <FormTokens viewer={c.var.viewer} />
        <input type="hidden" name="name" value={name} />
        <div class="heading">
          <h3>
            {name}{" "}
            <Pill tone={paused ? "calm" : timetable.problems ? "warn" : "good"}>
              {paused ? "paused" : timetable.problems ? "waits" : "active"}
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
              "Next tick",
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
      </form>
    </li>
  );
}

export async function schedulesPage(c: RequestContext): Promise<Response> {
  const { repositories } = c.var.backing.engine;
  const all = await Promise.all(
    (await readVisibleRepositories(c)).map(async (repository) => {
      const timetable = (await repositories.read({ repo: repository.id, number: REPOSITORY }))?.scheduling;
      return timetable && (timetable.schedules.length > 0 || timetable.problems)
        ? { repository, timetable }
        : [];
    }),
  );
  const shown = all.flat();
  return page(
    c,
    { title: "Schedules", tab: "Schedules", note: await takeFlash(c) },
    <>
      <h1>Schedules</h1>
      <div id="schedules" data-live="">
        {shown.length === 0 && (
          <Empty>
            No repository has a schedule. They are added under <code>schedules</code> in{" "}
            <code>.github/coppice.yml</code>.
          </Empty>
        )}
        {shown.map(({ repository, timetable }) => (
          <section aria-label={repository.name}>
            <h2>{repository.name}</h2>
            {timetable.problems && (
              <div class="note refused">
                <Markdown text={configMistakes(timetable.problems)} />
              </div>
            )}
            <ul class="card list">
              {timetable.schedules.map((schedule) => (
                <Row c={c} repository={repository} schedule={schedule} timetable={timetable} />
              ))}
            </ul>
          </section>
        ))}
      </div>
    </>,
  );
}
