// A heat map and its boxes, laid over a picture on the colour scale of `inspect --maps`.
import { html, useLayoutEffect, useRef } from "./preact.js";

const SCALE = [[0.7, [255, 220, 0, 0]], [1, [255, 150, 0, 130]], [1.6, [230, 0, 0, 175]]];

function colour(score) {
  const [[low, from], [high, to]] = score < SCALE[1][0] ? SCALE : SCALE.slice(1);
  const share = Math.min(1, Math.max(0, (score - low) / (high - low)));
  return from.map((value, channel) => value + share * (to[channel] - value));
}

export function Heat({ heat, regions, width, height }) {
  const canvas = useRef();
  useLayoutEffect(() => {
    const pixels = new ImageData(Uint8ClampedArray.from(heat.flat().flatMap(colour)), heat[0].length);
    Object.assign(canvas.current, { width: pixels.width, height: pixels.height }).getContext("2d").putImageData(pixels, 0, 0);
  }, [heat]);
  return html`
    <canvas id="heat" ref=${canvas}></canvas>
    <svg viewBox=${`0 0 ${width} ${height}`} preserveAspectRatio="none" role="img" aria-label=${`Flawed regions: ${regions.length}`}>
      ${regions.map(({ box: [left, top, right, bottom] }) => html`<rect x=${left} y=${top} width=${right - left} height=${bottom - top} />`)}
    </svg>`;
}
