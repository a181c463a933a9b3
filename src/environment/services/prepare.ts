import { join } from "node:path";
import type { Service, ServiceName } from "../../config/schema/environment.ts";
import type { Launch, Sandbox } from "../../sandbox/contract.ts";
import type { Tool } from "../contract.ts";
import { wrapWithServers } from "./inside/supervise.ts";
import { getClientVariables, getLogin, KINDS } from "./kinds.ts";
import { movePort, refuseIfInUse, takeFreePort } from "./ports.ts";
import { digest, ensureTemplate } from "./template.ts";

export interface ServicesRequest {
  services: { name: ServiceName; service: Service; server: Tool }[];
  sandbox: Sandbox;
  templateFolder: string;
  /** Only one launch runs at a time, so that one with no sandbox may take a service's own port. */
  runsAlone: boolean;
  signal: AbortSignal;
}

/**
 * Returns what makes a launch start the services. The launch already has their servers' folders. With no sandbox, both
 * throw `PortInUseError` if another program has a service's port.
 */
export async function prepareServices(
  request: ServicesRequest,
): Promise<(launch: Launch) => Promise<Launch>> {
  const { sandbox, templateFolder, runsAlone, signal } = request;
  if (request.services.length === 0) return async (launch) => launch;
  const { confined } = sandbox;
  const isRoot = !confined && process.getuid?.() === 0;

  const services = request.services.map(({ name, service, server }) => {
    const kind = KINDS[name];
    const host = { version: server.version, confined, isRoot };
    const script = kind.getTemplateScript?.(host);
    const folder = join(templateFolder, `${name}-${digest([server.version, server.path, script])}`);
    const template = script === undefined ? undefined : { folder, script, server };
    return { name, kind, service, server, host, template, login: getLogin(kind, service) };
  });
  const getReady = (stop?: AbortSignal) =>
    Promise.all(
      services.map(async ({ kind, login, template }) => {
        if (!confined) await refuseIfInUse(kind, login.port);
        if (template) await ensureTemplate(template, sandbox, stop);
      }),
    );
  await getReady(signal);

  return async (original) => {
    await getReady(original.signal);
    let launch = original;
    const servers = [];
    for (const { name, kind, service, server, host, template, login } of services) {
      const port = confined || runsAlone ? login.port : await takeFreePort();
      const defaults = getClientVariables(kind, service);
      const env = { ...defaults, ...launch.env, [`COPPICE_${name.toUpperCase()}_PORT`]: String(login.port) };
      const mount = template && {
        source: join(template.folder, "data"),
        target: `/coppice/templates/${name}`,
      };
      const extra = [...launch.mounts.extra, ...(mount ? [mount] : [])];
      const ownPorts = [...(launch.ownPorts ?? []), port];
      launch = { ...launch, env, ownPorts, mounts: { ...launch.mounts, extra } };
      if (port !== login.port) launch = movePort(launch, kind, login.port, port);
      servers.push({
        ...kind.plan({ ...login, port }, host),
        name,
        title: kind.title,
        path: server.path,
        env: server.env,
        template: mount && sandbox.pathInside(mount),
        dataId: digest([server.version, kind.getLogin(service)]),
      });
    }
    return wrapWithServers(launch, servers, confined);
  };
}
