// Decides which removed line became which added one.

// Beyond this many comparisons, lines are paired in order.
const MOST_COMPARISONS = 400;
const LEAST_ALIKE = 0.5;

/** Rows of a side-by-side view. Lines that are alike share one; the others fill in, in order. */
export function paired<Item>(
  removed: Item[],
  added: Item[],
  textOf: (item: Item) => string,
): [Item?, Item?][] {
  const worthIt = removed.length * added.length <= MOST_COMPARISONS;
  const anchors = worthIt ? alike(removed, added, textOf) : [];
  const rows: [Item?, Item?][] = [];
  let [left, right] = [0, 0];
  for (const [old, now] of [...anchors, [removed.length, added.length]]) {
    while (left < old || right < now) {
      rows.push([
        left < old ? removed[left++] : undefined,
        right < now ? added[right++] : undefined,
      ]);
    }
    if (left < removed.length) rows.push([removed[left++], added[right++]]);
  }
  return rows;
}

/** The pairs, never crossing, that have the most words in common. */
function alike<Item>(removed: Item[], added: Item[], textOf: (item: Item) => string) {
  if (!removed.length || !added.length || removed.length + added.length === 2) return [];
  const wordsOf = (item: Item) =>
    new Set(
      textOf(item)
        .slice(0, 500)
        .match(/[\p{L}\p{N}]+/gu),
    );
  const [olds, news] = [removed.map(wordsOf), added.map(wordsOf)];
  type Best = { score: number; pairs: number[][] };
  const none: Best = { score: 0, pairs: [] };
  let above: Best[] = [];
  olds.forEach((old, left) => {
    const row: Best[] = [];
    news.forEach((now, right) => {
      const share = (2 * [...old].filter((word) => now.has(word)).length) / (old.size + now.size);
      const before = above[right - 1] ?? none;
      const choices = [above[right] ?? none, row[right - 1] ?? none];
      if (share >= LEAST_ALIKE) {
        choices.push({ score: before.score + share, pairs: [...before.pairs, [left, right]] });
      }
      row.push(choices.reduce((best, each) => (each.score > best.score ? each : best)));
    });
    above = row;
  });
  return above.at(-1)!.pairs;
}
