// What a person does on the base while pull requests land, and what must hold of the base afterwards.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { PATH } from "./coppice.js";

/** Runs a shell script in the maintainer's clone. */
async function runInClone({ testbed, at }, script) {
  const env = { PATH, HOME: join(testbed.folder, "maintainer"), GIT_CONFIG_NOSYSTEM: "1" };
  const options = { cwd: join(testbed.folder, at.repo), env };
  return (await promisify(execFile)("sh", ["-ec", script], options)).stdout.trim();
}

export const CHANGELOG = "# Changelog\n\n## Unreleased\n\n## 1.0.0\n\n- Open the shop\n";

/** The shell command that puts a line at the top of the changelog, where everyone else puts theirs. */
export const addToChangelog = (line) =>
  `grep -qxe '- ${line}' CHANGELOG.md || sed -i '/^## Unreleased/a - ${line}' CHANGELOG.md`;

/** Pushes a line of the changelog straight to the base. A merge may come first, so it tries again. */
export const pushToBase = (repo, line) =>
  runInClone(
    repo,
    `for try in 1 2 3 4 5 6 7 8 9 10; do
      git fetch --quiet origin main
      git checkout --quiet --force --detach FETCH_HEAD
      ${addToChangelog(line)}
      git commit --quiet --all --message '${line}'
      git push --quiet origin HEAD:main && exit
    done
    exit 1`,
  );

/** Runs `check` on every commit that the base has pointed to. Gives how many there are, and the faults. */
export async function checkEveryTip(repo, check) {
  await repo.git("fetch", "origin", "main");
  const tips = (await repo.git("rev-list", "--first-parent", "--reverse", "FETCH_HEAD")).split("\n");
  const faults = [];
  for (const tip of tips) {
    await repo.git("checkout", "--force", "--detach", tip);
    await runInClone(repo, check).catch(({ stdout, stderr }) =>
      faults.push(`${repo.name} fails at ${tip}: ${`${stdout}${stderr}`.slice(-1000)}`),
    );
  }
  return { tips: tips.length, faults };
}

/** The changelog must hold each of `lines` once, and nothing else that is new. */
export async function checkChangelog(repo, lines) {
  const rest = (await repo.file("CHANGELOG.md")).split("\n");
  const lost = lines.filter((line) => {
    const index = rest.indexOf(`- ${line}`);
    return index < 0 || !rest.splice(index, 1);
  });
  const left = rest.join("\n");
  return [
    ...lost.map((line) => `The changelog of ${repo.name} has lost "${line}"`),
    ...(left === CHANGELOG ? [] : [`Without the new lines, the changelog of ${repo.name} is:\n${left}`]),
  ];
}
