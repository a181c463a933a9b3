import { sign } from "node:crypto";
import { z } from "zod";
import type { AppCredentials } from "../../config/env/credentials.ts";
import { getHttpStatus, ignoreStatus } from "../errors.ts";
import { createOctokit } from "../client/requests.ts";

const TIMEOUT_MS = 15_000;

const access = z.object({ permissions: z.record(z.string(), z.string()), events: z.array(z.string()) });
/** An enterprise has a slug, and no login. */
const account = z.object({
  login: z.string().optional(),
  slug: z.string().optional(),
  type: z.string().optional(),
});
const appSchema = access.extend({ slug: z.string(), html_url: z.url(), owner: account.nullish() });
const installationSchema = access.extend({
  account: account.nullable(),
  html_url: z.string(),
  suspended_at: z.string().nullish(),
});
const hookSchema = z.object({
  url: z.string().optional(),
  content_type: z.string().optional(),
  secret: z.string().nullish(),
});
/** A redelivery keeps the `guid`. The `id` is too large for a number. */
const deliverySchema = z.object({
  guid: z.string(),
  delivered_at: z.string(),
  status: z.string(),
  status_code: z.number(),
  event: z.string(),
});
const withDate = z.object({ headers: z.object({ date: z.string() }) });

export type AppAccess = z.output<typeof access>;
export type RegisteredApp = z.output<typeof appSchema>;
export type Installation = z.output<typeof installationSchema>;
export type Hook = z.output<typeof hookSchema>;
export type PastDelivery = z.output<typeof deliverySchema>;

/** What GitHub knows of the App itself. It only reads, and needs neither Probot nor Redis. */
export class Registration {
  /** Milliseconds by which this machine's clock is ahead of GitHub's. Known once `app` has had a reply. */
  skew: number | undefined;
  private readonly octokit;

  constructor(
    private readonly credentials: AppCredentials,
    apiUrl: string,
  ) {
    this.octokit = createOctokit(apiUrl, undefined, TIMEOUT_MS);
    this.octokit.hook.before("request", ({ headers }) => {
      headers.authorization = `Bearer ${this.token()}`;
    });
  }

  /** Retries a 401 with GitHub's time, so that a wrong clock is not reported as a wrong key. */
  async app(): Promise<RegisteredApp> {
    const reply = await this.octokit.request("GET /app").catch((error: unknown) => {
      this.readClock(z.object({ response: z.unknown() }).safeParse(error).data?.response);
      if (getHttpStatus(error) !== 401 || this.skew === undefined) throw error;
      return this.octokit.request("GET /app");
    });
    this.readClock(reply);
    return appSchema.parse(reply.data);
  }

  async installations(): Promise<Installation[]> {
    const all = await this.octokit.paginate("GET /app/installations", { per_page: 100 });
    return z.array(installationSchema).parse(all);
  }

  /** Undefined if the App has no webhook. */
  async hook(): Promise<Hook | undefined> {
    const reply = await ignoreStatus([404], this.octokit.request("GET /app/hook/config"));
    return hookSchema.optional().parse(reply?.data);
  }

  /** The last 100, newest first. */
  async deliveries(): Promise<PastDelivery[]> {
    const { data } = await this.octokit.request("GET /app/hook/deliveries", { per_page: 100 });
    return z.array(deliverySchema).parse(data);
  }

  private readClock(reply: unknown): void {
    const theirs = Date.parse(withDate.safeParse(reply).data?.headers.date ?? "");
    if (!Number.isNaN(theirs)) this.skew = Date.now() - theirs;
  }

  private token(): string {
    const now = Math.floor((Date.now() - (this.skew ?? 0)) / 1000);
    const claims = { iss: this.credentials.id, iat: now - 60, exp: now + 300 };
    const signed = [{ alg: "RS256", typ: "JWT" }, claims]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    return `${signed}.${sign("sha256", Buffer.from(signed), this.credentials.privateKey).toString("base64url")}`;
  }
}
