import { createPrivateKey } from "node:crypto";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { decodeText } from "../read/encoding.ts";

export interface AppCredentials {
  id: number;
  /** PEM. */
  privateKey: string;
}

const KEY_FILE_HINT = "the .pem file that GitHub gives under “Private keys” on the App's settings page";
const SEPARATORS = /(?:\\+[rn]?|[\s"'“”‘’])+/g;

/** No problem repeats a value: a key pasted into the wrong variable must not reach a log. */
export function readCredentials(
  { APP_ID, PRIVATE_KEY, PRIVATE_KEY_PATH }: Record<string, string>,
  cwd: string,
): { app?: AppCredentials; keyFile?: string; problems: string[] } {
  if (!APP_ID && !PRIVATE_KEY && !PRIVATE_KEY_PATH) return { problems: [] };

  const problems: string[] = [];
  if (!/^[1-9]\d{0,14}$/.test(APP_ID?.trim() ?? "")) {
    const fault = APP_ID ? "is not a number" : "is not set, though a private key is";
    problems.push(`APP_ID ${fault}. Set it to the “App ID” on the App's settings page.`);
  }

  const keyFile = PRIVATE_KEY_PATH ? resolve(cwd, PRIVATE_KEY_PATH) : undefined;
  let privateKey: string | undefined;
  if (PRIVATE_KEY) {
    privateKey = toPem(PRIVATE_KEY);
    if (!privateKey) {
      problems.push(
        `PRIVATE_KEY is not an RSA private key. Set it to the whole of ${KEY_FILE_HINT}, in quotes or as base64.`,
      );
    }
  } else if (keyFile) {
    const text = readKeyFile(keyFile);
    privateKey = text === undefined ? undefined : toPem(text);
    const fault = text === undefined ? "no file that this user can read" : "a file with no RSA private key";
    if (!privateKey)
      problems.push(`PRIVATE_KEY_PATH names ${fault}. Set it to the path of ${KEY_FILE_HINT}.`);
  } else {
    problems.push(`PRIVATE_KEY or PRIVATE_KEY_PATH must be set with APP_ID. Use ${KEY_FILE_HINT}.`);
  }

  return { app: privateKey ? { id: Number(APP_ID), privateKey } : undefined, keyFile, problems };
}

function readKeyFile(file: string): string | undefined {
  try {
    return decodeText(readFileSync(file));
  } catch {
    return undefined;
  }
}

function toPem(text: string): string | undefined {
  const decoded = text.includes("-----BEGIN")
    ? text
    : decodeText(Buffer.from(text.replaceAll(SEPARATORS, ""), "base64"));
  // Hosting dashboards turn a key's line ends into `\n` or into spaces, and some keep its quotes.
  const parts = /(-----BEGIN [A-Z ]+-----)([^-]+)(-----END [A-Z ]+-----)/.exec(decoded);
  if (!parts) return undefined;
  const [, begin, body = "", end] = parts;
  const lines = body.split(SEPARATORS).filter(Boolean);
  const pem = [begin, ...lines, end, ""].join("\n");
  try {
    return createPrivateKey(pem).asymmetricKeyType === "rsa" ? pem : undefined;
  } catch {
    return undefined;
  }
}
