import { SERVICE_NAMES, type Services } from "../../config/schema/environment.ts";
import { buildUrl, getLogin, KINDS } from "./kinds.ts";

/** Lines for an agent's brief, or none. `confined` is the sandbox's. A repository's text is percent-encoded in them. */
export function describeServices(services: Services, confined: boolean): string[] {
  const lines = SERVICE_NAMES.flatMap((name) => {
    const [kind, service] = [KINDS[name], services[name]];
    if (!service) return [];
    const login = getLogin(kind, service);
    const url = buildUrl(kind, login, confined ? login.port : `$COPPICE_${name.toUpperCase()}_PORT`);
    return [`- ${kind.title} is running at ${url}, and logs to $TMPDIR/${name}.log.`];
  });
  if (lines.length === 0) return [];
  return [
    "These servers are yours alone. Do not install, start or stop them.",
    ...lines,
    "Each of your turns, and each run of the checks, starts with the data that `setup` left. So put what the tests need in a migration or a fixture.",
  ];
}
