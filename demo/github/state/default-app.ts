import type { Permissions } from "./accounts.ts";

/** What the token of a GitHub Actions job can have. It never has `workflows`, or a permission of an organisation. */
export const jobPermissions: Permissions = {
  metadata: "read",
  contents: "write",
  issues: "write",
  pull_requests: "write",
  checks: "write",
  statuses: "write",
  actions: "read",
};

export const appPermissions: Permissions = {
  ...jobPermissions,
  statuses: "read",
  workflows: "write",
  members: "read",
  merge_queues: "read",
};

export const appEvents = [
  "check_run",
  "check_suite",
  "issue_comment",
  "issues",
  "merge_group",
  "pull_request",
  "pull_request_review",
  "pull_request_review_comment",
  "push",
  "repository",
  "status",
];
