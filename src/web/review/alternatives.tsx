import type { Child } from "hono/jsx";
import { getButtonNames } from "../../commands/shared/buttons.ts";
import { getResultOnOther } from "../../threads/issue/alternatives.ts";
import type { Thread } from "../../threads/model/documents.ts";
import { getAgentTime, getFamily, getState, getUsage, isMerged } from "../../threads/model/state.ts";
import { getBranchRange } from "../../threads/views/diffs.ts";
import { summarizeThreadEvidence } from "../../threads/views/evidence.ts";
import { getShown } from "../../threads/views/shown.ts";
import { formatDiffSize, formatDuration } from "../../threads/wording/format.ts";
import { formatCost } from "../../threads/wording/spending.ts";
import { threadPath } from "../context.ts";
import { formatAgentName, type ThreadView } from "../thread/view.tsx";
import { StatePill, Table } from "../parts/basics.tsx";
import { EvidenceLine } from "../parts/evidence-line.tsx";
import { ThreadButtons } from "../parts/thread-buttons.tsx";

function listRows(view: ThreadView, family: Thread[], canPick: boolean): [string, (one: Thread) => Child][] {
  const { c, issue, thread, path, repoUrl } = view;
  const onTestsOf = (other: Thread) => (one: Thread) => {
    const result = getResultOnOther(one, other);
    return result && `${result.passed} of ${result.total} pass`;
  };
  const showChanges = (one: Thread) =>
    getBranchRange(one) && (
      <>
        {one.publishing.diff && <div>{formatDiffSize(one.publishing.diff)}</div>}
        {one !== thread && (
          <a href={`${path}/diff?beside=${one.id}#changes`} aria-label={`Compare diffs with ${one.id}`}>
            Compare diffs
          </a>
        )}
      </>
    );
  const showPick = (one: Thread) =>
    canPick &&
    !family.some(isMerged) &&
    getButtonNames(issue, one).includes("pick") && (
      <ThreadButtons
        c={c}
        id={`pick-${one.id}`}
        repo={issue.key.repo}
        thread={one.id}
        names={["pick"]}
        shown={getShown(one)}
      />
    );
  return [
    ["State", (one) => <StatePill state={getState(one)} />],
    ["Pull request", ({ pull }) => pull && <a href={`${repoUrl}/pull/${pull.number}`}>#{pull.number}</a>],
    ["Agent", ({ agent }) => formatAgentName(agent)],
    ["Evidence", (one) => one.pushed && <EvidenceLine evidence={summarizeThreadEvidence(one)} />],
    ...family.map((other): [string, (one: Thread) => Child] => [`Tests of ${other.id}`, onTestsOf(other)]),
    ["Changes", showChanges],
    ["Time", (one) => one.runs.length > 0 && formatDuration(getAgentTime(one, Date.now()))],
    ["Cost", (one) => getUsage(one) && formatCost(getUsage(one))],
    ["Keep one", showPick],
  ];
}

/** The thread and its forks, each in a column. Rows in which all are empty are left out. */
export function Alternatives({ view, canPick }: { view: ThreadView; canPick: boolean }) {
  const { issue, thread } = view;
  const family = thread.kind ? [] : getFamily(issue, thread);
  const head = family.map(({ id }) => (
    <a
      class="id"
      href={`${threadPath(issue.key.repo, id)}/diff`}
      aria-current={id === thread.id ? "page" : undefined}
    >
      {id}
    </a>
  ));
  return (
    <section id="alternatives" class="alternatives" data-live="">
      {family.length > 1 && (
        <>
          <h2>
            Alternatives <span class="count">{family.length}</span>
          </h2>
          <Table name="Alternatives" head={["Thread", ...head]}>
            {listRows(view, family, canPick).map(([name, getCell]) => {
              const cells = family.map(getCell);
              return (
                cells.some(Boolean) && (
                  <tr id={`alternatives-${name.replaceAll(" ", "-")}`}>
                    <th scope="row">{name}</th>
                    {cells.map((cell) => (
                      <td>{cell || <span class="quiet">–</span>}</td>
                    ))}
                  </tr>
                )
              );
            })}
          </Table>
        </>
      )}
    </section>
  );
}
