import type { EnvConfig } from "../../../config/env/env-config.ts";
import { formatCount } from "../../../text/words.ts";
import { toWebsiteUrl } from "../../../github/client/hosts.ts";
import type { Hook, PastDelivery } from "../../../github/app/registration.ts";
import { canReach } from "../../../web/setup/manifest.ts";
import { WEBHOOK_PATH } from "../../../web/links.ts";
import { describeCause, OR_POLL } from "../../../web/intake-wording.ts";
import { FAILURE_CAUSES, getFailureCause } from "../../../threads/model/intake.ts";
import { type Finding, reporter } from "./finding.ts";

const subject = "GitHub App";

/** Without its user, password and query, which may be secrets. */
const withoutSecrets = (url: string) =>
  URL.canParse(url) ? new URL(url).origin + new URL(url).pathname.replace(/^\/$/, "") : url;

/** `poll` is `github.poll` of server.yml. */
export type AppSettings = EnvConfig & { poll?: number };

export function judgeHook(hook: Hook | undefined, env: AppSettings, settingsUrl: string): Finding[] {
  const { fine, warning, problem } = reporter(subject, "webhook");
  const { relay, publicUrl, poll } = env;
  const wanted = relay ? "that of WEBHOOK_PROXY_URL" : (publicUrl ?? "https://YOUR-HOST") + WEBHOOK_PATH;
  const setUrl = `Set its webhook URL to ${wanted} at ${settingsUrl}`;
  if (!hook?.url || !URL.canParse(hook.url)) {
    if (poll) return [fine("It has no webhook, and needs none, because Coppice polls.")];
    const fix = `${setUrl} and tick “Active” there. ${OR_POLL}`;
    return [
      problem("It has no webhook and `github.poll` is not set, so Coppice hears of nothing in time.", fix),
    ];
  }
  if (poll && !env.webhookSecret) {
    const text = "It has a webhook, but WEBHOOK_SECRET is not set, so Coppice takes none and only polls.";
    return [
      warning(text, `Set WEBHOOK_SECRET to the webhook's secret, or untick “Active” at ${settingsUrl}`),
    ];
  }

  const url = withoutSecrets(hook.url);
  // A relay's URL is not shown, because whoever knows it can read all that passes through.
  const isRelay = relay && url === withoutSecrets(relay);
  const goes = `Its webhooks go to ${isRelay ? "the relay of WEBHOOK_PROXY_URL" : url}`;
  const findings: Finding[] = [];
  if (relay) {
    if (!isRelay) findings.push(problem(`${goes}, which is not WEBHOOK_PROXY_URL.`, setUrl));
  } else {
    if (!canReach(toWebsiteUrl(env.apiUrl), url))
      findings.push(problem(`${goes}, which GitHub cannot reach.`, setUrl));
    if (!url.endsWith(WEBHOOK_PATH)) {
      const text = `${goes}, but Coppice takes them at ${WEBHOOK_PATH}. That works only if a proxy rewrites the path.`;
      findings.push(warning(text, `If that is a relay, set WEBHOOK_PROXY_URL to it. Otherwise: ${setUrl}`));
    } else if (publicUrl && !url.startsWith(`${withoutSecrets(publicUrl)}/`)) {
      const text = `${goes}, which is not at PUBLIC_URL. That works only if both lead to Coppice.`;
      findings.push(warning(text, setUrl));
    }
  }
  if (hook.content_type === "form") {
    const fix = "Set `content_type` to `json`, with GitHub's `PATCH /app/hook/config`.";
    findings.push(problem("Its webhooks are sent as forms, and Coppice takes JSON.", fix));
  }
  if (!hook.secret) {
    const fix = `Set its webhook secret to WEBHOOK_SECRET at ${settingsUrl}`;
    findings.push(problem("Its webhooks are not signed, so Coppice refuses them.", fix));
  }
  if (!env.webhookSecret) {
    const fix = `Set it to the webhook secret of ${settingsUrl}`;
    findings.push(warning("WEBHOOK_SECRET is not set, so only `coppice worker` can run here.", fix));
  }
  return findings.length > 0 ? findings : [fine(`${goes}.`)];
}

/** `attempts` come newest first. A failure is a problem until a later delivery has arrived. */
export function judgeDeliveries(attempts: PastDelivery[], settingsUrl: string, relay = false): Finding[] {
  const { fine } = reporter(subject, "deliveries");
  if (attempts.length === 0) return [fine("GitHub lists no recent deliveries.")];
  const all = attempts.filter(
    ({ guid }, index) => attempts.findIndex((other) => other.guid === guid) === index,
  );
  const arrived = attempts.filter((attempt) => !getFailureCause(attempt));
  const lost = all.filter(({ guid }) => !arrived.some((other) => other.guid === guid));
  const recent = formatCount(all.length, "recent delivery", "recent deliveries");
  if (lost.length === 0) return [fine(`Of ${recent}, none is lost.`)];

  const lastArrival = arrived[0] ? attempts.indexOf(arrived[0]) : attempts.length;
  return FAILURE_CAUSES.flatMap((cause): Finding[] => {
    const { what, fix } = describeCause(cause, relay);
    const failed = lost.filter((attempt) => getFailureCause(attempt) === cause);
    if (!failed[0]) return [];
    const { warning, problem } = reporter(subject, "deliveries", { cause, count: failed.length });
    const text = `Of ${recent}, ${failed.length} ${what}.`;
    const log = failed
      .slice(0, 3)
      .map((one) => `${one.delivered_at} ${one.event} ${one.guid}: ${one.status}`);
    const redeliver = `what you still need at ${settingsUrl}/advanced`;
    return attempts.indexOf(failed[0]) > lastArrival
      ? [warning(`${text} Later ones arrived.`, `Redeliver ${redeliver}`, { log })]
      : [problem(text, `${fix} Then redeliver ${redeliver}`, { log })];
  });
}
