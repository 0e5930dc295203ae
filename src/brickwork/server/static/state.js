// The one source of state. Every panel is drawn from it, and only `update` changes it.
export const state = {
  // What the server last said.
  model: null,
  labels: [],
  steps: [],
  offline: false,

  tab: "teach",
  notices: [],
  question: null,
  locked: null, // Why the token is being asked for.

  name: sessionStorage.getItem("name") ?? "",
  wantsInspection: false, // For a model that has no labels yet.
  waiting: [], // Photos that have no label yet.
  plan: null, // Folders whose labels are yet to be confirmed.
  progress: null,
  unfinished: JSON.parse(sessionStorage.getItem("unfinished")),
  camera: null, // The panel that has the webcam, and its stream.

  trials: [], // Photos that were tried, each with its answer and the version that gave it.
  trial: 0,
  asking: false,
  paused: false,

  search: "",
  most: 120,
  opened: null,
  pile: null,
};

let render = () => {};
let drawing = false;

// Drawing runs effects, which may change the state. One drawing must end before the next begins.
function draw() {
  if (drawing) return queueMicrotask(draw);
  drawing = true;
  try {
    render();
  } finally {
    drawing = false;
  }
}

export function update(changes = {}) {
  Object.assign(state, changes);
  draw();
}

export function drawWith(renderPage) {
  render = renderPage;
  draw();
}

export const inspects = () => (state.labels.length ? state.model.inspects : state.wantsInspection);
export const canChange = () => Boolean(state.model) && !state.model.read_only;
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();
