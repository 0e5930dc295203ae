// The line and the zones that things are counted by, drawn on the picture. Places are shares of the picture.
import { between, percent } from "./boxes.js";
import { html, useRef, useState } from "./preact.js";
import { state, update } from "./state.js";
import { within } from "./zooming.js";

const LEAST = 0.03;

export const zoneName = (at) => `Zone ${at + 1}`;

const Zone = ({ edges: [left, top, right, bottom], name }) => html`
  <div class="zone" style=${{ left: percent(left), top: percent(top), width: percent(right - left), height: percent(bottom - top) }}>
    <span>${name}</span>
  </div>`;

function add(tool, start, end) {
  const [across, down] = [Math.abs(end[0] - start[0]), Math.abs(end[1] - start[1])];
  if (tool === "line" && Math.hypot(across, down) > LEAST) update({ line: [...start, ...end] });
  if (tool === "zone" && Math.min(across, down) > LEAST) update({ zones: [...state.zones, between(start, end)], drawing: null });
}

// It lies over a frame. A drag draws what `tool` says, which is "line", "zone" or nothing.
export function Gates({ tool, line }) {
  const start = useRef(null);
  const [end, setEnd] = useState(null);
  const pointOf = (event) => {
    const { left, top, width, height } = event.currentTarget.getBoundingClientRect();
    return [within(0, (event.clientX - left) / width, 1), within(0, (event.clientY - top) / height, 1)];
  };
  const begin = (event) => {
    if (event.button !== 0) return;
    start.current = pointOf(event);
    event.currentTarget.setPointerCapture(event.pointerId);
  };
  const finish = (event) => {
    const from = start.current;
    start.current = null;
    setEnd(null);
    if (from && event.type === "pointerup") add(tool, from, pointOf(event));
  };
  const draft = start.current && end && [...start.current, ...end];
  const shown = tool === "line" && draft ? draft : line;
  return html`
    <div id="gates" class="boxes ${tool ? "editing" : "inert"}" data-drags
      onPointerDown=${begin} onPointerMove=${(event) => start.current && setEnd(pointOf(event))} onPointerUp=${finish} onPointerCancel=${finish}>
      ${state.zones.map((edges, at) => html`<${Zone} edges=${edges} name=${zoneName(at)} />`)}
      ${tool === "zone" && draft && html`<${Zone} edges=${between(start.current, end)} />`}
      ${shown && html`
        <svg viewBox="0 0 1 1" preserveAspectRatio="none" role="img" aria-label="The line">
          <line x1=${shown[0]} y1=${shown[1]} x2=${shown[2]} y2=${shown[3]} />
        </svg>`}
    </div>`;
}

// A key cannot drag, so it adds a zone in the middle.
export function ZoneButtons() {
  const press = (event) => (event.detail ? update({ drawing: state.drawing ? null : "zone" }) : add("zone", [0.25, 0.25], [0.75, 0.75]));
  return html`
    <div class="buttons">
      <button type="button" class="wide" aria-pressed=${Boolean(state.drawing)} onClick=${press}>
        ${state.drawing ? "Drag on the picture…" : "Add a zone"}
      </button>
      ${state.zones.length > 0 && html`<button type="button" onClick=${() => update({ zones: state.zones.slice(0, -1) })}>Remove ${zoneName(state.zones.length - 1)}</button>`}
    </div>`;
}
