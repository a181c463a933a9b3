import type { BatchReport } from "../../threads/model/batch-status.ts";
import { Empty, Table } from "../parts/basics.tsx";

/** A larger matrix shows only the PRs that have a relation with another, the worst first. */
const MAX_FULL_SIZE = 8;
const MAX_SIZE = 40;
const MAX_LISTED = 200;
const RELATIONS = {
  conflict: { sign: "✕", words: "conflict in", legend: "conflict" },
  failure: { sign: "!", words: "fail together", legend: "merge cleanly, and fail together" },
  overlap: { sign: "○", words: "both change", legend: "change the same files" },
};

interface Relation {
  kind: keyof typeof RELATIONS;
  between: string[];
  files: string[];
}

export const formatName = (name: string, { base }: BatchReport) =>
  name === "base" ? base.branch : `#${name}`;

/** The worst first, and for each set of PRs only that. */
function listRelations({ conflicts, overlaps, failing }: BatchReport): Relation[] {
  const all: Relation[] = [
    ...conflicts.map((pair) => ({ kind: "conflict" as const, ...pair })),
    ...failing.map(({ names }) => ({ kind: "failure" as const, between: names, files: [] })),
    ...overlaps.map((pair) => ({ kind: "overlap" as const, ...pair })),
  ];
  const seen = new Set<string>();
  return all.filter(({ between }) => {
    const key = between.toSorted().join();
    return between.length > 1 && !seen.has(key) && seen.add(key);
  });
}

export function ConflictMatrix({ report }: { report: BatchReport }) {
  const relations = listRelations(report);
  if (relations.length === 0)
    return <Empty>No two of them have a conflict that needs an agent, or overlap.</Empty>;
  const all = ["base", ...report.members.map(({ number }) => String(number))];
  const related = [...new Set(relations.flatMap(({ between }) => between))];
  const names =
    all.length <= MAX_FULL_SIZE ? all : all.filter((name) => related.slice(0, MAX_SIZE).includes(name));
  const byPair = new Map(
    relations
      .toReversed()
      .flatMap((one) =>
        one.between.flatMap((row) => one.between.map((column) => [`${row} ${column}`, one] as const)),
      ),
  );
  const formatNames = (some: string[]) => some.map((name) => formatName(name, report)).join(" and ");
  function cell(row: string, column: string) {
    const relation = byPair.get(`${row} ${column}`);
    if (row === column) return <td class="self" />;
    if (!relation) return <td />;
    const { sign, words } = RELATIONS[relation.kind];
    const text = `${formatNames([row, column])} ${words} ${relation.files.join(", ")}`.trim();
    return (
      <td class={relation.kind} title={text} aria-label={text}>
        {sign}
      </td>
    );
  }
  return (
    <div class="matrix">
      <Table name="Conflicts" head={["PR", ...names.map((name) => formatName(name, report))]}>
        {names.map((row) => (
          <tr>
            <th scope="row">{formatName(row, report)}</th>
            {names.map((column) => cell(row, column))}
          </tr>
        ))}
      </Table>
      <p class="signs quiet">
        {Object.entries(RELATIONS).map(([kind, { sign, legend }]) => (
          <span>
            <b class={kind}>{sign}</b> {legend}
          </span>
        ))}
        {related.length > MAX_SIZE && (
          <span>
            The table has room for {MAX_SIZE} of {related.length}.
          </span>
        )}
      </p>
      <ul aria-label="Conflicts and overlaps">
        {relations.slice(0, MAX_LISTED).map(({ kind, between, files }) => (
          <li>
            {formatNames(between)} {RELATIONS[kind].words}{" "}
            {files.length > 0 && <code>{files.join(", ")}</code>}
          </li>
        ))}
        {relations.length > MAX_LISTED && <li>And {relations.length - MAX_LISTED} more.</li>}
      </ul>
    </div>
  );
}
