import { setTimeout as sleep } from "node:timers/promises";
import type { Octokit } from "@octokit/rest";
import type { ProbotOctokit } from "probot";
import { Paused, rateLimitOf, statusOf, throwIfRateLimited } from "../errors.ts";
import { HEADERS, plainOctokit, REQUEST_TIMEOUT } from "./requests.ts";
import { persistently, renewing } from "./retry.ts";

/** Stands for the App itself among the installations that the pacer knows. */
const AS_APP = 0;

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

/** How requests go out: paced, fenced by their job's lease, and repeated where that is safe. */
export class Transport {
  constructor(
    readonly apiUrl: string,
    private readonly pacer: Pacer,
    private readonly onReply: (status: number | undefined) => void = () => {},
  ) {}

  /** All that the App asks in its own name is safe to repeat. */
  guard(asApp: ProbotOctokit): void {
    asApp.hook.wrap("request", (request, options) =>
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
  octokitFor(access: Access, token: () => Promise<string>, dropToken: () => void): Octokit {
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
      const attempt = renewing(send, dropToken);
      await this.waitForTurn(access, writes);
      return this.paced(access.installation, writes ? attempt : () => persistently(attempt));
    });
    return octokit;
  }

  /** A rate limit that one request meets holds back all processes. */
  async paced<Reply>(installation: number, send: () => Promise<Reply>): Promise<Reply> {
    try {
      return await send();
    } catch (error) {
      const wait = rateLimitOf(error, Date.now());
      if (wait === undefined) throw error;
      await this.pacer.pause(installation, wait);
      throw new Paused(wait);
    }
  }

  async unlessPaused(installation: number): Promise<void> {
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
