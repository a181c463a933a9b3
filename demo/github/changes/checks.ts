import { timestamp, type Repo } from "../state/state.ts";
import type { CheckRun, CheckSuite } from "../state/checks.ts";
import type { App, User } from "../state/accounts.ts";
import { appView } from "../views/accounts.ts";
import { checkRunView, suiteView, suiteWithCommitView } from "../views/checks.ts";
import { notifyApp } from "../webhooks/notify-app.ts";

const findSuite = (repo: Repo, app: App, sha: string) =>
  repo.checkSuites.find((suite) => suite.app === app && suite.sha === sha && !suite.workflowRun);

export function ensureSuite(repo: Repo, app: App, sha: string) {
  let suite = findSuite(repo, app, sha);
  if (!suite) {
    const branch = repo.checkSuites.find((other) => other.sha === sha)?.branch ?? null;
    suite = { id: repo.github.nextId(), app, sha, branch, createdAt: timestamp() };
    repo.checkSuites.push(suite);
  }
  return suite;
}

export const newCheckRun = (repo: Repo, suite: CheckSuite, name: string): CheckRun => ({
  id: repo.github.nextId(),
  suite,
  name,
  status: "queued",
  conclusion: null,
  startedAt: timestamp(),
  completedAt: null,
  externalId: "",
  detailsUrl: appView(repo.github, suite.app).external_url,
  output: { title: null, summary: null, text: null },
  annotations: [],
  actions: [],
});

/** The first push of a commit asks the App for its checks. */
export function requestSuite(repo: Repo, user: User, sha: string, branch: string) {
  if (findSuite(repo, repo.github.app, sha)) return;
  const suite = ensureSuite(repo, repo.github.app, sha);
  suite.branch = branch;
  emitSuiteEvent(repo, user, suite, "requested");
}

export function emitSuiteEvent(repo: Repo, user: User, suite: CheckSuite, action: string) {
  notifyApp(repo, user, "check_suite", { action, check_suite: suiteWithCommitView(repo, suite) });
}

export function emitRunEvent(repo: Repo, user: User, run: CheckRun, action: string, details: object = {}) {
  const check_suite = suiteView(repo, run.suite);
  notifyApp(repo, user, "check_run", {
    action,
    check_run: { ...checkRunView(repo, run), check_suite },
    ...details,
  });
  if (action === "completed" && check_suite.status === "completed")
    emitSuiteEvent(repo, user, run.suite, action);
}
