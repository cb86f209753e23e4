// What the reader has selected, and the command that cuts it. The words come quoted from data.rs.

const LARGE_TRACE_BYTES = 200e6;
const STEPS_AROUND = 4;

/** `0,4-7`. */
function numberList(numbers) {
  const runs = [];
  for (const number of [...new Set(numbers)].map(BigInt).sort((a, b) => Number(a - b))) {
    if (runs.at(-1)?.[1] === number - 1n) runs.at(-1)[1] = number;
    else runs.push([number, number]);
  }
  return runs.map(([first, last]) => (first === last ? `${first}` : `${first}-${last}`)).join(',');
}

const rankList = (chosen) => numberList(chosen.map((process) => process.rank));

/**
 * Flags pick processes by rank or by host, and so may pick more than were wanted. The selection grows to what
 * they pick, so that the maps show what the command gives.
 */
function choose(wanted) {
  let picked = processes;
  let { ranks, hosts } = data.command;
  if (picked.length > wanted.length && wanted.every((process) => process.rank !== null)) {
    const wantedRanks = new Set(wanted.map((process) => process.rank));
    picked = picked.filter((process) => wantedRanks.has(process.rank));
    ranks = `--ranks ${rankList(wanted)}`;
  }
  if (picked.length > wanted.length && wanted.every((process) => process.host.word !== null)) {
    const wantedHosts = new Set(wanted.map((process) => process.host));
    picked = picked.filter((process) => wantedHosts.has(process.host));
    hosts = `--hosts ${[...wantedHosts].map((host) => host.word).join(',')}`;
  }
  return { picked, flags: [ranks, hosts] };
}

function whoIs(picked) {
  if (picked.length === 1) return picked[0].name;
  if (picked.some((process) => process.rank === null)) return `${picked.length} processes`;
  return `ranks ${rankList(picked)}`;
}

function selectionOf(wanted, offsets, when, timeFlags, sizeOf = (process) => traceBytesOf(process, offsets)) {
  const { picked, flags } = choose([...new Set(wanted)]);
  const words = [data.command.start, ...flags, ...timeFlags, data.command.end];
  const bytes = sum(picked.map((process) => data.command.processBytes + sizeOf(process)));
  return {
    processes: new Set(picked),
    offsets,
    title: `${whoIs(picked)}, ${when}`,
    command: words.filter(Boolean).join(' '),
    size: size(bytes),
    isLarge: bytes > LARGE_TRACE_BYTES,
  };
}

const windowFlags = (start, end) => [data.command.ranges, `--start ${start} --end ${end} --clip`];

/** A trace of an idle gap may be empty, so the columns grow to the nearest work of these rows. */
function withWork(rows, first, last) {
  const chosen = new Set(rows.map((row) => `${row.process.index} ${row.gpu}`));
  const indexes = sequence(0, gpus.length).filter((index) => chosen.has(`${gpus[index].process.index} ${gpus[index].number}`));
  const hasWork = (column) => indexes.some((index) => sum(activityOf(index, column, column + 1).slice(0, -1)) > 0);
  const columns = sequence(0, axis.columns);
  if (columns.slice(first, last + 1).some(hasWork)) return [first, last];
  const before = columns.slice(0, first).findLast(hasWork);
  const after = columns.slice(last + 1).find(hasWork);
  if (before === undefined && after === undefined) return [0, axis.columns - 1];
  return after === undefined || first - before <= after - last ? [before, last] : [first, after];
}

/** Some rows of the time map, and its columns from `first` to `last`. */
function selectTime(rows, from, to) {
  const wanted = rows.map((row) => row.process);
  const [first, last] = withWork(rows, from, to);
  const offsets = [first * axis.columnWidth, (last + 1) * axis.columnWidth];
  const when = `${clockAt(offsets[0])} to ${clockAt(offsets[1])}`;
  const flags = windowFlags(timestampOf(first), timestampOf(last + 1));
  const whole = selectionOf(wanted, offsets, when, flags);
  const gpuNumbers = new Set(rows.map((row) => row.gpu));
  if (gpus.every((gpu) => !whole.processes.has(gpu.process) || gpuNumbers.has(gpu.number))) return whole;
  const list = numberList(gpuNumbers);
  // Sizes are known by process, so the size is that of all its GPUs.
  const part = selectionOf(wanted, offsets, `GPU ${list}, ${when}`, [`--gpus ${list}`, ...flags]);
  return { ...part, gpuNumbers, size: `${part.size} at most` };
}

/** Some rows of a map, and the columns of the step map from `first` to `last`. */
function selectSteps(rows, first, last) {
  const wanted = rows.map((row) => row.process);
  const names = data.command.steps?.each.slice(first, last + 1).every(Boolean) && data.command.steps;
  let flags = windowFlags(steps[first].window[0], steps[last].window[1]);
  if (names && first === last) flags = [names.each[first]];
  else if (names) flags = [names.around.join(`${steps[first].first}..${steps[last].last}`)];
  const when = stepTitle({ ...steps[first], last: steps[last].last });
  const offsets = [steps[first].offsets[0], steps[last].offsets[1]];
  // A step's calls are made while the GPU is in earlier steps, so the mean of its neighbourhood tells its size best.
  const around = steps.slice(Math.max(first - STEPS_AROUND, 0), last + 1 + STEPS_AROUND);
  const aroundOffsets = [around[0].offsets[0], around.at(-1).offsets[1]];
  const sizeOf = (process) => (traceBytesOf(process, aroundOffsets) * (last + 1 - first)) / around.length;
  return { ...selectionOf(wanted, offsets, when, flags, sizeOf), steps: [first, last + 1] };
}

function selectFinding(button, place) {
  const picked = place.processes.map((index) => processes[index]);
  return {
    processes: new Set(picked),
    offsets: place.offsets,
    title: `${button.parentElement.querySelector('strong').textContent}. The trace has ${whoIs(picked)}.`,
    command: button.dataset.command,
    size: button.dataset.size,
    button,
  };
}

