import { ApiError, validationError } from "../api-error.ts";
import { lfsPath } from "../git/lfs.ts";
import { gitPath } from "../git/smart-http.ts";
import type { Call, Intercept } from "../server/listener.ts";
import { findRepo, type Grant, type GitHubState } from "../state/state.ts";

/** How many of the App's requests are refused before GitHub has caught up. */
export interface Lag {
  /** With a new installation token. The API, git and LFS each learn of it by themselves. */
  tokens: number;
  /** What those get. Without it, they get 404, 401 and 403 in turn. */
  status?: 401 | 403 | 404;
  /** That open a PR or a check after each push of the App. Each of the two learns of the push by itself. */
  refs: number;
}

const REFUSALS = { 401: "Bad credentials", 403: "Resource not accessible by integration", 404: "Not Found" };
const STATUSES = [404, 401, 403] as const;

const TOKEN_LIFE_MS = 3600_000;
/** A token of this age is known everywhere, used or not. */
const MAX_TOKEN_LAG_MS = 5000;

/** Lag is counted in requests, so that no test waits for it. Returns what changes it. */
export function startLag(github: GitHubState, intercept: Intercept) {
  let lag: Lag = { tokens: 1, refs: 1 };
  let refused = 0;
  const counts = new Map<string, number>();

  function count(...subject: unknown[]) {
    const key = JSON.stringify(subject);
    const total = (counts.get(key) ?? 0) + 1;
    counts.set(key, total);
    return total;
  }

  function refuseToken({ path }: Call, { installation, repositoryIds, permissions, expiresAt }: Grant) {
    if (Date.now() > expiresAt - TOKEN_LIFE_MS + MAX_TOKEN_LAG_MS) return undefined;
    const service = lfsPath.test(path) ? "lfs" : gitPath.test(path) ? "git" : "api";
    if (count(installation.id, repositoryIds, permissions, expiresAt, service) > lag.tokens) return undefined;
    const status = lag.status ?? STATUSES[refused++ % STATUSES.length] ?? 404;
    return new ApiError(status, REFUSALS[status]);
  }

  function refuseRef({ method, path }: Call) {
    const [, name = "", route] = /^\/repos\/([^/]+\/[^/]+)\/(pulls|check-runs)$/.exec(path) ?? [];
    if (method !== "POST" || !route) return undefined;
    const push = findRepo(github, name)?.pushes.findLast(({ user }) => user === github.app.bot);
    if (!push || count(push.id, route) > lag.refs) return undefined;
    return route === "pulls"
      ? validationError("PullRequest", { field: "head", code: "invalid" })
      : new ApiError(422, `No commit found for SHA: ${push.after}`);
  }

  intercept((call, next, caller) => {
    if (caller?.grant?.installation.app !== github.app) return next();
    return (refuseToken(call, caller.grant) ?? refuseRef(call))?.reply() ?? next();
  });

  return function setLag(change: Partial<Lag>) {
    const before = lag;
    lag = { ...lag, ...change };
    return () => void (lag = before);
  };
}
