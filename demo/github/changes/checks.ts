import { timestamp, type Repo } from "../state/state.ts";
import type { CheckRun, CheckSuite } from "../state/checks.ts";
import type { App, User } from "../state/accounts.ts";
import { checkRunView, suiteView, suiteWithCommitView } from "../views/checks.ts";
import { emitWebhook } from "../webhooks/emit.ts";

const findSuite = (repo: Repo, app: App, sha: string) =>
  repo.checkSuites.find((suite) => suite.app === app && suite.sha === sha);

export function ensureSuite(repo: Repo, app: App, sha: string) {
  let suite = findSuite(repo, app, sha);
  if (!suite) {
    const branch = repo.checkSuites.find((other) => other.sha === sha)?.branch ?? null;
    suite = { id: repo.github.nextId(), app, sha, branch, createdAt: timestamp() };
    repo.checkSuites.push(suite);
  }
  return suite;
}

/** The first push of a commit asks the App for its checks. */
export function requestSuite(repo: Repo, user: User, sha: string, branch: string) {
  if (findSuite(repo, repo.github.app, sha)) return;
  const suite = ensureSuite(repo, repo.github.app, sha);
  suite.branch = branch;
  emitSuiteEvent(repo, user, suite, "requested");
}

function emitSuiteEvent(repo: Repo, user: User, suite: CheckSuite, action: string) {
  emitWebhook(repo, user, "check_suite", { action, check_suite: suiteWithCommitView(repo, suite) });
}

export function emitRunEvent(repo: Repo, user: User, run: CheckRun, action: string, details: object = {}) {
  const check_suite = suiteView(repo, run.suite);
  emitWebhook(repo, user, "check_run", {
    action,
    check_run: { ...checkRunView(repo, run), check_suite },
    ...details,
  });
  if (action === "completed" && check_suite.status === "completed")
    emitSuiteEvent(repo, user, run.suite, action);
}
