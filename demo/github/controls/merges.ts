import { MERGE_LAG_MS } from "../state/merges.ts";
import type { GitHubState } from "../state/state.ts";
import { requireRepo } from "./website.ts";

/** How a repository, named as `owner/name`, merges. Each control returns the function that undoes it. */
export function createMergeControls(github: GitHubState) {
  const disable = (feature: "stacks" | "asyncMerge") => (name: string) => {
    const { offers } = requireRepo(github, name);
    offers[feature] = false;
    return () => void (offers[feature] = true);
  };

  return {
    disableStacks: disable("stacks"),
    disableAsyncMerge: disable("asyncMerge"),

    /** Asynchronous merges that are requested meanwhile stay pending. */
    holdAsyncMerges(this: void, name: string) {
      let release: () => void;
      requireRepo(github, name).asyncMergesHeld = new Promise((resolve) => (release = resolve));
      return () => release();
    },

    /** The App goes on reading merged pull requests as open. */
    prolongMergeLag(this: void, name: string) {
      const repo = requireRepo(github, name);
      repo.mergeLagMs = Infinity;
      return () => void (repo.mergeLagMs = MERGE_LAG_MS);
    },
  };
}
