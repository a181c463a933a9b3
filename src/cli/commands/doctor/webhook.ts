import type { EnvConfig } from "../../../config/env/env-config.ts";
import { formatCount } from "../../../text/words.ts";
import { toWebsiteUrl } from "../../../github/client/hosts.ts";
import type { Hook, PastDelivery } from "../../../github/app/registration.ts";
import { canReach } from "../../../web/setup/manifest.ts";
import { WEBHOOK_PATH } from "../../../web/links.ts";
import { type Finding, reporter } from "./finding.ts";

const subject = "GitHub App";

/** Without its user, password and query, which may be secrets. */
const withoutSecrets = (url: string) =>
  URL.canParse(url) ? new URL(url).origin + new URL(url).pathname.replace(/^\/$/, "") : url;

export function judgeHook(hook: Hook | undefined, env: EnvConfig, settingsUrl: string): Finding[] {
  const { fine, warning, problem } = reporter(subject, "webhook");
  const { relay, publicUrl } = env;
  const wanted = relay ? "that of WEBHOOK_PROXY_URL" : (publicUrl ?? "https://YOUR-HOST") + WEBHOOK_PATH;
  const setUrl = `Set its webhook URL to ${wanted} at ${settingsUrl}`;
  if (!hook?.url || !URL.canParse(hook.url))
    return [problem("It has no webhook, so Coppice hears of nothing.", setUrl)];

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

const CAUSES = {
  secret: {
    what: "had a signature that Coppice refused",
    fix: "Give WEBHOOK_SECRET and the App's webhook secret the same value, and restart Coppice.",
  },
  path: {
    what: "went to a wrong path",
    fix: `Make the App's webhook URL lead to ${WEBHOOK_PATH}, with no redirect.`,
  },
  unreachable: {
    what: "did not reach Coppice",
    fix: "See that `coppice start` runs, and that GitHub can reach it: DNS, TLS, the firewall, your proxy, HOST and PORT.",
  },
  other: {
    what: "got an error",
    fix: "Read the log of Coppice, and of any proxy before it, for that time.",
  },
};

function getFailureCause({ status_code: code }: PastDelivery): keyof typeof CAUSES | undefined {
  if (code >= 200 && code < 300) return undefined;
  if (code === 400 || code === 401) return "secret";
  if (code === 404 || code === 405 || (code >= 300 && code < 400)) return "path";
  return [0, 502, 503, 504].includes(code) ? "unreachable" : "other";
}

/** `attempts` come newest first. A failure is a problem until a later delivery has arrived. */
export function judgeDeliveries(attempts: PastDelivery[], settingsUrl: string): Finding[] {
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
  return Object.entries(CAUSES).flatMap(([cause, { what, fix }]): Finding[] => {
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
