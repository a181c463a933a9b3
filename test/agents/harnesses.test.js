import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openHarnesses } from "../../src/agents/harnesses.ts";
import { folder } from "../sandbox/fixtures.js";

const command = { type: "command", command: ["true"], env: {}, mounts: [] };

test("the configured harnesses come in order, and then Claude Code if it is on PATH", async () => {
  const PATH = folder({ claude: '#!/bin/sh\n: > "$0.ran"' });
  const configs = { zed: command, abe: command };
  expect([...(await openHarnesses(configs, { PATH })).keys()]).toEqual(["zed", "abe", "claude"]);
  expect([...(await openHarnesses(configs, { PATH: folder() })).keys()]).toEqual(["zed", "abe"]);
  expect(existsSync(join(PATH, "claude.ran"))).toBe(false);
});

test("an entry called claude wins over the one on PATH", async () => {
  const harnesses = await openHarnesses({ claude: command }, { PATH: folder({ claude: "#!/bin/sh" }) });
  expect(harnesses.get("claude").resumes).toBe(false);
});
