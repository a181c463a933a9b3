import { once } from "node:events";
import { createServer } from "node:net";

/** A launch may listen late or never, so the system alone cannot tell that its port is taken. */
const promised = new Set<number>();

/** A port that nothing listens on, and that no other launch of this process has. */
export async function reservePort(): Promise<{ port: number; release(): void }> {
  for (;;) {
    const server = createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    const address = server.address();
    await once(server.close(), "close");
    if (typeof address !== "object" || !address || promised.has(address.port)) continue;
    promised.add(address.port);
    return { port: address.port, release: () => void promised.delete(address.port) };
  }
}
