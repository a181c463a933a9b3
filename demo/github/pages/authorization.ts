import { createHash } from "node:crypto";
import { Hono } from "hono";
import { html } from "hono/html";
import { issueSignInTokens } from "../rules/credentials.ts";
import type { GitHubState } from "../state/state.ts";
import { redirectTo, notFound, renderPage, requireUser, type Pages } from "./page.ts";

const descriptions = {
  access_denied: "The person did not authorize the App.",
  bad_refresh_token: "The refresh token is wrong, used or expired.",
  bad_verification_code: "The code is wrong, used or expired.",
  incorrect_client_credentials: "The client_id or the client_secret is wrong.",
  invalid_grant: "The code_verifier does not match the code_challenge.",
  invalid_request: "PKCE needs a code_challenge of 43 characters and the code_challenge_method S256.",
  redirect_uri_mismatch: "The redirect_uri is not the callback URL that the code was sent to.",
};

const failure = (error: keyof typeof descriptions) => ({ error, error_description: descriptions[error] });

export const authorization = new Hono<Pages>();

authorization.on(["GET", "POST"], "/login/oauth/authorize", (c) => {
  const { github, fields } = c.env;
  const { app } = github;
  const user = requireUser(c);
  const query = c.req.query();
  const { state, code_challenge: challenge, code_challenge_method: method } = query;
  if (!github.registered || query.client_id !== app.clientId)
    return notFound(c, "No App has this client_id.");
  // GitHub documents a free choice of loopback port for OAuth apps only. A GitHub App's address must match exactly.
  const redirectUri = query.redirect_uri ?? app.callbackUrls[0];
  if (!redirectUri || !app.callbackUrls.includes(redirectUri)) {
    return renderPage(
      c,
      "Wrong redirect_uri",
      html`<p>It is not one of the callback URLs of this App.</p>`,
      422,
    );
  }
  if ((challenge ?? method) !== undefined && (method !== "S256" || challenge?.length !== 43)) {
    return redirectTo(c, redirectUri, { ...failure("invalid_request"), state });
  }
  if (c.req.method === "GET") {
    const form = html`<form method="post">
      <button name="authorize" value="0">Cancel</button>
      <button name="authorize" value="1">Authorize</button>
    </form>`;
    return renderPage(c, `${app.name} asks to act as ${user.login}`, form);
  }
  if (fields.authorize !== "1") return redirectTo(c, redirectUri, { ...failure("access_denied"), state });
  const code = github.flows.authorizations.issue({ user, redirectUri, challenge });
  return redirectTo(c, redirectUri, { code, state });
});

function exchange(github: GitHubState, fields: Record<string, string>) {
  const { app, flows } = github;
  if (!github.registered || fields.client_id !== app.clientId || fields.client_secret !== app.clientSecret) {
    return failure("incorrect_client_credentials");
  }
  if (fields.grant_type === "refresh_token") {
    const user = flows.refreshTokens.redeem(fields.refresh_token);
    return user ? issueSignInTokens(github, user) : failure("bad_refresh_token");
  }
  const granted = flows.authorizations.redeem(fields.code);
  if (!granted) return failure("bad_verification_code");
  if (fields.redirect_uri && fields.redirect_uri !== granted.redirectUri)
    return failure("redirect_uri_mismatch");
  const proof = createHash("sha256")
    .update(fields.code_verifier ?? "")
    .digest("base64url");
  if (granted.challenge && granted.challenge !== proof) return failure("invalid_grant");
  return issueSignInTokens(github, granted.user);
}

// A failure is still a 200.
authorization.post("/login/oauth/access_token", (c) => {
  const reply = exchange(c.env.github, { ...c.req.query(), ...c.env.fields });
  if (c.req.header("Accept")?.includes("application/json")) return c.json(reply);
  const form = new URLSearchParams();
  for (const [name, value] of Object.entries(reply)) form.set(name, String(value));
  return c.body(form.toString(), 200, { "Content-Type": "application/x-www-form-urlencoded" });
});
