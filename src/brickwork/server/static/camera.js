// The camera. It is on only while its picture is on the page.
import { itemOf } from "./files.js";
import { Icon } from "./icons.js";
import { notify } from "./notices.js";
import { jpegOf } from "./pictures.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "./preact.js";
import { state, update } from "./state.js";

const MILLISECONDS_BETWEEN_CAPTURES = 350;
const WANTED = { facingMode: "environment", width: { ideal: 1280 }, height: { ideal: 960 } };

export function stopCamera() {
  if (!state.camera) return;
  for (const track of state.camera.getTracks()) track.stop();
  update({ camera: null, paused: false });
}

export async function startCamera() {
  if (!navigator.mediaDevices) throw new Error("Browsers allow the camera only on localhost or over HTTPS. Choose photos instead.");
  const { tab } = state;
  const camera = await navigator.mediaDevices.getUserMedia({ video: WANTED }).catch(() => {
    throw new Error("The camera could not start. Allow it in the browser, or choose photos instead.");
  });
  camera.getVideoTracks()[0].addEventListener("ended", () => {
    stopCamera();
    notify("The camera has stopped. Check that it is plugged in, and start it again.", { failed: true });
  });
  stopCamera();
  update({ camera });
  if (state.tab !== tab) stopCamera(); // The person left while the browser was asking.
}

// The camera's view now, or null if it has none yet.
export function snapshot() {
  const video = document.querySelector("video");
  if (!video?.videoWidth || video.readyState < video.HAVE_CURRENT_DATA) return null;
  const time = new Date().toISOString().replace(/\D/g, "");
  return itemOf(jpegOf(video, video.videoWidth, video.videoHeight), `camera-${time}.jpg`);
}

// As large as the stage allows. Its children lie exactly over it.
export function Video({ children }) {
  const video = useRef();
  const [ratio, setRatio] = useState(4 / 3);
  useLayoutEffect(() => void (video.current.srcObject = state.camera), [state.camera]);
  useLayoutEffect(() => stopCamera, []);
  const measure = ({ target }) => target.videoHeight && setRatio(target.videoWidth / target.videoHeight);
  return html`
    <div class="frame" style=${{ "--ratio": String(ratio) }}>
      <video ref=${video} muted autoplay playsinline onResize=${measure}></video>
      ${children}
    </div>`;
}

export const CameraButton = ({ start = startCamera }) => html`
  <button id="camera" type="button" onClick=${state.camera ? stopCamera : start}>
    <${Icon} name="camera" />${state.camera ? "Stop" : "Camera"}
  </button>`;

// A press takes one photo. With `records`, holding it down goes on taking them.
export function Shutter({ take, records }) {
  const [isHeld, setHeld] = useState(false);
  const capture = () => {
    const photo = snapshot();
    if (photo) take(photo);
  };
  useEffect(() => {
    const timer = isHeld && records && setInterval(capture, MILLISECONDS_BETWEEN_CAPTURES);
    return () => clearInterval(timer);
  }, [isHeld]);
  const press = () => {
    setHeld(true);
    capture();
  };
  const release = () => setHeld(false);
  const keyDown = (event) => {
    if (![" ", "Enter"].includes(event.key)) return;
    event.preventDefault();
    if (!event.repeat) press();
  };
  const events = {
    onPointerDown: (event) => event.button === 0 && press(),
    onPointerUp: release,
    onPointerLeave: release,
    onPointerCancel: release,
    onKeyDown: keyDown,
    onKeyUp: (event) => release(event.preventDefault()), // Or a space would click as well.
    onBlur: release,
    onContextMenu: (event) => event.preventDefault(), // A long touch would open a menu.
    onClick: (event) => event.detail === 0 && capture(), // From a screen reader.
  };
  return html`
    <button id="shutter" type="button" data-drags data-repeats data-held=${isHeld} ...${events}>
      <span class="dot"></span>${records ? "Hold to record" : "Take a picture"}
    </button>`;
}
