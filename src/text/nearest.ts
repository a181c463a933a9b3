import { distance } from "fastest-levenshtein";

/** The candidate that `word` most likely misspells, if any is close. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  const typed = normalize(word);
  let best: string | undefined;
  let least = Infinity;
  for (const candidate of candidates) {
    const known = normalize(candidate);
    const edits = distance(typed, known);
    const length = Math.max(typed.length, known.length);
    // Two swapped letters cost two edits, so even a word of four letters is allowed two.
    const isTypo = edits <= (length < 4 ? 1 : Math.max(2, length / 3));
    const sharesStart =
      Math.min(typed.length, known.length) >= 3 && (known.startsWith(typed) || typed.startsWith(known));
    if ((isTypo || sharesStart) && edits < least) {
      best = candidate;
      least = edits;
    }
  }
  return best;
}

/** Makes `maxOpenPrs` and `max_open_prs` equal to `max-open-prs`. */
function normalize(word: string): string {
  return word.toLowerCase().replace(/[-_ ]/g, "");
}

/** A suggestion for a misspelt word, as code after `prefix`. The candidates must be safe in a code span. */
export function didYouMean(word: string, candidates: Iterable<string>, prefix = ""): string | undefined {
  const match = nearest(word, candidates);
  return match && `Did you mean \`${prefix}${match}\`?`;
}
