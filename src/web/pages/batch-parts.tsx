import type { BatchReport } from "../../threads/model/batch-status.ts";
import { formatSettled } from "../../threads/wording/repository/settled.ts";
import { threadPath } from "../context.ts";
import { Commit, Empty, Pill, Table, type Tone } from "../parts/basics.tsx";
import { Markdown } from "../parts/markdown.tsx";

type Member = BatchReport["members"][number];

/** A larger matrix shows only the PRs that have a relation with another. */
const MAX_FULL_MATRIX_SIZE = 15;
const TONES: Partial<Record<Member["kind"], Tone>> = {
  passes: "good",
  fails: "bad",
  conflicts: "bad",
};
const RELATIONS = {
  conflict: { sign: "✕", words: "conflict in", legend: "conflict" },
  failure: { sign: "!", words: "fail together", legend: "merge cleanly, and fail together" },
  overlap: { sign: "○", words: "both change", legend: "change the same files" },
};

const formatName = (name: string, { base }: BatchReport) => (name === "base" ? base.branch : `#${name}`);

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
            <Pill tone={TONES[kind] ?? "warn"}>{kind}</Pill>
            {thread ? <a href={threadPath(repo, thread)}>{title || thread}</a> : <span>{title}</span>}
            {settled && (
              <div class="reason quiet">
                <Markdown text={`Settled with no agent when it lands: ${formatSettled(settled)}.`} />
              </div>
            )}
            {kind !== "passes" && (
              <div class="reason quiet">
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
  <section class="card" aria-label="Stacks">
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

function findRelations({ conflicts, overlaps, failing }: BatchReport) {
  const relations = new Map<string, { relation: keyof typeof RELATIONS; files: string[] }>();
  const add = (relation: keyof typeof RELATIONS, names: string[], files: string[]) => {
    for (const one of names)
      for (const other of names) if (one !== other) relations.set(`${one} ${other}`, { relation, files });
  };
  for (const { between, files } of overlaps) add("overlap", between, files);
  for (const { names } of failing) add("failure", names, []);
  for (const { between, files } of conflicts) add("conflict", between, files);
  return relations;
}

export function ConflictMatrix({ report }: { report: BatchReport }) {
  const relations = findRelations(report);
  const all = ["base", ...report.members.map(({ number }) => String(number))];
  const related = new Set([...relations.keys()].flatMap((pair) => pair.split(" ")));
  const names = all.length <= MAX_FULL_MATRIX_SIZE ? all : all.filter((name) => related.has(name));
  if (names.length === 0)
    return <Empty>No two of them have a conflict that needs an agent, or overlap.</Empty>;
  const cell = (one: string, other: string) => {
    const { relation, files = [] } = relations.get(`${one} ${other}`) ?? {};
    if (!relation) return <td class={one === other ? "self" : undefined} />;
    const words =
      `${formatName(one, report)} and ${formatName(other, report)} ${RELATIONS[relation].words} ${files.join(", ")}`.trim();
    return (
      <td class={relation} title={words} aria-label={words}>
        {RELATIONS[relation].sign}
      </td>
    );
  };
  return (
    <div class="matrix">
      <Table name="Conflicts" head={["", ...names.map((name) => formatName(name, report))]}>
        {names.map((one) => (
          <tr>
            <th scope="row">{formatName(one, report)}</th>
            {names.map((other) => cell(one, other))}
          </tr>
        ))}
      </Table>
      <p class="legend quiet">
        {Object.entries(RELATIONS).map(([relation, { sign, legend }]) => (
          <span>
            <b class={relation}>{sign}</b> {legend}
          </span>
        ))}
      </p>
      {report.conflicts.length > 0 && (
        <ul>
          {report.conflicts.map(({ between, files }) => (
            <li>
              {between.map((name) => formatName(name, report)).join(" and ")}: <code>{files.join(", ")}</code>
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}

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
                <details>
                  <summary>Log</summary>
                  <pre tabindex={0}>{log}</pre>
                </details>
              )}
            </li>
          ))}
        </ol>
      )}
    </section>
  );
}
