import { setFlagsFromString } from "node:v8";

/** Keeps V8 from taking memory that a server or a worker gains nothing from. Call it before their modules load. */
export function tuneV8ForStart(): void {
  // V8 doubles its young generation, to 32 MB or more, whenever much of it survives. All that a module defines does.
  setFlagsFromString("--semi-space-growth-factor=1");
  // The HTTP parser of `fetch` is WebAssembly. Optimising it takes 28 MB, of which the allocator keeps up to 8.
  setFlagsFromString("--no-wasm-dynamic-tiering");
  setFlagsFromString("--no-wasm-tier-up");
}

/** After the start, a busy process needs a large young generation. */
export function letYoungGenerationGrow(): void {
  setFlagsFromString("--semi-space-growth-factor=2");
}
