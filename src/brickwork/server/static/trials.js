// Asking the model about photos or the camera's view. A trial is { photo, answer, version, slots }.
import { firstBatch, rowsFor } from "./api.js";
import { snapshot, startCamera, stopCamera } from "./camera.js";
import { isFrame, photosAmong } from "./intake.js";
import { teach, withdraw } from "./lessons.js";
import { refresh, refreshIfThere } from "./model.js";
import { notify, showProgress } from "./notices.js";
import { addToPile } from "./pile.js";
import { steadySlots } from "./slots.js";
import { isLabel, purpose, state, update } from "./state.js";

const MOST_PHOTOS = 24; // More are a pile to review.
const SECONDS_BETWEEN_FRAMES = { naming: 1, finding: 1, flaws: 0.25 }; // No part may pass unseen.
const MILLISECONDS_BETWEEN_LOOKS = 250;
const QUESTIONS = {
  naming: { route: "predict", query: { top: 8, explain: true }, atOnce: 12 },
  finding: { route: "find", query: {}, atOnce: 2 },
  flaws: { route: "inspect", query: {}, atOnce: 4 },
};

// The same trials, with the present model's answers.
async function answered(trials) {
  const { version } = state.model;
  const { route, query } = QUESTIONS[purpose()];
  const answers = await rowsFor(route, query, trials.map(({ photo }) => photo));
  return trials.map(({ photo, slots }, at) => {
    const answer = answers[at];
    return { photo, version, answer, slots: answer.top ? steadySlots(slots, answer.top) : slots };
  });
}

const isLive = () => Boolean(state.camera) && !state.paused;
const staleTrials = () => (isLive() || !state.labels.length ? [] : state.trials.filter(({ version }) => version !== state.model.version));

let isAsking = false;

// Answers follow the model: any that an earlier version gave is asked for again.
export async function catchUp() {
  if (isAsking || !staleTrials().length) return;
  isAsking = true;
  try {
    for (let stale = staleTrials(); stale.length; stale = staleTrials()) {
      // Asking again shows no progress, which would hide the Undo of the change that caused it.
      if (!stale[0].answer) showProgress("looking", "Looking…", 1 - stale.length / state.trials.length);
      const { length } = firstBatch(stale.map(({ photo }) => photo), QUESTIONS[purpose()].atOnce);
      const fresh = await answered(stale.slice(0, length));
      update({ trials: state.trials.map((trial) => fresh.find(({ photo }) => photo === trial.photo) ?? trial) });
    }
  } finally {
    isAsking = false;
    showProgress("looking");
  }
}

let drops = 0;

export async function tryPhotos(items) {
  const turn = ++drops;
  const found = await photosAmong(items, SECONDS_BETWEEN_FRAMES[purpose()]);
  const { photos, notes } = found;
  if (purpose() === "naming" && photos.filter((photo) => !isFrame(photo)).length > MOST_PHOTOS) {
    return addToPile(found, `Try takes up to ${MOST_PHOTOS} at a time, so they are here in Review.`);
  }
  if (notes.length) notify(photos.length ? "Some files were left out." : "There is no photo in that.", { notes });
  if (!photos.length || turn !== drops) return; // A long clip must not replace what was dropped after it.
  stopCamera();
  update({ trials: photos.map((photo) => ({ photo })), trial: 0 });
  await refresh();
  await catchUp();
}

export async function tryCamera() {
  await startCamera();
  const { camera } = state;
  update({ trials: [], trial: 0 });
  while (camera && camera === state.camera) {
    if (isLive() && !document.hidden && !state.offline) await lookOnce(camera);
    await new Promise((resolve) => setTimeout(resolve, MILLISECONDS_BETWEEN_LOOKS));
  }
}

async function lookOnce(camera) {
  const photo = snapshot();
  if (!photo || !state.labels.length) return;
  try {
    const trials = await answered([{ photo, slots: state.trials[0]?.slots }]);
    if (camera === state.camera && !state.paused) update({ trials });
  } catch (error) {
    if (error.offline || camera !== state.camera) return;
    stopCamera();
    throw error;
  }
}

// The frame whose answer is on the screen is held while someone corrects it.
export const hold = (trial) => isLive() && update({ paused: true, trials: [trial] });

const choices = new WeakMap(); // For each photo, the latest one, while it is being taught.

// Teaches a tried photo. With `mustExist`, the label came from an answer, and is not to be made anew.
export async function correct(photo, { mustExist, ...part }) {
  const choice = JSON.stringify(part);
  if (choices.get(photo) === choice) return;
  choices.set(photo, choice);
  try {
    if (mustExist && !state.offline) await refreshIfThere();
    if (mustExist && !isLabel(part.label)) throw new Error(`${part.label} is no longer a label.`);
    if (choices.get(photo) !== choice) return;
    withdraw(photo);
    await teach([{ ...part, photos: [photo] }], { move: true, giveBack: () => {} });
    update({ paused: false });
  } finally {
    if (choices.get(photo) === choice) choices.delete(photo);
  }
}
