// Boxes over a picture. A box's `edges` are its left, top, right and bottom, as shares of the picture.
// A dot whose size is not known yet has no area.
import { html } from "./preact.js";
import { newKey } from "./state.js";
import { hueOf } from "./text.js";
import { within } from "./zooming.js";

export const MANY_BOXES = 40; // Beyond this, tags and rows would only be in the way.

export const percent = (share) => `${100 * share}%`;
export const middleOf = ([left, top, right, bottom]) => [(left + right) / 2, (top + bottom) / 2];
export const hasArea = ([left, top, right, bottom]) => right > left && bottom > top;
export const between = ([x, y], [otherX, otherY]) => [Math.min(x, otherX), Math.min(y, otherY), Math.max(x, otherX), Math.max(y, otherY)];
export const inShares = (box, size) => box.map((pixels, at) => within(0, pixels / size[at % 2], 1));
export const inPixels = (shares, size) => shares.map((share, at) => Math.round(share * size[at % 2]));

export function styleOf({ edges: [left, top, right, bottom], label }) {
  const area = (right - left) * (bottom - top);
  return {
    left: percent(left),
    top: percent(top),
    width: percent(right - left),
    height: percent(bottom - top),
    zIndex: String(Math.round(100 * (1 - area))), // A small box inside a large one is drawn over it.
    "--hue": String(hueOf(label)),
  };
}

export function classOf({ label, proposed, edges }) {
  const hasNoRoomForTag = edges[1] < 0.07;
  return ["box", !label && "unnamed", proposed && "proposed", hasNoRoomForTag && "high", !hasArea(edges) && "point"].filter(Boolean).join(" ");
}

// The objects of an answer of /api/find. An unknown one has no label.
export function boxesIn({ objects, width, height }) {
  return objects.map(({ box, label, unknown }) => ({
    key: newKey(),
    edges: inShares(box, [width, height]),
    label: unknown ? "" : label,
    proposed: true,
  }));
}

export const Found = ({ answer }) => html`
  <div class=${answer.objects.length > MANY_BOXES ? "boxes untagged" : "boxes"}>
    ${boxesIn(answer).map((box) => html`
      <div class=${classOf({ ...box, proposed: !box.label })} style=${styleOf(box)}>
        <span class="tag">${box.label || "Unknown"}</span>
      </div>`)}
  </div>`;
