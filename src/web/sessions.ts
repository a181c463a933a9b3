import type { Context } from "hono";
import { getCookie } from "hono/cookie";
import { z } from "zod";
import { newSecret, type Vault } from "../engine/records/vault.ts";
import { getHttpStatus } from "../github/errors.ts";
import { isWriter } from "../github/people.ts";
import type { KnownRepository } from "../engine/records/known-repositories.ts";
import type { Viewer, RequestContext } from "./context.ts";
import { setPrivateCookie, HttpError, readOwnForm } from "./base-app.ts";

const COOKIE = "coppice-session";
/** The lifetime of the token that GitHub gives for a person. */
const SESSION_MS = 8 * 3600_000;
/** Someone who loses write access can keep reading for at most this long. */
const RECHECK_MS = 60_000;

const personSchema = z.object({
  login: z.string(),
  token: z.string(),
  writable: z.array(z.number()),
  checkedAt: z.number(),
});
const sessionSchema = z.object({ formToken: z.string(), person: personSchema.optional() });

/** GitHub cannot say whether the person still has access, so they see nothing. They can still sign out. */
export class UnconfirmedError extends Error {
  constructor(readonly formToken: string) {
    super("GitHub must confirm your access. You are still signed in, so reload in a moment.");
  }
}

/** The browser's session as it is stored. GitHub is not asked. */
export async function readSession(c: Context, vault: Vault) {
  const secret = getCookie(c, COOKIE);
  if (!secret) return undefined;
  const session = await vault.get("session", secret, sessionSchema);
  return session && { ...session, secret };
}

/** Replaces the browser's session. Without `person`, the new one is the operator's. */
export async function startSession(
  c: Context,
  { vault, publicUrl }: { vault: Vault; publicUrl?: string },
  person?: z.output<typeof personSchema>,
): Promise<void> {
  const earlier = await readSession(c, vault);
  // The forms in the same person's other tabs go on working.
  const formToken = earlier && earlier.person?.login === person?.login ? earlier.formToken : newSecret();
  const secret = newSecret();
  await vault.put("session", secret, { formToken, person }, SESSION_MS);
  if (earlier) await vault.remove("session", earlier.secret);
  setPrivateCookie(c, COOKIE, secret, SESSION_MS, publicUrl);
}

export async function endSession(c: RequestContext): Promise<void> {
  const { engine, publicUrl } = c.env;
  const session = await readSession(c, engine.vault);
  if (!session) return;
  // A tab from an earlier sign-in has another token, and must sign out too.
  if (c.req.header("sec-fetch-site") !== "same-origin") await readOwnForm(c, session.formToken);
  await engine.vault.remove("session", session.secret);
  setPrivateCookie(c, COOKIE, "", 0, publicUrl);
}

export async function authenticate(c: RequestContext): Promise<Viewer | undefined> {
  const { engine, signIn } = c.env;
  const session = await readSession(c, engine.vault);
  if (!session) return undefined;
  const { secret, formToken, person } = session;
  if (!person) return { secret, formToken };
  if (Date.now() - person.checkedAt > RECHECK_MS) {
    const writable = await signIn?.listWritableRepositories(person.token).catch((error: unknown) => {
      if (getHttpStatus(error) === 401) return undefined;
      throw new UnconfirmedError(formToken);
    });
    if (!writable) return undefined;
    Object.assign(person, { writable, checkedAt: Date.now() });
    // They may have signed out while GitHub was asked.
    if (!(await engine.vault.replace("session", secret, { formToken, person }))) return undefined;
  }
  return { secret, formToken, login: person.login, writable: person.writable };
}

/** Before a change, GitHub is asked again, as it is for a command in a comment. */
export async function requireWriter(c: RequestContext, { id, installation }: KnownRepository) {
  const { login } = c.var.viewer;
  if (login === undefined) return;
  const signal = AbortSignal.timeout(30_000);
  if (await isWriter(await c.env.github.repository({ installation, repo: id, signal }), login)) return;
  throw new HttpError(403, "Nothing was done", "You can no longer write to this repository.");
}
