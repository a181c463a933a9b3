// Takes out of a plan what only serves steps that do not run.
import { type Plan, REASONS } from "../model.ts";
import { holdsSecret } from "./obstacles.ts";

/** A step that is left for one of these hands on what the steps before it made. */
const DELIVERS = new Set([REASONS.publishes, REASONS.usesGitHub, REASONS.rewrites]);

export function prune(plan: Plan): Plan {
  const { leg, installs } = plan;
  if (leg.isSetupOnly) return { ...plan, checks: [], left: [] };
  const places = new Map(leg.steps.map(({ id }, index) => [id, index]));
  const getPlace = ({ stepId }: { stepId: string }) => places.get(stepId) ?? -1;
  const known = plan.checks.filter(({ role }) => role !== "other");
  const lastKnown = Math.max(-1, ...known.map(getPlace));
  const isForChecking = known.some(({ role }) => role !== "build");
  // A job with no code is one that sums up other jobs, or a bot.
  const hasCode =
    installs.length > 0 || leg.steps.some(({ action }) => /checkout|setup/.test(action?.name ?? ""));

  const left = [...plan.left];
  const rewriting = plan.left.find(({ reason }) => reason === REASONS.rewrites);
  const checks = plan.checks.filter((check) => {
    const leave = (reason: string) => left.push({ stepId: check.stepId, step: check.label, reason });
    // A job that formats and then only builds is one that commits what it makes.
    if (rewriting && !isForChecking && getPlace(check) >= getPlace(rewriting)) {
      leave("an earlier step rewrites files");
      return false;
    }
    if (check.role !== "other" || isForChecking || getPlace(check) <= lastKnown) return true;
    // In a job that neither tests nor lints, the job's secrets are for the program that we do not know.
    if (leg.hasEnvironment || holdsSecret(check.shared)) {
      leave(leg.hasEnvironment ? REASONS.publishes : REASONS.secret);
      return false;
    }
    const after = plan.left.filter((entry) => getPlace(entry) > getPlace(check));
    if (after.length > 0 && !after.some(({ reason }) => DELIVERS.has(reason)))
      leave("it may only prepare a step that is left");
    return hasCode && after.length === 0;
  });
  // What is installed after the last check is for an upload or a report.
  const lastCheck = checks.length > 0 ? Math.max(...checks.map(getPlace)) : Infinity;
  return { ...plan, checks, left, installs: installs.filter((install) => getPlace(install) <= lastCheck) };
}
