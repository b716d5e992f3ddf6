// Finds each face's tag a place where it hides no other tag and no other face.

/**
 * @import { Box } from "../client/index.js"
 * @typedef {{ box: Box, texts: string[] }} Wish The texts get shorter; the first that has room is used.
 */

const TAG_HEIGHT = 20;
const [GAP, PADDING] = [4, 6];

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = `600 12px ${getComputedStyle(document.body).fontFamily}`;

/**
 * Earlier wishes come first. All is in the screen's pixels, from the picture's top left.
 * @param {Wish[]} wishes
 * @param {{ width: number, height: number }} picture
 */
export function placeTags(wishes, picture) {
  /** @type {Box[]} */
  const tags = [];
  return wishes.map(({ box, texts }, index) => {
    const faces = wishes.map((wish) => wish.box).filter((other) => other !== box);
    const choices = texts.flatMap((text) => placesFor(text, box, picture));
    const isClearOf = (/** @type {Box[]} */ others) => (/** @type {Box} */ tag) =>
      others.every((other) => !overlap(tag, other));
    // The face on show keeps its whole tag, even in a crowd.
    const whole = choices.filter(({ text }) => text === texts[0]);
    const tag = index
      ? choices.find(isClearOf([...tags, ...faces]))
      : (whole.find(isClearOf(faces)) ?? whole[0]);
    if (tag) tags.push(tag);
    return tag;
  });
}

/**
 * Above the box, below it, and inside its top.
 * @param {string} text
 * @param {Box} box
 * @param {{ width: number, height: number }} picture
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
