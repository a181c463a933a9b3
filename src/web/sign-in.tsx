import { Hono } from "hono";
import { getCookie } from "hono/cookie";
import { z } from "zod";
import { newSecret } from "../engine/records/vault.ts";
import type { DashboardEnv, RequestContext } from "./context.ts";
import { setPrivateCookie, isSameOrigin, matchesSecret, getOrigin } from "./base-app.ts";
import { CALLBACK_PATH, LINK_MINUTES, pathSchema } from "./links.ts";
import { Alert, linkPage, publicPage } from "./parts/layout.tsx";
import { startSession } from "./sessions.ts";

const COOKIE = "coppice-sign-in";
const ATTEMPT_LIFETIME_MS = 10 * 60_000;
const LINK_GONE = `That link was used already, or is older than ${LINK_MINUTES} minutes.`;

/**
 * The state, the verifier and the next path. A cookie holds them, so a stranger who starts to sign in stores nothing
 * here.
 */
const attemptSchema = z.tuple([z.string(), z.string(), pathSchema]);

export function signInPage(c: RequestContext, status: 200 | 401 | 403, problem?: string) {
  const { signIn, publicUrl = "" } = c.env;
  const { pathname, search } = new URL(c.req.url);
  const next = status === 401 && c.req.method === "GET" ? pathname + search : "/";
  return publicPage(
    c,
    "Sign in",
    <>
      {problem && <Alert>{problem}</Alert>}
      {signIn && (
        <>
          <p>
            You will see the repositories that you can write to. GitHub lets in only the App's owner, or the
            members of the organisation that owns it.
          </p>
          <p>
            <a class="button primary" href={`${publicUrl}/sign-in/github?next=${encodeURIComponent(next)}`}>
              Sign in with GitHub
            </a>
          </p>
        </>
      )}
      <p class="quiet">
        The operator runs <code>coppice dashboard</code> for a link that shows everything.
        {!signIn && (
          <>
            {" "}
            Signing in with GitHub needs <code>GITHUB_CLIENT_ID</code> and <code>GITHUB_CLIENT_SECRET</code>.
          </>
        )}
      </p>
    </>,
    status,
  );
}

const getCallbackUrl = (c: RequestContext) => (c.env.publicUrl ?? getOrigin(c)) + CALLBACK_PATH;

export const signInRoutes = new Hono<DashboardEnv>()
  .get("/sign-in", (c) => signInPage(c, 200))
  .get("/sign-in/link", async (c) => {
    if (!(await c.env.engine.vault.get("link", c.req.query("token") ?? "", z.literal(true))))
      return signInPage(c, 403, LINK_GONE);
    const text = "This link signs one browser in as the operator, who sees everything. It works once.";
    return linkPage(c, { title: "Sign in", text, button: "Sign in as the operator" });
  })
  .post("/sign-in/link", async (c) => {
    const { engine, publicUrl } = c.env;
    if (!isSameOrigin(c)) return signInPage(c, 403, "That came from another site. Open the link itself.");
    if (!(await engine.vault.take("link", c.req.query("token") ?? "", z.literal(true))))
      return signInPage(c, 403, LINK_GONE);
    await startSession(c, { vault: engine.vault, publicUrl });
    return c.redirect("/", 303);
  })
  .get("/sign-in/github", (c) => {
    const { signIn, publicUrl } = c.env;
    if (!signIn) return signInPage(c, 403);
    const [state, verifier] = [newSecret(), newSecret()];
    const attempt = [state, verifier, pathSchema.parse(c.req.query("next"))].join(" ");
    setPrivateCookie(c, COOKIE, attempt, ATTEMPT_LIFETIME_MS, publicUrl);
    return c.redirect(signIn.buildAuthorizeUrl({ state, verifier, redirect: getCallbackUrl(c) }));
  })
  .get(CALLBACK_PATH, async (c) => {
    const { engine, signIn, publicUrl } = c.env;
    const attempt = attemptSchema.safeParse(getCookie(c, COOKIE)?.split(" ")).data;
    const { code, state } = c.req.query();
    if (!signIn || !attempt || !matchesSecret(state, attempt[0]))
      return signInPage(c, 403, "This sign-in did not start in this browser, or took too long. Try again.");
    setPrivateCookie(c, COOKIE, "", 0, publicUrl);
    if (!code)
      return signInPage(c, 403, "You were not signed in, since the App was not authorised on GitHub.");

    const [, verifier, next] = attempt;
    const person = await signIn.finish(code, { state: attempt[0], verifier, redirect: getCallbackUrl(c) });
    if ("refusal" in person) return signInPage(c, 403, `GitHub refused the sign-in (${person.refusal}).`);
    const writable = await signIn.listWritableRepositories(person.token);
    if (writable.length === 0)
      return signInPage(
        c,
        403,
        `${person.login} cannot write to any repository that this Coppice serves. Ask a maintainer for write access.`,
      );
    await startSession(c, { vault: engine.vault, publicUrl }, { ...person, writable, checkedAt: Date.now() });
    return c.redirect(next);
  });
