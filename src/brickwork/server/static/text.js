// Counting, listing and showing people's own words.
import { html } from "./preact.js";

const TAIL = 12; // The characters at the end of a long name that always show.

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : noun.endsWith("x") ? "es" : "s"}`;
export const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();
export const fileName = (path) => path.split(/[\\/]/).at(-1);
export const inOrder = (one, other) => one.localeCompare(other, undefined, { numeric: true });
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const roughly = (share) => (share < 0.01 ? "under 1%" : `about ${Math.round(100 * share)}%`);

export function listed(names, most = 4) {
  const shown = names.length > most ? [...names.slice(0, most - 1), `${names.length - most + 1} more`] : names;
  return new Intl.ListFormat("en-GB").format(shown);
}

// A name's own colour, as an angle on the colour wheel.
export function hueOf(name) {
  let hue = 0;
  for (const character of name) hue = (31 * hue + 137 * character.codePointAt(0)) % 359;
  return hue;
}

// One line that gives way in the middle, since names often differ only at the end.
export function Name({ text }) {
  const characters = Array.from(text);
  const tail = characters.splice(characters.length > TAIL + 4 ? -TAIL : characters.length);
  return html`<span class="name" dir="auto" title=${text}><span>${characters.join("")}</span><span>${tail.join("")}</span></span>`;
}
