import type { GitHubState } from "../state/state.ts";

/** What GitHub's servers print when they fail during a push. The last line is the ref's status. */
const REASONS = {
  internal: "Internal Server Error\nInternal Server Error",
  "commit-refs": "fatal error in commit_refs\nfailure",
};

export type PushFault = keyof typeof REASONS;

/** An interceptor cannot do this, since it does not see which refs are pushed. */
const sources = new WeakMap<GitHubState, () => PushFault | undefined>();

/** `draw` is asked at each push of the App. Returns the function that ends this. */
export function failPushes(github: GitHubState, draw: () => PushFault | undefined) {
  sources.set(github, draw);
  return () => void sources.delete(github);
}

export function drawPushFault(github: GitHubState): string | undefined {
  const fault = sources.get(github)?.();
  return fault && REASONS[fault];
}
