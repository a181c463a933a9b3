import type { z } from "zod";
import { hasRole } from "../rules/access.ts";
import { emitRunEvent } from "../changes/checks.ts";
import { findLabel, openIssue } from "../changes/issues.ts";
import { advanceQueue } from "../changes/merge-queue.ts";
import { protect, protectionForm } from "../changes/protection.ts";
import { attach } from "../server/attachments.ts";
import { findRepo, findUser, type GitHubState } from "../state/state.ts";
import { orThrow } from "../api-error.ts";
import { emitIssueEvent } from "../webhooks/emit.ts";
import { issueView } from "../views/issues.ts";

interface RepoAndLogin {
  /** `owner/name` */
  repo: string;
  login: string;
}

export const requireUser = (github: GitHubState, login: string) =>
  orThrow(findUser(github, login), `There is no user ${login}.`);
export const requireRepo = (github: GitHubState, name: string) =>
  orThrow(findRepo(github, name), `There is no repository ${name}.`);

/** What people can do on GitHub's pages and not through its API. */
export function createWebsite(github: GitHubState) {
  const lookUp = ({ repo, login }: RepoAndLogin) => ({
    repo: requireRepo(github, repo),
    user: requireUser(github, login),
  });

  function press(where: RepoAndLogin & { checkRunId: number }, identifier?: string) {
    const { repo, user } = lookUp(where);
    const run = repo.checkRuns.find(({ id }) => id === where.checkRunId);
    const offered =
      identifier === undefined || run?.actions.some((action) => action.identifier === identifier);
    if (run?.status !== "completed" || !offered || !hasRole(repo, user, "write")) {
      throw new Error(
        `${user.login} sees no such button. It shows to writers, on a completed check run that has it.`,
      );
    }
    // Only the App that created the run gets the webhook.
    if (run.suite.app !== github.app) return;
    if (identifier === undefined) emitRunEvent(repo, user, run, "rerequested");
    else emitRunEvent(repo, user, run, "requested_action", { requested_action: { identifier } });
  }

  return {
    /** Returns the function that restores the account. */
    deleteUser(this: void, login: string) {
      const user = requireUser(github, login);
      user.deleted = true;
      return () => {
        delete user.deleted;
      };
    },

    /** A form applies those of its labels that exist, whoever fills it in. */
    submitIssueForm(
      this: void,
      form: RepoAndLogin & { title: string; body?: string | null; labels?: string[] },
    ) {
      const { repo, user } = lookUp(form);
      if (!hasRole(repo, user, "read")) throw new Error(`${user.login} cannot see ${form.repo}.`);
      const labels = (form.labels ?? []).flatMap((name) => findLabel(repo, name) ?? []);
      return issueView(repo, openIssue(repo, user, form, [...new Set(labels)]));
    },

    deleteIssue(this: void, where: RepoAndLogin & { number: number }) {
      const { repo, user } = lookUp(where);
      const issue = orThrow(repo.issues.find(({ number }) => number === where.number));
      if (!hasRole(repo, user, "admin")) throw new Error(`${user.login} cannot delete issues.`);
      emitIssueEvent(repo, user, issue, "deleted");
      Object.assign(issue, { deleted: true, comments: [] });
      repo.events = repo.events.filter((event) => event.issue !== issue);
    },

    /** Drops a file in the editor, and gives its address. */
    attach(this: void, upload: RepoAndLogin & { bytes: Uint8Array<ArrayBuffer> }) {
      const { repo, user } = lookUp(upload);
      return attach(repo, user, upload.bytes);
    },

    /** Classic protection for a branch or a pattern. `repo` is `owner/name`. */
    protectBranches: (repo: string, pattern: string, form: z.input<typeof protectionForm> = {}) =>
      protect(requireRepo(github, repo), pattern, protectionForm.parse(form)),

    /** Records a successful deployment of a commit. */
    deploy(this: void, repo: string, sha: string, environment: string) {
      requireRepo(github, repo).deployments.push({ sha, environment });
    },

    /** Lets a merge queue's wait pass: a group that needs no check merges. `repo` is `owner/name`. */
    advanceMergeQueue: (repo: string) => advanceQueue(requireRepo(github, repo)),

    pressCheckAction: (where: RepoAndLogin & { checkRunId: number; identifier: string }) =>
      press(where, where.identifier),
    rerunCheck: (where: RepoAndLogin & { checkRunId: number }) => press(where),
  };
}
