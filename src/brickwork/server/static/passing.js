// The screen that counts what passes in a clip, or in what the camera records.
// A `clip` is { item, still, size }. A `count` is { line, zones, rows, share, isRunning, isWhole, drawn }.
import { form, json, request } from "./api.js";
import { Invitation } from "./bench.js";
import { inPixels } from "./boxes.js";
import { CameraButton, Video, startCamera, stopCamera } from "./camera.js";
import { Choose, DropZone, itemOf, save } from "./files.js";
import { Gates, ZoneButtons, zoneName } from "./gates.js";
import { Icon } from "./icons.js";
import { notify, showProgress } from "./notices.js";
import { Framed, bytesFromBase64, jpegFromBase64 } from "./pictures.js";
import { html } from "./preact.js";
import { state, update } from "./state.js";
import { saveCsv } from "./table.js";
import { Totals } from "./tallies.js";
import { counted, fileName } from "./text.js";
import { plain } from "./wording.js";

const COLUMNS = ["file", "label", "track", "time", "zone", "direction"];
const FIRST_FRAME_ONLY = 3600;

let running = new AbortController();

async function take([item]) {
  running.abort();
  showProgress("clip", `Opening ${fileName(item.path)}`);
  const { frames: [first] } = await json("POST", "frames", { every: FIRST_FRAME_ONLY }, form([item])).finally(() => showProgress("clip"));
  if (!first) throw new Error(`${item.path} is not a clip. To count in a picture, use Try.`);
  stopCamera();
  update({ clip: { item, still: itemOf(jpegFromBase64(first.jpeg), item.path), size: first.size }, count: null });
}

async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    const lines = (rest + part.value).split("\n");
    rest = lines.pop();
    yield lines.map((line) => JSON.parse(line));
  }
}

async function count() {
  const { clip: { item, size }, line, zones } = state;
  const query = zones.map((edges, at) => ["zone", `${zoneName(at)}=${inPixels(edges, size)}`]);
  if (line) query.push(["line", String(inPixels(line, size))]);
  const { signal } = (running = new AbortController());
  const now = { line, zones, rows: [], share: 0, isRunning: true, isWhole: false, drawn: [] };
  update({ count: { ...now }, drawing: null, notice: null });
  try {
    for await (const messages of linesOf(await request("POST", "passing", query, form([item]), signal))) {
      for (const { progress, counted: row, drawn, notices, error } of messages) {
        if (error) throw Object.assign(new Error(error.detail), error);
        if (progress) now.share = progress[0] / progress[1];
        if (row) now.rows = [...now.rows, row];
        if (drawn) now.drawn.push(bytesFromBase64(drawn));
        if (notices) notify(`Counted ${counted(now.rows.length, "object")}.`, { notes: notices.map(plain) });
        now.isWhole = Boolean(notices);
      }
      update({ count: { ...now } });
    }
  } catch (error) {
    if (error.code && !signal.aborted) now.rows = []; // The total so far would be wrong too.
    if (!signal.aborted) throw error;
  } finally {
    if (state.clip.item === item) update({ count: { ...now, isRunning: false } });
  }
}

function record() {
  const recorder = new MediaRecorder(state.camera);
  recorder.ondataavailable = async ({ data }) => {
    update({ recorder: null });
    await take([itemOf(data, data.type.includes("mp4") ? "camera.mp4" : "camera.webm")]);
    await count();
  };
  recorder.start();
  update({ recorder, clip: null, count: null });
}

function Result({ count: { rows, share, isRunning, isWhole, drawn } }) {
  const groups = Map.groupBy(rows, ({ label, direction, zone }) => [label, direction, zone].filter(Boolean).join(", "));
  const table = () => saveCsv("passed.csv", [COLUMNS, ...rows.map((row) => COLUMNS.map((column) => row[column]))]);
  return html`
    <p id="running-count" aria-live="polite"><b>${rows.length}</b> ${isWhole ? "in all" : isRunning ? "so far" : "before it stopped"}</p>
    ${isRunning && html`<progress aria-label="Counting" value=${share}></progress>`}
    <${Totals} id="passed" rows=${[...groups].map(([name, { length }]) => [name, length])} />
    ${isWhole && html`
      <div class="buttons">
        <button class="wide" onClick=${table}>Download the table</button>
        <button class="wide" onClick=${() => save(new Blob(drawn, { type: "video/mp4" }), "counted.mp4")}>Download the clip</button>
      </div>`}`;
}

function Action() {
  const { camera, clip, recorder } = state;
  if (state.count?.isRunning) return html`<button key="stop" onClick=${() => running.abort()}>Stop counting</button>`;
  if (recorder) return html`<button key="end" class="primary" onClick=${() => recorder.stop()}>End, and count</button>`;
  if (camera) return html`<button key="record" class="primary" onClick=${record}>Record</button>`;
  return html`<button key="count" class="primary" disabled=${!clip} onClick=${count}>Count</button>`;
}

export function Passing() {
  const { camera, clip, line, drawing } = state;
  const isRunning = Boolean(state.count?.isRunning);
  const gates = html`<${Gates} tool=${isRunning ? null : (drawing ?? "line")} line=${line} />`;
  const setLine = () => update({ line: line ? null : [0, 0.5, 1, 0.5] });
  return html`
    <${DropZone} id="passing" class="bench" aria-label="Count what passes" take=${take}>
      <div class="view">
        <div class=${camera || clip ? "stage dark" : "stage empty"}>
          ${camera && html`<${Video} key="video">${gates}<//>`}
          ${!camera && clip && html`<${Framed} key=${clip.still.key} photo=${clip.still} alt="The clip's first frame">${gates}<//>`}
          ${!camera && !clip && html`<${Invitation} icon="camera" title="Drop a clip">Of a belt, a door or a road, from a camera that stands still.<//>`}
        </div>
        <div class="buttons sources">
          <${Choose} accept="video/*" class=${camera || clip ? "" : "primary"} take=${take}><${Icon} name="photo" />Clip<//>
          <${CameraButton} start=${startCamera} />
        </div>
      </div>
      <div class="card panel">
        <${Action} />
        ${state.count?.line === line && state.count?.zones === state.zones && html`<${Result} count=${state.count} />`}
        <p class="quiet">Drag a line on the picture, and what crosses it is counted. With no line, what enters a zone is. With neither, everything is.</p>
        ${(camera || clip) && !isRunning && html`
          <button onClick=${setLine}>${line ? "Remove the line" : "Put a line across the middle"}</button>
          <${ZoneButtons} />`}
      </div>
    <//>`;
}
