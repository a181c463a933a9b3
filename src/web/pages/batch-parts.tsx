import type { BatchReport } from "../../threads/model/batch-reports.ts";
import { threadPath } from "../context.ts";
import { Commit, Empty, Pill, Table, type Tone } from "../parts/basics.tsx";
import { Markdown } from "../parts/markdown.tsx";

/** Beyond this, the matrix has only the PRs that meet another. */
const MAX_FULL_MATRIX_SIZE = 15;
const TONES: Partial<Record<BatchReport["members"][number]["kind"], Tone>> = {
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

function StackedPulls({ report, home, on }: { report: BatchReport; home: string; on?: number }) {
  const { members, repo } = report;
  // PRs that are based on each other in a circle hang from the base.
  const parentOf = (member: BatchReport["members"][number]) => {
    let at: typeof member | undefined = member;
    for (let steps = 0; at && steps <= members.length; steps++) {
      const below: number | undefined = at.on;
      at = members.find(({ number }) => number === below);
    }
    return at ? undefined : members.find(({ number }) => number === member.on)?.number;
  };
  const own = members.filter((member) => parentOf(member) === on);
  if (own.length === 0) return null;
  return (
    <ul class="tree">
      {own.map(({ number, title, kind, text, thread }) => (
        <li>
          <div class="line">
            <a class="id" href={`${home}/pull/${number}`}>
              #{number}
            </a>
            <Pill tone={TONES[kind] ?? "warn"}>{kind}</Pill>
            {thread ? <a href={threadPath(repo, thread)}>{title || thread}</a> : <span>{title}</span>}
            {kind !== "passes" && (
              <div class="reason quiet">
                <Markdown text={text} />
              </div>
            )}
          </div>
          <StackedPulls report={report} home={home} on={number} />
        </li>
      ))}
    </ul>
  );
}

export const StackGraph = ({ report, home }: { report: BatchReport; home: string }) => (
  <section class="card" aria-label="Stacks">
    <ul class="tree">
      <li>
        <div class="line">
          <span class="id">{report.base.branch}</span>
          <Commit id={report.base.commit} />
        </div>
        <StackedPulls report={report} home={home} />
      </li>
    </ul>
  </section>
);

function findRelations({ conflicts, overlaps, failing }: BatchReport) {
  const meetings = new Map<string, { how: keyof typeof RELATIONS; files: string[] }>();
  const note = (how: keyof typeof RELATIONS, names: string[], files: string[]) => {
    for (const one of names)
      for (const other of names) if (one !== other) meetings.set(`${one} ${other}`, { how, files });
  };
  for (const { between, files } of overlaps) note("overlap", between, files);
  for (const { names } of failing) note("failure", names, []);
  for (const { between, files } of conflicts) note("conflict", between, files);
  return meetings;
}

export function ConflictMatrix({ report }: { report: BatchReport }) {
  const meetings = findRelations(report);
  const all = ["base", ...report.members.map(({ number }) => String(number))];
  const met = new Set([...meetings.keys()].flatMap((pair) => pair.split(" ")));
  const names = all.length <= MAX_FULL_MATRIX_SIZE ? all : all.filter((name) => met.has(name));
  if (names.length === 0) return <Empty>No two of them conflict, or change the same file.</Empty>;
  const cell = (one: string, other: string) => {
    const { how, files = [] } = meetings.get(`${one} ${other}`) ?? {};
    if (!how) return <td class={one === other ? "self" : undefined} />;
    const words =
      `${formatName(one, report)} and ${formatName(other, report)} ${RELATIONS[how].words} ${files.join(", ")}`.trim();
    return (
      <td class={how} title={words} aria-label={words}>
        {RELATIONS[how].sign}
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
        {Object.entries(RELATIONS).map(([how, { sign, legend }]) => (
          <span>
            <b class={how}>{sign}</b> {legend}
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
  const listOf = (names: string[]) => names.map((name) => formatName(name, report)).join(", ");
  return (
    <section aria-label="Runs of the search">
      {failing.map(({ names, leftOut }) => (
        <p>
          The smallest set that fails is <strong>{listOf(names)}</strong>. The search went on without #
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
                <span>{names.length > 0 ? listOf(names) : `${report.base.branch} alone`}</span>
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
