import { setJobLog } from "../server/job-logs.ts";
import type { GitHubState } from "../state/state.ts";

/** What tests and the demo do in the place of GitHub Actions. */
export const createCiControls = (github: GitHubState) => ({
  setJobLog: (checkRunId: number, text: string) => setJobLog(github, checkRunId, text),
});
