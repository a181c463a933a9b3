import { ConfigError } from "../../../text/errors.ts";
import { checkGit, checkRedisProgram } from "../doctor/programs.ts";

/** Names all that is missing before the demo prints or starts anything. Its Redis is always its own. */
export async function requireDemoPrograms({ githubOnly }: { githubOnly?: boolean }): Promise<void> {
  const findings = [await checkGit(), ...(githubOnly ? [] : [await checkRedisProgram(process.env.PATH)])];
  const problems = findings.flatMap((one) => (one.level === "fine" ? [] : `${one.text} ${one.fix}`));
  if (problems.length > 0) throw new ConfigError(problems);
}
