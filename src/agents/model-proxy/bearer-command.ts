import { execFile } from "node:child_process";
import type { EnvVars } from "../../sandbox/contract.ts";
import {
  type Account,
  type Credential,
  type ExpiredLogin,
  isValidSecret,
  toBearerCredential,
} from "./account.ts";

type Printed = Credential | ExpiredLogin;

const TIMEOUT_MS = 30_000;
/** Some servers answer an expired token with 403, which does not make the proxy ask for a new one. */
const MAX_AGE_MS = 5 * 60_000;

/** The latest output of each command in server.yml, so that a worker's runs share it. */
const outputs = new WeakMap<string[], { at: number; printed: Promise<Printed> }>();

/** Gets a run's short-lived tokens from the operator's program. It runs on the worker, where the cloud's credentials are. */
export function openBearerCommand(command: string[], env: EnvVars): Account["getCredential"] {
  let inUse: Credential | undefined;
  return async (refused) => {
    if (inUse?.secret === refused?.secret) inUse = undefined;
    const printed = await getOutput(command, env, refused);
    // A renewal can fail for a moment, while the token that it would replace still works.
    return "expired" in printed ? (inUse ?? printed) : (inUse = printed);
  };
}

const isSame = (printed: Printed, { secret }: Credential) => "secret" in printed && printed.secret === secret;

async function getOutput(command: string[], env: EnvVars, refused?: Credential): Promise<Printed> {
  const seen = outputs.get(command);
  const isStale =
    !seen || Date.now() - seen.at > MAX_AGE_MS || (refused && isSame(await seen.printed, refused));
  let latest = outputs.get(command);
  // Requests that are refused together share one new token.
  if (!latest || (isStale && latest === seen)) {
    latest = { at: Date.now(), printed: run(command, env) };
    outputs.set(command, latest);
  }
  const printed = await latest.printed;
  if ("expired" in printed && outputs.get(command) === latest) outputs.delete(command);
  return printed;
}

/** A failure quotes none of the program's output, which may hold a secret and would be posted on GitHub. */
function run([program = "", ...args]: string[], env: EnvVars): Promise<Printed> {
  return new Promise((resolve) => {
    const fail = (what: string) => resolve({ expired: `\`${program}\` ${what}.` });
    const options = { env, cwd: "/", timeout: TIMEOUT_MS, killSignal: "SIGKILL" } as const;
    execFile(program, args, options, (error, stdout) => {
      const secret = stdout.trim();
      if (error?.killed) fail(`did not end within ${TIMEOUT_MS / 1000} s`);
      else if (error?.code === "ENOENT")
        fail("was not found. The list must start with only a program on PATH, or its absolute path");
      else if (typeof error?.code === "string") fail(`could not be run (${error.code})`);
      else if (error) fail(`ended with ${error.signal ?? `code ${error.code}`}`);
      else if (isValidSecret(secret)) resolve(toBearerCredential(secret));
      else fail("must print a token, and nothing else");
    }).stdin?.end();
  });
}
