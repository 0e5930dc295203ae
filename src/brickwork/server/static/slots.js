// The rows of an answer keep their labels from one answer to the next, so that a label stays under the finger.
const ROWS = 4;
const MILLISECONDS_TO_READ = 700;

// `before` are the rows of the last answer, each { label, since }, and `top` is the new answer's nearest labels.
export function steadySlots(before = [], top) {
  const ranked = top.map(({ label }) => label);
  const rows = ranked.slice(0, ROWS).map((_, at) => (ranked.includes(before[at]?.label) ? before[at] : null));
  const has = (label) => rows.some((row) => row?.label === label);
  if (!has(ranked[0]) && !rows.includes(null)) {
    const weakest = ranked.findLast(has);
    rows[rows.findIndex(({ label }) => label === weakest)] = null;
  }
  const newcomers = ranked.filter((label) => !has(label));
  return rows.map((row, at) => row ?? { label: newcomers.shift(), since: before[at] ? performance.now() : -Infinity });
}

// Whether the row changed so shortly before `time` that a press then was meant for its earlier label.
export const hadJustChanged = (slot, time) => time - slot.since < MILLISECONDS_TO_READ;
