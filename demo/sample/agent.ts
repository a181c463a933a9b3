// The demo's agent, which follows a script. It is copied with the folder `agent` and runs inside the sandbox, so
// those files import nothing but each other and Node's own modules.
import { text } from "node:stream/consumers";
import { serveAcp } from "./agent/acp.ts";
import { work } from "./agent/work.ts";

if (process.argv.includes("--acp")) {
  serveAcp();
} else {
  const summary = await work(await text(process.stdin), {
    type: "command",
    model: process.env.COPPICE_MODEL,
    report: (step) => console.log(`- ${step}`),
    run: async (_, execute) => execute(),
  });
  console.log(`\n${summary}`);
}
