import type { BatchReport } from "../../threads/model/batch-status.ts";
import { formatCount } from "../../text/words.ts";
import { notFound, readVisibleRepositories, requireRepository, type RequestContext } from "../context.ts";
import { Ago, Commit, Empty, Pill, Table } from "../parts/basics.tsx";
import { page } from "../parts/layout.tsx";
import { ConflictMatrix, SearchRuns, StackGraph } from "./batch-parts.tsx";

const MAX_ROWS = 100;

const reportPath = ({ repo, id }: BatchReport) => `/batches/${repo}/${id}`;

function Verdict({ report: { members } }: { report: BatchReport }) {
  const passing = members.filter(({ kind }) => kind === "passes").length;
  const broken = members.some(({ kind }) => ["fails", "conflicts", "base-fails"].includes(kind));
  return (
    <Pill tone={passing === members.length ? "good" : broken ? "bad" : "warn"}>
      {passing} of {members.length} pass together
    </Pill>
  );
}

function Searches({ rows, shown }: { rows: { name: string; report: BatchReport }[]; shown?: BatchReport }) {
  return (
    <Table name="Searches" minor={[3, 4, 5]} head={["Batch", "Verdict", "Base", "Runs", "When"]}>
      {rows.map(({ name, report }) => (
        <tr class={report === shown ? "chosen" : undefined}>
          <th scope="row">
            <a href={reportPath(report)}>
              {name} → {report.base.branch}
            </a>
          </th>
          <td>
            <Verdict report={report} />
          </td>
          <td>
            <Commit id={report.base.commit} />
          </td>
          <td>{report.runs.length}</td>
          <td>
            <Ago time={report.at} />
          </td>
        </tr>
      ))}
    </Table>
  );
}

export async function batchesPage(c: RequestContext): Promise<Response> {
  const { reports } = c.env.engine;
  const repositories = await readVisibleRepositories(c);
  const perRepository = Math.ceil(MAX_ROWS / Math.max(1, repositories.length));
  const all = await Promise.all(
    repositories.map(async ({ id, name }) =>
      (await reports.list(id, perRepository)).map((report) => ({ name, report })),
    ),
  );
  const rows = all
    .flat()
    .toSorted((one, other) => other.report.at - one.report.at)
    .slice(0, MAX_ROWS);
  return page(
    c,
    { title: "Batches", tab: "Batches" },
    <>
      <h1>Batches</h1>
      <p class="quiet">
        The open pull requests for one branch are merged in order, and verified as one tree. The latest search
        comes first.
      </p>
      <div id="batches" data-live="">
        {rows.length > 0 ? <Searches rows={rows} /> : <Empty>No batch has been verified yet.</Empty>}
      </div>
    </>,
  );
}

export async function batchPage(c: RequestContext): Promise<Response> {
  const { engine, website } = c.env;
  const { id: repo, name } = await requireRepository(c);
  const all = await engine.reports.list(repo);
  const report = all.find(({ id }) => id === c.req.param("report"));
  if (!report) throw notFound();
  const { branch, commit } = report.base;
  const [latest = report, ...earlier] = all.filter(({ base }) => base.branch === branch);
  return page(
    c,
    { title: `Batch for ${branch}`, tab: "Batches" },
    <>
      <h1>
        {name} → {branch}
      </h1>
      <p class="line">
        <Verdict report={report} />
        <span class="quiet">
          on <Commit id={commit} />, in {formatCount(report.runs.length, "run")}, <Ago time={report.at} />
        </span>
        {latest !== report && <a href={reportPath(latest)}>There is a later search</a>}
      </p>
      <h2>Stacks</h2>
      <StackGraph report={report} repoUrl={`${website}/${name}`} />
      <h2>Conflicts</h2>
      <ConflictMatrix report={report} />
      <h2>Runs of the search</h2>
      <SearchRuns report={report} />
      {earlier.length > 0 && (
        <>
          <h2>All searches that are kept</h2>
          <Searches rows={[latest, ...earlier].map((one) => ({ name, report: one }))} shown={report} />
        </>
      )}
    </>,
  );
}
