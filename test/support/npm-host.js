import { mkdirSync } from "node:fs";
import { openSandbox } from "../../src/sandbox/open.ts";
import { PATH } from "./coppice.js";
import { openTestStore, TOOL_STORE } from "./tool-store.js";

/**
 * The PATH of a machine that has this npm and this Node, and the folders that hold the two. Other tests install Node 22
 * too, and npm 12 runs on it.
 */
export async function provideNpmHost(npm, node = "^22.22.2") {
  mkdirSync(TOOL_STORE, { recursive: true });
  const sandbox = await openSandbox({ kind: "bubblewrap", allow: [], mounts: [], hidden: [] }, { PATH });
  const tools = [];
  for (const [name, version] of Object.entries({ npm, node })) {
    const tool = await openTestStore(sandbox).provide(name, version, new AbortController().signal);
    const fault = tool.reason ?? tool.mismatch;
    if (fault) throw new Error(`The test needs ${name} ${version}, but ${fault}.`);
    tools.push(tool);
  }
  return {
    PATH: [...tools.flatMap(({ path }) => path), PATH].join(":"),
    mounts: tools.flatMap(({ folders }) => folders),
  };
}
