import { setTimeout as sleep } from "node:timers/promises";
import type { Octokit } from "@octokit/rest";
import type { ProbotOctokit } from "probot";
import { z } from "zod";
import type { ConfigFile } from "../config/reading.ts";
import { Paused, rateLimitOf, statusOf, throwIfRateLimited, unless } from "./errors.ts";
import { Fallbacks, type SharedMemos } from "./fallbacks.ts";
import { Installations } from "./installations.ts";
import { Kept } from "./kept.ts";
import { HEADERS, plainOctokit, REQUEST_TIMEOUT } from "./requests.ts";
import { Deliveries } from "./deliveries.ts";
import { persistently } from "./retry.ts";

/** A token lasts an hour. This leaves time for a long fetch or push. */
const TOKEN_LIFETIME = 45 * 60_000;
/** Stands for the App itself among the installations that the pacer knows. */
const AS_APP = 0;
const NAME_LIFETIME = 60_000;
/** `.` and `..` are no names, and in a URL they would lead to another route. */
const FULL_NAME = /^([\w-]{1,39})\/(?!\.\.?$)([\w.-]{1,100})$/;

export interface Pacer {
  reserve(installation: number, progress: boolean): Promise<{ granted: boolean; wait: number }>;
  pause(installation: number, time: number): Promise<void>;
  pausedFor(installation: number): Promise<number>;
}

/** Is told of each repository that is looked up. */
export interface Directory {
  note(seen: { id: number; installation: number; name: string }): Promise<void>;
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

interface Sibling {
  id: number;
  token: string;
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
  /** A token that only reads another repository of the installation. A public repository gets none, since its logs are public. */
  sibling(this: void, fullName: string): Promise<Sibling | undefined>;
  /** As it was up to a minute ago, or with `now`, as GitHub says. */
  defaultBranch(options?: { now: true }): Promise<string>;
  /** The config files of its owner's `.github` repository. */
  fallback(): Promise<ConfigFile[]>;
}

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
  private readonly tokens = new Kept<string>(TOKEN_LIFETIME);
  private readonly repositories = new Kept<z.output<typeof repositorySchema>>(NAME_LIFETIME);
  private readonly siblings = new Kept<Sibling | undefined>(NAME_LIFETIME);
  private readonly apps = new Kept<Repository["app"] & { page: string }>(TOKEN_LIFETIME);
  private readonly fallbacks: Fallbacks;

  constructor(
    private readonly asApp: ProbotOctokit,
    private readonly apiUrl: string,
    private readonly pacer: Pacer,
    memos: SharedMemos,
    private readonly directory: Directory,
    private readonly onReply: (status: number | undefined) => void = () => {},
  ) {
    this.deliveries = new Deliveries(asApp);
    this.guardAppRequests();
    this.installations = new Installations(asApp, apiUrl);
    this.fallbacks = new Fallbacks(this, memos);
  }

  app(): Promise<Repository["app"] & { page: string }> {
    return this.apps.get("app", async () => {
      const { data } = await this.asApp.request("GET /app");
      const {
        id,
        slug,
        html_url: page,
      } = z.object({ id: z.number(), slug: z.string(), html_url: z.string() }).parse(data);
      return { id, login: `${slug}[bot]`, page };
    });
  }

  async repositoriesOf(installation: number) {
    await this.unlessPaused(installation);
    return this.paced(installation, () => this.installations.repositoriesOf(installation));
  }

  /** Where this App is installed on the repository that now has this `owner/name`. */
  async find(fullName: string): Promise<{ installation: number; repo: number } | undefined> {
    const [, owner, repo] = FULL_NAME.exec(fullName) ?? [];
    if (!owner || !repo) return undefined;
    const installed = await unless(
      [404],
      this.asApp.request("GET /repos/{owner}/{repo}/installation", { owner, repo }),
    );
    if (!installed || installed.data.suspended_at) return undefined;
    const installation = installed.data.id;
    // The App's own key cannot read a repository, but a narrowed token comes with the ids of those that it reaches.
    const minted = await unless(
      [404, 422],
      this.asApp.request("POST /app/installations/{installation_id}/access_tokens", {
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
    access.signal.throwIfAborted();
    const key = `${access.installation}/${access.repo}`;
    const token = async () => {
      access.signal.throwIfAborted();
      return this.tokens.get(key, () => this.mint(access));
    };
    const dropToken = () => this.tokens.forget(key);
    const octokit = this.octokitFor(access, token, dropToken);
    const lookUp = async () => {
      const { installation, repo: id } = access;
      const found = repositorySchema.parse((await octokit.request("GET /repositories/{id}", { id })).data);
      access.signal.throwIfAborted();
      await this.directory.note({ id, installation, name: found.full_name });
      return found;
    };

    let isPrivate: Promise<boolean> | undefined;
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
      // Asked anew, since the repository may just have been made public.
      sibling: async (fullName) =>
        (await (isPrivate ??= lookUp().then((now) => now.private)))
          ? this.sibling(access, fullName)
          : undefined,
      defaultBranch: async (options) => {
        if (options?.now) this.repositories.forget(key);
        return (await this.repositories.get(key, lookUp)).default_branch;
      },
      fallback: () => this.fallbacks.of(found.owner.login),
    };
  }

  private sibling({ installation }: Access, fullName: string): Promise<Sibling | undefined> {
    return this.siblings.get(`${installation}/${fullName}`, async () => {
      const found = await this.find(fullName);
      if (found?.installation !== installation) return undefined;
      const { data } = await this.asApp.request("POST /app/installations/{installation_id}/access_tokens", {
        installation_id: installation,
        repository_ids: [found.repo],
        permissions: { contents: "read" },
      });
      return { id: found.repo, token: data.token };
    });
  }

  private async mint({ installation, repo }: Access): Promise<string> {
    const { data } = await this.asApp.request("POST /app/installations/{installation_id}/access_tokens", {
      installation_id: installation,
      repository_ids: [repo],
    });
    return data.token;
  }

  /** All that the App asks in its own name is safe to repeat. */
  private guardAppRequests(): void {
    this.asApp.hook.wrap("request", (request, options) =>
      this.paced(AS_APP, () =>
        persistently(async () => {
          await this.unlessPaused(AS_APP);
          Object.assign(options.headers, HEADERS);
          options.request = { ...options.request, signal: AbortSignal.timeout(REQUEST_TIMEOUT) };
          return this.counted(request(options));
        }),
      ),
    );
  }

  /** A write is never repeated here: only its job knows how to find out whether the first one arrived. */
  private octokitFor(access: Access, token: () => Promise<string>, dropToken: () => void): Octokit {
    const octokit = plainOctokit(this.apiUrl);
    octokit.hook.wrap("request", async (request, options) => {
      const isGraphql = options.url.endsWith("/graphql");
      const query = isGraphql && String(options.query).trimStart().startsWith("query");
      const writes = options.method !== "GET" && !query && options.url !== "/markdown";
      const send = async () => {
        // The hooks inside this one are bound to `options` itself, so a copy would not reach the request.
        Object.assign(options.headers, HEADERS, { authorization: `token ${await token()}` });
        options.request = { ...options.request, signal: AbortSignal.timeout(REQUEST_TIMEOUT) };
        access.signal.throwIfAborted();
        const response = await this.counted(request(options));
        if (isGraphql) throwIfRateLimited(response);
        return response;
      };
      const renewing = () =>
        send().catch((error: unknown) => {
          if (statusOf(error) !== 401) throw error;
          dropToken();
          return send();
        });
      await this.waitForTurn(access, writes);
      return this.paced(access.installation, writes ? renewing : () => persistently(renewing));
    });
    return octokit;
  }

  /** A rate limit that one request meets holds back all processes. */
  private async paced<Reply>(installation: number, send: () => Promise<Reply>): Promise<Reply> {
    try {
      return await send();
    } catch (error) {
      const wait = rateLimitOf(error, Date.now());
      if (wait === undefined) throw error;
      await this.pacer.pause(installation, wait);
      throw new Paused(wait);
    }
  }

  private async unlessPaused(installation: number): Promise<void> {
    const paused = await this.pacer.pausedFor(installation);
    if (paused > 0) throw new Paused(paused);
  }

  private async counted<Reply extends { status: number }>(sent: Reply | Promise<Reply>): Promise<Reply> {
    try {
      const reply = await sent;
      this.onReply(reply.status);
      return reply;
    } catch (error) {
      this.onReply(statusOf(error));
      throw error;
    }
  }

  private async waitForTurn(
    { installation, signal, progress = false }: Access,
    writes: boolean,
  ): Promise<void> {
    await this.unlessPaused(installation);
    if (!writes) return;
    signal.throwIfAborted();
    const { granted, wait } = await this.pacer.reserve(installation, progress);
    if (!granted) throw new Paused(wait);
    if (wait > 0) await sleep(wait).then(() => this.unlessPaused(installation));
  }
}
