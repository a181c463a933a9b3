import type { ProbotOctokit } from "probot";
import { z } from "zod";
import { ignoreStatus } from "../errors.ts";
import { Fallbacks, type SharedCache } from "../config/fallbacks.ts";
import { Installations, type TokenScope } from "../app/installations.ts";
import type { Repository, Sibling } from "../repository.ts";
import { TtlCache } from "./ttl-cache.ts";
import { Deliveries } from "../app/deliveries.ts";
import { Token, withToken } from "./token.ts";
import type { RepoAccess, Transport } from "./transport.ts";

/** A token lasts an hour. This leaves time for a long fetch or push. */
const TOKEN_TTL_MS = 45 * 60_000;
const REPOSITORY_TTL_MS = 60_000;
/** `.` and `..` are not names, and in a URL they would lead to another route. */
const FULL_NAME = /^([\w-]{1,39})\/(?!\.\.?$)([\w.-]{1,100})$/;

const appSchema = z.object({ id: z.number(), slug: z.string(), html_url: z.string() });
const repositorySchema = z.object({
  name: z.string(),
  full_name: z.string(),
  owner: z.object({ login: z.string() }),
  clone_url: z.string(),
  default_branch: z.string(),
  private: z.boolean(),
});

export class GitHub {
  readonly installations: Installations;
  readonly deliveries: Deliveries;
  private readonly tokens = new TtlCache<Token>(TOKEN_TTL_MS);
  private readonly repositories = new TtlCache<z.output<typeof repositorySchema>>(REPOSITORY_TTL_MS);
  private readonly siblings = new TtlCache<Sibling | undefined>(REPOSITORY_TTL_MS);
  private readonly apps = new TtlCache<Repository["app"] & { page: string }>(TOKEN_TTL_MS);
  private readonly fallbacks: Fallbacks;

  constructor(
    private readonly asApp: ProbotOctokit,
    private readonly transport: Transport,
    cache: SharedCache,
    /** Is told of each repository that is looked up. */
    private readonly knownRepositories: {
      record(seen: { id: number; installation: number; name: string }): Promise<void>;
    },
  ) {
    this.deliveries = new Deliveries(asApp);
    transport.wrapAppClient(asApp);
    this.installations = new Installations(asApp, transport.apiUrl);
    this.fallbacks = new Fallbacks(async (fullName) => {
      const access = await this.find(fullName);
      // Many jobs share this one fetch, so none of them may abort it.
      return access && this.repository({ ...access, fullName, signal: new AbortController().signal });
    }, cache);
  }

  app() {
    return this.apps.get("app", async () => {
      const { id, slug, html_url } = appSchema.parse((await this.asApp.request("GET /app")).data);
      return { id, login: `${slug}[bot]`, page: html_url };
    });
  }

  async listRepositories(installation: number, options?: { isPoll: boolean }) {
    await this.transport.throwIfPaused({ installation });
    return this.transport.pauseOnRateLimit({ installation }, () =>
      this.installations.listRepositories(installation, options),
    );
  }

  /** The ids for an `owner/name`, if the App is installed there. */
  async find(fullName: string): Promise<{ installation: number; repo: number } | undefined> {
    const [, owner, repo] = FULL_NAME.exec(fullName) ?? [];
    if (!owner || !repo) return undefined;
    const installed = await ignoreStatus(
      [404],
      this.asApp.request("GET /repos/{owner}/{repo}/installation", { owner, repo }),
    );
    if (!installed || installed.data.suspended_at) return undefined;
    const installation = installed.data.id;
    // The App's key cannot read a repository, but the reply for a token lists its repositories' ids.
    const scope = { repositories: [repo], permissions: { metadata: "read" as const } };
    const created = await ignoreStatus([404, 422], this.installations.createToken(installation, scope));
    const found = created?.repositories?.find(
      ({ full_name }) => full_name.toLowerCase() === fullName.toLowerCase(),
    );
    return found && { installation, repo: Number(found.id) };
  }

  async repository(access: RepoAccess): Promise<Repository> {
    access.signal.throwIfAborted();
    const { installation, repo: id } = access;
    const key = `${installation}/${id}`;
    const source = (name: string, choose: () => Promise<TokenScope["permissions"]>) => ({
      get: async () => {
        access.signal.throwIfAborted();
        return this.tokens.get(name, async () => this.createToken(installation, id, await choose()));
      },
      drop: () => this.tokens.forget(name),
    });
    const tokens = source(key, async () => undefined);
    // Git runs as another process, so its token can do only what git needs. Naming a permission that is not held is an error.
    const gitTokens = source(`${key}/git`, async () => {
      const { contents = "read", workflows } = await this.fetchPermissions(installation);
      return { contents, workflows };
    });
    const octokit = this.transport.createRepoClient(access, tokens);
    const lookUp = async () => {
      const found = repositorySchema.parse((await octokit.request("GET /repositories/{id}", { id })).data);
      access.signal.throwIfAborted();
      await this.knownRepositories.record({ id, installation, name: found.full_name });
      return found;
    };

    let isPrivate: Promise<boolean> | undefined;
    let found = await this.repositories.get(key, lookUp);
    if (access.fullName !== undefined && access.fullName !== found.full_name) {
      this.repositories.forget(key);
      found = await this.repositories.get(key, lookUp);
    }
    return {
      id,
      octokit,
      repoParams: { owner: found.owner.login, repo: found.name },
      cloneUrl: found.clone_url,
      app: await this.app(),
      token: async (use) => (await (use === "api" ? tokens : gitTokens).get()).value,
      dropToken: () => [tokens, gitTokens].forEach(({ drop }) => drop()),
      withGitToken: (send) => withToken(gitTokens, (token) => token.insist(() => send(token.value))),
      // Not cached: the repository may just have been made public.
      sibling: async (fullName) =>
        (await (isPrivate ??= lookUp().then((now) => now.private)))
          ? this.sibling(installation, fullName)
          : undefined,
      fetchPermissions: () => this.fetchPermissions(installation),
      defaultBranch: async (options) => {
        if (options?.now) this.repositories.forget(key);
        return (await this.repositories.get(key, lookUp)).default_branch;
      },
      fetchFallbackConfig: () => this.fallbacks.get(found.owner.login),
    };
  }

  private sibling(installation: number, fullName: string): Promise<Sibling | undefined> {
    return this.siblings.get(`${installation}/${fullName}`, async () => {
      const found = await this.find(fullName);
      if (found?.installation !== installation) return undefined;
      const token = await this.createToken(installation, found.repo, { contents: "read" });
      return { id: found.repo, withToken: (send) => token.insist(() => send(token.value)) };
    });
  }

  private async fetchPermissions(installation: number) {
    const route = "GET /app/installations/{installation_id}";
    return (await this.asApp.request(route, { installation_id: installation })).data.permissions;
  }

  private async createToken(installation: number, repo: number, permissions: TokenScope["permissions"]) {
    const scope = { repository_ids: [repo], permissions };
    const created = await this.installations.createToken(installation, scope);
    return new Token(created.token, created.permissions);
  }
}
