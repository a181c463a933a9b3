import { comment, issueContext } from "./inputs.js";
import { Simulation } from "./simulation.js";

export function running() {
  const simulation = new Simulation();
  simulation.label("agent");
  simulation.perform("run/12-a");
  return simulation;
}

/** Gives Coppice's reply. */
export function say(simulation, name, text, rest) {
  simulation.outbox.clear();
  simulation.apply(comment(name, text, { issueContext: issueContext(simulation.observed), ...rest }));
  return [...simulation.outbox.values()].findLast(({ type }) => type === "notice")?.body;
}
