import { lineOf } from "../../threads/views/summaries.ts";
import { spanOfBranch } from "../../threads/views/diffs.ts";
import type { Run, Thread } from "../../threads/model/documents.ts";
import { activeRun, runName, timeOf, usageOf } from "../../threads/model/state.ts";
import { sum, type Usage } from "../../threads/model/usage.ts";
import { titleOfThread } from "../../threads/wording/prompts/delegation.ts";
import { diffSize, timeSpan } from "../../threads/wording/format.ts";
import { costIn, tokensIn } from "../../threads/wording/spending.ts";
import { findingOf, headlineOf } from "../../checks/verdict.ts";
import type { Visit } from "../context.ts";
import { Ago, Commit, Empty, Facts, Pill, Table, type Tone } from "../parts/basics.tsx";
import { page } from "../parts/layout.tsx";
import { ThreadTree } from "../parts/thread-tree.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { isRefresh, takeNote } from "../sessions.ts";
import { Controls, Queue } from "./controls.tsx";
import { type Subject, subjectOf, Title } from "./thread-view.tsx";
import { Transcript } from "./transcript.tsx";

const agentOf = ({ harness, model }: Thread["agent"]) => (model ? `${harness}:${model}` : harness);
const toneOf = ({ outcome }: Run): Tone =>
  outcome === undefined ? "busy" : outcome === "done" ? "good" : outcome === "failed" ? "bad" : "calm";

function Runs({
  subject: { thread, path },
  shown,
  running,
}: {
  subject: Subject;
  shown?: Run;
  running?: Usage;
}) {
  if (thread.runs.length === 0) return <Empty>No run has started yet.</Empty>;
  return (
    <Table
      name="Runs"
      minor={[3, 4, 5, 6]}
      head={["Run", "Outcome", "For", "Agent", "Started", "Time", "Cost", ""]}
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
              <Pill tone={toneOf(run)}>{outcome ?? "running"}</Pill>
            </td>
            <td>{message.origin}</td>
            <td>{agentOf(run.agent)}</td>
            <td>
              <Ago time={startedAt} />
            </td>
            <td>{timeSpan(endedAt - startedAt)}</td>
            <td>{usage ? costIn(usage) : "–"}</td>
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

function Checks({
  thread: {
    checks: { verdict },
    batchStatus: standing,
    pushed,
  },
}: {
  thread: Thread;
}) {
  if (!verdict) return null;
  const finding = findingOf(verdict);
  return (
    <div class="card">
      <h2>Checks</h2>
      <p>
        <Pill tone={finding === "passed" ? "good" : finding === "failed" ? "bad" : "warn"}>
          {headlineOf(verdict)}
        </Pill>{" "}
        on <Commit id={verdict.commit} />
      </p>
      {verdict.steps.map(({ command, result, log }, index) => (
        <details id={`step-${index}`}>
          <summary>
            <code>{command}</code> {result}
          </summary>
          <pre tabindex={0}>{log || "(no log is kept of a step that passes)"}</pre>
        </details>
      ))}
      {standing && standing.head === pushed && <Markdown text={standing.text} />}
    </div>
  );
}

function Side({ subject, shown, running }: { subject: Subject; shown?: Run; running?: Usage }) {
  const { issue, thread, path, home } = subject;
  const { where } = shown?.where ? shown : (thread.runs.findLast((run) => run.where) ?? {});
  const {
    base,
    work,
    pushed,
    branch,
    kind,
    publishing: { diff },
  } = thread;
  const usage = sum([usageOf(thread), running]);
  const branchPage = `${home}/tree/${branch.split("/").map(encodeURIComponent).join("/")}`;
  return (
    <aside id="side" data-live="">
      <div class="card">
        <h2>Where it runs</h2>
        <Facts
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
              spanOfBranch(thread) && (
                <a href={`${path}/diff`}>{diff ? diffSize(diff) : "Diff of the branch"}</a>
              ),
            ],
            ["Agent", agentOf(thread.agent)],
            ["Asked by", thread.askedBy],
            ["Time", thread.runs.length > 0 && timeSpan(timeOf(thread, Date.now()))],
            ["Cost", usage && costIn(usage)],
            ["Tokens", tokensIn(usage)],
          ]}
        />
      </div>
      <Checks thread={thread} />
      {issue.threads.length > 1 && (
        <div class="card">
          <h2>Threads of this issue</h2>
          <ThreadTree
            repo={issue.key.repo}
            home={home}
            lines={issue.threads.map((one) => lineOf(issue, one))}
            current={thread.id}
          />
        </div>
      )}
    </aside>
  );
}

export async function threadPage(c: Visit): Promise<Response> {
  const { backing, viewer } = c.var;
  const subject = await subjectOf(c);
  const { issue, thread } = subject;
  const active = activeRun(thread);
  const running =
    active && (await backing.engine.ledger.usageOf(issue.key, runName(thread.id, active.number)));
  const shown = subject.run ?? thread.runs.at(-1);
  const note = await takeNote(c);
  // The script fetches a transcript again only when another run is to be shown.
  const known = isRefresh(c) && c.req.header("coppice-refresh") === String(shown?.number ?? 0);
  return page(
    c,
    { title: `${thread.id} ${titleOfThread(thread)}`, section: "Inbox", note },
    <>
      <Title {...subject} />
      <div class="columns">
        <div>
          <Controls subject={subject} viewer={viewer} typed={note?.typed} />
          <Queue subject={subject} viewer={viewer} />
          <section id="runs" data-live="">
            <h2>Runs</h2>
            <Runs subject={subject} shown={shown} running={running} />
          </section>
          {!known && (
            <section id="run" data-live="" data-run={shown?.number ?? 0}>
              {shown && (
                <>
                  <h2>Transcript of run {shown.number}</h2>
                  <Transcript c={c} subject={subject} run={shown} />
                </>
              )}
            </section>
          )}
        </div>
        <Side subject={subject} shown={shown} running={running} />
      </div>
    </>,
  );
}
