import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type App, type AppSettings, startApp } from "./app.ts";
import { CannotRunError, EXIT, InterruptedError, errorMessage } from "./exit.ts";
import { type LocalGitHub, startGitHub } from "../github/start.ts";
import { createRepository, type Maintainer } from "./maintainer.ts";
import type { Screen } from "../terminal/screen.ts";

const POLL_MS = 400;
const MAX_TIMER_MS = 2 ** 31 - 1;

/** A local GitHub with one empty repository, and the real app installed on it. */
export interface Demo {
  folder: string;
  screen: Screen;
  github: LocalGitHub;
  app: App;
  maintainer: Maintainer;
  signal: AbortSignal;
  /** Polls until the result is truthy. Throws when the demo ends, for example at its time limit. */
  until<Found>(this: void, what: string, ask: () => Promise<Found | false | undefined>): Promise<Found>;
}

interface DemoSettings extends AppSettings {
  folder: string;
  screen: Screen;
  stop: AbortController;
  /** Milliseconds. */
  timeLimit: number;
  /** Runs however the demo ends, when the app has stopped and the local GitHub still answers. */
  onEnd?: (maintainer: Maintainer) => Promise<void>;
}

/** Returns the exit code. `play` returns whether all went well. */
export async function runDemo(
  settings: DemoSettings,
  play: (demo: Demo) => Promise<boolean>,
): Promise<number> {
  const { folder, screen, stop, timeLimit } = settings;
  const { signal } = stop;
  let awaited = "Coppice to start";
  const until: Demo["until"] = async (what, ask) => {
    awaited = what;
    for (;;) {
      const found = await ask();
      if (found) return found;
      await sleep(POLL_MS, undefined, { signal });
    }
  };
  const late = () => `The demo reached its time limit of ${timeLimit / 60_000} min, waiting for ${awaited}.`;

  const cleanups: (() => void | Promise<void>)[] = [];
  let app: App | undefined;
  try {
    const timer = setTimeout(() => stop.abort(new Error(late())), Math.min(timeLimit, MAX_TIMER_MS));
    cleanups.unshift(() => clearTimeout(timer));
    const github = await startGitHub({ directory: join(folder, "github"), record: false });
    cleanups.unshift(github.close);
    if (settings.poll) github.setWebhookUrl(undefined);
    const maintainer = await createRepository(github);
    cleanups.unshift(() => settings.onEnd?.(maintainer));
    signal.throwIfAborted();
    app = await startApp(folder, github, settings);
    cleanups.unshift(app.stop.bind(app));
    await Promise.race([app.ready, signal.aborted || once(signal, "abort")]);
    signal.throwIfAborted();
    void app.ended.then(() => stop.abort(new Error("Coppice ended before the demo did.")));
    if (settings.serve) await showDashboardLink(screen, app, "Watch it in the dashboard");
    const wentWell = await play({ folder, screen, github, app, maintainer, signal, until });
    if (settings.serve) {
      clearTimeout(timer);
      await showDashboardLink(screen, app, "The dashboard stays up until Ctrl-C");
      screen.say("It works for 15 minutes. For another one, run:");
      screen.verbatim(`  ${app.dashboardCommand}`);
      if (!signal.aborted) await once(signal, "abort");
      if (!(signal.reason instanceof InterruptedError)) throw signal.reason;
    }
    return wentWell ? EXIT.fine : EXIT.finding;
  } catch (error) {
    const cause: unknown = signal.aborted ? signal.reason : error;
    console.error(`\n${errorMessage(cause)}`);
    if (cause instanceof CannotRunError || cause instanceof InterruptedError || !app) return EXIT.couldNotRun;
    console.error(`\nThe end of Coppice's log:\n${app.log.join("\n")}`);
    return EXIT.finding;
  } finally {
    await closeAll(cleanups);
  }
}

async function showDashboardLink(screen: Screen, app: App, heading: string): Promise<void> {
  const link = await app.dashboard();
  screen.heading(`${heading}. This link signs one browser in:`);
  screen.verbatim(`  ${link}`);
}

async function closeAll([first, ...rest]: (() => void | Promise<void>)[]): Promise<void> {
  try {
    await first?.();
  } finally {
    if (rest.length > 0) await closeAll(rest);
  }
}
