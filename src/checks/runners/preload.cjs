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
  const { afterLoad, beforeSpawn } = require("./intercept.cjs");
  const nodeTest = require("./node-test.cjs");
  const report = require("./report.cjs");

  const entry = report.attempt(() => require.resolve(process.argv[1] ?? ""));
  if (entry && process.execArgv.includes(`--require=${report.preload}`)) return nodeTest.hookFile(entry);

  if (entry && /\/vitest\/(vitest\.mjs|dist\/cli\.js)$/.test(entry)) return require("./vitest.cjs").hook();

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
  // By their modules and not their commands, since other tools, such as react-scripts, run them too.
  watches.push(
    afterLoad([
      [
        /\/@jest\/core\/build\/(jest|index)\.js$/,
        (loaded) => require("./jest.cjs").hook(loaded, stopWatching),
      ],
      [/\/mocha\/lib\/mocha\.c?js$/, (loaded) => require("./mocha.cjs").hook(loaded, stopWatching)],
    ]),
  );
  watches.push(nodeTest.hookMain(entry, stopWatching));
}
