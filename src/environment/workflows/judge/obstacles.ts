import { type Effect, REASONS, type Step, type Variables } from "../model.ts";
import type { Piece } from "./pieces.ts";
import { explainUnknowns, isSecret, listUnknowns } from "../unknown.ts";

/** Tokens for rate limits, caches and coverage reports. A check works without them. */
const OPTIONAL_SECRET =
  /github[._]token|gh_token|codecov|coveralls|nx_cloud|turbo|develocity|gradle_enterprise|sentry/i;
/** The runner's variables that Coppice has no value for. */
const ONLY_IN_CI =
  /^(GITHUB_(?!WORKSPACE$|ENV$|PATH$|OUTPUT$|STEP_SUMMARY$|ACTIONS$)|ACTIONS_|RUNNER_(?!TEMP$|OS$))/;

export const holdsSecret = (variables: Variables) =>
  Object.values(variables)
    .flatMap(listUnknowns)
    .some((name) => isSecret(name) && !OPTIONAL_SECRET.test(name));

export const listMentions = (text: string) =>
  [...text.matchAll(/\$\{?([a-z_]\w*)/gi)].map(([, name = ""]) => name);

/** Why a command that would do no harm still cannot run: it needs something that only CI has. */
export function findObstacle(step: Step, piece: Piece, effect: Effect): string | undefined {
  const variables = { ...step.shared, ...step.own, ...piece.own };
  const mentioned = listMentions(piece.source).flatMap((name) => {
    if (Object.hasOwn(variables, name)) return listUnknowns(variables[name] ?? "");
    return name === "GITHUB_TOKEN" ? "github.token" : ONLY_IN_CI.test(name) ? `$${name}` : [];
  });
  const isUnknown = effect.kind === "check" && effect.role === "other";
  if (isUnknown && /^(deploy|publish)\b/i.test(step.name ?? "")) return REASONS.publishes;
  // What is given to one step is meant for it. An install is tried without, since its token is often only for publishing.
  const given = Object.values(effect.kind === "install" ? {} : step.own)
    .flatMap(listUnknowns)
    .filter((name) =>
      isSecret(name) ? isUnknown || !OPTIONAL_SECRET.test(name) : /^(steps|needs)\./.test(name),
    );
  return (
    step.obstacle ?? explainUnknowns([...listUnknowns(piece.source + piece.folder), ...mentioned, ...given])
  );
}
