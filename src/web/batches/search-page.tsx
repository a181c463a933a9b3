import { formatCount } from "../../text/words.ts";
import { notFound, type RequestContext, requireRepository } from "../context.ts";
import { Ago, Commit, Pill } from "../parts/basics.tsx";
import { page } from "../parts/layout.tsx";
import { describeResult } from "./history.tsx";
import { ConflictMatrix } from "./matrix.tsx";
import { readBatches } from "./read.ts";
import { SearchRuns, StackGraph } from "./search-parts.tsx";

/** One search of a batch. It turns into history, also while it is on the screen, once its result no longer holds. */
export async function searchPage(c: RequestContext): Promise<Response> {
  const { engine, website } = c.env;
  const { id: repo, name, lost } = await requireRepository(c);
  const report = (await engine.reports.list(repo)).find(({ id }) => id === c.req.param("report"));
  if (!report) throw notFound();
  const { searches } = await readBatches(engine, repo);
  const summary = searches.find(({ id }) => id === report.id);
  const isCurrent = summary?.isCurrent === true && !lost;
  const { branch, commit } = report.base;
  return page(
    c,
    { title: `Batch for ${branch}`, tab: "Batches" },
    <>
      <h1>
        <a href={`/batches/${repo}`}>{name}</a> → {branch}
      </h1>
      <div id="batch-search" class={isCurrent ? undefined : "history"} data-live="">
        {!isCurrent && (
          <p class="note">
            <strong>This search is history.</strong> It shows the pull requests as they were then.{" "}
            <a href={`/batches/${repo}`}>See the batch as it is now</a>.
          </p>
        )}
        <p class="line">
          {summary && (
            <Pill tone={!isCurrent ? "calm" : summary.passed === summary.total ? "good" : "warn"}>
              {describeResult(summary)}
            </Pill>
          )}
          <span class="quiet">
            on <Commit id={commit} />, in {formatCount(report.runs.length, "run")}, <Ago time={report.at} />
          </span>
        </p>
        <h2>Stacks</h2>
        <StackGraph report={report} repoUrl={`${website}/${name}`} />
        <h2>Conflicts</h2>
        <ConflictMatrix report={report} />
        <h2>Runs of the search</h2>
        <SearchRuns report={report} />
      </div>
    </>,
  );
}
