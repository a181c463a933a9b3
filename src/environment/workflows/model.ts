// A folder here starts with a slash, which stands for the repository's root.
import type { LeftToCi, Services, ToolName, Tools } from "../../config/schema/environment.ts";

export interface WorkflowContext {
  /** The default branch, if it is known. A workflow that is only for other bases does not count. */
  branch?: string;
  /** The config's `env` and `tools`, which outrank the workflows. */
  env: Record<string, string>;
  tools: Tools;
  /** From version files. The leg of a matrix that has these versions is preferred. */
  preferred: Tools;
  /** The manifests' tests, and their scripts with the usual names. They may stand in for the workflows' checks. */
  standIns?: { tests: string[]; checks: string[] };
}

export type Variables = Record<string, string>;

/** A step with its expressions filled in. A composite action has become its own steps. */
export interface Step {
  /** The same in each leg of its job. */
  id: string;
  name?: string;
  /** Without its version, such as `actions/setup-node`. */
  action?: { name: string; ref: string; inputs: Variables };
  script: string;
  folder: string;
  shell: string;
  /** The variables of the workflow, the job and earlier steps, and then those of this step alone. */
  shared: Variables;
  own: Variables;
  /** Shell words for the folders that earlier steps put first on PATH. */
  paths: string[];
  /** Why Coppice cannot run it, whatever it does. */
  obstacle?: string;
}

/** A job for one combination of its matrix. */
export interface Leg {
  /** The same for each leg of a job. */
  jobId: string;
  name: string;
  /** The values of its matrix. */
  values: string[];
  steps: Step[];
  image?: string;
  services: Services;
  /** The images of the services that Coppice does not have. */
  otherServices: string[];
  /** Only its installs, tools and services count. */
  isSetupOnly: boolean;
  /** It names an `environment`, as a job that deploys does. */
  hasEnvironment: boolean;
  /** It runs only when certain files change. */
  isFiltered: boolean;
}

export type Role = "test" | "lint" | "build" | "other";

/** What a command does. */
export type Effect =
  | { kind: "none" }
  /** It makes files that a later command needs. */
  | { kind: "prepare" }
  | { kind: "provide"; tools?: Tools; services?: Services }
  /** Installs of one `family` in one folder replace each other. */
  | { kind: "install"; family: string; program: string }
  | { kind: "check"; role: Role }
  /** `blocks` says which of the job's later steps cannot run without it. `services` take its place. */
  | { kind: "left"; reason: string; blocks?: "all" | "tests"; services?: Services };

/** A command of a step, with all that it needs to be started from the root. */
export interface Command {
  /** Run in order, each in its own folder. */
  parts: { text: string; folder: string }[];
  shared: Variables;
  own: Variables;
  paths: string[];
}

export interface Planned extends Command {
  stepId: string;
  /** The job and the step, for people. */
  label: string;
  /** Its own command, without those that prepare for it. */
  source: string;
  folder: string;
  tools: ToolName[];
}

/** What Coppice does with one leg. */
export interface Plan {
  leg: Leg;
  tools: Tools;
  services: Services;
  installs: (Planned & { family: string; program: string })[];
  /** `isExtra` marks a second form of a step, from another leg. */
  checks: (Planned & { role: Role; isExtra?: boolean })[];
  /** One with a `folder` is not listed if its command runs all the same, as another job's. */
  left: (LeftToCi & { stepId: string; source?: string; folder?: string; role?: Role })[];
  usesPip: boolean;
}

export const REASONS = {
  publishes: "it publishes or deploys",
  usesGitHub: "it pushes, comments or calls GitHub",
  rewrites: "it rewrites files",
  hooks: "its hooks may rewrite files",
  remote: "it uses another repository's workflow",
  dependencies: "it changes the dependencies",
  secret: "it needs a secret",
  sudo: "it needs sudo",
  system: "it installs a program outside the project",
  playwright: "it downloads Playwright's browsers",
  docker: "it needs Docker",
  service: "Coppice does not have this service",
  artifact: "it needs another job's artifact",
  otherCode: "it checks out other code",
  history: "it compares with the base branch",
  tooLarge: "it is too large to read",
};
