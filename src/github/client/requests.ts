import { Octokit } from "@octokit/rest";

/** Later versions drop fields, so the version is pinned. */
export const HEADERS = { "x-github-api-version": "2022-11-28" };
export const REQUEST_TIMEOUT_MS = 30_000;

const silent = () => {};

export const requestOptions = () => ({
  headers: HEADERS,
  request: { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) },
});

export function createOctokit(apiUrl: string, token?: string): Octokit {
  const log = { debug: silent, info: silent, warn: silent, error: silent };
  return new Octokit({ baseUrl: apiUrl, auth: token, userAgent: "coppice", log });
}
