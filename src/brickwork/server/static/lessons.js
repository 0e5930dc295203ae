// Lessons run one after another. Each stays in the state until the server has all of it, so a cut loses nothing.
import { firstBatch } from "./api.js";
import { refreshIfThere } from "./model.js";
import { ask, fail, notify, showProgress } from "./notices.js";
import { lessonSummary } from "./outcomes.js";
import { Cancelled, send } from "./sending.js";
import { latestStep, newKey, purpose, state, update } from "./state.js";
import { counted } from "./text.js";

const PHOTOS_A_REQUEST = 40;

let queue = Promise.resolve();

const photosOf = (parts) => parts.flatMap(({ photos }) => photos);
const drop = (key) => update({ lessons: state.lessons.filter((lesson) => lesson.key !== key) });

function revise(key, changes) {
  update({ lessons: state.lessons.map((lesson) => (lesson.key === key ? { ...lesson, ...changes } : lesson)) });
}

export const stoppedLessons = () => state.lessons.filter(({ stopped }) => stopped);
export const isLearning = () => state.lessons.some(({ stopped }) => !stopped);
export const keysInLessons = () => new Set(state.lessons.flatMap(({ parts }) => photosOf(parts)).map(({ key }) => key));

// A part is { label, flaw, photos }, or { boxes, photos } for one picture. It resolves once the lesson ends or stops.
// If the server refuses, `giveBack` gets the photos that were not taught. Without it, the lesson waits to be finished.
export function teach(parts, { move = false, notes = [], giveBack } = {}) {
  const titled = parts.map((part) => ({ ...part, title: [part.label, part.flaw].filter(Boolean).join("/") || "boxes" }));
  const lesson = { key: newKey(), parts: titled, move, patches: purpose() === "flaws", stopped: false };
  update({ lessons: [...state.lessons, lesson] });
  return enqueue(lesson, notes, giveBack);
}

// The last choice for a photo wins, so an earlier lesson that still waits gives the photo up.
export function withdraw(photo) {
  const without = ({ parts }) => parts.map((part) => ({ ...part, photos: part.photos.filter(({ key }) => key !== photo.key) }));
  const lessons = state.lessons.map((lesson) => ({ ...lesson, parts: without(lesson).filter(({ photos }) => photos.length) }));
  update({ lessons: lessons.filter(({ parts }) => parts.length) });
}

// Those that a reload cut off go on by themselves.
export function resumeLessons() {
  for (const lesson of state.lessons.filter(({ stopped }) => !stopped)) enqueue(lesson, []);
}

export function finishStopped() {
  for (const lesson of stoppedLessons()) {
    revise(lesson.key, { stopped: false });
    enqueue(lesson, []);
  }
}

export async function discardStopped() {
  const lessons = stoppedLessons();
  const photos = counted(photosOf(lessons.flatMap(({ parts }) => parts)).length, "photo");
  if (!(await ask(`Discard the rest of the lesson, with ${photos}?`, { discard: "Discard" }, { danger: "discard" }))) return;
  for (const { key } of lessons) drop(key);
}

function enqueue(lesson, notes, giveBack) {
  queue = queue.then(() => run(lesson, notes, giveBack)).catch(fail);
  return queue;
}

// Steps that the server made of this lesson, though their answer never arrived.
function unheardSteps({ since, parts }) {
  const titles = parts.flatMap(({ title, boxes }) => boxes?.map(({ label }) => label) ?? [title]);
  return state.steps.filter(({ step, action, labels }) => step > since && action === "learn" && labels.some((label) => titles.includes(label)));
}

async function run({ key }, notes, giveBack) {
  const lesson = state.lessons.find((other) => other.key === key);
  if (!lesson) return;
  if (lesson.since === undefined) revise(key, { since: latestStep() });
  const report = { changes: [], steps: [], notes: [...notes], warnings: [], usable: new Set(), countErrors: {} };
  const total = photosOf(lesson.parts).length;
  let rest = lesson.parts;
  let failure = null;
  try {
    while (rest.length) {
      const [part, ...later] = rest;
      const done = total - photosOf(rest).length;
      showProgress("lesson", `Learning ${part.title}${done ? `: ${done} of ${counted(total, "photo")}` : ""}`, done / total);
      const batch = firstBatch(part.photos, PHOTOS_A_REQUEST);
      await send(lesson, part, batch, report);
      const photos = part.photos.slice(batch.length);
      rest = photos.length ? [{ ...part, photos }, ...later] : later;
      if (rest.length) revise(lesson.key, { parts: rest });
    }
  } catch (error) {
    failure = error;
  }
  await refreshIfThere().catch(fail);
  const unheard = failure || report.steps.length ? undefined : unheardSteps(lesson).at(-1);
  if (unheard) Object.assign(report, { steps: [unheard.step], changes: [{ label: unheard.labels[0], added: unheard.added, dropped: 0 }] });
  if (failure && (failure.offline || !giveBack)) {
    revise(lesson.key, { stopped: true });
  } else {
    if (failure) giveBack(photosOf(rest));
    drop(lesson.key);
  }
  tell(lesson.parts.slice(0, lesson.parts.length - rest.length), report, failure);
  showProgress("lesson");
}

function tell(finishedParts, report, failure) {
  const summary = lessonSummary(finishedParts, report);
  if (failure && !failure.offline && !(failure instanceof Cancelled)) return fail(failure, summary, report);
  notify(summary || (failure?.offline ? "The server was lost during the lesson." : "Nothing was taught."), report);
}
