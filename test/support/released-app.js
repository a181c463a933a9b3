import { onTestFinished } from "vitest";

/** The permissions of an App that was registered from the app.yml of the first release. */
export const RELEASED_PERMISSIONS = {
  metadata: "read",
  contents: "write",
  issues: "write",
  pull_requests: "write",
  checks: "write",
  statuses: "read",
  actions: "read",
};

/** Gives the App those permissions until the test ends. A shared testbed may use it. */
export function useReleasedApp(github) {
  const restore = github.setAppPermissions({ permissions: RELEASED_PERMISSIONS });
  // A token says what it may do when it is made, and never gains a permission.
  github.expireTokens();
  onTestFinished(() => {
    restore();
    github.expireTokens();
  });
}
