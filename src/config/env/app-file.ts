import { existsSync } from "node:fs";
import { open, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { parseEnvFile } from "./env-file.ts";
import { readIfPresent } from "../read/file.ts";

/** The operator may change these later, by the environment. The others belong to the App, and hold together. */
const ADDRESSES = ["PUBLIC_URL", "WEBHOOK_PROXY_URL"];

export const getAppFilePath = (home: string) => join(home, "app.env");

/** Adds what `/setup` has stored, unless the variables name an App of their own. */
export function loadAppFile(variables: Record<string, string>, home: string): void {
  const file = getAppFilePath(home);
  if ((variables.APP_ID ?? variables.PRIVATE_KEY ?? variables.PRIVATE_KEY_PATH) || !existsSync(file)) return;
  for (const [name, value] of Object.entries(parseEnvFile(readIfPresent(file) ?? "").variables)) {
    if (value.trim() && !(ADDRESSES.includes(name) && variables[name])) variables[name] = value;
  }
}

/** The file appears whole or not at all, and nobody else can read it at any time. */
export async function writeAppFile(
  home: string,
  variables: Record<string, string | undefined>,
): Promise<void> {
  const lines = Object.entries(variables).flatMap(([name, value]) =>
    value === undefined ? [] : `${name}='${value.replaceAll("'", "%27")}'\n`,
  );
  const draft = `${getAppFilePath(home)}.new`;
  await rm(draft, { force: true });
  const file = await open(draft, "wx", 0o600);
  try {
    await file.writeFile(
      ["# The GitHub App that /setup registered. Keep this file secret.\n", ...lines].join(""),
    );
    await file.sync();
  } finally {
    await file.close();
  }
  await rename(draft, getAppFilePath(home));
}
