import { once } from "node:events";
import { createServer } from "node:net";

/** A launch may listen late or never, so the system alone cannot tell that its port is taken. */
const reserved = new Set<number>();

/** A port that nothing listens on, and that no other launch of this process has. */
export async function reservePort(): Promise<{ port: number; release(): void }> {
  for (;;) {
    const server = createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    const address = server.address();
    await once(server.close(), "close");
    if (typeof address !== "object" || !address || reserved.has(address.port)) continue;
    reserved.add(address.port);
    return { port: address.port, release: () => void reserved.delete(address.port) };
  }
}
