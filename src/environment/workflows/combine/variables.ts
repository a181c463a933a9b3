// Decides which of a workflow's variables every launch gets, and which stay with their command.
import { LRUCache } from "lru-cache";
import { variablesSchema } from "../../../config/schema/variables.ts";
import type { Command, Variables } from "../model.ts";
import { isKnown } from "../unknown.ts";

/** The sandbox turns CI on, and the others only change how output looks. */
const NEEDLESS = /^(CI=(true|1)$|((FORCE_|NO_|PY_|CARGO_TERM_)COLORS?|CLICOLOR(_FORCE)?|TERM)=)/;
/** These would also change the agent's own program, or the hooks that read test results. */
const ONLY_INLINE =
  /^(CI$|NODE_(OPTIONS|PATH)$|PYTHON(PATH|HOME)$|(BASH_)?ENV$|(LD|GIT|XDG|ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|GOOGLE|OPENCODE)_)/;
const FOR_SERVICE = /^PG|POSTGRES|MYSQL|MARIADB|REDIS|DATABASE|(^|_)DB(_|$)|localhost|127\.0\.0\.1/i;
const FOR_INSTALL = /^(NPM|YARN|PNPM|BUN|PIP|UV|POETRY|BUNDLE|HUSKY|CYPRESS|PUPPETEER|PLAYWRIGHT)|SKIP/i;
const MAX_VALUE_LENGTH = 4000;
const MAX_SHARED_LENGTH = 16_000;

const names = new LRUCache<string, boolean>({
  max: 2000,
  memoMethod: (name) => variablesSchema.safeParse({ [name]: "" }).success,
});
const isAllowed = (name: string, value: string) =>
  value.length <= MAX_VALUE_LENGTH &&
  !value.includes("\0") &&
  name.length <= MAX_VALUE_LENGTH &&
  names.memo(name);

/** The variables that Coppice can give a command. */
function listUsable(variables: Variables): [string, string][] {
  return Object.entries(variables).filter(
    ([name, value]) =>
      isKnown(value) &&
      !NEEDLESS.test(`${name}=${value}`) &&
      isAllowed(/^(PATH|CI)$/.test(name) ? "NAME" : name, value),
  );
}

const getAll = ({ shared, own }: Command): Variables => ({ ...shared, ...own });

/** `withServices` are the commands of jobs that have a service, whose settings the agent needs too. */
export function chooseShared(checks: Command[], withServices: Command[]): Variables {
  const everywhere = listUsable(checks[0]?.shared ?? {}).filter(([name, value]) =>
    checks.every(({ own, shared }) => (own[name] ?? shared[name]) === value),
  );
  const settings = withServices.flatMap((command) =>
    listUsable(getAll(command)).filter(
      ([name, value]) =>
        FOR_SERVICE.test(`${name} ${value}`) || (command.shared[name] === value && name !== "NODE_ENV"),
    ),
  );
  const chosen = new Map<string, string>();
  let length = 0;
  for (const [name, value] of [...everywhere, ...settings]) {
    if (chosen.has(name) || !isAllowed(name, value) || ONLY_INLINE.test(name) || value.includes("${"))
      continue;
    // With it, every install would leave out the tools of the checks.
    if (name === "NODE_ENV" && value === "production") continue;
    length += JSON.stringify([name, value]).length;
    if (length <= MAX_SHARED_LENGTH) chosen.set(name, value);
  }
  return Object.fromEntries([...chosen].toSorted(([a], [b]) => (a < b ? -1 : 1)));
}

/** An install gets only what is meant for it, since a plain one is shared between commits. */
export function listInline(command: Command, given: Variables, isInstall: boolean): [string, string][] {
  const text = command.parts.map((part) => part.text).join();
  return listUsable(getAll(command)).filter(
    ([name, value]) =>
      given[name] !== value &&
      (!isInstall || name in command.own || FOR_INSTALL.test(name) || text.includes(name)),
  );
}
