import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { quoteConfig } from "../git/config-file.ts";
import { splitRecords } from "../git/git.ts";
import type { CheckoutDirs } from "../checkout/dirs.ts";

// What `setup` does to the git directory, such as turning on the repository's hooks, is kept as an archive in the
// checkout's `origin` folder. So it can be copied like the files, and outlives a git directory that is made anew.

const ARCHIVE = "setup.tar";

/** Settings that are Coppice's, or that describe one git directory. */
const NOT_COPIED =
  /^(core\.(repositoryformatversion|filemode|bare|ignorecase|precomposeunicode|sparse\w+|worktree)$|user\.(name|email)$|gc\.auto$|includeif\.gitdir:\/\.path$|(extensions|filter\.lfs|remote\.origin|branch|submodule)\.)/;

const PACK = `
  cd "$COMMON"
  mkdir -p hooks info
  cat > setup.config
  : >> info/attributes
  if [ -s setup.config ] || [ -s info/attributes ] || [ -n "$(ls -A hooks)" ]; then
    tar -c -f - setup.config info/attributes hooks
  fi
`;

/** For a git directory that `setup` has not seen. */
export const APPLY_GIT_SETUP = `
  if [ -s "$ORIGIN/${ARCHIVE}" ]; then
    tar -x -f "$ORIGIN/${ARCHIVE}" --no-same-owner -C "$COMMON"
    cat "$COMMON/setup.config" >> "$COMMON/config"
  fi
`;

function asConfig(setting: string): string {
  const [, section, subsection, name, value = "true"] =
    /^([^.]+)\.(?:([^\n]*)\.)?([^.\n]+)(?:\n(.*))?$/s.exec(setting) ?? [];
  return `[${section}${subsection === undefined ? "" : ` ${quoteConfig(subsection)}`}]\n\t${name} = ${quoteConfig(value)}\n`;
}

/** Writes the archive into `folder`. It is empty if there is nothing to keep. */
export async function packGitSetup(site: CheckoutDirs, folder: string): Promise<void> {
  const listed = await site.script(`git config -z --no-includes --file "$COMMON/config" --list || true`);
  const settings = splitRecords(listed.toString("latin1")).filter(
    (setting) => !NOT_COPIED.test(setting.split("\n", 1).join()),
  );
  const input = Buffer.from(settings.map(asConfig).join(""), "latin1");
  await site.script(PACK, { input, outputFile: join(folder, ARCHIVE) });
}

/** Gives a checkout the archive of an entry of the setup cache. */
export async function copyGitSetup(site: CheckoutDirs, entry: string): Promise<void> {
  await copyFile(join(entry, ARCHIVE), join(site.originFolder, ARCHIVE));
}
