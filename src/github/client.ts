import { setTimeout as sleep } from "node:timers/promises";
import { Octokit } from "@octokit/rest";
import type { ProbotOctokit } from "probot";
import { z } from "zod";
import type { ConfigFile } from "../config/reading.ts";
import { Paused, rateLimitOf, statusOf, unless } from "./errors.ts";
import { Fallbacks, type SharedMemos } from "./fallbacks.ts";
import { Kept } from "./kept.ts";

/** Later versions drop fields, so the version is pinned. */
const HEADERS = { "x-github-api-version": "2022-11-28" };
const REQUEST_TIMEOUT = 30_000;
/** A token lasts an hour. This leaves time for a long fetch or push. */
const TOKEN_LIFETIME = 45 * 60_000;
const NAME_LIFETIME = 60_000;
/** `.` and `..` are no names, and in a URL they would lead to another route. */
const FULL_NAME = /^([\w-]{1,39})\/(?!\.\.?$)([\w.-]{1,100})$/;
const silent = () => {};

export interface Pacer {
  reserve(installation: number, progress: boolean): Promise<{ granted: boolean; wait: number }>;
  pause(installation: number, time: number): Promise<void>;
  pausedFor(installation: number): Promise<number>;
}

export interface Access {
  installation: number;
  repo: number;
  /** Once it aborts, no request starts. */
  signal: AbortSignal;
  /** Whether writes count against the share of the quota that progress gets. */
  progress?: boolean;
  /** The `owner/name` that a webhook gave. If it is news, the repository is looked up again. */
  fullName?: string;
}

/** One repository, with a token that reaches no other. */
export interface Repository {
  id: number;
  octokit: Octokit;
  at: { owner: string; repo: string };
  cloneUrl: string;
  app: { id: number; login: string };
  token(this: void): Promise<string>;
  dropToken(this: void): void;
  /** Always asks GitHub. */
  defaultBranch(): Promise<string>;
  /** The config files of its owner's `.github` repository. */
  fallback(): Promise<ConfigFile[]>;
}

const repositorySchema = z.object({
  name: z.string(),
  full_name: z.string(),
  owner: z.object({ login: z.string() }),
  clone_url: z.string(),
  default_branch: z.string(),
});

export class GitHub {
  private readonly tokens = new Kept<string>(TOKEN_LIFETIME);
  private readonly repositories = new Kept<z.output<typeof repositorySchema>>(NAME_LIFETIME);
  private readonly apps = new Kept<Repository["app"]>(TOKEN_LIFETIME);
  private readonly fallbacks: Fallbacks;

  constructor(
    private readonly asApp: ProbotOctokit,
    private readonly apiUrl: string,
    private readonly pacer: Pacer,
    memos: SharedMemos,
  ) {
    this.fallbacks = new Fallbacks(this, memos);
  }

  app(): Promise<Repository["app"]> {
    return this.apps.get("app", async () => {
      const { data } = await this.asApp.request("GET /app", appOptions());
      const { id, slug } = z.object({ id: z.number(), slug: z.string() }).parse(data);
      return { id, login: `${slug}[bot]` };
    });
  }

  /** Where this App is installed on the repository that now has this `owner/name`. */
  async find(fullName: string): Promise<{ installation: number; repo: number } | undefined> {
    const [, owner, repo] = FULL_NAME.exec(fullName) ?? [];
    if (!owner || !repo) return undefined;
    const installed = await unless(
      [404],
      this.asApp.request("GET /repos/{owner}/{repo}/installation", { ...appOptions(), owner, repo }),
    );
    if (!installed || installed.data.suspended_at) return undefined;
    const installation = installed.data.id;
    // The App's own key cannot read a repository, but a narrowed token comes with the ids of those that it reaches.
    const minted = await unless(
      [404, 422],
      this.asApp.request("POST /app/installations/{installation_id}/access_tokens", {
        ...appOptions(),
        installation_id: installation,
        repositories: [repo],
        permissions: { metadata: "read" },
      }),
    );
    const found = minted?.data.repositories?.find(
      ({ full_name }) => full_name.toLowerCase() === fullName.toLowerCase(),
    );
    return found && { installation, repo: Number(found.id) };
  }

  async repository(access: Access): Promise<Repository> {
    const key = `${access.installation}/${access.repo}`;
    const token = () => this.tokens.get(key, () => this.mint(access));
    const dropToken = () => this.tokens.forget(key);
    const octokit = this.octokitFor(access, token, dropToken);
    const lookUp = async () =>
      repositorySchema.parse((await octokit.request("GET /repositories/{id}", { id: access.repo })).data);

    let found = await this.repositories.get(key, lookUp);
    if (access.fullName !== undefined && access.fullName !== found.full_name) {
      this.repositories.forget(key);
      found = await this.repositories.get(key, lookUp);
    }
    return {
      id: access.repo,
      octokit,
      at: { owner: found.owner.login, repo: found.name },
      cloneUrl: found.clone_url,
      app: await this.app(),
      token,
      dropToken,
      defaultBranch: async () => (await lookUp()).default_branch,
      fallback: () => this.fallbacks.of(found.owner.login),
    };
  }

  private async mint({ installation, repo }: Access): Promise<string> {
    const { data } = await this.asApp.request("POST /app/installations/{installation_id}/access_tokens", {
      ...appOptions(),
      installation_id: installation,
      repository_ids: [repo],
    });
    return data.token;
  }

  /** A write is never repeated here: only its job knows how to find out whether the first one arrived. */
  private octokitFor(access: Access, token: () => Promise<string>, dropToken: () => void): Octokit {
    const log = { debug: silent, info: silent, warn: silent, error: silent };
    const octokit = new Octokit({ baseUrl: this.apiUrl, userAgent: "coppice", log });
    octokit.hook.wrap("request", async (request, options) => {
      const query = options.url.endsWith("/graphql") && String(options.query).trimStart().startsWith("query");
      await this.waitForTurn(access, options.method !== "GET" && !query && options.url !== "/markdown");
      for (let renewed = false; ; renewed = true) {
        try {
          // The hooks inside this one are bound to `options` itself, so a copy would not reach the request.
          Object.assign(options.headers, HEADERS, { authorization: `token ${await token()}` });
          options.request = { ...options.request, signal: AbortSignal.timeout(REQUEST_TIMEOUT) };
          access.signal.throwIfAborted();
          return await request(options);
        } catch (error) {
          const wait = rateLimitOf(error, Date.now());
          if (wait !== undefined) {
            await this.pacer.pause(access.installation, wait);
            throw new Paused(wait);
          }
          if (statusOf(error) !== 401 || renewed) throw error;
          dropToken();
        }
      }
    });
    return octokit;
  }

  private async waitForTurn({ installation, progress = false }: Access, writes: boolean): Promise<void> {
    const paused = await this.pacer.pausedFor(installation);
    if (paused > 0) throw new Paused(paused);
    if (!writes) return;
    const { granted, wait } = await this.pacer.reserve(installation, progress);
    if (!granted) throw new Paused(wait);
    if (wait > 0) await sleep(wait);
  }
}

function appOptions() {
  return { headers: HEADERS, request: { signal: AbortSignal.timeout(REQUEST_TIMEOUT) } };
}
