import type { Repository } from "./repository.ts";

export interface Annotation {
  path: string;
  start_line: number;
  end_line: number;
  annotation_level: "failure";
  /** GitHub shows it as text, and not as Markdown. */
  message: string;
}

export interface CheckRun {
  name: string;
  commit: string;
  /** Tells this verdict from an earlier one on the same commit. */
  id: string;
  /** Absent while it is pending. */
  conclusion?: "success" | "failure" | "action_required" | "neutral";
  output: { title: string; summary: string; text?: string; annotations?: Annotation[] };
  actions?: { identifier: string; label: string; description: string }[];
}

/** The App's latest runs of a check on a commit. */
export async function listOwnRuns({ octokit, at, app }: Repository, name: string, commit: string) {
  const query = { ...at, ref: commit, check_name: name, app_id: app.id };
  return (await octokit.rest.checks.listForRef(query)).data.check_runs;
}

/** `isNew` spares the search, where the caller knows that no earlier try can have made it, and that none is pending. */
export async function ensureCheck(
  repository: Repository,
  { commit, id, ...check }: CheckRun,
  { isNew = false } = {},
): Promise<void> {
  const { octokit, at } = repository;
  const { checks } = octokit.rest;
  const runs = isNew ? [] : await listOwnRuns(repository, check.name, commit);
  if (runs.some(({ external_id }) => external_id === id)) return;
  // A conclusion completes the run.
  const run = {
    ...at,
    ...check,
    external_id: id,
    status: check.conclusion ? undefined : ("in_progress" as const),
  };
  // A completed run cannot become pending again, and a pending one that is left behind never ends.
  const pending = runs.find(({ status }) => status !== "completed");
  await (pending
    ? checks.update({ ...run, check_run_id: pending.id })
    : checks.create({ ...run, head_sha: commit }));
}

/** Keeps one report on a commit, rewritten in place, and gives its address. It is no verdict on that commit. */
export async function ensureReport(
  { octokit, at, app }: Repository,
  { name, commit, output }: Pick<CheckRun, "name" | "commit" | "output">,
): Promise<string | undefined> {
  const { checks } = octokit.rest;
  const [known] = (await checks.listForRef({ ...at, ref: commit, check_name: name, app_id: app.id })).data
    .check_runs;
  if (known?.output.summary === output.summary) return known.html_url ?? undefined;
  const { data } = known
    ? await checks.update({ ...at, check_run_id: known.id, output: { text: "", ...output } })
    : await checks.create({
        ...at,
        name,
        head_sha: commit,
        status: "completed",
        conclusion: "neutral",
        output,
      });
  return data.html_url ?? undefined;
}
