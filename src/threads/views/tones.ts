/** How good the news is, which gives a label on a page its colour. */
export type Tone = "good" | "bad" | "warn" | "busy" | "calm";

export interface Label {
  /** Plain text. */
  text: string;
  tone: Tone;
}
