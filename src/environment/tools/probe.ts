import semver from "semver";
import type { Finished, Sandbox } from "../../sandbox/contract.ts";
import { withTempFolder } from "../../sandbox/temporary.ts";
import type { Recipe } from "./recipe.ts";

/** A copy of a tool that starts in the sandbox. */
export interface Found {
  version: string;
  program: string;
  isOnPath: boolean;
}

const TIMEOUT_MS = 2 * 60_000;
const MARK = "coppice-probe";

/** Only text of the recipes goes into the script. */
function buildScript({ programs: [main], standIns, versionArgument = "--version", folders = [] }: Recipe) {
  return `
    own=$(command -v ${main} || command -v ${standIns?.[main] ?? main})
    for program in "$own" ${folders.map((folder) => `${folder}/${main}`).join(" ")}; do
      [ -x "$program" ] || continue
      output=$("$program" ${versionArgument} 2>"$HOME/errors") || { cat "$HOME/errors" >&2; continue; }
      [ -n "$output" ] || output=$(cat "$HOME/errors")
      [ "$program" = "$own" ] && place=path || place=other
      printf '${MARK} %s %s\\n%s\\n' "$place" "$program" "$output"
    done`;
}

function readFound(stdout: string, { readVersion = (output) => output }: Recipe): Found[] {
  return stdout.split(`${MARK} `).flatMap((part) => {
    const [, place, program, output = ""] = /^(\w+) (.+)\n([^]*)/.exec(part) ?? [];
    const text = readVersion(output) ?? "";
    const version = semver.valid(text) ?? /\d+(\.\d+)+|^\d+$/.exec(text)?.[0];
    return program && version ? { version, program, isOnPath: place === "path" } : [];
  });
}

/**
 * Asks each copy of a tool for its version, all in one launch. It has no network and an empty home, so a shim that
 * would first have to download the tool fails. With `installed`, it asks that copy alone.
 */
export async function probeVersions(
  sandbox: Sandbox,
  recipe: Recipe,
  signal: AbortSignal,
  installed?: { folder: string; path: string },
): Promise<Finished & { found: Found[] }> {
  const finished = await withTempFolder("probe", (source) =>
    sandbox.run({
      command: ["/bin/sh", "-c", buildScript(installed ? { ...recipe, folders: [] } : recipe)],
      mounts: {
        cwd: { source, target: "/probe" },
        home: { source, target: "/home/probe", writable: true },
        extra: installed ? [{ source: installed.folder, target: installed.folder }] : [],
      },
      path: installed && [installed.path],
      env: { COREPACK_ENABLE_NETWORK: "0", GOTOOLCHAIN: "local", RUSTUP_AUTO_INSTALL: "0" },
      limits: { time: TIMEOUT_MS },
      signal,
    }),
  );
  signal.throwIfAborted();
  return { ...finished, found: readFound(finished.stdout, recipe) };
}
