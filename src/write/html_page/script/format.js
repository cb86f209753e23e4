// Quantities for people, and small helpers.

const TIME_UNITS = [[1, 'ns'], [1e3, 'us'], [1e6, 'ms'], [1e9, 's'], [6e10, 'min'], [3.6e12, 'h']];
const SIZE_UNITS = [[1, 'B'], [1e3, 'kB'], [1e6, 'MB'], [1e9, 'GB'], [1e12, 'TB']];

function scaled(value, units, digits) {
  const [scale, unit] = units.find(([scale]) => value / scale < 999.5) ?? units.at(-1);
  return `${Number((value / scale).toPrecision(digits))} ${unit}`;
}

const duration = (nanoseconds, digits = 3) => scaled(Math.round(nanoseconds), TIME_UNITS, digits);
const size = (bytes) => scaled(Math.round(bytes), SIZE_UNITS, 2);
const percent = (share) => `${Math.round(share * 100)}%`;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const sequence = (first, end) => Array.from({ length: end - first }, (_, index) => first + index);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const element = (id) => document.getElementById(id);

/** The least of 1, 2, 5, 10, 20 and so on that is at least `value`. */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return power * [1, 2, 5, 10].find((factor) => power * factor >= value);
}

/** Of the values that are numbers. */
function median(values) {
  const sorted = Float64Array.from(values.filter(Number.isFinite)).sort();
  return sorted[(sorted.length - 1) >> 1];
}

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const channels = (name) => [1, 3, 5].map((at) => parseInt(colour(name).slice(at, at + 2), 16));

