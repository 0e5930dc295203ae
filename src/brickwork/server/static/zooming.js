// Zooming and panning a frame inside its stage, by wheel, pinch and keys.
import { useLayoutEffect, useRef } from "./preact.js";

const MOST = 24;
const STEP = 1.5;
const WHOLE = { zoom: 1, x: 0, y: 0 }; // `x` and `y` are how far the frame's middle lies from the stage's, in pixels.

export const within = (low, value, high) => Math.min(high, Math.max(low, value));
const middleOf = ({ left, top, width, height }) => [left + width / 2, top + height / 2];

// `surface` holds an element that fills the frame. Places are those of pointer events.
export function useZoom(surface) {
  const view = useRef(WHOLE);

  // The place under `from` goes to `to`. It restyles the frame itself, so that nothing is drawn again.
  const move = (factor, from, to = from) => {
    const frame = surface.current.closest(".frame");
    const stage = frame.parentElement.getBoundingClientRect();
    const zoom = within(1, view.current.zoom * factor, MOST);
    const grown = zoom / view.current.zoom;
    const middle = middleOf(stage);
    const offset = (axis, before, size, room) => {
      const slack = Math.max(0, (grown * size - room) / 2);
      const [start, end] = from ? [from[axis] - middle[axis], to[axis] - middle[axis]] : [0, 0];
      return within(-slack, end - grown * (start - before), slack);
    };
    const x = offset(0, view.current.x, frame.offsetWidth, stage.width);
    const y = offset(1, view.current.y, frame.offsetHeight, stage.height);
    view.current = { zoom, x, y };
    frame.style.setProperty("--zoom", zoom);
    frame.style.translate = `${x}px ${y}px`;
  };

  useLayoutEffect(() => {
    const wheel = (event) => {
      if (view.current.zoom === 1 && event.deltaY >= 0 && !event.ctrlKey) return; // The page scrolls.
      event.preventDefault();
      const place = [event.clientX, event.clientY];
      const pixels = event.deltaMode ? 30 * event.deltaY : event.deltaY;
      move(Math.exp(-pixels / (event.ctrlKey ? 100 : 400)), place, [place[0] - event.deltaX, place[1]]);
    };
    surface.current.addEventListener("wheel", wheel, { passive: false });
  }, []);

  // Takes the places of two fingers, before and after.
  const pinch = (before, after) => {
    const span = ([[x, y], [otherX, otherY]]) => Math.hypot(x - otherX, y - otherY) || 1;
    const between = ([one, other]) => one.map((value, axis) => (value + other[axis]) / 2);
    move(span(after) / span(before), between(before), between(after));
  };
  const keyDown = ({ key }) => (key === "+" && move(STEP)) || (key === "-" && move(1 / STEP)) || (key === "0" && move(0));
  return { pan: (from, to) => move(1, from, to), pinch, keyDown };
}
