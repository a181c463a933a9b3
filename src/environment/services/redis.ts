import type { ServiceKind } from "./contract.ts";

/** For Redis's config. Every byte becomes its number. */
const quote = (text: string) => `"${Buffer.from(text).toString("hex").replaceAll(/../g, "\\x$&")}"`;

export const redis: ServiceKind = {
  title: "Redis",
  schemes: ["redis"],
  defaultPort: 6379,
  portVariable: "REDIS_PORT",

  getLogin: ({ user = "", password = "", database = "" }) => ({ user, password, database }),

  getVariables: ({ port, password }, url) => ({
    REDIS_HOST: "127.0.0.1",
    REDIS_PORT: String(port),
    ...(password && { REDISCLI_AUTH: password }),
    REDIS_URL: url,
  }),

  plan({ port, user, password }) {
    const config = [
      `port ${port}`,
      // A write reaches the system before it is confirmed, so it survives a kill.
      "appendonly yes",
      "appendfsync no",
      'save ""',
      ...(password ? [`requirepass ${quote(password)}`] : []),
      ...(user && user !== "default"
        ? [`user ${quote(user)} on ${password ? quote(`>${password}`) : "nopass"} ~* &* +@all`]
        : []),
    ];
    return {
      start: { command: ["redis-server", "-"], input: `${config.join("\n")}\n` },
      listenOptions: { ipv4: ["--bind", "127.0.0.1"], both: ["--bind", "127.0.0.1", "::1"] },
      log: { ready: "[Rr]eady to accept connections", failure: "Could not create server" },
      stopSignal: "SIGKILL",
    };
  },
};
