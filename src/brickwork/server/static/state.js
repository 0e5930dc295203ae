// The one source of state. Every screen is drawn from it, and only `update` changes it.
// A value is replaced and never edited in place, which is how keeping.js sees that it has changed.
export const state = {
  // What the server last said.
  model: null,
  labels: [],
  hasBackground: false, // Whether the model also holds pictures with nothing to find, which are no label.
  steps: [],
  holders: { version: null, of: new Map() }, // For the id of each photo in the pile, the labels that hold it.
  measures: { confused: [], count_errors: {} },
  offline: false,
  locked: null, // Why the token is being asked for.

  // The person's work, which outlasts a reload. A photo is { key, file, path }.
  setup: null, // The answers to the first screen.
  tab: "teach",
  name: "",
  waiting: [], // Photos that have no label yet.
  sheets: [], // Pictures to draw boxes on.
  asDots: false, // Whether objects are marked with dots, and not boxes.
  line: null, // What things are counted by.
  zones: [],
  plan: null, // Folders whose labels are yet to be confirmed.
  lessons: [], // Those that the server has not taken in full.
  pile: [],
  typed: {}, // What is typed in each heap of the pile, and beside each photo.

  ready: false, // Whether that work has been read back.
  notice: null,
  notes: [], // Skipped files that have not been read yet.
  warnings: [], // Those about the latest change.
  questions: [],
  progress: {},
  download: null,
  camera: null,

  trials: [], // Photos that were tried, each with its answer and the version that gave it.
  trial: 0,
  paused: false,

  tags: null, // Whether boxes show their names. With null, they do while they are few.
  drawing: null,
  clip: null,
  recorder: null,
  count: null,

  shownOfHeap: {},
  enlarged: null,
  search: "",
  opened: null,
};

const listeners = [];
let render = () => {};
let isDrawing = false;
let isStill = false;

// Drawing runs effects, which may change the state. One drawing must end before the next begins.
function draw() {
  if (isStill) return;
  if (isDrawing) return queueMicrotask(draw);
  isDrawing = true;
  try {
    render();
  } finally {
    isDrawing = false;
  }
}

export function update(changes = {}) {
  Object.assign(state, changes);
  for (const listener of listeners) listener();
  draw();
}

export const onUpdate = (listener) => listeners.push(listener);

export function drawWith(renderPage) {
  render = renderPage;
  draw();
}

// While the page keeps still, the state changes and nothing is drawn.
export function keepStill(still) {
  isStill = still;
}

// "naming", "finding" or "flaws". It is null until the model or the person has said.
export function purpose() {
  if (state.model.inspects) return "flaws";
  if (state.model.finds) return "finding";
  if (state.labels.length) return "naming";
  return state.hasBackground ? "finding" : (state.setup?.purpose ?? null);
}

// What is typed belongs to the heap or the photo whose `key` it was typed for.
export function typeFor(key, text) {
  const { [key]: _, ...others } = state.typed;
  update({ typed: text ? { ...others, [key]: text } : others });
}

export const canChange = () => Boolean(state.model) && !state.model.read_only;
export const isEmpty = () => !state.labels.length && !state.hasBackground;
export const latestStep = () => state.steps.at(-1)?.step ?? 0;
export const isLabel = (name) => state.labels.some(({ label }) => label === name);

// The labels that can be an answer, which a kind of flaw cannot.
export const answerLabels = () => state.labels.filter(({ role }) => !role).map(({ label }) => label);

let keysMade = 0;
export const newKey = () => `${Date.now().toString(36)}-${Math.random().toString(36).slice(2, 8)}-${++keysMade}`;
