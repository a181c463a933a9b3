import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

const BUILT = new URL("../../dist/src/server/log.js", import.meta.url);

test("the log holds no known secret, no token, and no request that an error carries", () => {
  const script = String.raw`
    const { redactInLog, openLog } = await import("${BUILT.href}");
    redactInLog(['two\n"lines']);
    const err = Object.assign(new Error('Sent two\n"lines'), { request: { authorization: "carried" } });
    openLog("info").error({ err, thread: "1-a" }, "With ghs_${"a".repeat(36)} too");`;
  const line = execFileSync(process.execPath, ["--input-type=module", "-e", script], { encoding: "utf8" });
  expect(JSON.parse(line)).toMatchObject({
    thread: "1-a",
    msg: "With [hidden] too",
    err: { message: "Sent [hidden]" },
  });
  expect(line).not.toMatch(/lines|carried/);
});
