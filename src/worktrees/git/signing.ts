import { execFile } from "node:child_process";
import { ConfigError } from "../../text/errors.ts";

/** Signs once, so that a key which cannot be used stops the start, and not every run. */
export function checkSigningKey(key: string): Promise<void> {
  const env = { PATH: process.env.PATH, SSH_ASKPASS_REQUIRE: "force", SSH_ASKPASS: "false" };
  const args = ["-Y", "sign", "-n", "git", "-f", key];
  return new Promise((resolve, reject) => {
    const child = execFile("ssh-keygen", args, { env, timeout: 10_000 }, (error, _signature, stderr) => {
      if (!error) return resolve();
      const printed = stderr.replaceAll(/[@\s]+/g, " ").trim();
      const cause =
        error.code === "ENOENT" ? "ssh-keygen is not installed. Install OpenSSH's client." : printed;
      reject(
        new ConfigError([
          `\`signing.key\` in server.yml cannot sign: ${cause.slice(0, 300)}`,
          "It must be an SSH private key with no passphrase that only this user can read, as from `ssh-keygen -t ed25519 -N ''`.",
        ]),
      );
    });
    child.stdin?.on("error", () => {}).end("coppice");
  });
}
