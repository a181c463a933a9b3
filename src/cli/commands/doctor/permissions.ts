import { parse } from "yaml";
import { z } from "zod";
import { formatList } from "../../../text/words.ts";
import type { Installation, RegisteredApp, AppAccess } from "../../../github/app/registration.ts";
import type { Finding } from "./finding.ts";

const subject = "GitHub App";
const LEVELS = ["read", "write", "admin"];

const manifestSchema = z.object({
  default_permissions: z.record(z.string(), z.string()),
  default_events: z.array(z.string()),
});

export function parseManifest(manifest: string): AppAccess {
  const { default_permissions: permissions, default_events: events } = manifestSchema.parse(parse(manifest));
  return { permissions, events };
}

function findMissing(held: AppAccess, wanted: AppAccess) {
  return {
    permissions: Object.entries(wanted.permissions)
      .filter(([name, level]) => LEVELS.indexOf(held.permissions[name] ?? "") < LEVELS.indexOf(level))
      .map(([name, level]) => `\`${name}: ${level}\``),
    events: wanted.events.filter((event) => !held.events.includes(event)).map((event) => `\`${event}\``),
  };
}

export function judgePermissions(app: AppAccess, wanted: AppAccess, settings: string): Finding[] {
  const missing = findMissing(app, wanted);
  return (["permissions", "events"] as const).map((topic): Finding => {
    if (missing[topic].length === 0)
      return { subject, topic, level: "fine", text: `It has all the ${topic} of app.yml.` };
    const text = `Of the ${topic} in app.yml, it lacks ${formatList(missing[topic])}.`;
    return { subject, topic, level: "problem", text, fix: `Add what it lacks at ${settings}/permissions` };
  });
}

export function judgeInstallations(
  installations: Installation[],
  app: RegisteredApp,
  wanted: AppAccess,
): Finding[] {
  const about = { subject, topic: "installations" };
  if (installations.length === 0) {
    const fix = `Install it at ${app.html_url}/installations/new`;
    return [{ ...about, level: "problem", text: "It is not installed anywhere.", fix }];
  }
  // What the App itself lacks is reported once, and is not an installation's to accept.
  const notAsked = findMissing(app, wanted).permissions;
  const ready: string[] = [];
  const faults = installations.flatMap((installation): Finding[] => {
    const name = installation.account?.login ?? installation.account?.slug ?? "an account that is gone";
    const page = installation.html_url;
    if (installation.suspended_at) {
      const fix = `Whoever suspended it can undo that: the App's owner, or the account's at ${page}`;
      return [{ ...about, level: "problem", text: `Its installation on ${name} is suspended.`, fix }];
    }
    const pending = findMissing(installation, wanted).permissions.filter((one) => !notAsked.includes(one));
    if (pending.length === 0) {
      ready.push(name);
      return [];
    }
    const text = `Its installation on ${name} has not accepted ${formatList(pending)}.`;
    return [{ ...about, level: "problem", text, fix: `An owner of ${name} accepts the request at ${page}` }];
  });
  if (ready.length === 0) return faults;
  const names = ready.length > 5 ? `${ready.length} accounts` : formatList(ready);
  return [{ ...about, level: "fine", text: `It is installed on ${names}.` }, ...faults];
}
