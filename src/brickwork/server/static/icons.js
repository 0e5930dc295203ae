// Line drawings on a 24 × 24 grid. They only decorate words, so screen readers skip them.
import { html } from "./preact.js";

const PATHS = {
  photo: "M5 4h14a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2zM3 17l5-5 4 4 3-3 6 5M15.5 8.5h.01",
  folder: "M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z",
  camera: "M5 7h2.5L9 4.5h6L16.5 7H19a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V9a2 2 0 0 1 2-2zM12 9.5a3.3 3.3 0 1 0 .01 0",
  pile: "M5 9h10a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2v-7a2 2 0 0 1 2-2zM7 5h11a3 3 0 0 1 3 3v8M3 18l4-4 4 4 2-2 4 3",
  box: "M4 9V5a1 1 0 0 1 1-1h4M15 4h4a1 1 0 0 1 1 1v4M20 15v4a1 1 0 0 1-1 1h-4M9 20H5a1 1 0 0 1-1-1v-4M12 9v6M9 12h6",
  enlarge: "M14 5h5v5M10 19H5v-5M19 5l-5.5 5.5M5 19l5.5-5.5",
  close: "M6 6l12 12M18 6L6 18",
  next: "M5 12h14M13 6l6 6-6 6",
};

export const Icon = ({ name }) => html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;

export const Logo = () => html`
  <svg class="logo" viewBox="0 0 28 28" aria-hidden="true">
    <rect x="0" y="2" width="17" height="7" rx="2" /><rect x="19" y="2" width="9" height="7" rx="2" opacity=".55" />
    <rect x="0" y="11" width="9" height="7" rx="2" opacity=".55" /><rect x="11" y="11" width="17" height="7" rx="2" />
    <rect x="0" y="20" width="17" height="7" rx="2" /><rect x="19" y="20" width="9" height="7" rx="2" opacity=".55" />
  </svg>`;
