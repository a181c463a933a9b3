import type { Service, ServiceName } from "../../config/schema/environment.ts";
import type { Launch, Sandbox } from "../../sandbox/contract.ts";
import type { Tool } from "../contract.ts";

export interface ServicesRequest {
  services: { name: ServiceName; service: Service; server: Tool }[];
  sandbox: Sandbox;
  templateFolder: string;
  /** Only one launch runs at a time, so that one with no sandbox may take a service's own port. */
  runsAlone: boolean;
  signal: AbortSignal;
}

/** Returns what makes a launch start the services. The launch already has their servers' folders. */
export async function prepareServices(
  _request: ServicesRequest,
): Promise<(launch: Launch) => Promise<Launch>> {
  return async (launch) => launch;
}
