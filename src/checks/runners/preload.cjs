// Loaded into every Node process of the command, by NODE_OPTIONS. Even a Node too old for the hooks can run this file.
try {
  if (process.env.COPPICE_REPORT && require("node:worker_threads").isMainThread)
    require("./detect.cjs").watchForRunners();
} catch {
  // The command runs on without results.
}
