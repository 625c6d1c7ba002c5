export function quantile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

export async function repeat(times, measure) {
  const values = [];
  for (let turn = 0; turn < times; turn++) values.push(await measure(turn));
  return values;
}

/** Takes the measures in turn, so that a machine that slows down affects them all alike. */
export async function inTurn(times, measures) {
  const values = measures.map(() => []);
  for (let turn = 0; turn < times; turn++)
    for (const [place, measure] of measures.entries()) values[place].push(await measure());
  return values;
}

export const median = (values) => quantile(values, 0.5);

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export function report(what, figure, target, met) {
  console.log(`| ${what} | ${figure} | ${target} | ${met ? "yes" : "**no**"} |`);
}
