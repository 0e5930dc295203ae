// The counts of one picture, and the table of many.
import { middleOf } from "./boxes.js";
import { ZoneButtons, zoneName } from "./gates.js";
import { html } from "./preact.js";
import { state, update } from "./state.js";
import { saveCsv } from "./table.js";
import { Name, fileName, hueOf, inOrder, roughly } from "./text.js";

const SURE = 0.7;

const inZone = ({ objects, width, height }, [left, top, right, bottom]) => objects.filter(({ box, unknown }) => {
  const [x, y] = middleOf(box);
  return !unknown && left * width <= x && x <= right * width && top * height <= y && y <= bottom * height;
});
const doubtsOf = ({ objects }) => objects.filter(({ score, unknown }) => unknown || score < SURE).length;
export const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);

// The rows are pairs of a name and its count.
export const Totals = ({ id, rows }) => html`
  <ul id=${id} class="rows">
    ${rows.toSorted(([one], [other]) => inOrder(one, other)).map(([name, count]) => html`
      <li key=${name}><span class="number coloured" style=${{ "--hue": String(hueOf(name)) }}>${count}</span><${Name} text=${name} /></li>`)}
  </ul>`;

function expectation(labels) {
  const errors = labels.map((label) => state.measures.count_errors[label]).filter((error) => error !== undefined);
  if (errors.includes(null)) return "There are too few taught pictures to know how far off a count may be.";
  return errors.length > 0 && `Expect counts to be off by ${roughly(Math.max(...errors))}.`;
}

export const Counts = ({ answer }) => html`
  <${Totals} id="counts" rows=${Object.entries(answer.counts)} />
  <small id="expected" class="quiet">${expectation(Object.keys(answer.counts))}</small>
  <${Totals} id="zone-counts" rows=${state.zones.map((edges, at) => [zoneName(at), inZone(answer, edges).length])} />
  <${ZoneButtons} />`;

function download(trials) {
  const labels = [...new Set(trials.flatMap(({ answer }) => Object.keys(answer.counts ?? {})))].sort(inOrder);
  const rows = trials.map(({ photo, answer }) => {
    if (answer.error) return [photo.path, answer.error];
    const inZones = state.zones.flatMap((edges) => labels.map((name) => inZone(answer, edges).filter(({ label }) => label === name).length));
    return [photo.path, "", total(answer.counts), doubtsOf(answer), ...labels.map((label) => answer.counts[label] ?? 0), ...inZones];
  });
  const zoneColumns = state.zones.flatMap((_, at) => labels.map((label) => `${label} in ${zoneName(at)}`));
  saveCsv("counts.csv", [["source", "error", "total", "doubtful", ...labels, ...zoneColumns], ...rows]);
}

function show(trial) {
  update({ trial });
  document.querySelector("#try .stage").scrollIntoView({ block: "nearest" });
}

export function CountTable({ trials }) {
  const doubt = ({ answer }) => (answer.error ? 2 : doubtsOf(answer) / Math.max(answer.objects.length, 1));
  const ranked = trials.filter(({ answer }) => answer).sort((one, other) => doubt(other) - doubt(one));
  const isCurrent = trials.every(({ version }) => version === state.model.version);
  return html`
    <div id="count-table" class="card">
      <div class="heading">
        <h3>All pictures <span class="quiet">the doubtful ones first</span></h3>
        <button disabled=${!isCurrent} onClick=${() => download(ranked)}>Download the counts</button>
      </div>
      <table>
        <thead><tr><th>Picture</th><th>Count</th>${state.zones.map((_, at) => html`<th>${zoneName(at)}</th>`)}<th>Doubtful</th></tr></thead>
        <tbody>
          ${ranked.map((trial) => html`
            <tr key=${trial.photo.key}>
              <td><button class="link" onClick=${() => show(trials.indexOf(trial))}><${Name} text=${fileName(trial.photo.path)} /></button></td>
              <td>${trial.answer.error ? "Unreadable" : total(trial.answer.counts)}</td>
              ${state.zones.map((edges) => html`<td>${!trial.answer.error && inZone(trial.answer, edges).length}</td>`)}
              <td>${!trial.answer.error && doubtsOf(trial.answer)}</td>
            </tr>`)}
        </tbody>
      </table>
    </div>`;
}
