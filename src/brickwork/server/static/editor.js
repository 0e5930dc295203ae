// Drawing, moving and deleting the boxes or the dots of one picture.
import { between, classOf, hasArea, middleOf, styleOf } from "./boxes.js";
import { html, useMemo, useRef, useState } from "./preact.js";
import { newKey } from "./state.js";
import { useZoom, within } from "./zooming.js";

const TAP = 6; // Pixels on the screen. A press that moves less is a tap, and a box is at least so large.
const REACH = { mouse: 9, other: 18 }; // Of a handle or a dot.
const KEY_STEP = 0.01;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const CORNERS = { "top left": [0, 1], "top right": [2, 1], "bottom left": [0, 3], "bottom right": [2, 3] }; // Places in `edges`.

const placeOf = (event) => [event.clientX, event.clientY];
const areaOf = ({ edges: [left, top, right, bottom] }) => (right - left) * (bottom - top);
const holds = ([left, top, right, bottom], [x, y]) => left <= x && x <= right && top <= y && y <= bottom;
const least = (items, measure) => items.reduce((best, item) => (!best || measure(item) < measure(best) ? item : best), undefined);

function moved([left, top, right, bottom], across, down) {
  const x = within(-left, across, 1 - right);
  const y = within(-top, down, 1 - bottom);
  return [left + x, top + y, right + x, bottom + y];
}

function stretched(edges, [xAt, yAt], across, down) {
  const corner = [within(0, edges[xAt] + across, 1), within(0, edges[yAt] + down, 1)];
  return between(corner, [edges[2 - xAt], edges[4 - yAt]]);
}

// A new dot is as large as the boxes of its label, if it has some.
function dotAt([x, y], label, boxes) {
  const sized = boxes.filter((box) => box.label === label && hasArea(box.edges)).sort((one, other) => areaOf(one) - areaOf(other));
  const [left, top, right, bottom] = sized[Math.floor(sized.length / 2)]?.edges ?? [0, 0, 0, 0];
  const [across, down] = [Math.min((right - left) / 2, x, 1 - x), Math.min((bottom - top) / 2, y, 1 - y)];
  return { key: newKey(), label, edges: [x - across, y - down, x + across, y + down] };
}

const Mark = (box, number, isChosen) => html`
  <div key=${box.key} data-key=${box.key} class="${classOf(box)} ${isChosen ? "chosen" : ""}" style=${styleOf(box)}
    tabindex="0" role="group" aria-label=${`Box ${number}: ${box.label || "no name"}`} aria-describedby="box-keys">
    <span class="tag">${number} ${box.label}</span>
    ${isChosen && hasArea(box.edges) && Object.keys(CORNERS).map((corner) => html`<span class="handle ${corner}"></span>`)}
  </div>`;

// `put` takes a box that is new or changed, and `remove` one to delete. A new box gets `newLabel`.
export function BoxEditor({ boxes, asDots, showsTags, chosen, choose, newLabel, put, remove }) {
  const surface = useRef();
  const fingers = useRef(new Map());
  const drag = useRef(null);
  const drawn = useRef(new WeakMap()); // Preact passes over a node that it was given before, which keeps thousands quick.
  const [draft, setDraft] = useState(null);
  const zoom = useZoom(surface);

  const pointOf = (event) => {
    const { left, top, width, height } = surface.current.getBoundingClientRect();
    return [within(0, (event.clientX - left) / width, 1), within(0, (event.clientY - top) / height, 1)];
  };
  const pixelsBetween = ([x, y], [otherX, otherY]) => {
    const { width, height } = surface.current.getBoundingClientRect();
    return [Math.abs(x - otherX) * width, Math.abs(y - otherY) * height];
  };
  const isLargeEnough = (edges) => Math.min(...pixelsBetween(edges, edges.slice(2))) >= TAP;

  // A press inside another box is meant for that box, however near a handle lies.
  const grabbed = (event) => {
    const point = pointOf(event);
    const { width, height } = surface.current.getBoundingClientRect();
    const away = ([x, y]) => Math.hypot((x - point[0]) * width, (y - point[1]) * height);
    const reach = REACH[event.pointerType] ?? REACH.other;
    const dot = least(boxes.filter(({ edges }) => asDots || !hasArea(edges)), ({ edges }) => away(middleOf(edges)));
    if (dot && away(middleOf(dot.edges)) <= reach) return { box: dot };
    if (asDots) return {};
    const box = least(boxes.filter(({ edges }) => holds(edges, point)), areaOf);
    const own = boxes.find(({ key }) => key === chosen);
    if (!own || (box && box !== own && !holds(box.edges, middleOf(own.edges)))) return { box };
    const cornerAway = ([xAt, yAt]) => away([own.edges[xAt], own.edges[yAt]]);
    const corner = least(Object.values(CORNERS), cornerAway);
    const room = box === own ? Math.min(reach, away(middleOf(own.edges))) : reach; // A small box can still be moved.
    return cornerAway(corner) <= room ? { box: own, corner } : { box };
  };
  const draggedTo = (point) => {
    const { box, corner, start, key } = drag.current;
    const across = point[0] - start[0];
    const down = point[1] - start[1];
    if (!box) return { key, label: newLabel, edges: between(start, point) };
    return { ...box, edges: corner ? stretched(box.edges, corner, across, down) : moved(box.edges, across, down) };
  };
  const begin = (event) => {
    if (event.button > 1 || event.target.closest("button")) return;
    fingers.current.set(event.pointerId, placeOf(event));
    surface.current.setPointerCapture(event.pointerId);
    setDraft(null);
    if (fingers.current.size > 1) return void (drag.current = null);
    const pans = event.button === 1 || event.shiftKey;
    drag.current = { ...(pans ? {} : grabbed(event)), key: newKey(), start: pointOf(event), from: placeOf(event), pans };
    if (!pans && !asDots) choose(drag.current.box?.key);
  };
  const go = (event) => {
    const before = [...fingers.current.values()];
    if (!fingers.current.has(event.pointerId)) return;
    fingers.current.set(event.pointerId, placeOf(event));
    if (before.length === 2) return zoom.pinch(before, [...fingers.current.values()]);
    if (!drag.current) return;
    const { from, pans } = drag.current;
    drag.current.hasMoved ||= Math.hypot(event.clientX - from[0], event.clientY - from[1]) > (asDots ? TAP : 1);
    if (!drag.current.hasMoved) return;
    if (pans || asDots) zoom.pan(before[0], placeOf(event));
    else setDraft(draggedTo(pointOf(event)));
  };
  const end = (event) => {
    fingers.current.delete(event.pointerId);
    if (!drag.current) return;
    const { box, corner, hasMoved, pans, start } = drag.current;
    const changed = hasMoved ? draggedTo(pointOf(event)) : box;
    drag.current = null;
    setDraft(null);
    if (event.type !== "pointerup" || pans || (asDots && hasMoved)) return;
    if (asDots) return box ? remove(box) : put(dotAt(start, newLabel, boxes));
    if (changed && (isLargeEnough(changed.edges) || (box && !corner))) put(changed);
  };
  const boxAt = ({ target }) => boxes.find(({ key }) => key === target.dataset.key);
  const keyDown = (event) => {
    const box = boxAt(event);
    zoom.keyDown(event);
    if (box && ["Delete", "Backspace"].includes(event.key)) return remove(box);
    if (!box || !ARROWS[event.key]) return;
    event.preventDefault();
    const [across, down] = ARROWS[event.key].map((sign) => sign * KEY_STEP);
    const edges = event.shiftKey ? stretched(box.edges, CORNERS["bottom right"], across, down) : moved(box.edges, across, down);
    if (!event.shiftKey || isLargeEnough(edges)) put({ ...box, edges });
  };

  const markOf = (box, at) => {
    if (box.key === chosen) return Mark(box, at + 1, true);
    const number = showsTags ? at + 1 : (drawn.current.get(box)?.number ?? at + 1);
    if (drawn.current.get(box)?.number !== number) drawn.current.set(box, { number, node: Mark(box, number, false) });
    return drawn.current.get(box).node;
  };
  const still = useMemo(
    () => html`<div class="marks">${boxes.map((box, at) => box.key !== draft?.key && markOf(box, at))}</div>`,
    [boxes, chosen, draft?.key, showsTags],
  );
  const number = 1 + boxes.findIndex(({ key }) => key === draft?.key) || boxes.length + 1;
  return html`
    <div id="boxes" class="boxes editing ${asDots ? "dots" : ""} ${showsTags ? "" : "untagged"}" ref=${surface} tabindex="-1" data-drags
      onPointerDown=${begin} onPointerMove=${go} onPointerUp=${end} onPointerCancel=${end} onKeyDown=${keyDown}
      onfocusin=${(event) => !drag.current && boxAt(event) && choose(boxAt(event).key)}>
      ${still}${draft && Mark(draft, number, true)}
    </div>`;
}
