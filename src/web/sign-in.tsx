import { Hono } from "hono";
import { getCookie } from "hono/cookie";
import { z } from "zod";
import { newSecret } from "../engine/records/vault.ts";
import type { SignIn } from "../github/app/sign-in.ts";
import type { DashboardEnv, RequestContext } from "./context.ts";
import { setPrivateCookie, isSameOrigin, getOrigin } from "./base-app.ts";
import { CALLBACK_PATH, LINK_MINUTES, pathSchema } from "./links.ts";
import { Alert, linkPage, publicPage } from "./parts/layout.tsx";
import { endSession, readSession, startSession, type UnconfirmedError } from "./sessions.ts";

/** Each attempt has a cookie of its own, named for its `state`, so that several tabs can sign in at once. */
const COOKIE_PREFIX = "coppice-sign-in-";
/** For all of those cookies. A request with too many is refused whole. */
const MAX_COOKIES_LENGTH = 4000;
const ATTEMPT_LIFETIME_MS = 10 * 60_000;
const LINK_GONE = `That link was used already, or is older than ${LINK_MINUTES} minutes.`;

/** The verifier and the next path. A cookie holds them, so a stranger who starts to sign in stores nothing here. */
const attemptSchema = z.tuple([z.string(), pathSchema]);

export function signInPage(c: RequestContext, status: 200 | 401 | 403 | 502, problem?: string, goal = "/") {
  const { signIn, publicUrl = "" } = c.env;
  const { pathname, search } = new URL(c.req.url);
  const next = status === 401 && c.req.method === "GET" ? pathname + search : goal;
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

export const unconfirmedPage = (c: RequestContext, { message, formToken }: UnconfirmedError) =>
  publicPage(
    c,
    "GitHub does not answer",
    <>
      <p role="alert">{message}</p>
      <form method="post" action="/sign-out">
        <input type="hidden" name="token" value={formToken} />
        <button>Sign out</button>
      </form>
    </>,
    502,
  );

/** Browsers send the oldest cookie first. */
function dropOldAttempts(c: RequestContext): void {
  let length = 0;
  for (const [name, value] of Object.entries(getCookie(c)).toReversed()) {
    if (!name.startsWith(COOKIE_PREFIX)) continue;
    length += name.length + encodeURIComponent(value).length;
    if (length > MAX_COOKIES_LENGTH) setPrivateCookie(c, name, "", 0, c.env.publicUrl);
  }
}

/** The link may have been used in another tab. */
async function answerUsedLink(c: RequestContext) {
  const session = await readSession(c, c.env.engine.vault);
  return session && !session.person ? c.redirect("/", 303) : signInPage(c, 403, LINK_GONE);
}

async function fetchPerson(signIn: SignIn, ...grant: Parameters<SignIn["finish"]>) {
  const person = await signIn.finish(...grant);
  if ("refusal" in person) return person;
  return { ...person, writable: await signIn.listWritableRepositories(person.token), checkedAt: Date.now() };
}

const getCallbackUrl = (c: RequestContext) => (c.env.publicUrl ?? getOrigin(c)) + CALLBACK_PATH;

export const signInRoutes = new Hono<DashboardEnv>()
  .get("/sign-in", (c) => signInPage(c, 200))
  .get("/sign-in/link", async (c) => {
    if (!(await c.env.engine.vault.get("link", c.req.query("token") ?? "", z.literal(true))))
      return answerUsedLink(c);
    const text = "This link signs one browser in as the operator, who sees everything. It works once.";
    return linkPage(c, { title: "Sign in", text, button: "Sign in as the operator" });
  })
  .post("/sign-in/link", async (c) => {
    const { engine, publicUrl } = c.env;
    if (!isSameOrigin(c)) return signInPage(c, 403, "That came from another site. Open the link itself.");
    if (!(await engine.vault.take("link", c.req.query("token") ?? "", z.literal(true))))
      return answerUsedLink(c);
    await startSession(c, { vault: engine.vault, publicUrl });
    return c.redirect("/", 303);
  })
  .get("/sign-in/github", (c) => {
    const { signIn, publicUrl } = c.env;
    if (!signIn) return signInPage(c, 403);
    const [state, verifier] = [newSecret(), newSecret()];
    const attempt = [verifier, pathSchema.parse(c.req.query("next"))].join(" ");
    dropOldAttempts(c);
    setPrivateCookie(c, COOKIE_PREFIX + state, attempt, ATTEMPT_LIFETIME_MS, publicUrl);
    return c.redirect(signIn.buildAuthorizeUrl({ state, verifier, redirect: getCallbackUrl(c) }));
  })
  .get(CALLBACK_PATH, async (c) => {
    const { engine, signIn, publicUrl } = c.env;
    const { code, state = "" } = c.req.query();
    const attempt = attemptSchema.safeParse(getCookie(c)[COOKIE_PREFIX + state]?.split(" ")).data;
    if (!signIn || !attempt) {
      // As after the Back button, or in a tab that waited at GitHub while another signed in.
      if (await readSession(c, engine.vault)) return c.redirect("/");
      return signInPage(c, 403, "This sign-in did not start in this browser, or took too long. Try again.");
    }
    setPrivateCookie(c, COOKIE_PREFIX + state, "", 0, publicUrl);
    const [verifier, next] = attempt;
    const refuse = (problem: string) => signInPage(c, 403, problem, next);
    if (!code) return refuse("You were not signed in, since the App was not authorised on GitHub.");

    const person = await fetchPerson(signIn, code, { state, verifier, redirect: getCallbackUrl(c) }).catch(
      (error: unknown) => c.env.log.warn({ err: error }, "GitHub did not answer a sign-in"),
    );
    if (!person)
      return signInPage(
        c,
        502,
        "You were not signed in, since GitHub does not answer. Try again in a moment.",
        next,
      );
    if ("refusal" in person) return refuse(`GitHub refused the sign-in (${person.refusal}).`);
    if (person.writable.length === 0)
      return refuse(
        `${person.login} cannot write to any repository that this Coppice serves. Ask a maintainer for write access.`,
      );
    await startSession(c, { vault: engine.vault, publicUrl }, person);
    return c.redirect(next);
  })
  .post("/sign-out", async (c) => {
    await endSession(c);
    return c.redirect("/sign-in", 303);
  });
