import { setTimeout as sleep } from "node:timers/promises";
import type { Octokit } from "@octokit/rest";
import type { ProbotOctokit } from "probot";
import {
  RetryLaterError,
  getRateLimitWait,
  getHttpStatus,
  isRefusal,
  isUnknownRef,
  throwIfRateLimited,
} from "../errors.ts";
import { createOctokit, prepareRequest } from "./requests.ts";
import { isTransient, withRetry } from "./retry.ts";
import { type Token, type TokenSource, withToken } from "./token.ts";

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

  /** A write is repeated here only if GitHub refused it. Otherwise, only its job can find out whether it arrived. */
  createRepoClient(access: RepoAccess, tokens: TokenSource): Octokit {
    const octokit = createOctokit(this.apiUrl);
    const prove = ({ value }: Token) => {
      access.signal.throwIfAborted();
      const plain = createOctokit(this.apiUrl, value);
      return this.countReply(plain.request("GET /repositories/{id}", { id: access.repo }));
    };
    octokit.hook.wrap("request", async (request, options) => {
      const isGraphql = options.url.endsWith("/graphql");
      const query = isGraphql && String(options.query).trimStart().startsWith("query");
      const writes = options.method !== "GET" && !query && options.url !== "/markdown";
      const send = async ({ value }: Token) => {
        // The hooks inside this one are bound to `options` itself, so a copy would not reach the request.
        options.headers.authorization = `token ${value}`;
        access.signal.throwIfAborted();
        const response = await this.countReply(request(options));
        if (isGraphql) throwIfRateLimited(response);
        return response;
      };
      // GraphQL refuses with status 200. A mutation that is refused in part may have had its effect.
      const isRefused = (reply: { data: unknown }) => query && isRefusal(reply.data);
      const attempt = () =>
        withToken(tokens, (token) =>
          token.ask(
            () => send(token),
            () => prove(token),
            isRefused,
          ),
        );
      const shouldRetry = (error: unknown) => isUnknownRef(error) || (!writes && isTransient(error));
      await this.waitForTurn(access, writes);
      return this.pauseOnRateLimit(access.installation, () => withRetry(attempt, shouldRetry));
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
