import { accept } from "../accept.ts";
import { agent } from "../agent.ts";
import { allow } from "../allow.ts";
import { ask } from "../ask.ts";
import { budget } from "../budget.ts";
import { deny } from "../deny.ts";
import { fork } from "../fork.ts";
import { createHelpCommand } from "../help.ts";
import { init } from "../init.ts";
import { land } from "../land.ts";
import { learn } from "../learn.ts";
import { mergeback } from "../mergeback.ts";
import { pick } from "../pick.ts";
import { plan } from "../plan.ts";
import { queue } from "../queue.ts";
import { resolve } from "../resolve.ts";
import { resume } from "../resume.ts";
import { retry } from "../retry.ts";
import { review } from "../review.ts";
import { schedule } from "../schedule.ts";
import { settle } from "../settle.ts";
import { snooze } from "../snooze.ts";
import { stack } from "../stack.ts";
import { status } from "../status.ts";
import { steer } from "../steer.ts";
import { stop } from "../stop.ts";
import { sync } from "../sync.ts";
import { verify } from "../verify.ts";
import type { Command } from "./command.ts";
import { findCommand } from "./parse.ts";

export const COMMANDS: Command[] = [
  agent,
  plan,
  retry,
  fork,
  pick,
  mergeback,
  steer,
  queue,
  ask,
  review,
  allow,
  deny,
  budget,
  stop,
  resume,
  snooze,
  settle,
  verify,
  accept,
  sync,
  resolve,
  stack,
  land,
  init,
  learn,
  schedule,
  status,
  createHelpCommand(() => COMMANDS),
];

export const COMMAND_NAMES = COMMANDS.map(({ name }) => name);

export const getCommand = (name: string) => COMMANDS.find((command) => command.name === name);

export const isCommand = (comment: string, app: string) =>
  findCommand(comment, COMMAND_NAMES, { bare: true, app }) !== undefined;
