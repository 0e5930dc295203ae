import { byId, element } from "./ui.js";

// A video element and the button that turns it on and off.
export function camera(videoId, buttonId, changed) {
  const video = byId(videoId);
  const isOn = () => Boolean(video.srcObject);

  async function turn(on) {
    if (on === isOn()) return;
    if (on && !navigator.mediaDevices) throw new Error("Browsers allow the webcam only on localhost or over HTTPS. Choose photos instead.");
    const stream = on ? await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment" } }).catch(refused) : null;
    video.srcObject?.getTracks().forEach((track) => track.stop());
    video.srcObject = stream;
    video.hidden = !on;
    byId(buttonId).setAttribute("aria-pressed", on);
    if (on) await video.play();
    await changed(on);
  }

  async function snapshot() {
    const canvas = element("canvas", { width: video.videoWidth, height: video.videoHeight });
    canvas.getContext("2d").drawImage(video, 0, 0);
    const blob = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.95));
    return new File([blob], "webcam.jpg", { type: blob.type });
  }

  byId(buttonId).onclick = () => turn(!isOn());
  return { isOn, turn, snapshot };
}

function refused(error) {
  throw new Error(`The webcam could not start (${error.message}). Allow it in the browser, or choose photos instead.`);
}
