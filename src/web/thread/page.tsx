import { summarizeThread } from "../../threads/views/summaries.ts";
import { getBranchRange } from "../../threads/views/diffs.ts";
import type { Run } from "../../threads/model/documents.ts";
import { activeRun, runName, getAgentTime, getUsage } from "../../threads/model/state.ts";
import { sumUsage, type Usage } from "../../threads/model/usage.ts";
import { getThreadName } from "../../threads/wording/prompts/delegation.ts";
import { formatDiffSize, formatDuration } from "../../threads/wording/format.ts";
import { formatCost, formatTokenUsage } from "../../threads/wording/spending.ts";
import type { Tone } from "../../threads/views/tones.ts";
import type { RequestContext } from "../context.ts";
import { Ago, Commit, Empty, DefinitionList, Pill, Table } from "../parts/basics.tsx";
import { page } from "../parts/layout.tsx";
import { ThreadTree } from "../parts/thread-tree.tsx";
import { readTyped } from "../presses/outcomes.ts";
import { EvidenceAndCi } from "../review/evidence.tsx";
import { Controls, Queue } from "./controls.tsx";
import { formatAgentName, type ThreadView, readThreadView, Title } from "./view.tsx";
import { Transcript } from "./transcript.tsx";

const getTone = ({ outcome }: Run): Tone =>
  outcome === undefined ? "busy" : outcome === "done" ? "good" : outcome === "failed" ? "bad" : "calm";

interface RunsProps {
  view: ThreadView;
  shown?: Run;
  /** What the active run has used so far. */
  running?: Usage;
}

function Runs({ view: { thread, path }, shown, running }: RunsProps) {
  if (thread.runs.length === 0) return <Empty>No run has started yet.</Empty>;
  return (
    <Table
      name="Runs"
      minor={[3, 4, 5, 6]}
      head={["Run", "Outcome", "For", "Agent", "Started", "Time", "Cost", "Changes"]}
    >
      {thread.runs.map((run) => {
        const { number, message, outcome, startedAt, endedAt = Date.now() } = run;
        const usage = outcome ? run.usage : running;
        return (
          <tr class={run === shown ? "chosen" : undefined}>
            <th scope="row">
              <a href={`${path}?run=${number}`} aria-current={run === shown ? "true" : undefined}>
                Run {number}
              </a>
            </th>
            <td>
              <Pill tone={getTone(run)}>{outcome ?? "running"}</Pill>
            </td>
            <td>{message.origin}</td>
            <td>{formatAgentName(run.agent)}</td>
            <td>
              <Ago time={startedAt} />
            </td>
            <td>{formatDuration(endedAt - startedAt)}</td>
            <td>{usage ? formatCost(usage) : "–"}</td>
            <td>
              {run.work && (
                <a href={`${path}/diff?run=${number}`} aria-label={`Diff of run ${number}`}>
                  Diff
                </a>
              )}
            </td>
          </tr>
        );
      })}
    </Table>
  );
}

function Sidebar({ view, shown, running }: RunsProps) {
  const { issue, thread, path, repoUrl } = view;
  const { where } = shown?.where ? shown : (thread.runs.findLast((run) => run.where) ?? {});
  const { base, work, pushed, branch, kind } = thread;
  const { diff } = thread.publishing;
  const usage = sumUsage([getUsage(thread), running]);
  const branchPage = `${repoUrl}/tree/${branch.split("/").map(encodeURIComponent).join("/")}`;
  return (
    <aside id="side" data-live="">
      <div class="card">
        <h2>Where it runs</h2>
        <DefinitionList
          rows={[
            ["Worker", where?.worker],
            ["Directory", where && <code>{where.directory}</code>],
            ["Branch", !kind && (pushed ? <a href={branchPage}>{branch}</a> : `${branch} (not pushed)`)],
            ["Commit", work && <Commit id={work.head} />],
            [
              "Base",
              base.commit && (
                <>
                  {base.branch} at <Commit id={base.commit} />
                </>
              ),
            ],
            [
              "Changes",
              getBranchRange(thread) && (
                <a href={`${path}/diff`}>{diff ? formatDiffSize(diff) : "Diff of the branch"}</a>
              ),
            ],
            ["Agent", formatAgentName(thread.agent)],
            ["Asked by", thread.askedBy],
            ["Time", thread.runs.length > 0 && formatDuration(getAgentTime(thread, Date.now()))],
            ["Cost", usage && formatCost(usage)],
            ["Tokens", formatTokenUsage(usage)],
          ]}
        />
      </div>
      {issue.threads.length > 1 && (
        <div class="card">
          <h2>Threads of this issue</h2>
          <ThreadTree
            repo={issue.key.repo}
            repoUrl={repoUrl}
            threads={issue.threads.map((one) => summarizeThread(issue, one))}
            current={thread.id}
          />
        </div>
      )}
    </aside>
  );
}

export async function threadPage(c: RequestContext): Promise<Response> {
  const view = await readThreadView(c);
  const { issue, thread } = view;
  const active = activeRun(thread);
  const running =
    active && (await c.env.engine.ledger.readUsage(issue.key, runName(thread.id, active.number)));
  const shown = view.run ?? thread.runs.at(-1);
  const typed = await readTyped(c, "commands");
  // A background refresh leaves out the transcript, unless another run is to be shown.
  const browserHasTranscript = c.req.header("coppice-refresh") === String(shown?.number ?? 0);
  return page(
    c,
    { title: `${thread.id} ${getThreadName(thread)}`, tab: "Inbox" },
    <>
      <Title {...view} tab="Thread" />
      <div class="columns">
        <div>
          <Controls view={view} typed={typed} />
          <Queue view={view} />
          <EvidenceAndCi view={view} />
          <section id="runs" data-live="">
            <h2>Runs</h2>
            <Runs view={view} shown={shown} running={running} />
          </section>
        </div>
        <Sidebar view={view} shown={shown} running={running} />
        {/* It comes last, so that on a phone and by keyboard nothing lies behind a long transcript. */}
        {!browserHasTranscript && (
          <section id="run" data-live="" data-showing={shown?.number ?? 0}>
            {shown && (
              <>
                <h2>Transcript of run {shown.number}</h2>
                <Transcript c={c} view={view} run={shown} />
              </>
            )}
          </section>
        )}
      </div>
    </>,
  );
}
