// The pile under review. A row is { photo, id, answer, ticked, group, isSuggested }, or { photo, why } if it cannot be read.
// No row records that it was taught: the model is asked, in model.js.
import { firstBatch, form, json, rowsFor } from "./api.js";
import { keysInLessons } from "./lessons.js";
import { refresh } from "./model.js";
import { notify, showProgress } from "./notices.js";
import { isLabel, latestStep, state, update } from "./state.js";
import { counted } from "./text.js";
import { plain } from "./wording.js";

const MOST_SUGGESTED = 12;

export const holdersOf = (row) => state.holders.of.get(row.id) ?? [];

// `change` gives the new fields for each of `rows`, if it is still in the pile.
export function reviseRows(rows, change) {
  const places = new Map(rows.map(({ photo }, at) => [photo.key, at]));
  update({ pile: state.pile.map((row) => (places.has(row.photo.key) ? { ...row, ...change(row, places.get(row.photo.key)) } : row)) });
}

// Whether the label that the row was given has since gone, or may now mean something else.
function isOutdated({ answer, version, step }) {
  if (!answer.label || version === state.model.version) return false;
  const renames = state.steps.filter((later) => later.step > step && later.action === "rename");
  return !isLabel(answer.label) || renames.some(({ labels }) => labels.includes(answer.label));
}

const needsAnswer = (row) => !row.why && (!row.answer || (!holdersOf(row).length && (row.again || isOutdated(row))));
const needsGroup = (row) => row.answer?.status === "unknown" && !row.group;

// A Map from each status to its rows: unreadable, taught, teaching, unsorted, unsure, unknown and sure.
export function rowsByStatus() {
  const teaching = keysInLessons();
  return Map.groupBy(state.pile, (row) => {
    if (row.why) return "unreadable";
    if (teaching.has(row.photo.key)) return "teaching";
    if (holdersOf(row).length) return "taught";
    return needsAnswer(row) || needsGroup(row) || !state.holders.of.has(row.id) ? "unsorted" : row.answer.status;
  });
}

async function answerSome(rows, notes) {
  const photos = firstBatch(rows.map(({ photo }) => photo));
  const asked = { version: state.model.version, step: latestStep(), again: false };
  const answers = await rowsFor("sort", {}, photos);
  const unknownIds = photos.filter((_, at) => !answers[at].error && !rows[at].id);
  const ids = unknownIds.length ? await json("POST", "ids", {}, form(unknownIds)) : [];
  reviseRows(rows.slice(0, photos.length), (row, at) => {
    if (answers[at].error) return { why: plain(answers[at]) };
    const { status, label, probability, remoteness, vector, notices } = answers[at];
    notes.push(...notices.map(plain));
    return {
      ...asked,
      id: row.id ?? ids[unknownIds.indexOf(photos[at])],
      answer: { status, label, probability, remoteness, vector },
      ticked: row.ticked ?? status !== "unsure", // Only the first answer sets the tick.
      group: status === "unknown" ? row.group : null,
    };
  });
}

const unusedGroup = () => 1 + state.pile.reduce((most, { group }) => Math.max(most, group ?? 0), 0);
const likenessGroups = (rows, query = {}) => json("POST", "groups", query, { vectors: rows.map(({ answer }) => answer.vector) });

async function groupUnknown() {
  const rows = state.pile.filter(needsGroup);
  if (!rows.length) return;
  const groups = await likenessGroups(rows);
  const first = unusedGroup();
  reviseRows(rows, (_, at) => ({ group: first + groups[at] - 1 }));
}

async function suggestSome() {
  const rows = state.pile.filter((row) => row.answer?.vector && !holdersOf(row).length);
  const query = { count: Math.min(MOST_SUGGESTED, Math.ceil(rows.length / 4)) };
  const isWorthIt = rows.length > MOST_SUGGESTED;
  const chosen = isWorthIt ? await json("POST", "suggestions", query, { vectors: rows.map(({ answer }) => answer.vector) }) : [];
  reviseRows(rows, (_, at) => ({ isSuggested: chosen.includes(at) }));
}

// A file that was dropped twice keeps its first row.
function dropRepeats() {
  const byFile = Map.groupBy(state.pile, (row) => `${row.id ?? row.why ?? row.photo.key} ${row.photo.path}`);
  if (byFile.size < state.pile.length) update({ pile: [...byFile.values()].map(([first]) => first) });
}

const hasWork = () => state.pile.some((row) => needsAnswer(row) || needsGroup(row));

// One loop answers whatever rows need it, so a later drop joins the pile and no sort replaces another.
export async function sortPile() {
  if (state.progress.sorting || !hasWork()) return;
  const notes = [];
  try {
    showProgress("sorting", "Sorting");
    while (hasWork()) {
      for (let rows = state.pile.filter(needsAnswer); rows.length; rows = state.pile.filter(needsAnswer)) {
        showProgress("sorting", `Sorting: ${counted(rows.length, "photo")} to go`, 1 - rows.length / state.pile.length);
        await answerSome(rows, notes);
      }
      dropRepeats();
      await groupUnknown();
      await refresh();
      await suggestSome();
    }
  } catch (error) {
    if (!error.offline) throw error; // It goes on by itself when the server is back.
  } finally {
    showProgress("sorting");
  }
  if (notes.length) notify("Sorted the pile.", { notes });
}

// Takes what `photosAmong` gives. `why` explains a move from another screen.
export function addToPile({ photos, unreadable, notes }, why = "") {
  const rows = [...photos.map((photo) => ({ photo })), ...unreadable];
  const strays = notes.filter((note) => !unreadable.some(({ photo }) => note.startsWith(`${photo.path}:`))); // Those have rows.
  notify(rows.length ? `Added ${counted(rows.length, "photo")} to the pile. ${why}`.trim() : "There are no photos in that.", { notes: strays });
  update({ tab: "review", pile: [...state.pile, ...rows] });
  return sortPile();
}

export function sortAgain(rows) {
  reviseRows(rows, () => ({ again: true }));
  return sortPile();
}

// By the ticks if only some are ticked, and otherwise in two by likeness.
export async function splitGroup(rows) {
  const unticked = rows.filter(({ ticked }) => !ticked);
  let leaving = unticked;
  if (!unticked.length || unticked.length === rows.length) {
    const halves = await likenessGroups(rows, { groups: 2 });
    leaving = rows.filter((_, at) => halves[at] === 2);
  }
  if (!leaving.length) throw new Error("These photos are all alike. Untick those that do not belong, and split again.");
  const group = unusedGroup();
  reviseRows(leaving, () => ({ group }));
}
