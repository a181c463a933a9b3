import { existsSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseEnvFile } from "./env-file.ts";
import { readIfPresent } from "../read/file.ts";

/**
 * The environment may override these. The other stored values belong to one App, so they are never mixed with others.
 */
const ADDRESSES = ["PUBLIC_URL", "WEBHOOK_PROXY_URL"];

export const getAppFilePath = (home: string) => join(home, "app.env");

/** Adds what `/setup` has stored, unless the variables name an App of their own. */
export function loadAppFile(variables: Record<string, string>, home: string): void {
  const file = getAppFilePath(home);
  if ((variables.APP_ID ?? variables.PRIVATE_KEY ?? variables.PRIVATE_KEY_PATH) || !existsSync(file)) return;
  for (const [name, value] of Object.entries(parseEnvFile(readIfPresent(file) ?? "", file).variables)) {
    if (value.trim() && !(ADDRESSES.includes(name) && variables[name])) variables[name] = value;
  }
}

/** Writes atomically. No other user can read the file at any time. */
export async function writeAppFile(
  home: string,
  variables: Record<string, string | undefined>,
): Promise<void> {
  const lines = Object.entries(variables).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}='${value.replaceAll("'", "%27")}'\n`,
  );
  const temporary = `${getAppFilePath(home)}.new`;
  await rm(temporary, { force: true });
  const text = `# The GitHub App that /setup registered. Keep this file secret.\n${lines.join("")}`;
  await writeFile(temporary, text, { flag: "wx", mode: 0o600, flush: true });
  await rename(temporary, getAppFilePath(home));
}
