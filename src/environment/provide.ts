import type { Commands } from "../config/schema/commands.ts";
import {
  ANY_VERSION,
  SERVICE_NAMES,
  type Service,
  type ServiceName,
  type Substitute,
  TOOL_NAMES,
  type ToolName,
} from "../config/schema/environment.ts";
import type { Environment, Sandbox } from "../sandbox/contract.ts";
import type { MissingTool, Tool, ToolStore } from "./contract.ts";
import { chooseNpmOfCi } from "./npm-of-ci.ts";
import { describeServices } from "./services/describe.ts";
import { getClientVariables, KINDS } from "./services/kinds.ts";
import { prepareServices } from "./services/prepare.ts";
import { tryService } from "./services/trial.ts";

export interface ProvidedEnvironment extends Environment {
  /** The version of each tool and service that is there. */
  versions: Partial<Record<ToolName | ServiceName, string>>;
  substitutes: Substitute[];
  /** The variables that lead to its tools and services. A launch's own outrank them, so it must not inherit these. */
  variableNames: string[];
  /** Lines for an agent's brief. */
  describe(): string[];
}

/** The repository needs tools or services that cannot be had on this machine. */
export class MissingToolsError extends Error {
  override name = "MissingToolsError";
  constructor(readonly missing: (MissingTool & { name: string; wanted: string })[]) {
    super(
      missing.map(({ name, reason, fix }) => `This project needs ${name}, but ${reason}. ${fix}`).join("\n"),
    );
  }
}

export interface Provider {
  store: ToolStore;
  sandbox: Sandbox;
  /** Only one launch runs at a time. */
  runsAlone?: boolean;
}

export type Needs = Partial<Pick<Commands, "tools" | "services" | "required" | "setup" | "verify">>;

/** Installs what is missing. Throws `MissingToolsError` if something that is required cannot be had. */
export async function provideEnvironment(
  { store, sandbox, runsAlone = false }: Provider,
  { tools = {}, services = {}, required = [], setup, verify }: Needs,
  signal: AbortSignal,
): Promise<ProvidedEnvironment> {
  const forServices = { sandbox, templateFolder: store.templateFolder, runsAlone, signal };
  async function provideServer(name: ServiceName, service: Service) {
    const server = await store.provide(name, service.version, signal);
    return ("version" in server && (await tryService({ name, service, server }, forServices))) || server;
  }
  const npm = await chooseNpmOfCi({ tools, setup, verify }, sandbox, () =>
    store.provide("node", tools.node ?? ANY_VERSION, signal),
  );
  const wishes = [
    // A package manager goes before its runtime on PATH, since Node brings an npm of its own.
    ...TOOL_NAMES.toReversed().flatMap((name) => {
      const wanted = (name === "npm" ? npm : undefined) ?? tools[name];
      return wanted === undefined ? [] : { name, wanted, provide: () => store.provide(name, wanted, signal) };
    }),
    ...SERVICE_NAMES.flatMap((name) => {
      const service = services[name];
      return service ? { name, wanted: service.version, provide: () => provideServer(name, service) } : [];
    }),
  ];
  const found = new Map<ToolName | ServiceName, Tool>();
  const substitutes: Substitute[] = [];
  const missing = [];
  for (const { name, wanted, provide } of wishes) {
    const tool = await provide();
    if ("version" in tool) {
      found.set(name, tool);
      if (tool.mismatch) substitutes.push({ name, wanted, used: tool.version, reason: tool.mismatch });
    } else if (required.includes(name)) missing.push({ name, wanted, ...tool });
    else substitutes.push({ name, wanted, reason: tool.reason });
  }
  if (missing.length > 0) throw new MissingToolsError(missing);

  const servers = SERVICE_NAMES.flatMap((name) => {
    const [service, server] = [services[name], found.get(name)];
    return service && server ? { name, service, server } : [];
  });
  const addServices = await prepareServices({ ...forServices, services: servers });
  const all = [...found.values()];
  const mounts = all.flatMap(({ folders }) => folders).map((source) => ({ source, target: source }));
  const variables = Object.fromEntries(all.flatMap(({ env }) => Object.entries(env)));
  const versions = Object.fromEntries([...found].map(([name, { version }]) => [name, version]));
  return {
    id: JSON.stringify([versions, all.flatMap(({ path }) => path), servers.map(({ service }) => service)]),
    versions,
    substitutes,
    variableNames: [
      variables,
      ...servers.map(({ name, service }) => getClientVariables(KINDS[name], service)),
    ].flatMap(Object.keys),
    describe: () =>
      describeServices(
        Object.fromEntries(servers.map(({ name, service }) => [name, service])),
        sandbox.confined,
      ),
    async apply(launch) {
      for (const tool of all) await tool.keep?.();
      return addServices({
        ...launch,
        mounts: { ...launch.mounts, extra: [...launch.mounts.extra, ...mounts] },
        path: all.flatMap(({ path }) => path),
        env: { ...variables, ...launch.env },
      });
    },
  };
}
