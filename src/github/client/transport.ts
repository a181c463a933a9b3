import { setTimeout as sleep } from "node:timers/promises";
import type { Octokit } from "@octokit/rest";
import type { ProbotOctokit } from "probot";
import { RetryLaterError, getRateLimitWait, getHttpStatus, throwIfRateLimited } from "../errors.ts";
import { createOctokit, prepareRequest } from "./requests.ts";
import { withRetry, withTokenRefresh } from "./retry.ts";

/** The rate limiter's id for requests that the App makes as itself. */
const AS_APP = 0;

interface RateLimiter {
  reserve(installation: number, lowPriority: boolean): Promise<{ granted: boolean; wait: number }>;
  pause(installation: number, time: number): Promise<void>;
  pausedFor(installation: number): Promise<number>;
}

export interface RepoAccess {
  installation: number;
  repo: number;
  /** Once it aborts, no request starts. */
  signal: AbortSignal;
  /** Its writes, such as progress updates, may use only a share of the quota. */
  lowPriority?: boolean;
  /** The `owner/name` in a webhook. If it differs from the cached name, the repository is looked up again. */
  fullName?: string;
}

/** Rate-limits requests, stops them when their job loses its lease, and retries those that are safe to repeat. */
export class Transport {
  constructor(
    readonly apiUrl: string,
    private readonly limiter: RateLimiter,
    private readonly onReply: (status: number | undefined) => void = () => {},
  ) {}

  /** Every request that the App makes as itself is safe to repeat. */
  wrapAppClient(asApp: ProbotOctokit): void {
    asApp.hook.wrap("request", (request, options) =>
      this.pauseOnRateLimit(AS_APP, () =>
        withRetry(async () => {
          await this.throwIfPaused(AS_APP);
          prepareRequest(options);
          return this.countReply(request(options));
        }),
      ),
    );
  }

  /** A write is never repeated here: only its job knows how to find out whether the first one arrived. */
  createRepoClient(access: RepoAccess, token: () => Promise<string>, dropToken: () => void): Octokit {
    const octokit = createOctokit(this.apiUrl);
    octokit.hook.wrap("request", async (request, options) => {
      const isGraphql = options.url.endsWith("/graphql");
      const query = isGraphql && String(options.query).trimStart().startsWith("query");
      const writes = options.method !== "GET" && !query && options.url !== "/markdown";
      const send = async () => {
        // The hooks inside this one are bound to `options` itself, so a copy would not reach the request.
        options.headers.authorization = `token ${await token()}`;
        access.signal.throwIfAborted();
        const response = await this.countReply(request(options));
        if (isGraphql) throwIfRateLimited(response);
        return response;
      };
      const attempt = withTokenRefresh(send, dropToken);
      await this.waitForTurn(access, writes);
      return this.pauseOnRateLimit(access.installation, writes ? attempt : () => withRetry(attempt));
    });
    return octokit;
  }

  /** A rate limit that one request hits pauses all processes. */
  async pauseOnRateLimit<Reply>(installation: number, send: () => Promise<Reply>): Promise<Reply> {
    try {
      return await send();
    } catch (error) {
      const wait = getRateLimitWait(error);
      if (wait === undefined) throw error;
      await this.limiter.pause(installation, wait);
      throw new RetryLaterError(wait);
    }
  }

  async throwIfPaused(installation: number): Promise<void> {
    const paused = await this.limiter.pausedFor(installation);
    if (paused > 0) throw new RetryLaterError(paused);
  }

  private async countReply<Reply extends { status: number }>(sent: Reply | Promise<Reply>): Promise<Reply> {
    try {
      const reply = await sent;
      this.onReply(reply.status);
      return reply;
    } catch (error) {
      this.onReply(getHttpStatus(error));
      throw error;
    }
  }

  private async waitForTurn({ installation, signal, lowPriority = false }: RepoAccess, writes: boolean) {
    await this.throwIfPaused(installation);
    if (!writes) return;
    signal.throwIfAborted();
    const { granted, wait } = await this.limiter.reserve(installation, lowPriority);
    if (!granted) throw new RetryLaterError(wait);
    if (wait > 0) await sleep(wait).then(() => this.throwIfPaused(installation));
  }
}
