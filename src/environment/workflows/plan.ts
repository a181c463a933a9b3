// Sorts the steps of one leg into tools, installs, checks, and what is left to CI.
import { posix } from "node:path";
import type { LeftToCi, Services, ToolName, Tools } from "../../config/schema/environment.ts";
import { ANY_VERSION } from "../../config/schema/versions.ts";
import { judgeAction, readImage } from "./actions.ts";
import type { Findings } from "./effects.ts";
import { type Command, type Effect, type Leg, REASONS, type Role, type Step } from "./model.ts";
import { findObstacle } from "./obstacles.ts";
import { type Piece, splitScript } from "./pieces.ts";
import type { ProjectFiles } from "./project-files.ts";

export interface Planned extends Command {
  stepId: string;
  /** The job and the step, for people. */
  label: string;
  /** Its own command, without those that prepare for it. */
  source: string;
  folder: string;
  tools: ToolName[];
}

export interface Plan {
  leg: Leg;
  tools: Tools;
  services: Services;
  installs: (Planned & { family: string; program: string })[];
  checks: (Planned & { role: Role })[];
  /** One with a `source` is not listed if another job runs that command. */
  left: (LeftToCi & { stepId: string; source?: string; folder?: string; role?: Role })[];
  usesPip: boolean;
}

export interface Project {
  files: ProjectFiles;
  judge(text: string, folder: string, allowsGenerated: boolean): Promise<Findings>;
}

type Part = Command["parts"][number];

const isRecognised = (effect: Effect) =>
  effect.kind === "install" || (effect.kind === "check" && effect.role !== "other");

class Planner {
  readonly plan: Plan;
  /** Why later steps cannot run. */
  private blocked?: { reason: string; blocks: "all" | "tests" };
  /** Commands that make files for the next one. */
  private pending: Part[] = [];
  /** Commands that fill a database. Each check gets a fresh one, so they run before each. */
  private readonly seeds: Part[] = [];

  constructor(
    private readonly leg: Leg,
    private readonly project: Project,
  ) {
    const left = leg.otherServices.map((name) => ({
      stepId: `service ${name}`,
      step: `${leg.name} / ${name}`,
      reason: "Coppice does not have this service",
    }));
    this.plan = {
      leg,
      tools: readImage(leg.image ?? ""),
      services: { ...leg.services },
      installs: [],
      checks: [],
      left,
      usesPip: false,
    };
  }

  private getLabel(step: Step, source: string): string {
    return `${this.leg.name} / ${step.name ?? source.split("\n")[0]}`;
  }

  private leave(
    step: Step,
    source: string,
    reason: string,
    blocks?: "all" | "tests",
    more?: { folder: string; role?: Role },
  ): void {
    this.plan.left.push({
      stepId: step.id,
      step: this.getLabel(step, source),
      reason,
      ...(more && { source, ...more }),
    });
    if (blocks && this.blocked?.blocks !== "all") this.blocked = { reason, blocks };
  }

  private provide({ tools = {}, services }: Extract<Effect, { kind: "provide" }>): void {
    const named = Object.entries(tools).filter(
      ([name, version]) => version !== ANY_VERSION || !(name in this.plan.tools),
    );
    Object.assign(this.plan.tools, Object.fromEntries(named));
    this.plan.services = { ...services, ...this.plan.services };
  }

  async addStep(step: Step): Promise<void> {
    if (!step.action) return this.addScript(step);
    const { effect, script, folder = "" } = await judgeAction(step.action, this.project.files);
    if (effect.kind === "provide" && !this.blocked) this.provide(effect);
    if (effect.kind === "left" && this.blocked?.blocks !== "all")
      this.leave(step, step.action.name, effect.reason, effect.blocks);
    if (script) await this.addScript({ ...step, script, folder: posix.resolve("/", folder) });
  }

  private async addScript(step: Step): Promise<void> {
    if (!/^((ba)?sh( .*)?|)$/.test(step.shell))
      return this.leave(step, step.script, `it is a ${step.shell.split(" ")[0]} script`);
    const later = this.leg.steps.slice(this.leg.steps.findIndex(({ id }) => id === step.id));
    const isCompared = later.some(({ script }) =>
      /git diff .{0,80}--(exit-code|quiet)|git diff --(exit-code|quiet)/.test(script),
    );
    const pieces: (Piece & Findings)[] = [];
    for (const piece of splitScript(step)) {
      const findings = await this.project.judge(piece.source, piece.folder, isCompared);
      const { effect } = findings;
      const reason =
        effect.kind === "none" || effect.kind === "left" || effect.kind === "provide"
          ? undefined
          : findObstacle(step, piece, effect);
      const isServer = piece.startsBackground && !(effect.kind === "check" && effect.role === "test");
      if (isServer && effect.kind !== "left")
        findings.effect = { kind: "left", reason: "it starts a program for later steps", blocks: "tests" };
      else if (reason) findings.effect = { kind: "left", reason };
      pieces.push({ ...piece, ...findings });
    }
    // What else a step does when it publishes or uses sudo is likely to be a part of that.
    const isPartlyLeft = pieces.some(({ effect }) => effect.kind === "left");
    for (const piece of pieces)
      if (!isPartlyLeft || isRecognised(piece.effect) || /^(left|provide)$/.test(piece.effect.kind))
        await this.addPiece(step, piece);
  }

  private async addPiece(step: Step, piece: Piece & Findings): Promise<void> {
    const { effect, source, text, folder, tools } = piece;
    const role = effect.kind === "check" ? effect.role : undefined;
    const { blocked, plan } = this;
    if (effect.kind === "none" || (piece.isOptional && role && role !== "other")) return;
    if (effect.kind === "provide") return this.provide(effect);
    if (blocked && (blocked.blocks === "all" || role === "test" || role === "other")) {
      const reason = `it follows a step that is left: ${blocked.reason}`;
      if (role === "test" || role === "lint") this.leave(step, source, reason, undefined, { folder, role });
      else if (effect.kind === "left" && effect.reason === REASONS.publishes)
        this.leave(step, source, effect.reason);
      return;
    }
    if (effect.kind === "left") return this.leave(step, source, effect.reason, effect.blocks);
    // An install after a build may need what was built, and `setup` runs before any check.
    const isEarly =
      effect.kind === "install" &&
      !plan.checks.some((check) => check.role === "build") &&
      (await this.project.files.has(folder));
    plan.usesPip ||= piece.usesPip;
    if (effect.kind === "prepare" || piece.isOptional || (effect.kind === "install" && !isEarly)) {
      if (!/^chmod .*(mvn|gradle)w/.test(source)) this.pending.push({ text, folder });
      return;
    }
    const parts = [...this.pending.splice(0), { text, folder }];
    const command = {
      stepId: step.id,
      label: this.getLabel(step, source),
      source,
      folder,
      tools,
      parts,
      shared: step.shared,
      own: { ...step.own, ...piece.own },
      paths: [...piece.paths, ...step.paths],
    };
    if (effect.kind === "install")
      plan.installs.push({ ...command, family: effect.family, program: effect.program });
    else if (Object.keys(plan.services).length === 0 || effect.role === "lint" || effect.role === "build")
      plan.checks.push({ ...command, role: effect.role });
    else {
      plan.checks.push({ ...command, parts: [...this.seeds, ...parts], role: effect.role });
      if (effect.role === "other" && !plan.checks.some((check) => check.role === "test"))
        this.seeds.push(...parts);
    }
  }

  finish(): Plan {
    const { plan, leg } = this;
    const hasTests = plan.checks.some(({ role }) => role === "test");
    const last = plan.checks.findLastIndex(({ role }) => role !== "other");
    const delivers = plan.left.some(
      ({ reason }) =>
        reason === REASONS.publishes || reason === REASONS.usesGitHub || reason === REASONS.rewrites,
    );
    const hasCode = leg.steps.some(({ action }) => action?.name === "actions/checkout");
    plan.checks = plan.checks.filter(({ role, parts }, index) => {
      if (role !== "other") return true;
      if (hasTests && parts.every((part) => this.seeds.includes(part))) return false;
      // An unknown command counts as a check only in a job that checks the code, and does not hand anything on.
      return index < last || (hasCode && !delivers && !this.blocked);
    });
    if (leg.isSetupOnly) return { ...plan, checks: [], left: [] };
    return plan;
  }
}

export async function planLeg(leg: Leg, project: Project): Promise<Plan> {
  const planner = new Planner(leg, project);
  for (const step of leg.steps) await planner.addStep(step);
  return planner.finish();
}
