import type { App, User } from "./accounts.ts";

/** The slug of GitHub Actions. Each of its jobs is a check run with the same id. */
export const ACTIONS = "github-actions";

export interface WorkflowRun {
  id: number;
  workflowId: number;
  name: string;
  path: string;
  event: string;
  attempt: number;
  /** When the latest attempt began. */
  startedAt: string;
  /** The names of all its jobs, and of those that have no check run in this attempt yet. */
  jobs: string[];
  unstarted: string[];
  /** Set when it ended before any job started. */
  conclusion?: string;
}

export interface CheckSuite {
  id: number;
  app: App;
  sha: string;
  branch: string | null;
  createdAt: string;
  /** Each run of a workflow has a suite of its own. */
  workflowRun?: WorkflowRun;
}

export interface Annotation {
  path: string;
  start_line: number;
  end_line: number;
  start_column: number | null;
  end_column: number | null;
  annotation_level: "notice" | "warning" | "failure";
  title: string | null;
  message: string;
  raw_details: string | null;
}

export interface CheckRun {
  id: number;
  suite: CheckSuite;
  name: string;
  status: "queued" | "in_progress" | "completed";
  conclusion: string | null;
  startedAt: string;
  completedAt: string | null;
  externalId: string;
  detailsUrl: string;
  output: { title: string | null; summary: string | null; text: string | null };
  annotations: Annotation[];
  actions: { identifier: string }[];
  /** Only a job of GitHub Actions has a log. Whoever knows the key may download it. */
  log?: { key: string; text: string; wasAskedFor?: boolean };
}

export interface Status {
  id: number;
  sha: string;
  user: User;
  state: "error" | "failure" | "pending" | "success";
  context: string;
  description: string | null;
  targetUrl: string | null;
  createdAt: string;
}

/** What a repository remembers of CI. Each list is oldest first. */
export interface RepoChecks {
  checkSuites: CheckSuite[];
  checkRuns: CheckRun[];
  statuses: Status[];
  /** Stands in for the runners. Without it, a run stays queued. */
  onRunQueued?: (suite: CheckSuite, run: WorkflowRun) => void;
}

export const newRepoChecks = (): RepoChecks => ({ checkSuites: [], checkRuns: [], statuses: [] });
