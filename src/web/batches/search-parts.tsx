import type { BatchReport } from "../../threads/model/batch-status.ts";
import { togetherRow } from "../../threads/wording/repository/batch.ts";
import { formatSettled } from "../../threads/wording/repository/settled.ts";
import type { Tone } from "../../threads/views/tones.ts";
import { threadPath } from "../context.ts";
import { Commit, Empty, Pill } from "../parts/basics.tsx";
import { Log } from "../parts/log.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { formatName } from "./matrix.tsx";

type Member = BatchReport["members"][number];

const TONES: Partial<Record<Member["kind"], Tone>> = {
  passes: "good",
  fails: "bad",
  conflicts: "bad",
};

function StackedPulls({ report, repoUrl, on }: { report: BatchReport; repoUrl: string; on?: number }) {
  const { members, repo } = report;
  // PRs that are stacked on each other in a circle are shown directly on the base.
  const findParent = (member: Member) => {
    let current: typeof member | undefined = member;
    for (let steps = 0; current && steps <= members.length; steps++) {
      const below: number | undefined = current.on;
      current = members.find(({ number }) => number === below);
    }
    return current ? undefined : members.find(({ number }) => number === member.on)?.number;
  };
  const children = members.filter((member) => findParent(member) === on);
  if (children.length === 0) return null;
  return (
    <ul class="tree">
      {children.map(({ number, title, kind, text, thread, settled }) => (
        <li>
          <div class="line">
            <a class="id" href={`${repoUrl}/pull/${number}`}>
              #{number}
            </a>
            <Pill tone={TONES[kind] ?? "warn"}>{togetherRow({ kind })}</Pill>
            {thread ? <a href={threadPath(repo, thread)}>{title || thread}</a> : <span>{title}</span>}
            {settled && (
              <div class="why quiet">
                <Markdown text={`Settled with no agent when it lands: ${formatSettled(settled)}.`} />
              </div>
            )}
            {kind !== "passes" && (
              <div class="why quiet">
                <Markdown text={text} />
              </div>
            )}
          </div>
          <StackedPulls report={report} repoUrl={repoUrl} on={number} />
        </li>
      ))}
    </ul>
  );
}

export const StackGraph = ({ report, repoUrl }: { report: BatchReport; repoUrl: string }) => (
  <section class="card stacks" aria-label="Stacks">
    <ul class="tree">
      <li>
        <div class="line">
          <span class="id">{report.base.branch}</span>
          <Commit id={report.base.commit} />
        </div>
        <StackedPulls report={report} repoUrl={repoUrl} />
      </li>
    </ul>
  </section>
);

export function SearchRuns({ report }: { report: BatchReport }) {
  const { runs, failing } = report;
  const formatNames = (names: string[]) => names.map((name) => formatName(name, report)).join(", ");
  return (
    <section aria-label="Runs of the search">
      {failing.map(({ names, leftOut }) => (
        <p>
          The smallest set that fails is <strong>{formatNames(names)}</strong>. The search went on without #
          {leftOut}.
        </p>
      ))}
      {runs.length === 0 ? (
        <Empty>No run was made. A tree whose result is known is not run again.</Empty>
      ) : (
        <ol class="card list">
          {runs.map(({ names, repeat, passed, log }, index) => (
            <li>
              <div class="line">
                <span class="id">Run {index + 1}</span>
                <Pill tone={passed ? "good" : "bad"}>{passed ? "passed" : "failed"}</Pill>
                <span>{names.length > 0 ? formatNames(names) : `${report.base.branch} alone`}</span>
                {repeat && <span class="quiet">again, to rule out a flake</span>}
              </div>
              {!passed && (
                <details id={`run-${index + 1}-log`}>
                  <summary>Log</summary>
                  <Log text={log} />
                </details>
              )}
            </li>
          ))}
        </ol>
      )}
    </section>
  );
}
