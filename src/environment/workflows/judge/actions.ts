// What well-known actions do.
import { posix } from "node:path";
import type { ToolName, Tools } from "../../../config/schema/environment.ts";
import { ANY_VERSION, normalizeVersion } from "../../../config/schema/versions.ts";
import { parseVersionFile } from "../../versions/read.ts";
import { readActionServices } from "./containers.ts";
import { type Effect, REASONS, type Step, type Variables } from "../model.ts";
import type { ProjectFiles } from "./project-files.ts";
import { splitImage } from "../parse/services.ts";
import { isKnown } from "../unknown.ts";

/** Versions that Coppice cannot install. They are kept as they are written, so that their legs can be told. */
export const UNSTABLE =
  /nightly|beta|canary|alpha|rc|dev|\bea\b|\btip\b|pypy|graalpy|jruby|truffle|head|\dt$/i;

/** The action, its tool, and the inputs that may hold the version. */
const SETUPS: [RegExp, ToolName, string[]][] = [
  [/\/setup-node$|^volta-cli\/action$/, "node", ["node-version"]],
  [/^pnpm\/(action-)?setup$/, "pnpm", ["version"]],
  [/\/setup-bun$/, "bun", ["bun-version"]],
  [/\/setup-deno$/, "deno", ["deno-version"]],
  [/\/setup-python$/, "python", ["python-version"]],
  [/\/setup-uv$/, "uv", ["version"]],
  [/\/(install|actions|setup)-poetry$/, "poetry", ["version", "poetry-version"]],
  [/\/setup-go(-faster)?$/, "go", ["go-version"]],
  [
    /rust-toolchain(-file)?$|^actions-rs\/toolchain$|\/setup-rust(-action)?$/,
    "rust",
    ["toolchain", "rust-version", "channel"],
  ],
  [/\/setup-java$/, "java", ["java-version"]],
  [/\/setup-maven$/, "maven", ["maven-version"]],
  [/\/(setup-gradle|gradle-build-action)$/, "gradle", ["gradle-version"]],
  [/\/setup-ruby$/, "ruby", ["ruby-version"]],
  [/\/(get|setup|actions-setup)-cmake$/, "cmake", ["cmake-version", "cmakeVersion"]],
  [/\/(gha-)?setup-ninja$/, "ninja", ["version"]],
  [/\/setup-just$/, "just", ["just-version"]],
];
const IMAGES: [RegExp, ToolName][] = [
  [/^node$/, "node"],
  [/^bun$/, "bun"],
  [/^deno$/, "deno"],
  [/^python$/, "python"],
  [/^golang$/, "go"],
  [/^rust$/, "rust"],
  [/^ruby$/, "ruby"],
  [/^(openjdk|eclipse-temurin|amazoncorretto)$/, "java"],
];

/** Caches, reports, and bots that look after issues and pull requests. */
const NOT_A_CHECK =
  /checkout$|codeql-action\/(analyze|autobuild)|cache|upload|codecov|coveralls|matcher|harden-runner|alls-green|paths-filter|changed-files|skip-duplicate|cancel|set-shas|corepack|tmate|summary|report|test-results|label|stale|assign|title|semantic-pull|dependabot|auto-?merge|auto-approve|drafter|first-interaction|welcome|\bcla\b|slack|discord|app-token|github-script|mise-action|asdf-vm/;
const RULES: [RegExp, string, "all"?][] = [
  [/download-artifact/, REASONS.artifact, "all"],
  [/autofix|auto-commit|add-and-commit|create-pull-request|push-action|lite-action/, REASONS.usesGitHub],
  [/comment/, REASONS.usesGitHub],
  [/^docker/, REASONS.docker],
  [/deploy|publish|release|pages|vercel|netlify|wrangler/, REASONS.publishes],
  [/^github\/codeql-action\/init$/, "it is a CodeQL scan", "all"],
  [
    /\/setup-(graalvm|nsolid|miniconda|micromamba|dotnet|php|beam|android)$/,
    "it needs a tool that Coppice does not have",
    "all",
  ],
];

export interface ActionEffect {
  effect: Effect;
  /** What it runs, if that is as good as a `run` step. */
  script?: string;
  folder?: string;
}

function toVersion(written: string, tool: ToolName): string {
  // Of several versions, the last is the default.
  const last = written.trim().split("\n").at(-1)?.trim() ?? "";
  if (!isKnown(last)) return ANY_VERSION;
  return UNSTABLE.test(last) ? last : (normalizeVersion(last, tool) ?? ANY_VERSION);
}

export function readImage(image: string): Tools {
  const { name, tag } = splitImage(image);
  const tool = IMAGES.find(([pattern]) => pattern.test(name))?.[1];
  return tool ? { [tool]: toVersion(/^(\d[\d.]*|lts)/.exec(tag)?.[0] ?? "latest", tool) } : {};
}

async function readTools(
  name: string,
  ref: string,
  inputs: Variables,
  files: ProjectFiles,
): Promise<Tools | undefined> {
  const [, tool, keys = []] = SETUPS.find(([pattern]) => pattern.test(name)) ?? [];
  if (!tool) return undefined;
  const file = Object.entries(inputs).find(([key, value]) => key.endsWith("-version-file") && value)?.[1];
  const source = file ? await files.read(file) : undefined;
  // A file of an unknown kind holds the version alone.
  const inFile =
    file && source
      ? (parseVersionFile(file, source)[tool] ?? /^[\w./*+-]{1,100}$/.exec(source.trim())?.[0])
      : undefined;
  const inRef =
    name === "dtolnay/rust-toolchain" && /^(stable|beta|nightly|1\.\d)/.test(ref) ? ref : undefined;
  const tools: Tools = {
    [tool]: toVersion(keys.map((key) => inputs[key]).find(Boolean) ?? inFile ?? inRef ?? "", tool),
  };
  if (tool === "uv" && inputs["python-version"]) tools.python = toVersion(inputs["python-version"], "python");
  const [runtime, version = ""] = (tool === "pnpm" ? (inputs.runtime ?? "") : "").split("@");
  if (runtime === "node" || runtime === "bun" || runtime === "deno")
    tools[runtime] = toVersion(version, runtime);
  return tools;
}

async function findNodeInstall(folder: string, files: ProjectFiles): Promise<string> {
  const has = (name: string) => files.has(posix.join("/", folder, name));
  if (await has("yarn.lock")) return "yarn install --frozen-lockfile";
  if (await has("pnpm-lock.yaml")) return "pnpm install --frozen-lockfile";
  return (await has("package-lock.json")) ? "npm ci" : "npm install";
}

async function findScript(name: string, inputs: Variables, files: ProjectFiles): Promise<string | undefined> {
  if (name === "bahmutov/npm-install")
    return inputs["install-command"] ?? findNodeInstall(inputs["working-directory"] ?? "", files);
  if (name === "pnpm/action-setup")
    return /^(false|null|)$/.test(inputs.run_install ?? "") ? undefined : "pnpm install";
  if (name === "ruby/setup-ruby") return inputs["bundler-cache"] === "true" ? "bundle install" : undefined;
  if (name === "actions-rs/cargo") return `cargo ${inputs.command ?? ""} ${inputs.args ?? ""}`;
  if (name === "borales/actions-yarn") return `yarn ${inputs.cmd ?? ""}`;
  if (name.startsWith("gradle/"))
    return inputs.arguments && `gradle ${inputs.arguments.replaceAll("\n", " ")}`;
  return /\/retry$|xvfb/.test(name) ? (inputs.command ?? inputs.run) : undefined;
}

export async function judgeAction(
  { name: written, ref, inputs }: NonNullable<Step["action"]>,
  files: ProjectFiles,
): Promise<ActionEffect> {
  const name = written.toLowerCase();
  const [tools, script] = [await readTools(name, ref, inputs, files), await findScript(name, inputs, files)];
  if (tools || script)
    return { effect: { kind: "provide", tools }, script, folder: inputs["working-directory"] };
  const isOtherCode =
    (inputs.repository && isKnown(inputs.repository)) || /\bbase\b|^(main|master)$/.test(inputs.ref ?? "");
  if (name === "actions/checkout" && isOtherCode)
    return { effect: { kind: "left", reason: REASONS.otherCode, blocks: "all" } };
  const services = readActionServices(name, inputs);
  if (services) return { effect: { kind: "provide", services } };
  if (NOT_A_CHECK.test(name)) return { effect: { kind: "none" } };
  const rule = RULES.find(([pattern]) => pattern.test(name));
  // A check that misses what this installs fails on the base, and is listed then.
  if (!rule && /setup|install/.test(name)) return { effect: { kind: "none" } };
  const [, reason = `it uses the action ${written}`, blocks] = rule ?? [];
  return { effect: { kind: "left", reason, blocks } };
}
