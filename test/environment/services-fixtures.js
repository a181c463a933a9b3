import { provideEnvironment } from "../../src/environment/provide.ts";
import { makeMounts } from "../sandbox/fixtures.js";

/** Every kind of quote and separator of a shell, of SQL, of a config file and of a URL. */
export const ODD = `a'b"c\`d\\e $(x) $PWD;--\n%_é😀@/:#`;

/** Gives `checkout()`, whose result runs scripts in one new checkout with these services. */
export async function provideServices(provider, services) {
  const { sandbox } = provider;
  const required = Object.keys(services);
  const environment = await provideEnvironment(
    provider,
    { services, required },
    new AbortController().signal,
  );
  function checkout(mounts = makeMounts()) {
    const launch = (script, rest) => ({
      command: ["sh", "-ec", script],
      mounts,
      limits: { time: 120_000 },
      environment,
      ...rest,
    });
    const run = (script, rest) => sandbox.run(launch(script, rest));
    return {
      mounts,
      run,
      /** The lines that the script prints. It must succeed. */
      lines: async (script, rest) => {
        const { ending, stdout, log } = await run(script, rest);
        if (ending.code !== 0) throw new Error(`${JSON.stringify(ending)}\n${log}`);
        return stdout.split("\n").slice(0, -1);
      },
      /** Resolves once the script has printed something. */
      start: async (script, rest) => {
        const running = await sandbox.start(launch(script, rest));
        let errors = "";
        running.stderr.on("data", (text) => (errors += text));
        const first = await new Promise((resolve, reject) => {
          running.stdout.once("data", resolve).on("end", () => reject(new Error(errors)));
        });
        return { ...running, first: String(first).trim() };
      },
    };
  }
  return { checkout, versions: environment.versions };
}
