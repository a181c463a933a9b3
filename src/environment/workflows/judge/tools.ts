// The tools that a command starts, or that it only provides.
import { TOOL_NAMES, type ToolName, type Tools } from "../../../config/schema/environment.ts";
import { ANY_VERSION, normalizeVersion } from "../../../config/schema/versions.ts";
import { isOperand } from "../../syntax/shell.ts";
import { type Effect, REASONS } from "../model.ts";

const STARTED_TOOLS: Record<string, ToolName[]> = {
  npm: ["node"],
  npx: ["node"],
  pnpm: ["node", "pnpm"],
  pnpx: ["node", "pnpm"],
  yarn: ["node", "yarn"],
  bunx: ["bun"],
  pip: ["python"],
  pytest: ["python"],
  uvx: ["uv"],
  poetry: ["python", "poetry"],
  cargo: ["rust"],
  mvn: ["java", "maven"],
  gradle: ["java", "gradle"],
  javac: ["java"],
  bundle: ["ruby"],
  bundler: ["ruby"],
  rake: ["ruby"],
  ctest: ["cmake"],
};

export function listTools(program: string): ToolName[] {
  const name = program.replace(/^(python|pip)[\d.]+$/, "$1");
  return Object.hasOwn(STARTED_TOOLS, name)
    ? (STARTED_TOOLS[name] ?? [])
    : TOOL_NAMES.filter((tool) => tool === name);
}

/** The tools in a command such as `npm install -g pnpm@9`. Undefined if it also names something else. */
function readPackages(packages: string[]): Tools | undefined {
  const tools: Tools = {};
  for (const each of packages) {
    const [, name = "", version = ""] = /^([a-z]+)(?:$|@|(?=[=<>~]))(.*)/.exec(each) ?? [];
    const tool = TOOL_NAMES.find((known) => known === name);
    if (tool) tools[tool] = normalizeVersion(version, tool) ?? ANY_VERSION;
    else if (name !== "corepack") return undefined;
  }
  return tools;
}

/** The system's folders are read-only, so a command that only provides a tool is replaced by that tool. */
export function readProvision(line: string, words: string[]): Effect | undefined {
  const operands = words.slice(1).filter(isOperand);
  const provide = (tools: Tools | undefined): Effect | undefined => tools && { kind: "provide", tools };
  if (line.startsWith("corepack "))
    return provide(operands[0] === "enable" ? {} : (readPackages(operands.slice(1)) ?? {}));
  if (line.startsWith("yarn set version "))
    return provide({ yarn: normalizeVersion(operands[2] ?? "") ?? ANY_VERSION });
  if (/^(p?npm|bun) (i|install|add) (.* )?(-\w?g\w?|--global|--location=global)( |$)|^npm -g /.test(line))
    return provide(readPackages(operands.slice(1))) ?? { kind: "left", reason: REASONS.system };
  if (/^(pipx|pip\d*) install /.test(line) && operands.length > 1) {
    const packages = operands.slice(1).filter((name) => name !== "pip");
    const tools = packages.length > 0 && !line.includes(" -r") ? readPackages(packages) : undefined;
    return provide(tools);
  }
  const [, tool, version = ""] =
    /^(rustup|nvm|uv python) (?:(?:toolchain )?install|update|default|override set|use|pin)\b ?(\S*)/.exec(
      line,
    ) ?? [];
  const name = tool === "rustup" ? "rust" : tool === "nvm" ? "node" : "python";
  if (tool)
    return provide({
      [name]: /^(nightly|beta)/.test(version) ? version : (normalizeVersion(version, name) ?? ANY_VERSION),
    });
  if (line.startsWith("rustup ")) return provide({ rust: ANY_VERSION });
  // GitHub's runners have these two, stopped.
  const server = /^sudo (?:systemctl start |service |\/etc\/init\.d\/)(mysql|postgres)/.exec(line)?.[1];
  if (server === "mysql")
    return { kind: "provide", services: { mysql: { version: ANY_VERSION, port: 3306, password: "root" } } };
  return server
    ? { kind: "provide", services: { postgres: { version: ANY_VERSION, port: 5432 } } }
    : undefined;
}
