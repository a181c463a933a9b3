import type { Repository } from "./client.ts";

export interface CheckRun {
  name: string;
  commit: string;
  /** Tells this verdict from an earlier one on the same commit. */
  id: string;
  conclusion: "success" | "failure" | "action_required";
  output: { title: string; summary: string; text?: string };
  actions: { identifier: string; label: string; description: string }[];
}

export async function ensureCheck(
  { octokit, at, app }: Repository,
  { commit, id, ...check }: CheckRun,
): Promise<void> {
  const { checks } = octokit.rest;
  const latest = await checks.listForRef({ ...at, ref: commit, check_name: check.name, app_id: app.id });
  if (latest.data.check_runs.some(({ external_id }) => external_id === id)) return;
  await checks.create({ ...at, ...check, head_sha: commit, external_id: id, status: "completed" });
}
