import { randomUUID } from "node:crypto";
import type { GitHubState } from "../state/state.ts";
import { ACTIONS } from "../state/checks.ts";

export { ACTIONS };

/** GitHub keeps logs on another host, so this is no part of the API and takes no token. */
export const logPath = "/_job-logs/";

const listJobs = (github: GitHubState) =>
  github.repos.flatMap((repo) => repo.checkRuns).filter((run) => run.suite.app.slug === ACTIONS);

/** Stores the log as a runner writes it: a byte order mark, then a time before each line. */
export function setJobLog(github: GitHubState, checkRunId: number, text: string) {
  const job = listJobs(github).find(({ id }) => id === checkRunId);
  if (!job) throw new Error(`Check run ${checkRunId} is no job. Create it with \`actionsToken\`.`);
  const time = new Date().toISOString().replace("Z", "0000Z");
  const lines = text.split("\n").map((line) => `${time} ${line}\n`);
  job.log = { key: randomUUID(), text: `\uFEFF${lines.join("")}` };
}

export function serveLog(github: GitHubState, path: string) {
  const log = listJobs(github).find((job) => job.log?.key === path.slice(logPath.length))?.log;
  const headers = { "Content-Type": "text/plain" };
  return new Response(log?.text ?? "Not Found", { status: log ? 200 : 404, headers });
}
