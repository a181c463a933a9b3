import { setFlagsFromString } from "node:v8";

/** An operator who has turned the optimising compiler off keeps it off. */
const MAY_OPTIMISE = !/--(no[-_]?(opt|turbofan)|jitless|lite[-_]mode|max[-_]opt)/.test(
  [...process.execArgv, process.env.NODE_OPTIONS].join(" "),
);

/** Keeps V8 from taking memory that a server or a worker gains nothing from. Call it before their modules load. */
export function tuneV8ForStart(): void {
  // V8 doubles its young generation, to 32 MB or more, whenever much of it survives. All that a module defines does.
  setFlagsFromString("--semi-space-growth-factor=1");
  // The allocator keeps the 10 MB or more that V8's threads take to optimise Node's module loader.
  if (MAY_OPTIMISE) setFlagsFromString("--no-turbofan");
  // The HTTP parser of `fetch` is WebAssembly. Optimising it takes 28 MB, of which the allocator keeps up to 8.
  setFlagsFromString("--no-wasm-dynamic-tiering");
  setFlagsFromString("--no-wasm-tier-up");
}

/** After the start, a busy process needs a large young generation and optimised code. */
export function tuneV8ForWork(): void {
  setFlagsFromString("--semi-space-growth-factor=2");
  if (MAY_OPTIMISE) setFlagsFromString("--turbofan");
}
