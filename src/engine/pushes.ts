import type { Redis } from "ioredis";
import { z } from "zod";
import { channelOf } from "./redis.ts";

const pushSchema = z.object({ installation: z.number(), repo: z.number(), branch: z.string() });
type Push = z.output<typeof pushSchema>;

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
      if (channel === this.channel) listener(pushSchema.parse(JSON.parse(json)));
    };
    this.subscriber.on("message", hear);
    return () => this.subscriber.off("message", hear);
  }
}
