// Turning files into photos. A clip becomes its frames here, so that each photo has one answer and can be seen.
import { form, json } from "./api.js";
import { itemOf } from "./files.js";
import { showProgress } from "./notices.js";
import { jpegFromBase64, jpegOf } from "./pictures.js";
import { fileName } from "./text.js";
import { plain } from "./wording.js";

const PHOTO = /\.(jpe?g|jfif|png|webp|avif|hei[cf]|tiff?|bmp|gif|mpo|p[bgp]m|jp2)$/i;
const VIDEO = /\.(mp4|m4v|mov|avi|mkv|webm|m2?ts|ts|mpe?g|wmv|asf|3gp|flv|ogv)$/i;
const ANIMATED = 2; // The flag in a WebP's header.

const stem = (path) => path.replace(/\.[^./]*$/, "");
const isPhoto = ({ file, path }) => PHOTO.test(path) || file.type.startsWith("image/") || !fileName(path).includes(".");

export const isFrame = ({ path }) => /#t=[\d.]+$/.test(path);
export const pathOfFile = ({ path }) => path.replace(/#t=[\d.]+$/, "");

async function mayBeClip({ file, path }) {
  if (!/\.webp$/i.test(path)) return VIDEO.test(path) || /\.gif$/i.test(path);
  const header = await file.slice(0, 21).text();
  return header.includes("VP8X") && Boolean(header.charCodeAt(header.length - 1) & ANIMATED);
}

async function asJpeg(item) {
  const image = await createImageBitmap(item.file).catch(() => null); // The server may still be able to read it.
  return image ? { ...item, file: jpegOf(image, image.width, image.height) } : item;
}

async function framesOf(clip, every, notes) {
  showProgress(clip.key, `Taking frames from ${fileName(clip.path)}`);
  const query = every ? { every } : {};
  const { frames, has_more: hasMore } = await json("POST", "frames", query, form([clip])).finally(() => showProgress(clip.key));
  if (hasMore) notes.push(`${clip.path}: only its first ${Math.round(frames.at(-1).time)} seconds are used.`);
  if (!frames.length) return [clip]; // A GIF that does not move.
  return frames.map(({ time, jpeg }) => itemOf(jpegFromBase64(jpeg), `${clip.path}#t=${time}`));
}

// Gives the `photos`, the clips that are `unreadable`, and `notes` on all that was left out.
// `every` is the seconds between a clip's frames. Without it, the server picks the frames worth teaching.
export async function photosAmong(items, every) {
  const found = { photos: [], unreadable: [], notes: [] };
  const stills = new Set(items.filter(isPhoto).map(({ path }) => stem(path)));
  for (const item of items) {
    if (/\.mov$/i.test(item.path) && stills.has(stem(item.path))) continue; // The moving half of a Live Photo.
    if (await mayBeClip(item)) {
      try {
        found.photos.push(...(await framesOf(item, every, found.notes)));
      } catch (error) {
        found.unreadable.push({ photo: item, why: plain(error) });
        found.notes.push(`${item.path}: ${plain(error)}`);
      }
    } else if (isPhoto(item)) {
      found.photos.push(/\.hei[cf]$/i.test(item.path) ? await asJpeg(item) : item);
    } else {
      found.notes.push(`${item.path}: it is not a photo.`);
    }
  }
  return found;
}
