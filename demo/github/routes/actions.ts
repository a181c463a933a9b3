import { Hono } from "hono";
import { hasLevel, notForAppsError, requireSignedIn } from "../rules/access.ts";
import { logPath } from "../server/job-logs.ts";
import { orThrow } from "../api-error.ts";
import { requireById, type Api } from "./request.ts";

export const actions = new Hono<Api>();

// Unlike other reads, this one needs a token and its permission in a public repository too.
actions.get("/actions/jobs/:id/logs", (c) => {
  const { grant } = requireSignedIn(c.env.caller);
  if (grant && !hasLevel(grant.permissions["actions"], "read")) throw notForAppsError();
  const { key } = orThrow(requireById(c, c.var.repo.checkRuns).log);
  return c.redirect(`${c.env.github.url}${logPath}${key}`, 302);
});
