import { join } from "node:path";
import type { EnvVars, Sandbox } from "../../sandbox/contract.ts";
import type { ToolStore } from "../contract.ts";

export interface ToolStoreSettings {
  folder: string;
  /** With `false`, only this machine's own programs are used. */
  install: boolean;
  maxBytes: number;
  /** Called before a download, with a phrase such as "node 24.16.0". */
  onInstall?(this: void, what: string): void;
}

const PROGRAMS: Record<string, string> = { python: "python3", rust: "cargo", maven: "mvn" };

export function openToolStore(settings: ToolStoreSettings, sandbox: Sandbox, _hostEnv: EnvVars): ToolStore {
  return {
    templateFolder: join(settings.folder, "templates"),
    provide: async (name, version) =>
      (await sandbox.hasProgram(PROGRAMS[name] ?? name))
        ? { version, path: [], folders: [], env: {} }
        : {
            reason: "the worker does not have it",
            fix: "The operator can install it on the worker's `PATH`.",
          },
  };
}
