// Playwright starts only the browser that it has downloaded. So it is given a folder that looks like such a download.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, symlink } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { ANY_VERSION } from "../../config/schema/environment.ts";
import { findBrowser } from "../../sandbox/browser.ts";
import type { Sandbox } from "../../sandbox/contract.ts";
import type { MissingTool, Tool } from "../contract.ts";
import { remove, type StoreFolder } from "./folder.ts";

/** Each release of Playwright looks for a revision of its own. These cover years to come. */
const REVISIONS = Array.from({ length: 1000 }, (_, index) => 950 + index);

/** Where its releases expect the program, inside a revision's folder. */
const PROGRAMS = [
  "chrome-linux/headless_shell",
  ...["linux", "linux64", "linux-arm64"].map((system) => `chrome-${system}/chrome`),
  ...["linux64", "linux-arm64"].map((system) => `chrome-headless-shell-${system}/chrome-headless-shell`),
];

const NO_BROWSER = {
  reason: "this machine has no Chromium",
  fix: "The operator can install the system's package `chromium`.",
};

async function makeLinks(browser: string, links: string): Promise<void> {
  await mkdir(dirname(links), { recursive: true });
  const draft = await mkdtemp(`${links}-`);
  for (const program of PROGRAMS.map((path) => join(draft, "any", path))) {
    await mkdir(dirname(program), { recursive: true });
    await symlink(browser, program);
  }
  const names = REVISIONS.flatMap((number) => [`chromium-${number}`, `chromium_headless_shell-${number}`]);
  await Promise.all(names.map((name) => symlink("any", join(draft, name))));
  // Another job may have been quicker.
  await rename(draft, links).catch(() => remove(draft));
}

/** This machine's Chromium, whatever version is asked for. */
export async function provideBrowser(sandbox: Sandbox, folder: StoreFolder): Promise<Tool | MissingTool> {
  const browser = findBrowser(sandbox.path);
  if (!browser || !(await sandbox.hasProgram(basename(browser)))) return NO_BROWSER;
  const links = join(
    folder.links,
    `playwright-${createHash("sha256").update(browser).digest("hex").slice(0, 12)}`,
  );
  if (!existsSync(links)) await folder.create().then(() => makeLinks(browser, links));
  return {
    version: ANY_VERSION,
    path: [],
    folders: [links],
    env: { PLAYWRIGHT_BROWSERS_PATH: links },
    mismatch: "it is this machine's own, since no browser is downloaded",
  };
}
