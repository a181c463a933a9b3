import { realpath } from "node:fs/promises";
import { join } from "node:path";
import { ConfigError } from "../../text/errors.ts";
import { findProgram } from "../../sandbox/program.ts";
import { runStep, type InstallTarget } from "./install-target.ts";

const PINNED = /^([a-z\d][\w.-]*)(\[[\w,-]+\])?(?:(?:==|@)(\d[\w.+!-]*))?$/i;
/** uv does not read pip's settings, so pip's index is passed on when uv has none. */
const WITH_INDEX =
  '[ -n "$UV_DEFAULT_INDEX" ] || [ -z "$PIP_INDEX_URL" ] || export UV_DEFAULT_INDEX="$PIP_INDEX_URL"; exec "$@"';

/** Returns the package's program, which has the package's name, as with uvx. */
export async function installWithUv(target: InstallTarget, wanted: string, listedVersion: string) {
  const [, name, extras = "", version = listedVersion] = PINNED.exec(wanted) ?? [];
  if (!name) {
    throw new ConfigError(`The registry names \`${wanted}\`, which is not one version of a Python package.`);
  }
  const found = await findProgram("uv", target.env.PATH);
  if (!found) {
    throw new ConfigError(
      `${name} is a Python package that is installed with uv, and \`uv\` is not on PATH. Install it, as with \`pipx install uv\`, and try again.`,
    );
  }

  const uv = await realpath(found);
  const builds = target.sandbox.confined ? [] : ["--no-build"];
  const install = ["tool", "install", "--no-config", ...builds, "--", `${name}${extras}==${version}`];
  await runStep(target, `Installing ${name} ${version} with uv`, {
    command: ["sh", "-c", WITH_INDEX, "sh", uv, ...install],
    mounts: [{ source: uv, target: uv }],
    network: true,
    env: {
      UV_TOOL_DIR: join(target.folder, "tools"),
      UV_TOOL_BIN_DIR: join(target.folder, "bin"),
      UV_PYTHON_INSTALL_DIR: join(target.folder, "python"),
      UV_LINK_MODE: "copy",
      UV_NO_PROGRESS: "1",
    },
  });
  return join(target.folder, "bin", name);
}
