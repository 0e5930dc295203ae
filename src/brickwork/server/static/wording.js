// The server speaks to people at a terminal. This puts its messages in the page's own terms.
const REWORDINGS = [
  [/HEIC photos need.*/s, "it is an iPhone HEIC photo, which this browser cannot convert. Choose it on the iPhone, or save it as JPEG."],
  [/it is damaged or cut off.*/s, "it is damaged or cut off."],
  [/it is past Pillow's limit.*/s, "it is too large. Save it as JPEG."],
  [/^(The labels .+ share .+?\.) Both hold it.*/s, "$1 If that is a mistake, open the wrong label and forget the photo."],
  [/^(Most new examples of .+?) are far.*/s, "$1 look unlike its other photos. If they are something else, press Undo."],
  [/^Cropping to a square cut away more than half of (.+?)\. If the ends.*/s, "Only the middle is used of $1. Take squarer photos if the ends matter."],
  [/^(Replacing .+?\.) To take that back.*/s, "$1"],
  [/^.* has .+, but (.+?) has .+, and they do not mix.*/s, "it comes from a model that looks at photos in another way. Teach the label here, from its photos."],
  [/^.+ is damaged \(it is cut off, or is not a brick\).*/s, "it is not a whole brick. Ask for it again."],
  [/^.+\.brick is damaged .*/is, "it is damaged. Ask for it again."],
  [/^(No example can be taken out of .+?), whose album.*/s, "$1, since the model has no record of all its photos. Teach them again first."],
  [/^(No example can be taken out of .+?), since.*/s, "$1. Remove the label, and teach it again from the photos that are to stay."],
  [/it was erased from this model.*/s, "it was erased from this model, and cannot be taught again."],
  [/^The (labels have changed much|calibration is out of date).*/s, "The line for unknown photos was set for an earlier model. Ask whoever runs the server to set it again."],
  [/^.+ has no labels yet.*/s, "There are no labels yet. Teach one first."],
  [/^There is no model at.*/s, "There are no labels yet. Teach one first."],
  [/^.+ (already has a label .+?\.) Remove.*/s, "This model $1 Choose another name."],
  [/^Step (\d+) of .+ has aged out.*/s, "Step $1 is no longer in the history, so nothing was changed."],
  [/^.+ has not kept the vectors.*/s, "The model has no record of this photo to move. Teach it to the right label instead."],
  [/^The folder.*--(split|label-column).*/s, "That folder holds parts of a data set, such as train and test. Choose the one to learn from."],
  [/^Skipped .*/s, ""], // The page lists each file itself.
  [/^No image could be read\. /, ""],
];

export function plain(message) {
  const found = REWORDINGS.find(([pattern]) => pattern.test(message));
  const text = found ? message.replace(...found) : message;
  if (found?.[1] === "" && text) return plain(text);
  const sentences = text.split(/(?<=[.?])\s+/);
  const forThePage = sentences.filter((sentence, at) => !at || !/(^|\s)--\w|`|brickwork |\/api\/|pip /.test(sentence));
  return forThePage.join(" ");
}
