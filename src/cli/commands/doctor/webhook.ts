import type { EnvConfig } from "../../../config/env/env-config.ts";
import { formatCount } from "../../../text/words.ts";
import { toWebsiteUrl } from "../../../github/client/hosts.ts";
import type { Hook, PastDelivery } from "../../../github/app/registration.ts";
import { canReach } from "../../../web/setup/manifest.ts";
import { WEBHOOK_PATH } from "../../../server/http.ts";
import type { Finding } from "./finding.ts";

const subject = "GitHub App";

/** Without its user, password and query, which may be secrets. */
const withoutSecrets = (url: string) =>
  URL.canParse(url) ? new URL(url).origin + new URL(url).pathname.replace(/^\/$/, "") : url;

export function judgeHook(hook: Hook | undefined, environment: EnvConfig, settings: string): Finding[] {
  const about = { subject, topic: "webhook" };
  const fault = (level: "warning" | "problem", text: string, fix: string): Finding[] => [
    { ...about, level, text, fix },
  ];
  const { relay, publicUrl = "https://YOUR-HOST" } = environment;
  const setUrl = `Set its webhook URL to ${relay ? "that of WEBHOOK_PROXY_URL" : publicUrl + WEBHOOK_PATH} at ${settings}`;
  if (!hook?.url || !URL.canParse(hook.url))
    return fault("problem", "It has no webhook, so Coppice hears of nothing.", setUrl);

  const url = withoutSecrets(hook.url);
  // Whoever knows a relay's channel can read all that passes through it.
  const goes = `Its webhooks go to ${relay && url === withoutSecrets(relay) ? "the relay of WEBHOOK_PROXY_URL" : url}`;
  const faults = [
    relay &&
      url !== withoutSecrets(relay) &&
      fault("problem", `${goes}, which is not WEBHOOK_PROXY_URL.`, setUrl),
    !relay &&
      !canReach(toWebsiteUrl(environment.apiUrl), url) &&
      fault("problem", `${goes}, which GitHub cannot reach.`, setUrl),
    !relay &&
      environment.publicUrl &&
      url.endsWith(WEBHOOK_PATH) &&
      !url.startsWith(`${withoutSecrets(environment.publicUrl)}/`) &&
      fault(
        "warning",
        `${goes}, which is not at PUBLIC_URL. That works only if both lead to Coppice.`,
        setUrl,
      ),
    !relay &&
      !url.endsWith(WEBHOOK_PATH) &&
      fault(
        "warning",
        `${goes}, but Coppice takes them at ${WEBHOOK_PATH}. That works only if a proxy rewrites the path.`,
        `If that is a relay, set WEBHOOK_PROXY_URL to it. Otherwise: ${setUrl}`,
      ),
    hook.content_type === "form" &&
      fault(
        "problem",
        "Its webhooks are sent as forms, and Coppice takes JSON.",
        "Set `content_type` to `json`, with GitHub's `PATCH /app/hook/config`.",
      ),
    !hook.secret &&
      fault(
        "problem",
        "Its webhooks are not signed, so Coppice refuses them.",
        `Set its webhook secret to WEBHOOK_SECRET at ${settings}`,
      ),
    !environment.webhookSecret &&
      fault(
        "warning",
        "WEBHOOK_SECRET is not set, so only `coppice worker` can run here.",
        `Set it to the webhook secret of ${settings}`,
      ),
  ].flatMap((found) => found || []);
  return faults.length > 0 ? faults : [{ ...about, level: "fine", text: `${goes}.` }];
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
export function judgeDeliveries(attempts: PastDelivery[], settings: string): Finding[] {
  const about = { subject, topic: "deliveries" };
  if (attempts.length === 0) return [{ ...about, level: "fine", text: "GitHub lists no recent deliveries." }];
  const all = attempts.filter(
    ({ guid }, index) => attempts.findIndex((other) => other.guid === guid) === index,
  );
  const arrived = attempts.filter((attempt) => !getFailureCause(attempt));
  const lost = all.filter(({ guid }) => !arrived.some((other) => other.guid === guid));
  const recent = formatCount(all.length, "recent delivery", "recent deliveries");
  if (lost.length === 0) return [{ ...about, level: "fine", text: `Of ${recent}, none is lost.` }];

  const lastArrival = arrived[0] ? attempts.indexOf(arrived[0]) : attempts.length;
  return Object.entries(CAUSES).flatMap(([cause, { what, fix }]): Finding[] => {
    const failed = lost.filter((attempt) => getFailureCause(attempt) === cause);
    if (!failed[0]) return [];
    const isOver = attempts.indexOf(failed[0]) > lastArrival;
    const redeliver = `what you still need at ${settings}/advanced`;
    return [
      {
        ...about,
        level: isOver ? "warning" : "problem",
        text: `Of ${recent}, ${failed.length} ${what}.${isOver ? " Later ones arrived." : ""}`,
        log: failed.slice(0, 3).map((one) => `${one.delivered_at} ${one.event} ${one.guid}: ${one.status}`),
        facts: { cause, count: failed.length },
        fix: isOver ? `Redeliver ${redeliver}` : `${fix} Then redeliver ${redeliver}`,
      },
    ];
  });
}
