// Boxes over a picture. A box's `edges` are its left, top, right and bottom, as shares of the picture.
import { html, useRef, useState } from "./preact.js";
import { newKey } from "./state.js";
import { hueOf } from "./text.js";

const LEAST_SIDE = 0.015;
const KEY_STEP = 0.01;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const CORNERS = { "top left": [0, 1], "top right": [2, 1], "bottom left": [0, 3], "bottom right": [2, 3] }; // Places in `edges`.

const within = (low, value, high) => Math.min(high, Math.max(low, value));
const percent = (share) => `${100 * share}%`;
const isLargeEnough = ([left, top, right, bottom]) => right - left >= LEAST_SIDE && bottom - top >= LEAST_SIDE;
const between = ([x, y], [otherX, otherY]) => [Math.min(x, otherX), Math.min(y, otherY), Math.max(x, otherX), Math.max(y, otherY)];

function moved([left, top, right, bottom], across, down) {
  const x = within(-left, across, 1 - right);
  const y = within(-top, down, 1 - bottom);
  return [left + x, top + y, right + x, bottom + y];
}

function stretched(edges, [xAt, yAt], across, down) {
  const corner = [within(0, edges[xAt] + across, 1), within(0, edges[yAt] + down, 1)];
  return between(corner, [edges[2 - xAt], edges[4 - yAt]]);
}

function styleOf({ edges: [left, top, right, bottom], label }) {
  const area = (right - left) * (bottom - top);
  return {
    left: percent(left),
    top: percent(top),
    width: percent(right - left),
    height: percent(bottom - top),
    zIndex: String(Math.round(100 * (1 - area))), // A small box inside a large one can still be reached.
    "--hue": String(hueOf(label)),
  };
}

function classOf({ label, proposed, edges: [, top] }) {
  const hasNoRoomForTag = top < 0.07;
  return ["box", !label && "unnamed", proposed && "proposed", hasNoRoomForTag && "high"].filter(Boolean).join(" ");
}

// The objects of an answer of /api/find. An unknown one has no label.
export function boxesIn({ objects, width, height }) {
  return objects.map(({ box: [left, top, right, bottom], label, unknown }) => ({
    key: newKey(),
    edges: [left / width, top / height, right / width, bottom / height].map((share) => within(0, share, 1)),
    label: unknown ? "" : label,
    proposed: true,
  }));
}

export const Found = ({ answer }) => html`
  <div class="boxes">
    ${boxesIn(answer).map((box) => html`
      <div class=${classOf({ ...box, proposed: !box.label })} style=${styleOf(box)}>
        <span class="tag">${box.label || "Unknown"}</span>
      </div>`)}
  </div>`;

// `put` takes a box that is new or changed, and `remove` one to delete. A new box gets `newLabel`.
export function BoxEditor({ boxes, chosen, choose, newLabel, put, remove }) {
  const surface = useRef();
  const drag = useRef(null);
  const [draft, setDraft] = useState(null);

  const pointOf = (event) => {
    const { left, top, width, height } = surface.current.getBoundingClientRect();
    return [within(0, (event.clientX - left) / width, 1), within(0, (event.clientY - top) / height, 1)];
  };
  const draggedTo = (point) => {
    const { box, corner, start, isNew } = drag.current;
    const across = point[0] - start[0];
    const down = point[1] - start[1];
    if (isNew) return { ...box, label: newLabel, edges: between(start, point) };
    return { ...box, edges: corner ? stretched(box.edges, corner, across, down) : moved(box.edges, across, down) };
  };
  const begin = (event) => {
    if (event.button !== 0 || !event.isPrimary || event.target.closest("button")) return;
    const box = boxes.find(({ key }) => key === event.target.closest(".box")?.dataset.key);
    const corner = CORNERS[event.target.dataset.corner];
    drag.current = { box: box ?? { key: newKey() }, corner, start: pointOf(event), isNew: !box };
    surface.current.setPointerCapture(event.pointerId);
    choose(box?.key);
  };
  const go = (event) => drag.current && event.isPrimary && setDraft(draggedTo(pointOf(event)));
  const end = (event) => {
    if (!drag.current || !event.isPrimary) return;
    const box = draggedTo(pointOf(event));
    drag.current = null;
    setDraft(null);
    if (event.type === "pointerup" && isLargeEnough(box.edges)) put(box);
  };
  const keyDown = (event, box) => {
    if (["Delete", "Backspace"].includes(event.key)) return remove(box);
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const [across, down] = ARROWS[event.key].map((sign) => sign * KEY_STEP);
    const edges = event.shiftKey ? stretched(box.edges, CORNERS["bottom right"], across, down) : moved(box.edges, across, down);
    if (isLargeEnough(edges)) put({ ...box, edges });
  };

  const shown = boxes.map((box) => (box.key === draft?.key ? draft : box));
  if (draft && !shown.includes(draft)) shown.push(draft);
  return html`
    <div id="boxes" class="boxes editing" ref=${surface} data-drags
      onPointerDown=${begin} onPointerMove=${go} onPointerUp=${end} onPointerCancel=${end}>
      ${shown.map((box, at) => html`
        <div key=${box.key} data-key=${box.key} class="${classOf(box)} ${box.key === chosen ? "chosen" : ""}" style=${styleOf(box)}
          tabindex="0" role="group" aria-label=${`Box ${at + 1}: ${box.label || "no name"}`} aria-describedby="box-keys"
          onFocus=${() => choose(box.key)} onKeyDown=${(event) => keyDown(event, box)}>
          <span class="tag">${at + 1} ${box.label}</span>
          ${box.key === chosen && Object.keys(CORNERS).map((corner) => html`<span class="handle ${corner}" data-corner=${corner}></span>`)}
        </div>`)}
    </div>`;
}
