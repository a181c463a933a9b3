import { createPrivateKey } from "node:crypto";
import { readFileSync } from "node:fs";
import { tryOrUndefined } from "../../text/errors.ts";
import { HAS_ZERO_BYTES, decodeText } from "../read/encoding.ts";

export interface AppCredentials {
  id: number;
  /** PEM. */
  privateKey: string;
}

const KEY_FILE_HINT = "the .pem file that GitHub gives under “Private keys” on the App's settings page";
const SEPARATORS = /(?:\\+[rn]?|[\s"'“”‘’])+/g;

/** `problems` are by variable. None repeats a value: a key pasted into the wrong variable must not reach a log. */
export function readCredentials({ APP_ID, PRIVATE_KEY }: Record<string, string>, keyFile?: string) {
  const problems = new Map<string, string>();
  if (!APP_ID && !PRIVATE_KEY && !keyFile) return { problems };

  if (!/^[1-9]\d{0,14}$/.test(APP_ID?.trim() ?? "")) {
    const cause = APP_ID ? "is not a number" : "is not set, though a private key is";
    problems.set("APP_ID", `${cause}. Set it to the “App ID” on the App's settings page.`);
  }

  const text = PRIVATE_KEY ?? (keyFile && tryOrUndefined(() => decodeText(readFileSync(keyFile))));
  const privateKey = text && toPem(text);
  if (privateKey) return { app: { id: Number(APP_ID), privateKey }, problems };
  if (PRIVATE_KEY) {
    const advice = `Set it to the whole of ${KEY_FILE_HINT}, in quotes or as base64.`;
    problems.set("PRIVATE_KEY", `is not an RSA private key. ${advice}`);
  } else if (!keyFile) {
    problems.set("PRIVATE_KEY", `or PRIVATE_KEY_PATH must be set with APP_ID. Use ${KEY_FILE_HINT}.`);
  } else if (text?.includes("\0")) {
    problems.set("PRIVATE_KEY_PATH", `names a file that ${HAS_ZERO_BYTES}`);
  } else {
    const cause = text === undefined ? "no file that this user can read" : "a file with no RSA private key";
    problems.set("PRIVATE_KEY_PATH", `names ${cause}. Set it to the path of ${KEY_FILE_HINT}.`);
  }
  return { problems };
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
  return tryOrUndefined(() => createPrivateKey(pem))?.asymmetricKeyType === "rsa" ? pem : undefined;
}
