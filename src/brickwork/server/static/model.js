// Reading the model. All that the page says about it comes from here, and changes in one drawing.
import { json, versioned } from "./api.js";
import { state, update } from "./state.js";

let asked = 0;
let shown = 0;
let listing = { version: null, answer: [] };

async function listingOf(model) {
  return listing.version === model.version ? listing : versioned("GET", "labels");
}

async function holdersIn(model) {
  const ids = state.pile.map(({ id }) => id).filter(Boolean);
  const isCurrent = state.holders.version === model.version && ids.every((id) => state.holders.of.has(id));
  if (isCurrent || !ids.length || model.at_fault.length) return state.holders;
  const { answer, version } = await versioned("POST", "holders", {}, { ids });
  return { version, of: new Map(ids.map((id, at) => [id, answer[at]])) };
}

let measured = null;

// It can take a moment, so nothing waits for it.
async function measure({ version, at_fault: atFault }) {
  if (measured === version || atFault.length || !state.labels.length) return;
  measured = version;
  const measures = await json("GET", "measures").catch(() => void (measured = null));
  if (measures && measured === version) update({ measures });
}

export async function refresh() {
  const turn = ++asked;
  const [model, steps] = await Promise.all([json("GET", "model"), json("GET", "history")]);
  if (state.model && model.name !== state.model.name) location.reload(); // Another model has work of its own.
  const [listed, holders] = await Promise.all([listingOf(model), holdersIn(model)]);
  if (turn < shown) return;
  shown = turn;
  const labels = listed === listing ? state.labels : listed.answer.filter(({ role }) => role !== "background");
  listing = listed;
  // A refusal is about the model as it was, and does not outlive it.
  const isOutdated = state.notice?.failed && model.version !== state.model?.version;
  const hasBackground = listed.answer.length > labels.length;
  update({ model, steps, labels, hasBackground, holders, notice: isOutdated ? null : state.notice });
  measure(model);
}

// After a change that went through. If the server is lost just then, the change must still be told.
export async function refreshIfThere() {
  try {
    await refresh();
  } catch (error) {
    if (!error.offline) throw error;
  }
}
