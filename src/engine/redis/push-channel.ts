import type { Redis } from "ioredis";
import { z } from "zod";
import { getChannel } from "./client.ts";

const pushSchema = z.object({ installation: z.number(), repo: z.number(), branch: z.string() });
type Push = z.output<typeof pushSchema>;

/** Undefined for a message of another version of Coppice. */
function parsePush(json: string): Push | undefined {
  try {
    return pushSchema.parse(JSON.parse(json));
  } catch {
    return undefined;
  }
}

/** Tells every process about a push to a branch. A missed message costs only time. */
export class PushChannel {
  readonly channel: string;

  constructor(
    private readonly redis: Redis,
    private readonly subscriber: Redis,
  ) {
    this.channel = getChannel(redis, "pushes");
  }

  async publish(push: Push): Promise<void> {
    await this.redis.publish(this.channel, JSON.stringify(push));
  }

  listen(listener: (push: Push) => void): () => void {
    const onMessage = (channel: string, json: string) => {
      const push = channel === this.channel && parsePush(json);
      if (push) listener(push);
    };
    this.subscriber.on("message", onMessage);
    return () => this.subscriber.off("message", onMessage);
  }
}
