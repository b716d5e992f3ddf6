// Chooses the plane in which to draw a model's manifold.
//
// Seven classes need all six dimensions, so any two axes heap most of them together. This is the linear view
// that comes nearest, by least squares, to neutral in the middle and the other classes in a ring round it.

const RIDGE = 1e-6;

/**
 * @typedef {number[]} Point
 * @typedef {{ label: string, members: Point[], centre: Point }} Class
 */

/** @type {(a: Point, b: Point) => number} */
const dot = (a, b) => a.reduce((sum, value, index) => sum + value * b[index], 0);
/** @type {(a: Point, b: Point) => number} */
const distance = (a, b) => Math.hypot(...a.map((value, index) => value - b[index]));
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
  const project = classes.length > 2 ? fit(classes, places(classes)) : ([x, y = 0]) => [x, y];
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
 * Every class weighs the same, however few its points.
 * @param {Class[]} classes
 * @param {Point[]} targets
 * @returns {(point: Point) => Point}
 */
function fit(classes, targets) {
  const size = classes[0].centre.length + 1;
  const equations = Array.from({ length: size }, (_, row) =>
    Array.from({ length: size + 2 }, (_, column) => (row === column ? RIDGE : 0)),
  );
  classes.forEach(({ members }, index) => {
    for (const point of members) {
      const terms = [...point, 1, ...targets[index]];
      for (const [row, equation] of equations.entries()) {
        for (const [column, term] of terms.entries())
          equation[column] += (terms[row] * term) / members.length;
      }
    }
  });
  const solved = eliminate(equations);
  const axes = [size, size + 1].map((column) => solved.map((row) => row[column]));
  return (point) => axes.map((axis) => dot(axis, [...point, 1]));
}

/**
 * Gauss-Jordan. Normal equations are positive definite, so they need no pivoting.
 * @param {number[][]} equations
 */
function eliminate(equations) {
  return [...equations.keys()].reduce((rows, step) => {
    const pivot = rows[step].map((value) => value / rows[step][step]);
    return rows.map((row, index) =>
      index === step ? pivot : row.map((value, column) => value - row[step] * pivot[column]),
    );
  }, equations);
}
