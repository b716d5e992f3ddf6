// Finds each face's tag a place where it hides no other tag and no other face.

/**
 * @import { Box } from "../client/index.js"
 * @typedef {{ box: Box, texts: string[] }} Wish Every face has as many texts, each shorter than the one before.
 * @typedef {{ width: number, height: number }} Size
 */

const TAG_HEIGHT = 20;
const [GAP, PADDING] = [3, 6];

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = `600 12px ${getComputedStyle(document.body).fontFamily}`;

/**
 * All tags have the longest wording that leaves room for all. In a throng, later faces may go without.
 * Everything is in the screen's pixels, from the picture's top left.
 * @param {Wish[]} wishes
 * @param {Size} picture
 * @returns {((Box & { text: string }) | undefined)[]}
 */
export function placeTags(wishes, picture, wording = 0) {
  const isShortest = wishes.every(({ texts }) => wording === texts.length - 1);
  const taken = wishes.map(({ box }) => box);
  const tags = wishes.map(({ box, texts }) => {
    // Tags on different sides of their boxes leave it unclear which is whose, so that is a last resort.
    const places = placesFor(texts[wording], box, picture).slice(0, isShortest ? undefined : 1);
    const tag = places.find((place) => taken.every((other) => other === box || !overlap(place, other)));
    if (tag) taken.push(tag);
    return tag;
  });
  return isShortest || tags.every(Boolean) ? tags : placeTags(wishes, picture, wording + 1);
}

/**
 * Above the box, below it, and inside its top.
 * @param {string} text
 * @param {Box} box
 * @param {Size} picture
 */
function placesFor(text, box, picture) {
  // As for the widest digits, so that a tag does not shake as its number changes.
  const natural = Math.ceil(ruler.measureText(text.replace(/\d/g, "0")).width) + 2 * PADDING;
  const width = Math.min(natural, picture.width);
  const x = Math.min(Math.max(box.x + (box.width - width) / 2, 0), picture.width - width);
  return [box.y - GAP - TAG_HEIGHT, box.y + box.height + GAP, box.y]
    .filter((y) => y >= 0 && y + TAG_HEIGHT <= picture.height)
    .map((y) => ({ text, x, y, width, height: TAG_HEIGHT }));
}

/** @type {(a: Box, b: Box) => boolean} */
const overlap = (a, b) =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
