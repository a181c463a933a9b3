import { statSync } from "node:fs";
import { copyFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { CheckoutDirs } from "../checkout/dirs.ts";
import { quoteConfig } from "../git/config-file.ts";
import { splitRecords } from "../git/git.ts";

// What `setup` does to the git directory, such as turning on hooks, is kept as an archive in the checkout's `origin`
// folder. So it can be cached like the files, and applied again when the git directory is recreated.

const ARCHIVE = "setup.tar";

/** Settings that Coppice manages, or that are specific to one git directory. */
const NOT_COPIED =
  /^(core\.(repositoryformatversion|filemode|bare|ignorecase|precomposeunicode|sparse\w+|worktree)$|user\.(name|email)$|gc\.auto$|includeif\.gitdir:\/\.path$|(extensions|filter\.lfs|remote\.origin|branch|submodule)\.)/;

/** Prints the settings, and then `yes` if there are hooks or attributes. */
const LIST = `
  git config -z --no-includes --file "$COMMON/config" --list || true
  if [ -s "$COMMON/info/attributes" ] || [ -n "$(ls -A "$COMMON/hooks" 2>/dev/null)" ]; then printf yes; fi
`;

const PACK = `
  cd "$COMMON"
  mkdir -p hooks info
  cat > setup.config
  : >> info/attributes
  tar -c -f - setup.config info/attributes hooks
`;

/** Applies the archive to a git directory in which `setup` has not run. */
export const APPLY_GIT_SETUP = `
  if [ -s "$ORIGIN/${ARCHIVE}" ]; then
    tar -x -f "$ORIGIN/${ARCHIVE}" --no-same-owner -C "$COMMON"
    cat "$COMMON/setup.config" >> "$COMMON/config"
  fi
`;

export const hasGitSetup = ({ originFolder }: CheckoutDirs) =>
  Boolean(statSync(join(originFolder, ARCHIVE), { throwIfNoEntry: false })?.size);

function asConfig(setting: string): string {
  const [, section, subsection, name, value = "true"] =
    /^([^.]+)\.(?:([^\n]*)\.)?([^.\n]+)(?:\n(.*))?$/s.exec(setting) ?? [];
  return `[${section}${subsection === undefined ? "" : ` ${quoteConfig(subsection)}`}]\n\t${name} = ${quoteConfig(value)}\n`;
}

/** Writes the archive into `folder`. It is empty if there is nothing to keep. */
export async function packGitSetup(dirs: CheckoutDirs, folder: string): Promise<void> {
  const listed = (await dirs.script(LIST)).toString("latin1");
  const settings = splitRecords(listed).filter((setting) => !NOT_COPIED.test(setting.split("\n", 1).join()));
  const outputFile = join(folder, ARCHIVE);
  if (settings.length === 0 && !listed.endsWith("yes")) return writeFile(outputFile, "");
  await dirs.script(PACK, { input: Buffer.from(settings.map(asConfig).join(""), "latin1"), outputFile });
}

export async function copyGitSetup(dirs: CheckoutDirs, entry: string): Promise<void> {
  await copyFile(join(entry, ARCHIVE), join(dirs.originFolder, ARCHIVE));
}
