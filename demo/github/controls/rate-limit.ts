import { validationError } from "../api-error.ts";
import type { Call, Intercept } from "../server/listener.ts";
import { gitPath } from "../git/smart-http.ts";
import { lfsPath } from "../git/lfs.ts";
import type { Installation, GitHubState } from "../state/state.ts";

export interface Limit {
  seconds: number;
  /** `content` refuses only what creates content, and with 422. */
  kind: "primary" | "secondary" | "content";
  /** GitHub uses both. */
  status?: 403 | 429;
  /** Requests within this many milliseconds of the first refusal were already in flight, and do not count as early. */
  grace?: number;
}

const documentation_url = "https://docs.github.com/rest/using-the-rest-api/rate-limits-for-the-rest-api";
const QUOTA = 5000;

export const createsContent = ({ method, path }: Call) =>
  method === "POST" && /\/(issues|pulls|comments|replies|reviews)$/.test(path);

export const refuseContent = () =>
  validationError("Issue", {
    code: "unprocessable",
    field: "data",
    message: "was submitted too quickly",
  }).reply();

function refusal({ kind, status = 403 }: Limit, { id }: Installation, endsAt: number, isGraphql: boolean) {
  if (kind === "content") return refuseContent();
  const remaining = kind === "primary" ? 0 : QUOTA - 1;
  const headers = {
    "X-RateLimit-Limit": String(QUOTA),
    "X-RateLimit-Remaining": String(remaining),
    "X-RateLimit-Used": String(QUOTA - remaining),
    "X-RateLimit-Reset": String(Math.ceil(endsAt / 1000) + (kind === "primary" ? 0 : 3600)),
    "X-RateLimit-Resource": isGraphql ? "graphql" : "core",
  };
  if (kind === "secondary") {
    const wait = { "Retry-After": String(Math.ceil((endsAt - Date.now()) / 1000)) };
    const message = "You have exceeded a secondary rate limit.";
    return Response.json({ message, documentation_url }, { status, headers: { ...headers, ...wait } });
  }
  const message = `API rate limit exceeded for installation ID ${id}.`;
  if (isGraphql) return Response.json({ errors: [{ type: "RATE_LIMITED", message }] }, { headers });
  return Response.json({ message, documentation_url }, { status, headers });
}

/**
 * Each installation of the App hits the limit with its next request, and is then refused for `seconds`.
 * As on GitHub, git and the App's JWT do not share an installation's limit.
 */
export function limitRate(github: GitHubState, intercept: Intercept, limit: Limit) {
  const { seconds, kind, grace = 0 } = limit;
  const counts = { refused: 0, early: 0 };
  const hits = new Map<Installation, number>();
  const stop = intercept((call, next, caller) => {
    const { path } = call;
    if (kind === "content" && !createsContent(call)) return next();
    const installation = caller?.grant?.installation;
    if (installation?.app !== github.app || gitPath.test(path) || lfsPath.test(path)) return next();
    const now = Date.now();
    const hitAt = hits.get(installation);
    const end = (hitAt ?? now) + seconds * 1000;
    const endsAt = kind === "primary" ? Math.ceil(end / 1000) * 1000 : end;
    if (now >= endsAt) return next();
    counts.refused++;
    if (hitAt === undefined) hits.set(installation, now);
    else if (now >= hitAt + grace) counts.early++;
    return refusal(limit, installation, endsAt, path === "/graphql");
  });
  return { stop, counts };
}
