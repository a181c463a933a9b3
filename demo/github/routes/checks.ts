import { Hono, type Context } from "hono";
import { z } from "zod";
import { requireSignedIn } from "../rules/access.ts";
import { emitRunEvent, ensureSuite, newCheckRun } from "../changes/checks.ts";
import { timestamp } from "../state/state.ts";
import type { CheckRun } from "../state/checks.ts";
import { latestRuns } from "../rules/check-results.ts";
import { orThrow, ApiError } from "../api-error.ts";
import {
  parseBody,
  requireCommit,
  paginate,
  authorizeRead,
  text,
  requireById,
  authorizeWrite,
  type Api,
} from "./request.ts";
import { annotationViews, checkRunView, suiteWithCommitView } from "../views/checks.ts";
import { repoView } from "../views/repos.ts";

// GitHub counts these two in bytes, whatever its message says.
const longText = z
  .string()
  .refine((value) => Buffer.byteLength(value) <= 65_535, "is too long (maximum is 65535 bytes)");

const orNull = <Value>(schema: z.ZodType<Value>) => schema.optional().transform((value) => value ?? null);

const annotation = z
  .object({
    path: z.string().min(1),
    start_line: z.int().positive(),
    end_line: z.int().positive(),
    start_column: orNull(z.int().positive()),
    end_column: orNull(z.int().positive()),
    annotation_level: z.enum(["notice", "warning", "failure"]),
    title: orNull(text(255)),
    message: longText.regex(/\S/, "cannot be blank"),
    raw_details: orNull(longText),
  })
  .refine((one) => one.start_line <= one.end_line, "ends before it starts")
  .refine(
    (one) => one.start_line === one.end_line || (one.start_column ?? one.end_column) === null,
    "can have columns only on a single line",
  );

const runChange = z
  .object({
    name: z.string().min(1),
    status: z.enum(["queued", "in_progress", "completed"]),
    conclusion: z.enum([
      "action_required",
      "cancelled",
      "failure",
      "neutral",
      "success",
      "skipped",
      "timed_out",
    ]),
    started_at: z.iso.datetime({ offset: true }),
    completed_at: z.iso.datetime({ offset: true }),
    external_id: z.string(),
    details_url: z.url(),
    output: z.object({
      title: z.string(),
      summary: longText,
      text: longText.optional(),
      annotations: z.array(annotation).max(50).default([]),
    }),
    actions: z.array(z.object({ label: text(20), identifier: text(20), description: text(40) })).max(3),
  })
  .partial();

const newRun = runChange.extend({ name: z.string().min(1), head_sha: z.string().regex(/^[0-9a-f]{40}$/) });

function authorizeAppWrite(c: Context<Api>) {
  const grant = orThrow(requireSignedIn(c.env.caller).grant, "You must authenticate via a GitHub App.", 403);
  return { ...authorizeWrite(c, "checks", "write"), app: grant.installation.app };
}

function apply(run: CheckRun, change: z.output<typeof runChange>) {
  if ((change.status === "completed" || change.completed_at) && !change.conclusion) {
    throw new ApiError(422, `Invalid request.\n\n"conclusion" wasn't supplied.`);
  }
  if (change.conclusion) {
    run.status = "completed";
    run.conclusion = change.conclusion;
    run.completedAt = change.completed_at ?? timestamp();
  } else if (run.status !== "completed") {
    // A completed run never goes back to pending. To show that, an App creates a new run.
    run.status = change.status ?? run.status;
  }
  run.name = change.name ?? run.name;
  run.startedAt = change.started_at ?? run.startedAt;
  run.externalId = change.external_id ?? run.externalId;
  run.detailsUrl = change.details_url ?? run.detailsUrl;
  run.actions = change.actions ?? run.actions;
  if (change.output) {
    const { title, summary, text: details = null, annotations } = change.output;
    run.output = { title, summary, text: details };
    // An update adds to the annotations, and never replaces them.
    run.annotations.push(...annotations);
  }
}

export const checks = new Hono<Api>();

checks.post("/check-runs", (c) => {
  const { repo, user, app } = authorizeAppWrite(c);
  const request = parseBody(c, newRun);
  const run = newCheckRun(repo, ensureSuite(repo, app, requireCommit(repo, request.head_sha)), request.name);
  apply(run, request);
  repo.checkRuns.push(run);
  emitRunEvent(repo, user, run, "created");
  if (run.conclusion) emitRunEvent(repo, user, run, "completed");
  return c.json(checkRunView(repo, run), 201);
});

checks.get("/check-runs/:id", (c) =>
  c.json(checkRunView(c.var.repo, requireById(c, authorizeRead(c, "checks").checkRuns))),
);

checks.get("/check-runs/:id/annotations", (c) => {
  const repo = authorizeRead(c, "checks");
  return c.json(paginate(c, annotationViews(repo, requireById(c, repo.checkRuns))));
});

checks.patch("/check-runs/:id", (c) => {
  const { repo, user, app } = authorizeAppWrite(c);
  const run = requireById(c, repo.checkRuns);
  if (run.suite.app !== app)
    throw new ApiError(403, `Invalid app_id \`${app.id}\`: the check run is another App's.`);
  const change = parseBody(c, runChange);
  apply(run, change);
  if (change.conclusion) emitRunEvent(repo, user, run, "completed");
  return c.json(checkRunView(repo, run));
});

checks.get("/commits/:ref{.+}/check-runs", (c) => {
  const repo = authorizeRead(c, "checks");
  const sha = requireCommit(repo, c.req.param("ref"));
  const { check_name, status, filter, app_id } = c.req.query();
  const all = repo.checkRuns.filter((run) => run.suite.sha === sha);
  const runs = (filter === "all" ? all : latestRuns(all))
    .filter((run) => (!check_name || run.name === check_name) && (!status || run.status === status))
    .filter((run) => !app_id || String(run.suite.app.id) === app_id)
    .sort((a, b) => b.id - a.id);
  return c.json({
    total_count: runs.length,
    check_runs: paginate(c, runs).map((run) => checkRunView(repo, run)),
  });
});

checks.get("/commits/:ref{.+}/check-suites", (c) => {
  const repo = authorizeRead(c, "checks");
  const sha = requireCommit(repo, c.req.param("ref"));
  const suites = repo.checkSuites.filter((suite) => suite.sha === sha);
  return c.json({
    total_count: suites.length,
    check_suites: paginate(c, suites).map((suite) => ({
      ...suiteWithCommitView(repo, suite),
      repository: repoView(repo),
    })),
  });
});
