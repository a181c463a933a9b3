import type { Redis } from "ioredis";
import { z } from "zod";
import { channelOf } from "./client.ts";

const pushSchema = z.object({ installation: z.number(), repo: z.number(), branch: z.string() });
type Push = z.output<typeof pushSchema>;

/** Nothing for what another version of Coppice may have sent. */
function pushIn(json: string): Push | undefined {
  try {
    return pushSchema.parse(JSON.parse(json));
  } catch {
    return undefined;
  }
}

/** Tells every process of a push. It is a hint: one that is missed costs only time. */
export class Pushes {
  readonly channel: string;

  constructor(
    private readonly redis: Redis,
    private readonly subscriber: Redis,
  ) {
    this.channel = channelOf(redis, "pushes");
  }

  async tell(push: Push): Promise<void> {
    await this.redis.publish(this.channel, JSON.stringify(push));
  }

  listen(listener: (push: Push) => void): () => void {
    const hear = (channel: string, json: string) => {
      const push = channel === this.channel && pushIn(json);
      if (push) listener(push);
    };
    this.subscriber.on("message", hear);
    return () => this.subscriber.off("message", hear);
  }
}
