// The wall of labels.
import { addBricks } from "./bricks.js";
import { DropZone } from "./files.js";
import { examples } from "./outcomes.js";
import { Thumbnail } from "./pictures.js";
import { html, useState } from "./preact.js";
import { canChange, state, update } from "./state.js";
import { counted, folded, hueOf, listed } from "./text.js";

const PAGE = 120;
const FEWEST_TO_SEARCH = 12;

function Tile({ label, examples: count, role }) {
  const initial = html`<span class="initial" aria-hidden="true" style=${{ "--hue": String(hueOf(label)) }}>${Array.from(label)[0]}</span>`;
  // Teaching the same photos again can give them pictures, so the latest step that names the label counts too.
  const stamp = `${count} ${state.steps.findLast(({ labels }) => !labels.length || labels.includes(label))?.step}`;
  const rivals = state.measures.confused.filter((pair) => pair.includes(label)).map((pair) => pair.find((other) => other !== label));
  return html`
    <li>
      <button onClick=${() => update({ opened: label })}>
        ${state.model.thumbnails
          ? html`<${Thumbnail} label=${label} stamp=${stamp}>${initial}<//>`
          : html`<span class="picture">${initial}</span>`}
        <b class="label" dir="auto">${label}</b>
        <small class="quiet">${role === "flaw" && "Flaw · "}${examples(count)}</small>
        ${rivals.length > 0 && html`<span class="confused">Confused with ${listed(rivals, 2)}. Needs more photos.</span>`}
      </button>
    </li>`;
}

export function Wall() {
  const { labels, search } = state;
  const [most, setMost] = useState(PAGE);
  const words = folded(search).split(/\s+/).filter(Boolean);
  const matches = labels.filter(({ label }) => words.every((word) => folded(label).includes(word)));
  const more = () => {
    setMost(most + PAGE);
    setTimeout(() => document.querySelectorAll("#wall button")[most]?.focus());
  };
  return html`
    <${DropZone} id="wall-section" class="stack" aria-labelledby="wall-title" take=${canChange() && addBricks}>
      <div class="heading">
        <h2 id="wall-title">${counted(labels.length, "label")}</h2>
        <p id="matches" class="quiet" role="status">${words.length > 0 && `${matches.length.toLocaleString("en")} found`}</p>
        <input id="search" type="search" aria-label="Search the labels" placeholder="Search"
          hidden=${labels.length < FEWEST_TO_SEARCH && !search}
          value=${search} onInput=${(event) => update({ search: event.target.value })} />
      </div>
      <ul id="wall">${matches.slice(0, most).map((entry) => html`<${Tile} key=${entry.label} ...${entry} />`)}</ul>
      ${matches.length > most && html`
        <button id="more" onClick=${more}>Show more (${(matches.length - most).toLocaleString("en")} left)</button>`}
    <//>`;
}
