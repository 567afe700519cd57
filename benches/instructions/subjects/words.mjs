// The job of words.c in JavaScript: a command with N as its argument, or else a worker.
const RESCAN = 0;
const PADDING = 0;

/** @param {number} n */
function generate(n) {
  const numbers = Array.from({ length: n }, (_, at) => (at * 7919) % (n >> 1));
  return numbers.map((number) => `Word${String(number).padStart(7, "0")}`);
}

/** @param {string[]} words */
function normalise(words) {
  for (let turn = 0; turn < (words.length * PADDING) / 1000; turn++) JSON.stringify(turn);
  return words.map((word) => word.toLowerCase());
}

/** @param {string[]} words */
function drop_repeats(words) {
  const [seen, kept] = [new Set(), /** @type {string[]} */ ([])];
  for (const word of words) {
    if (RESCAN ? kept.includes(word) : seen.has(word)) continue;
    kept.push(word);
    seen.add(word);
  }
  return kept;
}

/** @param {string[]} words */
function checksum(words) {
  let sum = 0;
  for (const word of words) {
    for (let at = 0; at < word.length; at++) sum = (sum * 31 + word.charCodeAt(at)) & 0xffff;
  }
  return sum;
}

/** @param {number} n */
function job(n) {
  return checksum(drop_repeats(normalise(generate(n))));
}

if (process.argv.length > 2) {
  console.log(job(Number(process.argv[2])));
} else {
  const { serve } = await import("./evidence_lane.mjs");
  serve({ setup: (cell) => cell.params.n, measure: job });
}
