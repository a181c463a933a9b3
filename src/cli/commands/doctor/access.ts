// Compares what the App and its installations may do with app.yml.

import type { AppAccess, Installation, RegisteredApp } from "../../../github/app/registration.ts";
import { formatList } from "../../../text/words.ts";
import { type Finding, reporter } from "./finding.ts";

const subject = "GitHub App";
const LEVELS = ["read", "write", "admin"];

/** Coppice works without these permissions. Each has what it would add. */
const OPTIONAL: Record<string, string> = {
  workflows:
    "With it, GitHub does not refuse a push or a merge because of a change in `.github/workflows`, such as one that came from the base branch.",
  members: "With it, `pull-requests.reviewers` can name teams.",
  merge_queues: "With it, a branch that has GitHub's merge queue can require Coppice's checks.",
};

/** GitHub offers these events only to an App that has the optional permission. */
const OPTIONAL_EVENTS: Record<string, string> = { merge_group: "merge_queues" };

interface Permission {
  name: string;
  level: string;
}

const format = (permissions: Permission[]) =>
  formatList(permissions.map(({ name, level }) => `\`${name}: ${level}\``));

const has = ({ permissions }: AppAccess, { name, level }: Permission) =>
  LEVELS.indexOf(permissions[name] ?? "") >= LEVELS.indexOf(level);

/** `members` is a permission of an organisation. A person's account cannot grant it, and has no teams. */
function listWanted({ permissions }: AppAccess, accounts: RegisteredApp["owner"][]): Permission[] {
  const hasTeams = accounts.some((account) => account?.type === "Organization");
  return Object.entries(permissions)
    .map(([name, level]) => ({ name, level }))
    .filter(({ name }) => name !== "members" || hasTeams);
}

const listRequired = (permissions: Permission[]) => permissions.filter(({ name }) => !OPTIONAL[name]);

/** `describe` gets the permission, and says who lacks it. */
function adviseOn(missing: Permission[], topic: string, describe: (what: string) => string, fix: string) {
  return missing.flatMap((permission) => {
    const adds = OPTIONAL[permission.name];
    const { warning } = reporter(subject, topic, { optional: permission.name });
    return adds ? warning(`${describe(format([permission]))}, which is optional. ${adds}`, fix) : [];
  });
}

/** Says nothing about events if none are wanted. */
export function judgeAccess(
  app: RegisteredApp,
  installations: Installation[],
  wanted: AppAccess,
  settingsUrl: string,
): Finding[] {
  const page = `${settingsUrl}/permissions`;
  function judge(topic: string, lacks: string) {
    const { fine, problem } = reporter(subject, topic);
    if (!lacks) return fine(`It has the ${topic} that Coppice needs.`);
    return problem(`Of the ${topic} in app.yml, it lacks ${lacks}.`, `Add what it lacks at ${page}`);
  }
  const accounts = [app.owner, ...installations.map(({ account }) => account)];
  const missing = listWanted(wanted, accounts).filter((permission) => !has(app, permission));
  const events = wanted.events
    .filter((event) => !app.events.includes(event))
    .filter((event) => !missing.some(({ name }) => name === OPTIONAL_EVENTS[event]))
    .map((event) => `\`${event}\``);
  const fix = `Add it at ${page}, and then accept the change for each installation.`;
  return [
    judge("permissions", format(listRequired(missing))),
    ...adviseOn(missing, "permissions", (what) => `It lacks ${what}`, fix),
    ...(wanted.events.length > 0 ? [judge("events", formatList(events))] : []),
  ];
}

export function judgeInstallations(installations: Installation[], app: RegisteredApp, wanted: AppAccess) {
  const { fine, problem } = reporter(subject, "installations");
  if (installations.length === 0)
    return [problem("It is not installed anywhere.", `Install it at ${app.html_url}/installations/new`)];
  const ready: string[] = [];
  const faults = installations.flatMap((installation): Finding[] => {
    const { account, html_url: page } = installation;
    const name = account?.login ?? account?.slug ?? "an account that is gone";
    if (installation.suspended_at) {
      const fix = `Whoever suspended it can undo that: the App's owner, or the account's at ${page}`;
      return [problem(`Its installation on ${name} is suspended.`, fix)];
    }
    // An installation cannot accept what the App itself lacks. That is reported once, for the App.
    const pending = listWanted(wanted, [account]).filter((one) => has(app, one) && !has(installation, one));
    const describe = (what: string) => `Its installation on ${name} has not accepted ${what}`;
    const fix = `An owner of ${name} accepts the request at ${page}`;
    const required = listRequired(pending);
    if (required.length === 0) ready.push(name);
    return [
      ...(required.length > 0 ? [problem(`${describe(format(required))}.`, fix)] : []),
      ...adviseOn(pending, "installations", describe, fix),
    ];
  });
  if (ready.length === 0) return faults;
  const names = ready.length > 5 ? `${ready.length} accounts` : formatList(ready);
  return [fine(`It is installed on ${names}.`), ...faults];
}
