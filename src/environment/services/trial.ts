import { succeeded } from "../../sandbox/contract.ts";
import { withTempFolder } from "../../sandbox/temporary.ts";
import type { MissingTool } from "../contract.ts";
import { describeServerFailure, ToolError } from "../tools/causes.ts";
import { SharedWork } from "../tools/shared-work.ts";
import { prepareServices, type ServicesRequest } from "./prepare.ts";
import { digest } from "./template.ts";

const TIMEOUT_MS = 3 * 60_000;
const REMEMBER_MS = { success: 24 * 3_600_000, failure: 60_000 };

type Wanted = ServicesRequest["services"][number];
type Provider = Omit<ServicesRequest, "services">;

const trials = new SharedWork<{ failure?: MissingTool }>(({ failure }) =>
  failure ? REMEMBER_MS.failure : REMEMBER_MS.success,
);

async function start(wanted: Wanted, provider: Provider): Promise<MissingTool | undefined> {
  const { sandbox, signal } = provider;
  const addService = await prepareServices({ ...provider, services: [wanted] });
  const { ending, log } = await withTempFolder("service", async (source) =>
    sandbox.run(
      await addService({
        command: ["true"],
        mounts: {
          cwd: { source, target: "/workspace" },
          home: { source, target: "/home/agent", writable: true },
          extra: wanted.server.folders.map((folder) => ({ source: folder, target: folder })),
        },
        limits: { time: TIMEOUT_MS },
        signal,
      }),
    ),
  );
  signal.throwIfAborted();
  return succeeded(ending) ? undefined : describeServerFailure("it does not start here", log);
}

/**
 * Starts a server once, with none of the repository's code, and returns why it cannot start, if so. Otherwise it would
 * fail `setup`, every check and the agent, as if they were at fault.
 */
export async function tryService(wanted: Wanted, provider: Provider): Promise<MissingTool | undefined> {
  const key = digest([wanted, provider.templateFolder, provider.sandbox.confined]);
  const { failure } = await trials.get(key, provider.signal, async (signal) => {
    try {
      return { failure: await start(wanted, { ...provider, signal }) };
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof ToolError) return { failure: error.missing };
      throw error;
    }
  });
  return failure;
}
