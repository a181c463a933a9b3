// Loaded before Coppice, with --expose-gc: on SIGUSR2 it prints the bytes that outlive a full collection.
process.on("SIGUSR2", () => {
  globalThis.gc();
  console.log(`heap ${process.memoryUsage().heapUsed}`);
});
