import { setTimeout as sleep } from "node:timers/promises";
import type { Octokit } from "@octokit/rest";
import type { ProbotOctokit } from "probot";
import {
  RetryLaterError,
  getRateLimit,
  type RateLimit,
  getHttpStatus,
  isRefusal,
  isUnknownRef,
  throwIfRateLimited,
} from "../errors.ts";
import { createOctokit, prepareRequest } from "./requests.ts";
import { isTransient, withRetry } from "./retry.ts";
import { type Token, type TokenSource, withToken } from "./token.ts";

/** The rate limiter's id for requests that the App makes as itself. */
const AS_APP = { installation: 0 };

/** After a pause by GitHub, jobs that are not urgent come back spread over at most this time. */
const MAX_SPREAD_MS = 60_000;

/** Merges and replies to people are `urgent`: they go first, and have a reserve. `progress` gets what can be spared. */
export type WritePriority = "urgent" | "normal" | "progress";

interface RateLimiter {
  reserve(
    installation: number,
    priority: WritePriority,
    owner?: string,
  ): Promise<{ granted: boolean; wait: number }>;
  pause(installation: number, limit: RateLimit): Promise<number>;
  pausedFor(installation: number): Promise<number>;
}

export interface RepoAccess {
  installation: number;
  repo: number;
  /** Once it aborts, no request starts. */
  signal: AbortSignal;
  priority?: WritePriority;
  /** The id of the job's effect. Its writes use what it has set aside. */
  owner?: string;
  /** The `owner/name` in a webhook. If it differs from the cached name, the repository is looked up again. */
  fullName?: string;
}

type Caller = Pick<RepoAccess, "installation" | "priority">;

/** Webhooks, which name no priority, and urgent jobs come back first. */
function comeBackAfter(pause: number, { priority = "urgent" }: Caller) {
  const spread = priority === "urgent" ? 0 : Math.random() * Math.min(pause, MAX_SPREAD_MS);
  return new RetryLaterError(pause + spread);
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
      return this.pauseOnRateLimit(access, () => withRetry(attempt, shouldRetry));
    });
    return octokit;
  }

  /** A rate limit that one request hits pauses all processes. */
  async pauseOnRateLimit<Reply>(caller: Caller, send: () => Promise<Reply>): Promise<Reply> {
    try {
      return await send();
    } catch (error) {
      const limit = getRateLimit(error);
      throw limit ? comeBackAfter(await this.limiter.pause(caller.installation, limit), caller) : error;
    }
  }

  async throwIfPaused(caller: Caller): Promise<void> {
    const paused = await this.limiter.pausedFor(caller.installation);
    if (paused > 0) throw comeBackAfter(paused, caller);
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

  private async waitForTurn(access: RepoAccess, writes: boolean) {
    const { installation, signal, priority = "normal", owner } = access;
    await this.throwIfPaused(access);
    if (!writes) return;
    signal.throwIfAborted();
    const { granted, wait } = await this.limiter.reserve(installation, priority, owner);
    if (!granted) throw new RetryLaterError(wait);
    if (wait > 0) await sleep(wait).then(() => this.throwIfPaused(access));
  }
}
