import { NODE } from "../variables.ts";
import { SOCKET_ACTIVATOR } from "./socket-activation.ts";

export interface BridgePlan {
  /** Each unix socket is served on a loopback port. */
  sockets: { path: string; port: number }[];
  /** Allowed ports on the host's loopback. Clients bypass a proxy for these, so they are opened inside too. */
  mirrored?: { proxy: string; addresses: { host: string; port: number }[] };
}

export interface Invocation {
  command: string[];
  env: Record<string, string>;
}

/**
 * Wraps a command with the bridge, a process that connects ports in the sandbox to unix sockets of the host. With
 * `perl`, the bridge starts only at the first connection.
 */
export function wrapWithBridge({ command, env }: Invocation, plan: BridgePlan, perl?: string): Invocation {
  if (plan.sockets.length === 0) return { command, env };
  const source = `(${bridge.toString()})(JSON.parse(process.env.COPPICE_BRIDGE))`;
  // The command's variables are passed as data, so that NODE_OPTIONS, PERL5OPT and the like do not affect the bridge.
  if (perl === undefined) {
    return {
      command: [NODE, "-e", source, "--", ...command],
      env: { COPPICE_BRIDGE: JSON.stringify({ ...plan, env }) },
    };
  }
  const ports = [
    ...(plan.mirrored?.addresses ?? []).map(({ port }) => `${port}:0`),
    ...plan.sockets.map(({ port }) => `${port}:1`),
  ];
  return {
    command: [perl, "-e", SOCKET_ACTIVATOR, "--", NODE, source, ports.join(" "), ...command],
    env: {
      COPPICE_BRIDGE: JSON.stringify({ ...plan, env: {} }),
      ...Object.fromEntries(Object.entries(env).map(([name, value]) => [`COPPICE_BRIDGE_${name}`, value])),
    },
  };
}

/** Runs in the sandbox, from its source text, so it cannot use anything else in this module. */
async function bridge({ sockets, mirrored, env }: BridgePlan & Pick<Invocation, "env">): Promise<void> {
  const net = process.getBuiltinModule("node:net");
  type Socket = InstanceType<typeof net.Socket>;
  const [program = "", ...args] = process.argv.slice(1);
  // Set if the socket activator has already opened the ports, in the plan's order, and started the command.
  const inherited = process.env.COPPICE_LISTEN_FDS?.split(" ");
  // Agents stop their dev servers with `pkill node`, which must not match this process.
  process.title = "coppice-bridge";

  function splice(client: Socket, upstream: Socket): void {
    client.on("error", () => upstream.destroy()).pipe(upstream);
    upstream.on("error", () => client.destroy()).pipe(client);
  }
  function listen(port: number, accept: (client: Socket) => void): Promise<boolean> {
    return new Promise((resolve) => {
      const descriptor = inherited?.shift();
      if (descriptor === "none") return resolve(false);
      const server = net.createServer({ allowHalfOpen: true }, accept);
      server.on("error", () => resolve(false));
      const where = descriptor === undefined ? { port, host: "127.0.0.1" } : { fd: Number(descriptor) };
      server.listen(where, () => resolve(true));
    });
  }

  for (const { host, port } of mirrored?.addresses ?? []) {
    await listen(port, (client) => {
      client.on("error", () => client.destroy());
      process
        .getBuiltinModule("node:http")
        .request({ socketPath: mirrored?.proxy, method: "CONNECT", path: `${host}:${port}` })
        .on("connect", (response, upstream, head) => {
          splice(client, upstream);
          if (response.statusCode === 200) client.write(head);
          else upstream.destroy(new Error("The proxy refused."));
        })
        .on("error", () => client.destroy())
        .end();
    });
  }
  for (const { path, port } of sockets) {
    const isOpen = await listen(port, (client) => splice(client, net.connect({ path, allowHalfOpen: true })));
    if (!isOpen) throw new Error("The sandbox's bridge could not listen on loopback.");
  }
  if (inherited) return;

  const { signals } = process.getBuiltinModule("node:os").constants;
  process
    .getBuiltinModule("node:child_process")
    .spawn(program, args, { env, stdio: "inherit" })
    .on("exit", (code, signal) => process.exit(signal ? 128 + signals[signal] : code));
}
