// Lays out a cluster's subgraph on demand. Precomputing every layout would take longer than the
// clustering itself.

const ITERATIONS = 40;
const SEPARATION_ITERATIONS = 10; // final iterations that only enforce MIN_DISTANCE
const MIN_DISTANCE = 0.4; // in edge lengths
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

/** Return all-pairs hop distances. Unreachable pairs get the maximum distance plus one. */
function computeHopDistances(n, edges) {
  const neighbors = Array.from({ length: n }, () => []);
  for (const [u, v] of edges) {
    neighbors[u].push(v);
    neighbors[v].push(u);
  }
  let maxHops = 1;
  const rows = neighbors.map((_, source) => {
    const hops = new Array(n).fill(-1);
    const queue = [source];
    hops[source] = 0;
    for (const u of queue) {
      for (const v of neighbors[u]) {
        if (hops[v] < 0) {
          hops[v] = hops[u] + 1;
          maxHops = Math.max(maxHops, hops[v]);
          queue.push(v);
        }
      }
    }
    return hops;
  });
  return rows.map((hops) => hops.map((count) => (count < 0 ? maxHops + 1 : count)));
}

/**
 * Return vertex positions whose distances approximate the hop distances, by minimizing stress
 * one pair at a time (Zheng, Pawar and Goodman, "Graph drawing by stochastic gradient descent").
 */
function computeLayout(n, edges) {
  const hops = computeHopDistances(n, edges);
  const points = hops.map((_, v) =>
    [Math.cos, Math.sin].map((trig) => Math.sqrt(v) * trig(v * GOLDEN_ANGLE)));
  const pairs = hops.flatMap((row, u) => row.slice(0, u).map((target, v) => [u, v, target]));
  let state = 1; // A seeded Lehmer generator makes the layout deterministic.
  for (let last = pairs.length - 1; last > 0; last--) {
    state = (state * 48271) % 2147483647;
    const other = state % (last + 1);
    [pairs[last], pairs[other]] = [pairs[other], pairs[last]];
  }
  const firstStep = pairs.reduce((max, pair) => Math.max(max, pair[2]), 1) ** 2;
  const lastStep = 0.01;
  for (let iteration = 0; iteration < ITERATIONS; iteration++) {
    const step = firstStep * (lastStep / firstStep) ** (iteration / (ITERATIONS - 1));
    for (const [u, v, target] of pairs) {
      setDistance(points[u], points[v], (distance) => distance + Math.min(step / target ** 2, 1) * (target - distance));
    }
  }
  const minDistance = MIN_DISTANCE * Math.min(1, Math.sqrt(80 / n)); // Scale down for large subgraphs.
  for (let iteration = 0; iteration < SEPARATION_ITERATIONS; iteration++) {
    for (const [u, v] of pairs) setDistance(points[u], points[v], (distance) => Math.max(distance, minDistance));
  }
  return alignHorizontally(points);
}

/** Move two points symmetrically along their line, to the distance `adjust(distance)`. */
function setDistance(a, b, adjust) {
  const dx = a[0] - b[0], dy = a[1] - b[1];
  const distance = Math.sqrt(dx * dx + dy * dy) || 1;
  const shift = (adjust(distance) / distance - 1) / 2;
  a[0] += shift * dx;
  a[1] += shift * dy;
  b[0] -= shift * dx;
  b[1] -= shift * dy;
}

/** Return the points rotated so that their principal axis is horizontal. */
function alignHorizontally(points) {
  const mean = (value) => points.reduce((sum, point) => sum + value(point), 0) / points.length;
  const x0 = mean(([x]) => x), y0 = mean(([, y]) => y);
  const covariance = mean(([x, y]) => (x - x0) * (y - y0));
  const angle = Math.atan2(2 * covariance, mean(([x, y]) => (x - x0) ** 2 - (y - y0) ** 2)) / 2;
  const cos = Math.cos(angle), sin = Math.sin(angle);
  return points.map(([x, y]) => [x * cos + y * sin, y * cos - x * sin]);
}
