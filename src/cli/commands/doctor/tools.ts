import { existsSync } from "node:fs";
import { access, constants, readFile, stat } from "node:fs/promises";
import { dirname } from "node:path";
import type { Settings } from "../../../config/env/settings.ts";
import { hideLogins, ToolError } from "../../../environment/tools/causes.ts";
import { StoreFolder } from "../../../environment/tools/folder.ts";
import { listCondaVersions, MICROMAMBA } from "../../../environment/tools/installers/micromamba.ts";
import { listNpmVersions, NPM } from "../../../environment/tools/installers/npm.ts";
import { findInstaller, type InstallerContext } from "../../../environment/tools/installers/run.ts";
import {
  getInUseSince,
  getToolStoreSettings,
  type ToolStoreSettings,
} from "../../../environment/tools/settings.ts";
import type { EnvVars } from "../../../sandbox/contract.ts";
import { withTempFolder } from "../../../sandbox/temporary.ts";
import { errorMessage } from "../../../text/errors.ts";
import { formatCount } from "../../../text/words.ts";
import { type Finding, reporter } from "./finding.ts";

const SUBJECT = "tools";
const LOOKUP_TIMEOUT_MS = 60_000;
const RECENT_MS = 24 * 60 * 60_000;
const MAX_LOG_LINES = 12;
const NEARLY_FULL = 0.9;

const INSTALLERS = [
  {
    installer: MICROMAMBA,
    provides: "Node, Python, Go, Java, PostgreSQL and most other tools",
    get: "Install it as https://mamba.readthedocs.io describes",
    settingsFile: "~/.condarc",
    certificates: "SSL_CERT_FILE",
    list: (context: InstallerContext) =>
      listCondaVersions({ installer: "micromamba", packages: ["make"] }, context),
  },
  {
    installer: NPM,
    provides: "npm, pnpm, Yarn and Bun",
    get: "Put the npm that comes with Node on PATH",
    settingsFile: "~/.npmrc",
    certificates: "NODE_EXTRA_CA_CERTS",
    list: async (context: InstallerContext) =>
      Object.keys(await listNpmVersions({ installer: "npm", packages: ["yarn"] }, context)),
  },
];

/** All are warnings: a repository whose tools this machine has needs no installer. */
export async function checkTools({ env, config, file }: Settings): Promise<Finding[]> {
  const settings = getToolStoreSettings(env.home, config);
  const folder = new StoreFolder(settings.folder);
  const installers = settings.install
    ? await Promise.all(INSTALLERS.map((one) => checkInstaller(one, env.variables, file)))
    : [
        reporter(SUBJECT, "install").fine(
          "Installs are turned off, so repositories get what this machine has.",
        ),
      ];
  return [...installers, await checkStore(folder, settings, file), ...(await findRecentFailure(folder))];
}

async function checkInstaller(
  { installer, provides, get, settingsFile, certificates, list }: (typeof INSTALLERS)[number],
  variables: EnvVars,
  file: string,
): Promise<Finding> {
  const { program: name, registry } = installer;
  const { fine, warning } = reporter(SUBJECT, name);
  const program = await findInstaller(installer, variables);
  if (!program)
    return warning(
      `${name} is not on PATH, so ${provides} cannot be installed in the versions that repositories ask for.`,
      `${get}, or set \`tools.install: false\` in ${file}.`,
    );
  // Not in the store, whose copy of the index would hide a registry that cannot be reached.
  const signal = AbortSignal.timeout(LOOKUP_TIMEOUT_MS);
  // npm's retries would use up that time before it says what is wrong.
  const hostEnv = { ...variables, npm_config_fetch_retries: "0" };
  const log = await withTempFolder("doctor", (cache) => list({ hostEnv, cache, signal })).then(
    (versions) => (versions.length > 0 ? undefined : "It found no package for this kind of machine."),
    (error: unknown) =>
      error instanceof ToolError
        ? error.log
        : signal.aborted
          ? "No answer came within a minute."
          : errorMessage(error),
  );
  if (log === undefined) return fine(`${program} reaches ${registry}, and installs ${provides}.`);
  return warning(
    `${program} gets no list of versions from ${registry}, so it can install nothing.`,
    `Name your mirror in ${settingsFile}, or your proxy in \`HTTPS_PROXY\`, or your certificates in \`${certificates}\`.`,
    { log: getFirstLines(log) },
  );
}

const findExisting = (path: string): string => (existsSync(path) ? path : findExisting(dirname(path)));
const sumBytes = (items: { bytes: number }[]) => items.reduce((sum, { bytes }) => sum + bytes, 0);
const formatBytes = (bytes: number) =>
  bytes < 2 ** 30 ? `${Math.ceil(bytes / 2 ** 20)} MB` : `${Number((bytes / 2 ** 30).toFixed(1))} GB`;

async function checkStore(folder: StoreFolder, settings: ToolStoreSettings, file: string): Promise<Finding> {
  const { root, templates, cache } = folder;
  const { maxBytes } = settings;
  const denied = await access(findExisting(root), constants.W_OK).catch(errorMessage);
  if (denied)
    return reporter(SUBJECT, "store").warning(
      `The store, ${root}, cannot be written to, so no tool can be installed and no service can run.`,
      `Let this user write to it, or name another folder as \`tools.folder\` in ${file}.`,
      { log: [denied] },
    );
  const stored = await folder.listStored();
  const tools = stored.filter(({ path }) => path !== templates && path !== cache).length;
  const bytes = sumBytes(stored);
  const { fine, warning } = reporter(SUBJECT, "store", { tools, bytes, maxBytes });
  const text = `The store, ${root}, has ${formatCount(tools, "tool")} and takes ${formatBytes(bytes)} of ${formatBytes(maxBytes)}.`;
  const inUse = sumBytes(stored.filter(({ usedAt }) => usedAt >= getInUseSince(settings)));
  if (!settings.install || inUse < NEARLY_FULL * maxBytes) return fine(text);
  return warning(
    `${text} Nearly all of that is in use, so the next tool may not fit.`,
    `Raise \`limits.tools\` in ${file}.`,
  );
}

async function findRecentFailure({ failureLog }: StoreFolder): Promise<Finding[]> {
  const failedAt = (await stat(failureLog).catch(() => undefined))?.mtime;
  if (!failedAt || failedAt.getTime() < Date.now() - RECENT_MS) return [];
  const [what, ...lines] = (await readFile(failureLog, "utf8")).split("\n");
  return [
    reporter(SUBJECT, "last-failure").warning(
      `At ${failedAt.toISOString()}, Coppice could not get ${what}.`,
      "Fix what the installer says. Coppice tries again after five minutes, when a repository asks.",
      { log: getFirstLines(lines.join("\n")) },
    ),
  ];
}

/** People paste the doctor's output, so it holds no login. */
function getFirstLines(log: string): string[] {
  const lines = hideLogins(log).split("\n");
  return [...new Set(lines.filter((line) => line.trim()))].slice(0, MAX_LOG_LINES);
}
