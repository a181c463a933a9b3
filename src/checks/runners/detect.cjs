// Waits, in any Node process of the command, for a known runner to show itself.
const { afterLoad, atExit, beforeSpawn } = require("./intercept.cjs");
const nodeTest = require("./node-test.cjs");
const report = require("./report.cjs");

function watchForRunners() {
  const runsNoFile = process.execArgv.some((option) =>
    /^(-[cep]|-pe|--check|--eval|--print)(=|$)/.test(option),
  );
  const entry = (!runsNoFile && report.attempt(() => require.resolve(process.argv[1] ?? ""))) || "";
  if (process.execArgv.includes(`--require=${report.preload}`)) return nodeTest.hookFile(entry);
  const vitest = /^(.*\/vitest)\/(vitest\.mjs|dist\/cli\.js)$/.exec(entry)?.[1];
  if (vitest) return require("./vitest.cjs").hook(vitest);
  if (report.options.only && /\/(c8|nyc)\/bin\/\w+\.js$/.test(entry)) ignoreCoverage();

  /** @type {(() => void)[]} */
  const watches = [keepShimFirst(report.variables.COPPICE_HOOKS)];
  const stopWatching = () => watches.splice(0).forEach((stop) => stop());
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

/**
 * Yarn and others put a `node` of their own first on the PATH of a script. See node-bin/node.
 * @param {string} hooks
 */
function keepShimFirst(hooks) {
  const first = `${hooks}/node-bin:`;
  const addShim = (/** @type {string} */ path) => (path.startsWith(first) ? path : first + path);
  if (process.env.PATH) process.env.PATH = addShim(process.env.PATH);
  return beforeSpawn((spawn) => {
    spawn.envPairs = spawn.envPairs.map((pair) =>
      pair.startsWith("PATH=") && pair.includes(first) ? `PATH=${addShim(pair.slice("PATH=".length))}` : pair,
    );
  });
}

/** A part of the tests cannot reach the coverage that is asked of all, so c8 and nyc end as their command does. */
function ignoreCoverage() {
  let hasFailed = false;
  beforeSpawn((_, child) => {
    hasFailed = true;
    child.once("exit", (code) => (hasFailed = code !== 0));
  });
  atExit((_, crash) => !hasFailed && !crash);
}

module.exports = { watchForRunners };
