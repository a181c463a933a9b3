import { Octokit } from "@octokit/rest";
import { createConditionalFetch } from "./conditional.ts";

export const REQUEST_TIMEOUT_MS = 30_000;

/** All clients of a process share it, since each job makes its own client. */
const conditionalFetch = createConditionalFetch();

const silent = () => {};

/** Pins the API version, since later ones drop fields, and gives the request a time limit. */
export function prepareRequest(options: { headers: object; request?: object }, timeout = REQUEST_TIMEOUT_MS) {
  Object.assign(options.headers, { "x-github-api-version": "2022-11-28" });
  options.request = { ...options.request, signal: AbortSignal.timeout(timeout) };
}

export function createOctokit(apiUrl: string, token?: string, timeout?: number): Octokit {
  const log = { debug: silent, info: silent, warn: silent, error: silent };
  const octokit = new Octokit({
    baseUrl: apiUrl,
    auth: token,
    userAgent: "coppice",
    log,
    request: { fetch: conditionalFetch },
  });
  octokit.hook.before("request", (options) => prepareRequest(options, timeout));
  return octokit;
}
