// Loaded into every Node process of the command, by NODE_OPTIONS. It waits for a known runner to show itself.
if (process.env.COPPICE_REPORT && require("node:worker_threads").isMainThread) {
  try {
    watchForRunners();
  } catch {
    // The command runs on without results.
  }
}

function watchForRunners() {
  const { delimiter, join } = require("node:path");
  const { beforeSpawn } = require("./intercept.cjs");
  const nodeTest = require("./node-test.cjs");
  const report = require("./report.cjs");

  const entry = report.attempt(() => require.resolve(process.argv[1] ?? ""));
  if (entry && process.execArgv.includes(`--require=${report.preload}`)) return nodeTest.hookFile(entry);

  /** @type {(() => void)[]} */
  const watches = [];
  const stopWatching = () => watches.splice(0).forEach((stop) => stop());

  // Yarn and others put a `node` of their own first on the PATH of a script. See node-bin/node.
  const shims = join(report.variables.COPPICE_HOOKS, "node-bin");
  watches.push(
    beforeSpawn((spawn) => {
      spawn.envPairs = spawn.envPairs.map((pair) =>
        pair.startsWith("PATH=") && pair.includes(shims) ? `PATH=${shims}${delimiter}${pair.slice(5)}` : pair,
      );
    }),
  );
  watches.push(nodeTest.hookMain(entry, stopWatching));
}
