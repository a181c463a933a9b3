// With no sandbox, launches share the machine's loopback with each other, and with whatever else runs there.
import { connect } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import type { Launch } from "../../sandbox/contract.ts";
import { reservePort } from "../../sandbox/network/free-port.ts";
import type { ServiceKind } from "./contract.ts";

/** The server of a launch that was just killed may keep its port for a moment. */
const BUSY_TRIES = 10;
const BUSY_DELAY_MS = 50;
/** By then the server has bound the port, and the system gives it to no one else. */
const RESERVED_MS = 60_000;

const LOOPBACK = String.raw`(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])`;

/** Another program listens where the repository's tests expect their service. */
export class PortInUseError extends Error {
  override name = "PortInUseError";
  constructor(title: string, port: number) {
    super(
      `This project's tests expect ${title} on port ${port}, where another program is listening. With no sandbox they could change that program's data, so nothing was run. Stop that program, or use the sandbox.`,
    );
  }
}

const answers = (host: string, port: number) =>
  new Promise<boolean>((resolve) => {
    const socket = connect({ host, port, timeout: 1000 });
    const end = (isThere: boolean) => () => {
      socket.destroy();
      resolve(isThere);
    };
    socket.on("connect", end(true)).on("timeout", end(true)).on("error", end(false));
  });

/** The port may be written in any file of the repository, so no variable can keep its tests away from it. */
export async function refuseIfInUse({ title }: ServiceKind, port: number): Promise<void> {
  for (let tries = 1; (await answers("127.0.0.1", port)) || (await answers("::1", port)); tries++) {
    if (tries === BUSY_TRIES) throw new PortInUseError(title, port);
    await delay(BUSY_DELAY_MS);
  }
}

export async function takeFreePort(): Promise<number> {
  const reserved = await reservePort();
  setTimeout(() => reserved.release(), RESERVED_MS).unref();
  return reserved.port;
}

/** Replaces a service's port in the variables, and in the command, which may set variables of its own. */
export function movePort<T extends Pick<Launch, "command" | "env">>(
  launch: T,
  { schemes, defaultPort, portVariable }: ServiceKind,
  from: number,
  to: number,
): T {
  const named = new RegExp(String.raw`(${LOOPBACK}:|port\w{0,30}[= ]["']?|\s-p ?)${from}\b`, "gi");
  const scheme = String.raw`\b(?:${schemes.join("|")})[\w+]{0,30}://`;
  const implied = new RegExp(String.raw`${scheme}(?:[^\s/]{0,1000}@)?${LOOPBACK}(?![\w:.@-])`, "gi");
  function move(text: string): string {
    const moved = text.replaceAll(named, (_all, before: string) => before + to);
    return from === defaultPort ? moved.replaceAll(implied, (start) => `${start}:${to}`) : moved;
  }
  const variables = Object.entries(launch.env ?? {}).map(([name, value]) => [
    name,
    /port/i.test(name) && value === String(from) ? String(to) : move(value),
  ]);
  return {
    ...launch,
    command: launch.command.map(move),
    env: { ...(from === defaultPort && { [portVariable]: String(to) }), ...Object.fromEntries(variables) },
  };
}
