import type { EffectRequest } from "../model/effects.ts";
import { busy, REFUSALS, started } from "../wording/repository/landing.ts";
import { type Landing, type LandingEvent, type Landings, MAX_WAIT_MS, wasStopped } from "./landings.ts";

/** Returns undefined if the event changes nothing. */
export function applyToLandings(
  document: Landings,
  event: LandingEvent & { installation: number },
  now: number,
): EffectRequest[] | undefined {
  const { installation } = event;
  const { landings } = document;
  const land = (base: string): EffectRequest => ({ effect: { type: "land", installation, base } });
  const say = (landing: Landing, topic: string | number, body: string): EffectRequest => {
    const { issue, replyTo, lastNotice: after } = landing;
    const id = (landing.lastNotice = `${landing.id}-${topic}`);
    return { on: issue, effect: { type: "notice", id, after, replyTo, body, at: now } };
  };
  const isRecent = ({ at }: { at: number }) => now - at <= MAX_WAIT_MS;
  const otherPinned = (id: string) => document.pinned.filter((one) => one.id !== id && isRecent(one));

  switch (event.type) {
    case "landing-pinned":
      document.pinned = [...otherPinned(event.pinned.id), event.pinned];
      return [];
    case "landing-refused":
      if (!document.pinned.some(({ id }) => id === event.id)) return undefined;
      document.pinned = otherPinned(event.id);
      return [];
    case "landing-asked": {
      const wanted = { ...event.landing };
      document.pinned = otherPinned(wanted.id);
      if (wasStopped(document, wanted.base, event.asked)) return [say(wanted, "stopped", REFUSALS.stopped)];
      if (landings.some(({ base }) => base === wanted.base)) return [say(wanted, "busy", busy(wanted.base))];
      landings.push(wanted);
      return [say(wanted, "started", started(wanted, event.leftOut)), land(wanted.base)];
    }
    case "landing-saved": {
      const known = landings.find(({ id }) => id === event.landing.id);
      if (!known) return undefined;
      Object.assign(known, event.landing, { stoppedBy: known.stoppedBy, lastNotice: known.lastNotice });
      return event.say ? [say(known, known.said.length, event.say)] : [];
    }
    case "landing-stop-asked": {
      const { base, asked: stop } = event;
      const earlier = document.stops.find((one) => one.base === base);
      const at = Math.max(stop.at, earlier?.at ?? 0);
      const writtenAt = Math.max(stop.writtenAt ?? 0, earlier?.writtenAt ?? 0);
      document.stops = [
        ...document.stops.filter((one) => one !== earlier && isRecent(one)),
        { base, at, writtenAt },
      ];
      const known = landings.find((one) => one.base === base);
      if (!known || !event.by) return [];
      known.stoppedBy = event.by;
      return [land(base)];
    }
    case "landing-ended": {
      const known = landings.find(({ id }) => id === event.id);
      document.landings = landings.filter((other) => other !== known);
      document.landingsEnded += 1;
      return known && [say(known, "ended", event.say)];
    }
  }
}
