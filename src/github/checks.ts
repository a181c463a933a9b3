import type { Repository } from "./repository.ts";

export interface Annotation {
  path: string;
  start_line: number;
  end_line: number;
  annotation_level: "failure";
  title?: string;
  /** GitHub shows it as text, and not as Markdown. */
  message: string;
}

export interface CheckRun {
  name: string;
  commit: string;
  /** Distinguishes this result from earlier ones on the same commit. */
  id: string;
  /** Absent while it is pending. */
  conclusion?: "success" | "failure" | "action_required" | "neutral" | "cancelled";
  output: { title: string; summary: string; text?: string; annotations?: Annotation[] };
  actions?: { identifier: string; label: string; description: string }[];
}

/** The App's latest runs of a check on a commit. */
export async function listOwnRuns({ octokit, repoParams, app }: Repository, name: string, commit: string) {
  const query = { ...repoParams, ref: commit, check_name: name, app_id: app.id };
  return (await octokit.rest.checks.listForRef(query)).data.check_runs;
}

/** `isNew` skips the lookup: the caller knows that no earlier try created the run, and that none is pending. */
export async function ensureCheck(
  repository: Repository,
  { commit, id, ...check }: CheckRun,
  { isNew = false } = {},
): Promise<void> {
  const { octokit, repoParams } = repository;
  const { checks } = octokit.rest;
  const runs = isNew ? [] : await listOwnRuns(repository, check.name, commit);
  // A completed run cannot become pending again, and a pending one that is left behind never ends.
  const pending = runs.find((other) => other.status !== "completed");
  if ((pending ? [pending] : runs).some(({ external_id }) => external_id === id)) return;
  // A conclusion completes the run.
  const status = check.conclusion ? undefined : ("in_progress" as const);
  const run = { ...repoParams, ...check, external_id: id, status };
  await (pending
    ? checks.update({ ...run, check_run_id: pending.id })
    : checks.create({ ...run, head_sha: commit }));
}

/** Creates or updates a neutral check run that holds a report. Returns its URL. `isNew` skips the lookup. */
export async function ensureReport(
  repository: Repository,
  { name, commit, output }: Pick<CheckRun, "name" | "commit" | "output">,
  { isNew = false } = {},
): Promise<string | undefined> {
  const { octokit, repoParams } = repository;
  const [known] = isNew ? [] : await listOwnRuns(repository, name, commit);
  if (known?.output.summary === output.summary) return known.html_url ?? undefined;
  const { checks } = octokit.rest;
  const run = { name, head_sha: commit, status: "completed", conclusion: "neutral", output } as const;
  const { data } = known
    ? await checks.update({ ...repoParams, check_run_id: known.id, output: { text: "", ...output } })
    : await checks.create({ ...repoParams, ...run });
  return data.html_url ?? undefined;
}
