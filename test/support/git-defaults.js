import { execFileSync } from "node:child_process";
import { folder } from "../sandbox/fixtures.js";
import { PATH } from "./coppice.js";

/**
 * A folder whose `bin/git` has the defaults that Git 3 plans: SHA-256, and reftable if this git knows it. As with
 * defaults that are built in, no setting that hides the machine's config files turns them off.
 */
export function writeGitOfOtherDefaults() {
  const git = execFileSync("sh", ["-c", "command -v git"], { env: { PATH }, encoding: "utf8" }).trim();
  return folder({
    "bin/git": `#!/bin/sh
export GIT_DEFAULT_HASH="\${GIT_DEFAULT_HASH:-sha256}" GIT_DEFAULT_REF_FORMAT="\${GIT_DEFAULT_REF_FORMAT:-reftable}"
exec "${git}" "$@"
`,
  });
}
