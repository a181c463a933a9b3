// Sorts the steps of one leg into tools, installs, checks, and what is left to CI.
import { posix } from "node:path";

import { ANY_VERSION } from "../../../config/schema/versions.ts";
import { judgeAction, readImage } from "./actions.ts";
import type { Budget } from "../budget.ts";
import type { Findings, Judge } from "./effects.ts";
import { type Command, type Effect, type Leg, type Plan, REASONS, type Role, type Step } from "../model.ts";
import { findObstacle } from "./obstacles.ts";
import { type Piece, splitScript } from "./pieces.ts";
import type { ProjectFiles } from "./project-files.ts";
import { prune } from "./prune.ts";

export interface Project {
  files: ProjectFiles;
  budget: Budget;
  judge: Judge;
}

type Part = Command["parts"][number] & Pick<Command, "own">;

const MAX_SCRIPT_LENGTH = 16 * 1024;
const PIECE_COST = 100;
const COMPARES_FILES = /git (diff .{0,80}--(exit-code|quiet)|status --porcelain)/;
/** Coppice's own step would run these checks again. */
const IS_COPPICE = /(^|\/)coppice\/action$|\bcoppice\S* (verify|evidence|conflicts|init)\b/i;

const isRecognised = (effect: Effect) =>
  effect.kind === "install" || (effect.kind === "check" && effect.role !== "other");

const mergeOwn = (parts: Part[]) => Object.fromEntries(parts.flatMap(({ own }) => Object.entries(own)));

class Planner {
  readonly plan: Plan;
  /** Why later steps cannot run. */
  private blocked?: { reason: string; blocks: "all" | "tests" };
  /** No check has run since a step that rewrites files was left, so git would find no change. */
  private lacksRewrite = false;
  /** Commands that make files for the next one. */
  private pending: Part[] = [];

  constructor(
    private readonly leg: Leg,
    private readonly project: Project,
  ) {
    const left = leg.otherServices.map((name) => ({
      stepId: `service ${name}`,
      step: `${leg.name} / ${name}`,
      reason: REASONS.service,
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
    this.plan.left.push({ stepId: step.id, step: this.getLabel(step, source), reason, source, ...more });
    if (blocks && this.blocked?.blocks !== "all") this.blocked = { reason, blocks };
  }

  private provide({ tools = {}, services }: Extract<Effect, { kind: "provide" }>): void {
    const named = Object.entries(tools).filter(
      ([name, version]) => version !== ANY_VERSION || !(name in this.plan.tools),
    );
    Object.assign(this.plan.tools, Object.fromEntries(named));
    this.plan.services = { ...services, ...this.plan.services };
  }

  /** `isCompared` is set if this step or a later one fails when a tracked file has changed. */
  async addStep(step: Step, isCompared: boolean): Promise<void> {
    if (!step.action) return this.addScript(step, isCompared);
    const { effect, script, folder = "" } = await judgeAction(step.action, this.project.files);
    if (effect.kind === "provide" && !this.blocked) this.provide(effect);
    if (effect.kind === "left" && !(effect.blocks && this.blocked))
      this.leave(step, step.action.name, effect.reason, effect.blocks);
    if (script) await this.addScript({ ...step, script, folder: posix.resolve("/", folder) }, isCompared);
  }

  private async addScript(step: Step, isCompared: boolean): Promise<void> {
    if (!/^((ba)?sh( .*)?|)$/.test(step.shell))
      return this.leave(step, step.script, `it is a ${step.shell.split(" ")[0]} script`);
    if (step.script.length > MAX_SCRIPT_LENGTH) return this.leave(step, step.script, REASONS.tooLarge, "all");
    this.project.budget.spend(step.script.length);
    const pieces: (Piece & Findings)[] = [];
    for (const piece of splitScript(step)) {
      const variables = Object.keys({ ...step.shared, ...step.own, ...piece.own });
      this.project.budget.spend(PIECE_COST + 10 * (variables.length + this.plan.checks.length));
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
    if (effect.kind === "left") {
      this.provide({ kind: "provide", services: effect.services });
      this.lacksRewrite ||= effect.reason === REASONS.rewrites;
      return effect.blocks && blocked?.blocks === "all"
        ? undefined
        : this.leave(step, source, effect.reason, effect.blocks, { folder });
    }
    if (blocked && (blocked.blocks === "all" || role === "test" || role === "other")) {
      if (role)
        this.leave(step, source, blocked.reason.replace(/^it /, "an earlier step "), undefined, {
          folder,
          role,
        });
      return;
    }
    if (this.lacksRewrite && COMPARES_FILES.test(source))
      return this.leave(step, source, "an earlier step rewrites files");
    const isRepeat =
      effect.kind === "install" &&
      effect.family === "node" &&
      plan.checks.length > 0 &&
      plan.installs.some((each) => each.family === "node" && each.folder === folder);
    if (isRepeat && /--(prod|omit|only)/.test(source))
      return this.leave(step, source, REASONS.dependencies, "all");
    const own = { ...step.own, ...piece.own };
    // An install after a build may need what was built, and `setup` runs before any check.
    const isEarly =
      effect.kind === "install" &&
      !plan.checks.some((check) => check.role === "build") &&
      (await this.project.files.has(folder));
    plan.usesPip ||= piece.usesPip;
    if (effect.kind === "prepare" || piece.isOptional || (effect.kind === "install" && !isEarly)) {
      if (!/^chmod .*(mvn|gradle)w/.test(source)) this.pending.push({ text, folder, own });
      return;
    }
    this.lacksRewrite = false;
    const parts = [...this.pending.splice(0), { text, folder, own }];
    const command = {
      stepId: step.id,
      label: this.getLabel(step, source),
      source,
      folder,
      tools,
      parts,
      shared: step.shared,
      own: mergeOwn(parts),
      paths: [...piece.paths, ...step.paths],
    };
    if (effect.kind === "install")
      plan.installs.push({ ...command, family: effect.family, program: effect.program });
    else plan.checks.push({ ...command, role: effect.role });
  }
}

export async function planLeg(leg: Leg, project: Project): Promise<Plan> {
  const planner = new Planner(leg, project);
  const end = leg.steps.findIndex(({ action, script }) => IS_COPPICE.test(action?.name ?? script));
  const lastCompared = leg.steps.findLastIndex(({ script }) => COMPARES_FILES.test(script));
  for (const [index, step] of leg.steps.slice(0, end < 0 ? undefined : end).entries())
    await planner.addStep(step, index <= lastCompared);
  const plan = prune(planner.plan);
  return end >= 0 && plan.checks.length === 0 ? { ...plan, installs: [], left: [] } : plan;
}
