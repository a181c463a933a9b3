import type { Records } from "../../engine/records/records.ts";
import { type IssueSummary, SECTION_NAMES, SECTIONS } from "../../threads/views/summaries.ts";
import { sumUsage } from "../../threads/model/usage.ts";
import { count } from "../../threads/wording/format.ts";
import { formatCost } from "../../threads/wording/spending.ts";
import { withRunningServer, NOT_SET_UP } from "../with-running-server.ts";
import { printable } from "../terminal.ts";

const MAX_ISSUES = { words: 20, json: 10_000 };

async function readStatus(
  { dashboard: board, directory, ledger, registry: roster }: Records,
  now: number,
  most: number,
) {
  const repositories = await directory.all();
  const ids = repositories.map(({ id }) => id);
  const names = new Map(repositories.map(({ id, name }) => [id, name]));
  const shelves = await Promise.all(
    SECTIONS.map((shelf) => board.section(ids, shelf, { count: shelf === "settled" ? 0 : most })),
  );
  const threadsOf = ({ repo, number, title, shelf, at, threads }: IssueSummary) =>
    threads
      .filter(({ state }) => state !== "settled")
      .map((thread) => ({
        repository: names.get(repo),
        issue: number,
        title,
        group: shelf,
        changedAt: new Date(at).toISOString(),
        ...thread,
      }));
  return {
    workers: await roster.workers(),
    repositories: repositories.map(({ id, name, lost }) => ({ id, name, lost })),
    issues: Object.fromEntries(shelves.map(({ shelf, total }) => [shelf, total])),
    threads: shelves.flatMap(({ cards }) => cards.flatMap(threadsOf)),
    today: sumUsage((await ledger.byDay(ids, [now])).map(({ usage }) => usage)) ?? null,
  };
}

function formatStatus({
  workers,
  repositories,
  issues,
  threads,
  today,
}: Awaited<ReturnType<typeof readStatus>>): string {
  const parts = SECTIONS.filter((shelf) => issues[shelf]).map((shelf) => {
    const total = issues[shelf] ?? 0;
    const lines = threads
      .filter(({ group }) => group === shelf)
      .flatMap(({ repository, id, state, pull, title, name, reason }) => [
        `  ${repository} ${id}  ${state}${pull ? `  PR #${pull}` : ""}  ${printable(name ?? title)}`,
        ...(state === "working" || state === "in-review" ? [] : [`      ${printable(reason)}`]),
      ]);
    const rest =
      shelf !== "settled" && total > MAX_ISSUES.words
        ? [`  and ${total - MAX_ISSUES.words} more; --json lists them`]
        : [];
    return [`${SECTION_NAMES[shelf]}: ${count(total, "issue")}`, ...lines, ...rest].join("\n");
  });
  const crew = workers.map(({ name, running, concurrency, harnesses, tags, paused }) =>
    [
      `  ${name}`,
      `${running} of ${concurrency} busy`,
      harnesses.join(", ") || "no harness",
      tags.length > 0 && `tags: ${tags.join(", ")}`,
      paused && `paused, because ${paused}`,
    ]
      .filter(Boolean)
      .join("  "),
  );
  return [
    workers.length > 0
      ? ["Workers:", ...crew].join("\n")
      : "No worker is running. `coppice worker` starts one.",
    ...(parts.length > 0 ? parts : ["No agent has worked yet. Put the label `agent` on an issue."]),
    `Repositories: ${repositories.length}. Today (UTC): ${today ? formatCost(today) : "nothing metered"}.`,
  ].join("\n\n");
}

export function status(flags: { json?: boolean }): Promise<void> {
  return withRunningServer(async (records) => {
    const found = await readStatus(
      records,
      await records.now(),
      flags.json ? MAX_ISSUES.json : MAX_ISSUES.words,
    );
    const isNew = found.repositories.length === 0 && !(await records.registry.address());
    console.log(flags.json ? JSON.stringify(found) : isNew ? NOT_SET_UP : formatStatus(found));
  });
}
