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

/** Gets short-lived tokens from the operator's program. It runs on the worker, where the cloud's credentials are. */
export function openBearerCommand(command: string[], env: EnvVars): Account["getCredential"] {
  let latest: { at: number; printed: Promise<Printed> } | undefined;
  return async (refused) => {
    const seen = latest;
    const isStale = !seen || Date.now() - seen.at > MAX_AGE_MS || (await seen.printed) === refused;
    // Requests that are refused together share one new token.
    if (!latest || (isStale && latest === seen)) latest = { at: Date.now(), printed: run(command, env) };
    return latest.printed;
  };
}

/** A failure quotes none of the program's output, which may hold a secret and would be posted on GitHub. */
function run([program = "", ...args]: string[], env: EnvVars): Promise<Printed> {
  return new Promise((resolve) => {
    const fail = (what: string) => resolve({ expired: `\`${program}\` ${what}.` });
    const options = { env, cwd: "/", timeout: TIMEOUT_MS, killSignal: "SIGKILL" } as const;
    execFile(program, args, options, (error, stdout) => {
      const secret = stdout.trim();
      if (error?.killed) fail(`did not end within ${TIMEOUT_MS / 1000} s`);
      else if (typeof error?.code === "string") fail(`could not be run (${error.code})`);
      else if (error) fail(`ended with ${error.signal ?? `code ${error.code}`}`);
      else if (isValidSecret(secret)) resolve(toBearerCredential(secret));
      else fail("must print a token, and nothing else");
    }).stdin?.end();
  });
}
