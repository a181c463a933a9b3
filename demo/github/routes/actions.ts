import { Hono } from "hono";
import { hasLevel, notForAppsError, requireSignedIn } from "../rules/access.ts";
import { logPath } from "../server/job-logs.ts";
import { ApiError, orThrow } from "../api-error.ts";
import { workflowRunView } from "../views/checks.ts";
import { authorizeRead, paginate, requireById, type Api } from "./request.ts";

const LOG_LAG_MS = 60_000;

export const actions = new Hono<Api>();

actions.get("/actions/runs", (c) => {
  const repo = authorizeRead(c, "actions");
  const { head_sha } = c.req.query();
  const runs = repo.checkSuites
    .filter(({ sha }) => !head_sha || sha === head_sha)
    .flatMap((suite) => (suite.workflowRun ? { suite, run: suite.workflowRun } : []))
    .toReversed();
  return c.json({
    total_count: runs.length,
    workflow_runs: paginate(c, runs).map(({ suite, run }) => workflowRunView(repo, suite, run)),
  });
});

// Unlike other reads, this one needs a token and its permission in a public repository too.
actions.get("/actions/jobs/:id/logs", (c) => {
  const { grant } = requireSignedIn(c.env.caller);
  if (grant && !hasLevel(grant.permissions["actions"], "read")) throw notForAppsError("actions");
  const job = requireById(c, c.var.repo.checkRuns);
  const log = orThrow(job.log);
  // The log of a job that has just ended is still on its way. Here, that lasts for one request.
  if (job.completedAt && Date.now() - Date.parse(job.completedAt) < LOG_LAG_MS && !log.wasAskedFor) {
    log.wasAskedFor = true;
    throw new ApiError(404, "Not Found");
  }
  return c.redirect(`${c.env.github.url}${logPath}${log.key}`, 302);
});
