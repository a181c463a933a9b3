import { execFile } from "node:child_process";
import { ConfigError } from "../../text/errors.ts";

/** Signs once, so that a key which cannot be used stops the start, and not every run. */
export function checkSigningKey(key: string): Promise<void> {
  return new Promise((resolve, reject) => {
    const options = {
      env: { PATH: process.env.PATH, SSH_ASKPASS_REQUIRE: "force", SSH_ASKPASS: "false" },
      timeout: 10_000,
    };
    const child = execFile(
      "ssh-keygen",
      ["-Y", "sign", "-n", "git", "-f", key],
      options,
      (error, _signature, said) => {
        if (!error) return resolve();
        const cause =
          error.code === "ENOENT"
            ? "ssh-keygen is not installed. Install OpenSSH's client."
            : said
                .replaceAll(/[@\s]+/g, " ")
                .trim()
                .slice(0, 300);
        reject(
          new ConfigError([
            `\`signing.key\` in server.yml cannot sign: ${cause}`,
            "It must be an SSH private key with no passphrase that only this user can read, as from `ssh-keygen -t ed25519 -N ''`.",
          ]),
        );
      },
    );
    child.stdin?.on("error", () => {}).end("coppice");
  });
}
