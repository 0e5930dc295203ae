// CSV files, and the pile as one that `learn` can read, with a row for every file.
import { save } from "./files.js";
import { refresh } from "./model.js";
import { holdersOf, rowsByStatus } from "./pile.js";
import { state } from "./state.js";

const COLUMNS = ["source", "status", "label", "group", "probability", "remoteness", "taught", "error"];

// The apostrophe keeps a spreadsheet from running a name as a formula.
const cell = (value) => `"${String(value ?? "").replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"`;

export function saveCsv(name, [header, ...rows]) {
  const plainly = (text) => (/^\w+$/.test(text) ? text : cell(text));
  const lines = [`\ufeff${header.map(plainly).join(",")}`, ...rows.map((row) => row.map(cell).join(",")), ""];
  save(new Blob([lines.join("\r\n")], { type: "text/csv" }), name);
}

function fieldsOf(row, status) {
  const source = row.photo.path;
  if (status === "unreadable") return { source, status, taught: false, error: row.why };
  if (holdersOf(row).length) return { source, status: "sure", label: holdersOf(row)[0], taught: true };
  if (status === "unsorted") return { source, status, taught: false };
  return { source, ...row.answer, group: row.group, taught: false };
}

export async function downloadTable() {
  await refresh();
  const statusOf = new Map([...rowsByStatus()].flatMap(([status, rows]) => rows.map((row) => [row, status])));
  const fields = state.pile.map((row) => fieldsOf(row, statusOf.get(row)));
  saveCsv("review.csv", [COLUMNS, ...fields.map((row) => COLUMNS.map((column) => row[column]))]);
}
