import type { Context } from "hono";
import { getCookie } from "hono/cookie";
import { z } from "zod";
import { newSecret, type Vault } from "../engine/records/vault.ts";
import { getHttpStatus } from "../github/errors.ts";
import { isWriter } from "../github/people.ts";
import type { KnownRepository } from "../engine/records/directory.ts";
import type { Viewer, RequestContext } from "./context.ts";
import { setPrivateCookie, HttpError } from "./base-app.ts";

const COOKIE = "coppice-session";
/** As long as the token that GitHub gives for a person. */
const SESSION_MS = 8 * 3600_000;
/** Someone who loses write access can read on for at most this long. */
const RECHECK_MS = 60_000;
const FLASH_MS = 60_000;

const person = z.object({
  login: z.string(),
  token: z.string(),
  writable: z.array(z.number()),
  checkedAt: z.number(),
});
const sessionSchema = z.object({ formToken: z.string(), until: z.number(), person: person.optional() });
const flashSchema = z.object({ refused: z.boolean(), text: z.string(), typed: z.string().optional() });

/** The answer to a form, for the page that follows it. */
export type Flash = z.output<typeof flashSchema>;

/** Without a person, it is the operator's. */
export async function startSession(
  c: Context,
  { vault, publicUrl }: { vault: Vault; publicUrl?: string },
  who?: z.output<typeof person>,
): Promise<void> {
  const secret = newSecret();
  const session = { formToken: newSecret(), until: Date.now() + SESSION_MS, person: who };
  await vault.put("session", secret, session, SESSION_MS);
  setPrivateCookie(c, COOKIE, secret, SESSION_MS, publicUrl);
}

export async function endSession(c: RequestContext): Promise<void> {
  await c.var.backing.engine.vault.remove("session", c.var.viewer.secret);
  setPrivateCookie(c, COOKIE, "", 0, c.var.backing.publicUrl);
}

export async function authenticate(c: RequestContext): Promise<Viewer | undefined> {
  const { engine, signIn } = c.var.backing;
  const secret = getCookie(c, COOKIE);
  const session = secret ? await engine.vault.get("session", secret, sessionSchema) : undefined;
  if (!secret || !session) return undefined;
  const { formToken, until, person: who } = session;
  if (!who) return { secret, formToken };
  if (Date.now() - who.checkedAt > RECHECK_MS) {
    const writable = await signIn?.listWritableRepositories(who.token).catch((error: unknown) => {
      if (getHttpStatus(error) === 401) return undefined;
      throw new HttpError(502, "GitHub does not answer", "It must confirm your access. Reload in a moment.");
    });
    // They may have signed out while GitHub was asked.
    if (!writable || !(await engine.vault.get("session", secret, sessionSchema))) return undefined;
    Object.assign(who, { writable, checkedAt: Date.now() });
    await engine.vault.put("session", secret, session, until - Date.now());
  }
  return { secret, formToken, login: who.login, writable: who.writable };
}

/** For a change, GitHub is asked at that moment, as for a comment. */
export async function requireWriter(
  { var: { backing, viewer } }: RequestContext,
  { id, installation }: KnownRepository,
) {
  if (viewer.login === undefined) return;
  const signal = AbortSignal.timeout(30_000);
  if (await isWriter(await backing.github.repository({ installation, repo: id, signal }), viewer.login))
    return;
  throw new HttpError(403, "Nothing was done", "You can no longer write to this repository.");
}

export function setFlash({ var: { backing, viewer } }: RequestContext, note: Flash): Promise<void> {
  return backing.engine.vault.put("note", viewer.secret, note, FLASH_MS);
}

/** A page that only refreshes itself leaves the note for the next that is opened. */
export async function takeFlash(c: RequestContext): Promise<Flash | undefined> {
  if (isRefresh(c)) return undefined;
  return c.var.backing.engine.vault.take("note", c.var.viewer.secret, flashSchema);
}

export const isRefresh = (c: Context) => c.req.header("coppice-refresh") !== undefined;
