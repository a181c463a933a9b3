import { formatList } from "../../../text/words.ts";
import type { Installation, RegisteredApp, AppAccess } from "../../../github/app/registration.ts";
import { type Finding, reporter } from "./finding.ts";

const subject = "GitHub App";
const LEVELS = ["read", "write", "admin"];

function findMissing(granted: AppAccess, wanted: AppAccess) {
  return {
    permissions: Object.entries(wanted.permissions)
      .filter(([name, level]) => LEVELS.indexOf(granted.permissions[name] ?? "") < LEVELS.indexOf(level))
      .map(([name, level]) => `\`${name}: ${level}\``),
    events: wanted.events.filter((event) => !granted.events.includes(event)).map((event) => `\`${event}\``),
  };
}

export function judgePermissions(app: AppAccess, wanted: AppAccess, settingsUrl: string): Finding[] {
  const missing = findMissing(app, wanted);
  return (["permissions", "events"] as const).map((topic) => {
    const { fine, problem } = reporter(subject, topic);
    if (missing[topic].length === 0) return fine(`It has all the ${topic} of app.yml.`);
    const text = `Of the ${topic} in app.yml, it lacks ${formatList(missing[topic])}.`;
    return problem(text, `Add what it lacks at ${settingsUrl}/permissions`);
  });
}

export function judgeInstallations(
  installations: Installation[],
  app: RegisteredApp,
  wanted: AppAccess,
): Finding[] {
  const { fine, problem } = reporter(subject, "installations");
  if (installations.length === 0)
    return [problem("It is not installed anywhere.", `Install it at ${app.html_url}/installations/new`)];
  // An installation cannot accept what the App itself lacks. That is reported once, for the App.
  const notAsked = findMissing(app, wanted).permissions;
  const ready: string[] = [];
  const problems = installations.flatMap((installation): Finding[] => {
    const name = installation.account?.login ?? installation.account?.slug ?? "an account that is gone";
    const page = installation.html_url;
    if (installation.suspended_at) {
      const fix = `Whoever suspended it can undo that: the App's owner, or the account's at ${page}`;
      return [problem(`Its installation on ${name} is suspended.`, fix)];
    }
    const pending = findMissing(installation, wanted).permissions.filter((one) => !notAsked.includes(one));
    if (pending.length === 0) {
      ready.push(name);
      return [];
    }
    const text = `Its installation on ${name} has not accepted ${formatList(pending)}.`;
    return [problem(text, `An owner of ${name} accepts the request at ${page}`)];
  });
  if (ready.length === 0) return problems;
  const names = ready.length > 5 ? `${ready.length} accounts` : formatList(ready);
  return [fine(`It is installed on ${names}.`), ...problems];
}
