import type { Service, ServiceName } from "../../config/schema/environment.ts";
import type { Login, ServiceKind } from "./contract.ts";
import { mysql } from "./mysql.ts";
import { postgres } from "./postgres.ts";
import { redis } from "./redis.ts";

export const KINDS: Record<ServiceName, ServiceKind> = { postgres, redis, mysql };

export const getLogin = (kind: ServiceKind, service: Service): Login => ({
  port: service.port ?? kind.defaultPort,
  ...kind.getLogin(service),
});

/** Through a buffer, since half a surrogate pair cannot be encoded. */
const encode = (text: string) => encodeURIComponent(Buffer.from(text).toString());

export function buildUrl(
  { schemes }: ServiceKind,
  { user, password, database }: Login,
  port: number | string,
) {
  const account = encode(user) + (password && `:${encode(password)}`);
  return `${schemes[0]}://${account && `${account}@`}127.0.0.1:${port}${database && `/${encode(database)}`}`;
}

/** A repository that names the port has its own way to the server, which a new variable could override. */
export function getClientVariables(kind: ServiceKind, service: Service): Record<string, string> {
  const login = getLogin(kind, service);
  return service.port === undefined ? kind.getVariables(login, buildUrl(kind, login, login.port)) : {};
}
