// The page's own words for the server's errors and warnings, each made from its code and fields.
import { counted, listed } from "./text.js";

const NO_LABELS = () => "There are no labels yet. Teach one first.";
const SAID_ELSEWHERE = () => ""; // The page lists each skipped file itself.

const WORDS = {
  // Why one file cannot be used. These follow its name.
  heic_extra_missing: () => "it is an iPhone HEIC photo, which this browser cannot convert. Choose it on the iPhone, or save it as JPEG.",
  damaged_image: () => "it is damaged or cut off.",
  image_too_large: () => "it is too large. Save a smaller copy as JPEG.",
  upload_too_large: () => "it is too large.",
  erased: () => "it was erased from this model, and cannot be taught again.",
  featureless: () => "nothing shows in it.",
  empty_file: () => "it is empty.",
  video_extra_missing: () => "this server cannot read video. Ask whoever runs it to install Brickwork's video extra.",
  not_a_brick: () => "it is not a whole brick file. Ask for it again.",
  not_its_brick: ({ label }) => `it holds ${label}, and is no copy of the damaged file.`,
  brick_damaged: () => "it is damaged. Ask for it again.",
  lfs_pointer: () => "it is only a Git LFS pointer to the file. Ask for the file itself.",
  newer_format: () => "it was made by a newer Brickwork.",
  recipes_differ: () => "it comes from a model that looks at photos in another way, such as one that an earlier Brickwork started. Ask for its photos, and teach the label here.",
  holds_forgotten: ({ count }) => `it holds ${counted(count, "photo")} that must stay out of this model.`,
  holds_erased: ({ count }) => `it holds ${counted(count, "photo")} that this model has erased.`,
  label_under_two_names: ({ label, other }) => `its ${label} looks like our ${other} under another name. Rename ours to ${label}, and add it again.`,

  // Warnings.
  erased_stay_out: ({ count }) => `${counted(count, "photo")} that had been erased stayed out.`,
  erasure_unfinished: () => "An erasure was cut short, so the erased photos are still on the disk. Any change to the model finishes it.",
  damaged_settings: () => "A file of the model's settings is damaged. Ask whoever runs the server to mend it.",
  file_skipped: SAID_ELSEWHERE,
  files_skipped: SAID_ELSEWHERE,
  labels_share_images: ({ label, other, count, source }) =>
    `${label} and ${other} share ${counted(count, "photo")}, such as ${source}. If that is a mistake, open the wrong label and forget the photo.`,
  similar_labels: ({ label, other }) => `${label} is a new label beside ${other}.`,
  unlike_its_label: ({ label }) => `Most new photos of ${label} look unlike its other photos. If they are something else, undo that lesson.`,
  mostly_cropped: ({ source }) => `Only the middle is used of ${source ?? "this photo"}. Take squarer photos if the ends matter.`,
  replacing_dropped: ({ labels, count }) => `Replacing ${labels.join(", ")} dropped ${counted(count, "photo")}.`,
  unusual_picture: ({ source, label }) => `${source} is unlike the other pictures of ${label}. If it is flawed, open ${label} and forget it.`,
  part_lacks_checks: ({ label }) => `${label} was taught by an earlier Brickwork, and misses wrong colours and poor pictures. Teach it all of its pictures again.`,
  too_few_good_pictures: ({ label, count }) => `With ${counted(count, "good picture")}, the verdicts on ${label} are rough. Teach it eight or more.`,
  false_alarm_taught: ({ source, label }) => `${source} was flagged before, and its like now passes. If that is wrong, open ${label} and forget it.`,
  taught_pictures_miscounted: ({ sources }) => `The model miscounts ${listed(sources)}, though it was taught. Check that every object there is marked, and teach more pictures like it.`,
  boxes_redrawn: SAID_ELSEWHERE,
  moved_with_source: SAID_ELSEWHERE,
  corrections_reversed: ({ names }) => `This reverses what was decided earlier about ${listed(names)}.`,
  held_back: ({ count }) => `${counted(count, "photo")} that had been forgotten, moved or removed here stayed out.`,
  held_by_another: ({ label, count }) => `${counted(count, "example")} stayed in ${label}. To change that, open ${label} and move them.`,
  decided_differently: ({ count }) => `The two copies had decided differently about ${counted(count, "photo")}. The later decision stands.`,
  erasure_not_carried_out: ({ count }) => `The other copy has erased ${counted(count, "photo")}. Here they are only taken out, and stay in the history.`,
  history_dropped: ({ count }) => `To make room, ${counted(count, "old change")} left the history.`,
  pages_dropped: () => "Only its first page is used.",
  clip_cut_off: ({ source }) => `${source} is cut off. What came before is used.`,
  count_has_gap: ({ time, seconds }) => `The clip has no frame for ${Math.round(seconds)} s before ${Math.round(time)} s. What passed then is missed.`,
  version_differs: () => "What was erased since, or changed by hand, stays as it is now.",
  calibration_stale: () => "The line for unknown photos was set for an earlier model, and no longer applies. Ask whoever runs the server to set it again.",

  // Refusals.
  no_labels: NO_LABELS,
  no_model: NO_LABELS,
  model_damaged: () => "Mend the problem at the top first.",
  no_such_label: ({ label }) => `${label} is no longer a label.`,
  no_such_example: () => "That photo is no longer in the model.",
  label_taken: ({ label }) => `This model already has a label ${label}. Choose another name.`,
  album_incomplete: ({ label }) => `No photo can be taken out of ${label}, since the model has no record of all its photos. Teach them again first.`,
  cannot_take_out: ({ label }) => `No photo can be taken out of ${label}. Remove the label, and teach it again from the photos that are to stay.`,
  album_would_go: ({ label }) => `${label} has as many photos as it can keep a record of. Teach these under another name.`,
  vectors_not_kept: () => "The model has no record of this photo to move. Teach it to the right label instead.",
  old_images_needed: ({ label }) => `${label} can only be taught again from all of its photos.`,
  nothing_to_undo: () => "There is nothing left to undo.",
  no_such_step: ({ step }) => `Step ${step} is not in the history, so nothing was changed.`,
  step_gone: ({ step }) => `Step ${step} is no longer in the history, so nothing was changed.`,
  split_needed: () => "That folder holds parts of a data set, such as train and test. Choose the one to learn from.",
  no_labels_given: () => "That folder has no folders of photos in it. Put each label's photos in a folder of its own.",
  label_is_blank: ({ label }) => `Nothing shows in the photos of ${label}. Check the light and the lens, and take them again.`,
  labels_look_the_same: ({ label, other }) => `The photos of ${label} and ${other} look the same to the model. Check what they show.`,
  far_over_the_line: ({ source, label }) => (source ? `${source} is far from the good pictures of ${label}, so nothing was taught.` : `it is far from most pictures of ${label}. If it is good, teach it again by itself.`),
  too_fast_to_follow: () => "Things move too far between frames to be followed, so a total would be wrong. Record more frames a second, or from farther away.",
  unsuitable_encoder: () => "This model looks at photos in a way that knows no words. Teach it photos.",
  flaw_unclear: ({ source }) => `It is not clear where the flaw lies in ${source}, so nothing was taught.`,
  wrong_task: () => "This model was not taught to do that.",
  download_failed: () => "The server could not download what the model sees with. Check its connection, and try again.",
  rate_limited: () => "The server was told to wait before it downloads what the model sees with. Try again in some minutes.",
  read_only: () => "This model is read-only.",
};

// Takes an error, a warning or a skipped file. For any other code, the server's own words suit the page.
export const plain = ({ code, fields, message, error }) => (Object.hasOwn(WORDS, code) ? WORDS[code](fields) : (message ?? error));
