// The webcam, which one panel has at a time.
import { jpegOf } from "./files.js";
import { html, useLayoutEffect, useRef } from "./preact.js";
import { state, update } from "./state.js";

export const hasCamera = (panel) => state.camera?.panel === panel;

export function stopCamera() {
  state.camera?.stream.getTracks().forEach((track) => track.stop());
  update({ camera: null, paused: false });
}

export async function startCamera(panel) {
  if (!navigator.mediaDevices) throw new Error("Browsers allow the webcam only on localhost or over HTTPS. Choose photos instead.");
  const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment" } }).catch(() => {
    throw new Error("The webcam could not start. Allow it in the browser, or choose photos instead.");
  });
  stopCamera();
  update({ camera: { panel, stream } });
}

export async function snapshot() {
  const video = document.querySelector("video");
  await video.play();
  return { file: await jpegOf(video, video.videoWidth, video.videoHeight), path: "webcam.jpg" };
}

export function Video({ id }) {
  const video = useRef();
  useLayoutEffect(() => void (video.current.srcObject = state.camera.stream), [state.camera]);
  return html`<video id=${id} ref=${video} muted autoplay playsinline></video>`;
}

export function CameraButton({ id, panel, start = () => startCamera(panel) }) {
  const on = hasCamera(panel);
  return html`<button id=${id} onClick=${on ? stopCamera : start}>${on ? "Stop webcam" : "Webcam"}</button>`;
}
