import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { repositoryAt } from "../../cli/fixtures.js";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

/** A repository of the checkout's files as they are now, so that no build touches the dist of running tests. */
export function copyOfCheckout(folder) {
  const listed = repositoryAt(ROOT).git("-c", "safe.directory=*", "ls-files", "-zco", "--exclude-standard");
  mkdirSync(folder);
  for (const path of listed.split("\0")) {
    // Where node_modules is a link, .gitignore does not match it.
    if (!path || path.endsWith("node_modules") || !existsSync(join(ROOT, path))) continue;
    cpSync(join(ROOT, path), join(folder, path));
  }
  const copy = repositoryAt(folder);
  copy.git("init");
  copy.git("add", "--all");
  copy.git("commit", "--message", "Copy the checkout");
  return folder;
}

/** Runs the npm of a host with this machine's registry and cache, and gives its standard output. */
export async function npm({ PATH }, cwd, ...args) {
  const own = Object.entries(process.env).filter(([name]) =>
    /^(npm_config_(cache|registry|userconfig)|(https?|no)_proxy|node_extra_ca_certs)$/i.test(name),
  );
  const env = { PATH, HOME: homedir(), ...Object.fromEntries(own) };
  const quietly = ["--prefer-offline", "--no-audit", "--no-fund", "--no-update-notifier"];
  const { stdout } = await promisify(execFile)("npm", [...args, ...quietly], { cwd, env });
  return stdout.trim();
}
