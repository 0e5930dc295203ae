import "./teach.js";
import "./try.js";
import { refresh } from "./wall.js";

// The folder can also change under the command line's hands.
async function watch() {
  try {
    if (!document.hidden) await refresh();
  } finally {
    setTimeout(watch, 3000);
  }
}

watch();
