import { once } from "node:events";
import { createServer, type Server } from "node:net";

/** A launch may listen late or never, so the system alone cannot tell that its port is taken. */
const reserved = new Set<number>();

/** Listens on a free port, and returns it. */
export async function listenOnLoopback(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = server.address();
  if (address === null || typeof address === "string") throw new Error("The server was given no port.");
  return address.port;
}

/** A port that nothing listens on, and that no other launch of this process has. */
export async function reservePort(): Promise<{ port: number; release(): void }> {
  const server = createServer();
  const port = await listenOnLoopback(server);
  await once(server.close(), "close");
  if (reserved.has(port)) return reservePort();
  reserved.add(port);
  return { port, release: () => void reserved.delete(port) };
}
