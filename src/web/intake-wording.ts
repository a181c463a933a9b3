import { formatCount } from "../text/words.ts";
import type { Intake, WebhookFault } from "../threads/model/intake.ts";
import { formatDuration } from "../threads/wording/format.ts";
import { WEBHOOK_PATH } from "./links.ts";

export const OR_POLL = "Or do without webhooks: set `github.poll` in server.yml, and restart Coppice.";

/** `what` follows a number of webhooks. */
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
    fix: "The connection was refused, or the address is wrong. See that `coppice start` runs, and check the App's webhook URL, DNS, your proxy or tunnel, HOST and PORT.",
  },
  timeout: {
    what: "got no answer in time",
    fix: "See that no firewall drops GitHub's requests, and that your proxy and Redis answer within seconds.",
  },
  tls: {
    what: "failed in the TLS handshake",
    fix: "Give the App's webhook address a valid certificate, with its whole chain. Coppice itself speaks no TLS, so it needs a proxy.",
  },
  other: {
    what: "got an error",
    fix: "Read the log of Coppice, and of any proxy before it, for that time.",
  },
  dropped: {
    what: "went to another server, which acknowledged them",
    fix: "Make the App's webhook URL lead to this Coppice. `coppice doctor` shows where it leads.",
  },
};

/** A relay answers in place of Coppice, so an answer says nothing about Coppice's secret or path. */
const RELAY_CAUSES = {
  down: {
    what: "did not get through to the relay",
    fix: "See that the relay is up, and that the App's webhook URL is WEBHOOK_PROXY_URL.",
  },
  dropped: {
    what: "went to the relay, which acknowledged them, and did not reach Coppice",
    fix: "See that the App's webhook URL is WEBHOOK_PROXY_URL, that its secret is WEBHOOK_SECRET, and that Coppice's log says that it is connected to the relay.",
  },
};

export function describeCause(cause: keyof typeof CAUSES, relay: boolean) {
  return relay ? RELAY_CAUSES[cause === "dropped" ? cause : "down"] : CAUSES[cause];
}

export interface Alarm {
  /** What people notice. */
  text: string;
  /** This and the fix are for the operator alone. */
  reason: string;
  fix: string;
}

function explainFault({ cause, count }: WebhookFault, relay: boolean): Omit<Alarm, "text"> {
  if (cause === "off")
    return {
      reason: "The App's webhook is switched off, or it has none.",
      fix: "Tick “Active” under “Webhook” in the App's settings on GitHub. `coppice doctor` gives the URL.",
    };
  if (cause === "unsent")
    return {
      reason: `Coppice found ${count} events for which GitHub sent no webhook.`,
      fix: "Run `coppice doctor`, which shows the events that the App lacks. If it lacks none, GitHub itself may be late.",
    };
  const { what, fix } = describeCause(cause, relay);
  return { reason: `The last ${count === 1 ? "one" : count} ${what}.`, fix };
}

export function describeWebhookAlarm({ webhooks, polling }: Intake): Alarm | undefined {
  if (!webhooks?.fault) return undefined;
  const { reason, fix } = explainFault(webhooks.fault, webhooks.relay);
  return polling
    ? { text: "Webhooks do not arrive, so Coppice hears of events only by polling.", reason, fix }
    : { text: "Webhooks do not arrive, so Coppice reacts late.", reason, fix: `${fix} ${OR_POLL}` };
}

export function describePollAlarm({ polling }: Intake): Alarm | undefined {
  if (!polling?.isStalled) return undefined;
  return {
    text: polling.stalled
      ? `Polling has stalled for ${formatCount(polling.stalled, "repository", "repositories")}, so labels and comments there may wait.`
      : "Polling has stalled, so Coppice finds no new repository.",
    reason: "The server is stopped, GitHub does not answer, or its rate limit is used up.",
    fix: "See that `coppice start` runs, read its log, and run `coppice doctor`. At the rate limit, raise `github.poll`.",
  };
}

export const listAlarms = (intake: Intake) =>
  [describeWebhookAlarm(intake), describePollAlarm(intake)].filter((alarm) => alarm !== undefined);

export function describePolling({ polling }: Intake, now: number): string | undefined {
  if (!polling) return undefined;
  const { every, polledAt } = polling;
  const last = polledAt
    ? `The last poll was ${formatDuration(now - polledAt)} ago.`
    : "No poll has finished yet.";
  return `Coppice polls GitHub every ${every < 1000 ? `${every} ms` : formatDuration(every)}. ${last}`;
}
