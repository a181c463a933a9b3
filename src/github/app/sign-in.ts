import { createHash } from "node:crypto";
import { z } from "zod";
import { toWebsiteUrl } from "../client/hosts.ts";
import { fetchAllPages } from "./installations.ts";
import { createOctokit, REQUEST_TIMEOUT_MS } from "../client/requests.ts";
import { Token } from "../client/token.ts";

/** GitHub answers a refusal with 200 too. */
const grantSchema = z.union([
  z.object({ access_token: z.string() }),
  z.object({ error: z.string(), error_description: z.string().optional() }),
]);

interface SignInAttempt {
  state: string;
  /** The code verifier of PKCE. */
  verifier: string;
  redirect: string;
}

/** Signs people in through the App, by GitHub's web flow. */
export class SignIn {
  constructor(
    private readonly apiUrl: string,
    private readonly client: { id: string; secret: string },
  ) {}

  buildAuthorizeUrl({ state, verifier, redirect }: SignInAttempt): string {
    const query = new URLSearchParams({
      client_id: this.client.id,
      redirect_uri: redirect,
      state,
      code_challenge: createHash("sha256").update(verifier).digest("base64url"),
      code_challenge_method: "S256",
    });
    return `${toWebsiteUrl(this.apiUrl)}/login/oauth/authorize?${query.toString()}`;
  }

  async finish(
    code: string,
    attempt: SignInAttempt,
  ): Promise<{ login: string; token: string } | { refusal: string }> {
    const reply = await fetch(`${toWebsiteUrl(this.apiUrl)}/login/oauth/access_token`, {
      method: "POST",
      headers: { accept: "application/json" },
      body: new URLSearchParams({
        client_id: this.client.id,
        client_secret: this.client.secret,
        code,
        code_verifier: attempt.verifier,
        redirect_uri: attempt.redirect,
      }),
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    });
    if (!reply.ok) return { refusal: `status ${reply.status}` };
    const grant = grantSchema.parse(await reply.json());
    if ("error" in grant) return { refusal: grant.error_description ?? grant.error };
    const token = grant.access_token;
    const { users } = createOctokit(this.apiUrl, token).rest;
    const { data } = await new Token(token).prove(() => users.getAuthenticated());
    return { login: data.login, token };
  }

  /** The ids of the repositories that have the App, and that the token's person can write to. */
  async listWritableRepositories(token: string): Promise<number[]> {
    const { apps } = createOctokit(this.apiUrl, token).rest;
    const installations = await fetchAllPages(
      async (page) => (await apps.listInstallationsForAuthenticatedUser(page)).data.installations,
    );
    const ids: number[] = [];
    for (const { id, suspended_at } of installations) {
      if (suspended_at) continue;
      const repositories = await fetchAllPages(async (page) => {
        const request = { ...page, installation_id: Number(id) };
        return (await apps.listInstallationReposForAuthenticatedUser(request)).data.repositories;
      });
      ids.push(...repositories.filter(({ permissions }) => permissions?.push).map((one) => Number(one.id)));
    }
    return ids;
  }
}
