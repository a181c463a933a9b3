import type { Context } from "hono";
import { getCookie } from "hono/cookie";
import { z } from "zod";
import { newSecret, type Vault } from "../engine/records/vault.ts";
import { getHttpStatus } from "../github/errors.ts";
import { isWriter } from "../github/people.ts";
import type { KnownRepository } from "../engine/records/known-repositories.ts";
import type { Viewer, RequestContext } from "./context.ts";
import { setPrivateCookie, HttpError } from "./base-app.ts";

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
const sessionSchema = z.object({ formToken: z.string(), until: z.number(), person: personSchema.optional() });

/** Without `person`, the session is the operator's. */
export async function startSession(
  c: Context,
  { vault, publicUrl }: { vault: Vault; publicUrl?: string },
  person?: z.output<typeof personSchema>,
): Promise<void> {
  const secret = newSecret();
  const session = { formToken: newSecret(), until: Date.now() + SESSION_MS, person };
  await vault.put("session", secret, session, SESSION_MS);
  setPrivateCookie(c, COOKIE, secret, SESSION_MS, publicUrl);
}

export async function endSession(c: RequestContext): Promise<void> {
  await c.env.engine.vault.remove("session", c.var.viewer.secret);
  setPrivateCookie(c, COOKIE, "", 0, c.env.publicUrl);
}

export async function authenticate(c: RequestContext): Promise<Viewer | undefined> {
  const { engine, signIn } = c.env;
  const secret = getCookie(c, COOKIE);
  const session = secret ? await engine.vault.get("session", secret, sessionSchema) : undefined;
  if (!secret || !session) return undefined;
  const { formToken, until, person } = session;
  if (!person) return { secret, formToken };
  if (Date.now() - person.checkedAt > RECHECK_MS) {
    const writable = await signIn?.listWritableRepositories(person.token).catch((error: unknown) => {
      if (getHttpStatus(error) === 401) return undefined;
      throw new HttpError(502, "GitHub does not answer", "It must confirm your access. Reload in a moment.");
    });
    // They may have signed out while GitHub was asked.
    if (!writable || !(await engine.vault.get("session", secret, sessionSchema))) return undefined;
    Object.assign(person, { writable, checkedAt: Date.now() });
    await engine.vault.put("session", secret, session, until - Date.now());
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
