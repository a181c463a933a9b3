import { existsSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { PATH } from "../support/coppice.js";
import { writeFiles } from "../support/files.js";
import { test as base } from "./harness-fixtures.js";

export const findingsAbout = ({ findings }, subject, topic) =>
  findings.filter((finding) => finding.subject === subject && finding.topic === topic);

/** The path of the first of these programs that the system has. */
export const findSystemProgram = (...names) =>
  names
    .flatMap((name) => PATH.split(":").map((folder) => join(folder, name)))
    .find((path) => existsSync(path));

export const REDIS = findSystemProgram("redis-server", "valkey-server");

/** Its operator also has git and Redis, and no package manager. Without an installer, no registry is asked. */
export const test = base.extend({
  async operator({ operator }, use) {
    symlinkSync(findSystemProgram("git"), join(operator.bin, "git"));
    symlinkSync(REDIS, join(operator.bin, "redis-server"));
    rmSync(join(operator.bin, "npm"));
    await use(operator);
  },
});

/** Takes git and Redis away, and gives stand-ins for sudo and apt-get. */
export function withoutPrograms({ bin }, aptGet) {
  for (const name of ["git", "redis-server"]) rmSync(join(bin, name));
  writeFiles(bin, {
    sudo: '#!/bin/sh\nexec "$@"\n',
    "apt-get": `#!/bin/sh\necho "$*" >> ${bin}/asked\n${aptGet}\n`,
  });
}
