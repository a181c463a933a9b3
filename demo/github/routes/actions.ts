import { Hono } from "hono";
import { includes, notForApps, signedIn } from "../rules/access.ts";
import { logPath } from "../server/job-logs.ts";
import { found } from "../api-error.ts";
import { withId, type Api } from "./request.ts";

export const actions = new Hono<Api>();

// Unlike other reads, this one needs a token and its permission in a public repository too.
actions.get("/actions/jobs/:id/logs", (c) => {
  const { grant } = signedIn(c.env.caller);
  if (grant && !includes(grant.permissions["actions"], "read")) throw notForApps();
  const { key } = found(withId(c, c.var.repo.checkRuns).log);
  return c.redirect(`${c.env.site.url}${logPath}${key}`, 302);
});
