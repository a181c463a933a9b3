import type { GitHubState } from "../state/state.ts";

/** Which ways of merging this GitHub offers. */
export const createMergeControls = (_github: GitHubState) => ({});
