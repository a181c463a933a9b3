// Which workflows run for a pull request, and what their expressions see then.
import { Open, type Table } from "./expressions.ts";
import { list, table, type Workflow } from "./schema.ts";
import { markUnknown, TEMP, WORKSPACE } from "../unknown.ts";

/** Stands for the branch of a pull request. */
const HEAD = "some-change";
/** A pattern with more could take very long to match. */
const MAX_REPEATS = 4;

export type Trigger = { event: "pull_request" | "push"; isFiltered: boolean } | { left: string };

/** In GitHub's filters, `?`, `+` and `[]` are as in a regular expression. */
function matches(pattern: string, branch: string): boolean {
  if ((pattern.match(/\*+|[?+]/g) ?? []).length > MAX_REPEATS) return false;
  const source = pattern.replaceAll(/\*+|[.^$(){}|\\]/g, (sign) =>
    sign.startsWith("*") ? (sign === "*" ? "[^/]*" : ".*") : `\\${sign}`,
  );
  try {
    return new RegExp(`^${source}$`).test(branch.slice(0, 60));
  } catch {
    return false;
  }
}

function allows(filters: Table, branch: string): boolean {
  const isListed = (patterns: string[]) =>
    patterns.findLast((pattern) => matches(pattern.replace(/^!/, ""), branch))?.startsWith("!") === false;
  const wanted = list.parse(filters.branches);
  return wanted.length > 0 ? isListed(wanted) : !isListed(list.parse(filters["branches-ignore"]));
}

function toTrigger(event: "pull_request" | "push", filters: Table): Trigger {
  const paths = list.parse(filters.paths).filter((path) => !path.startsWith("!"));
  if (paths.length > 0 && paths.every((path) => path.startsWith(".github/")))
    return { left: "it runs only when .github changes" };
  return { event, isFiltered: paths.length > 0 };
}

export function findTrigger({ on }: Workflow, branch: string | undefined): Trigger | undefined {
  const [pull, push] = [table.parse(on.pull_request), table.parse(on.push)];
  const types = list.parse(pull.types);
  const isForCode = types.length === 0 || types.includes("opened") || types.includes("synchronize");
  if ("pull_request" in on && isForCode && (branch === undefined || allows(pull, branch)))
    return toTrigger("pull_request", pull);
  const keys = Object.keys(push).join();
  const isForTags = keys.includes("tags") && !keys.includes("branches");
  // The checks of a push to any branch show on its pull request.
  if ("push" in on && !isForTags && allows(push, HEAD)) return toTrigger("push", push);
  return "merge_group" in on && !("pull_request_target" in on)
    ? { left: "it runs only in the merge queue" }
    : undefined;
}

/** The contexts for a person's pull request from a branch of the repository itself, with no labels. */
export function createContexts(event: string, branch = "main"): Table {
  const isPull = event === "pull_request";
  const person = { login: "author", type: "User" };
  const pull = new Open({
    draft: false,
    merged: false,
    state: "open",
    labels: [],
    user: new Open(person),
    base: new Open({ ref: branch }),
    head: new Open({ ref: HEAD, repo: new Open({ fork: false }) }),
  });
  const repository = new Open({ default_branch: branch, fork: false });
  return {
    github: new Open({
      event_name: event,
      ref: isPull ? "refs/pull/1/merge" : `refs/heads/${HEAD}`,
      ref_name: isPull ? "1/merge" : HEAD,
      ref_type: "branch",
      base_ref: isPull ? branch : "",
      head_ref: isPull ? HEAD : "",
      actor: person.login,
      run_attempt: "1",
      workspace: WORKSPACE,
      event: {
        repository,
        sender: person,
        ...(isPull
          ? { action: "synchronize", pull_request: pull, number: markUnknown("github.event.number") }
          : { before: markUnknown("github.event.before") }),
      },
    }),
    runner: new Open({ os: "Linux", arch: "X64", temp: TEMP, debug: "", environment: "github-hosted" }),
    strategy: new Open({ "job-index": 0, "job-total": 1 }),
    secrets: new Open(),
    vars: new Open(),
    inputs: {},
    env: {},
    job: {},
    jobs: {},
    matrix: {},
    needs: {},
    steps: {},
  };
}
