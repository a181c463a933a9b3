import type { EnvConfig } from "../config/env/env-config.ts";
import type { ServerConfig } from "../config/schema/server.ts";
import { isLoopback } from "../sandbox/network/allow-list.ts";
import { ConfigError } from "../text/errors.ts";

/** A poll of one busy repository can take 60 requests, and GitHub allows 900 a minute. */
const MIN_POLL_SECONDS = 5;

const NO_SECRET =
  "WEBHOOK_SECRET is not set, and without it anyone could forge a webhook. Set it to the secret in the App's settings. For an App with no webhook, set `github.poll` in server.yml instead, such as `github: { poll: 20s }`.";
const TOO_OFTEN = `\`github.poll\` in server.yml is under ${MIN_POLL_SECONDS}s. GitHub would block the App for making too many requests. Set it to ${MIN_POLL_SECONDS}s or more, such as 20s.`;

/** A server needs a way to hear from GitHub. The local GitHub of the demo has no rate limit. */
export function requireIntake(
  { webhookSecret, apiUrl }: Pick<EnvConfig, "webhookSecret" | "apiUrl">,
  { github: { poll } }: ServerConfig,
): void {
  if (!webhookSecret && !poll) throw new ConfigError(NO_SECRET);
  if (poll && poll < MIN_POLL_SECONDS * 1000 && !isLoopback(new URL(apiUrl).hostname))
    throw new ConfigError(TOO_OFTEN);
}
