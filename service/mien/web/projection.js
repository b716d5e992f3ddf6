// Lays a model's manifold out flat.
//
// Seven classes need all six dimensions, so any flat view of them is a heap. Instead each class has a place,
// neutral in the middle and the others in a ring, and a point lies between the places of its neighbours' classes.

const NEIGHBOURS = 40;
/** The say that the classes' centres have beside the neighbours. Without it, all clear examples share a spot. */
const SPREAD = 0.25;
const TINY = 1e-18;

/**
 * @typedef {number[]} Point
 * @typedef {{ label: string, members: Point[], centre: Point }} Class
 */

/** @type {(a: Point, b: Point) => number} */
function squaredDistance(a, b) {
  let sum = 0;
  for (let axis = 0; axis < a.length; axis++) sum += (a[axis] - b[axis]) ** 2;
  return sum;
}
/** @type {(a: Point, b: Point) => number} */
const distance = (a, b) => Math.sqrt(squaredDistance(a, b));
/** @param {Point[]} points */
const mean = (points) =>
  points[0].map((_, axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);

/**
 * `project` takes an embedding to [x, y]; `clusters` holds each class's gallery points there, and their centre.
 * @param {import("./client/index.js").Manifold} gallery
 */
export function flatten({ points, labels }) {
  const classes = [...new Set(labels)].map((label) => {
    const members = points.filter((_, index) => labels[index] === label);
    return { label, members, centre: mean(members) };
  });
  // A ring of two is a line, and the first axis already parts two classes.
  /** @type {(point: Point) => Point} */
  const project = classes.length > 2 ? amongNeighbours(classes, places(classes)) : ([x, y = 0]) => [x, y];
  const clusters = classes.map(({ label, members, centre }) => ({
    label,
    points: members.map(project),
    centre: project(centre),
  }));
  return { project, clusters };
}

/** @param {Class[]} classes */
function places(classes) {
  const ring = shortestRing(classes.filter(({ label }) => label !== "neutral" || classes.length === 3));
  return classes.map((each) => {
    const angle = (2 * Math.PI * ring.indexOf(each)) / ring.length;
    return ring.includes(each) ? [Math.cos(angle), Math.sin(angle)] : [0, 0];
  });
}

/**
 * Classes that resemble each other become neighbours, or the faces between them would fall on neutral.
 * @param {Class[]} classes
 */
function shortestRing(classes) {
  /** @type {Class[]} */
  const ring = [];
  for (const next of classes.toSorted((a, b) => b.members.length - a.members.length)) {
    const detours = ring.map(({ centre }, index) => {
      const before = ring[(index || ring.length) - 1].centre;
      return distance(before, next.centre) + distance(next.centre, centre) - distance(before, centre);
    });
    ring.splice(detours.indexOf(Math.min(...detours)), 0, next);
  }
  return ring;
}

/**
 * @param {Class[]} classes
 * @param {Point[]} places
 * @returns {(point: Point) => Point}
 */
function amongNeighbours(classes, places) {
  const examples = classes.flatMap(({ members }, index) =>
    members.map((at) => ({ at, place: places[index] })),
  );
  // In a small gallery, more would reach far into other classes.
  const count = Math.min(NEIGHBOURS, Math.ceil(examples.length / classes.length));
  return (point) => {
    const nearest = nearestTo(point, examples, count + 1);
    // Weights fall to nothing at the furthest, so that a face's path does not jump as its neighbours change.
    const reach = nearest[count].square;
    const local = blend(
      nearest.map(({ place, square }) => ({ place, weight: (reach - square) ** 2 + TINY })),
    );
    const overall = blend(
      classes.map(({ centre }, index) => ({
        place: places[index],
        weight: 1 / (squaredDistance(point, centre) + TINY),
      })),
    );
    return blend([
      { place: local, weight: 1 - SPREAD },
      { place: overall, weight: SPREAD },
    ]);
  };
}

/**
 * Nearest first, each with its squared distance.
 * @param {Point} point
 * @param {{ at: Point, place: Point }[]} examples
 * @param {number} count
 */
function nearestTo(point, examples, count) {
  /** @type {{ place: Point, square: number }[]} */
  const nearest = [];
  for (const { at, place } of examples) {
    const square = squaredDistance(point, at);
    if (nearest.length === count && square >= nearest[count - 1].square) continue;
    let index = Math.min(nearest.length, count - 1);
    for (; index > 0 && nearest[index - 1].square > square; index--) nearest[index] = nearest[index - 1];
    nearest[index] = { place, square };
  }
  return nearest;
}

/** @param {{ place: Point, weight: number }[]} parts */
function blend(parts) {
  const total = parts.reduce((sum, { weight }) => sum + weight, 0);
  return [0, 1].map(
    (axis) => parts.reduce((sum, { place, weight }) => sum + place[axis] * weight, 0) / total,
  );
}
