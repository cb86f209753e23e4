// Unpacks what data.rs and maps.rs wrote. An offset is nanoseconds from the start of the time map.

const data = JSON.parse(element('data').textContent);
const bytesOf = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

const processes = data.processes.map(([rank, pid, host], index) => ({
  index,
  rank,
  host: data.hosts[host],
  name: rank === null ? `pid ${pid}` : `rank ${rank}`,
}));

const axis = data.timeMap;
const filled = bytesOf(axis.filled);
const density = bytesOf(axis.density);
const PARTS = ['compute', 'transfer', 'wait', 'unsplit', 'copy', 'idle'];
const gpus = axis.gpus.map(([process, number, first, last]) => ({ process: processes[process], number, first, last }));

const timestampOf = (column) => BigInt(axis.start) + BigInt(column) * BigInt(axis.columnWidth);
const clockAt = (offset, digits = 4) => duration(Math.max(offset - axis.zero, 0), digits);

/** The share of each part on a GPU, between two columns or parts of them. What is left was not recorded. */
function activityOf(row, from, to) {
  const shares = PARTS.map(() => 0);
  for (let column = Math.floor(from); column < Math.min(to, axis.columns); column++) {
    const weight = (Math.min(to, column + 1) - Math.max(from, column)) / (to - from) / 255;
    const at = PARTS.length * (row * axis.columns + column);
    for (let part = 0; part < PARTS.length; part++) shares[part] += weight * filled[at + part];
  }
  return shares;
}

const hasSeveralGpus = new Set(gpus.map((gpu) => gpu.process)).size < gpus.length;
/** A row of a map. */
const rowOf = (process, gpu) => ({ process, gpu, label: process.name + (hasSeveralGpus ? `, GPU ${gpu}` : '') });
const budgets = data.budgets.map(([process, gpu, parts]) => ({ ...rowOf(processes[process], gpu), parts }));

/** About how many bytes of trace a process has between two offsets. */
function traceBytesOf(process, [from, to]) {
  const buckets = Math.ceil(axis.columns / axis.densityColumns);
  const width = axis.columnWidth * axis.densityColumns;
  let bytes = 0;
  for (let bucket = Math.max(Math.floor(from / width), 0); bucket < Math.min(to / width, buckets); bucket++) {
    const part = Math.min(to / width, bucket + 1) - Math.max(from / width, bucket);
    bytes += part * (2 ** (density[process.index * buckets + bucket] / axis.densitySteps) - 1);
  }
  return bytes;
}

const steps = data.stepMap?.columns ?? [];
const stepCells = new DataView(bytesOf(data.stepMap?.cells ?? '').buffer);
const STEP_FIELDS = ['duration', 'compute', 'own time'];

/** In nanoseconds, or NaN if the GPU lacks the step. */
function stepTime(row, column, field) {
  const at = 3 * (row * steps.length + column) + STEP_FIELDS.indexOf(field);
  const code = stepCells.getUint16(2 * at, true);
  return code === 0 ? NaN : 2 ** ((code - 1) / data.stepMap.durationSteps) - 1;
}

const stepAt = (offset) => steps.findIndex(({ offsets: [from, to] }) => from <= offset && offset < to);
const stepTitle = (step) => (step.first === step.last ? step.name : `${step.name} to ${step.last}`);
const flagged = new Set(data.findings.flatMap((finding) => finding.culprits.map((index) => processes[index])));

