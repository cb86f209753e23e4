// The content of the map of GPUs against time.

/** In CSS pixels. A taller row stacks its shares, and a thinner one blends their colours. */
const LEAST_STACKED_HEIGHT = 5;
const STEP_LANE = { top: 22, height: 16 };

function paintActivity(context, map) {
  const palette = PARTS.map(channels);
  const background = channels('card');
  const { left, right } = map.view;
  map.paintPixels(context, (fill, width, bands) => {
    const columnAt = (x) => left + (x / width) * (right - left);
    for (const band of bands) {
      const isStacked = band.to - band.from >= LEAST_STACKED_HEIGHT * devicePixelRatio;
      const top = band.from + Math.round(devicePixelRatio * (band.to - band.from > 12 * devicePixelRatio ? 2 : 1));
      // A mean would hide the one row that a finding is about.
      const named = sequence(band.first, band.end).filter((row) => flagged.has(gpus[row].process));
      const rows = named.length > 0 ? named : sequence(band.first, band.end);
      for (let x = 0; x < width; x++) {
        const shares = PARTS.map(() => 0);
        for (const row of rows) {
          const own = activityOf(row, columnAt(x), columnAt(x + 1));
          for (let part = 0; part < PARTS.length; part++) shares[part] += own[part] / rows.length;
        }
        if (!isStacked) {
          fill(x, x + 1, band.from, band.to, blend(shares, palette, background));
          continue;
        }
        for (let y = top; y < band.to; y++) {
          const inPixel = stackedBetween(shares, band.to - y - 1, band.to - top);
          fill(x, x + 1, y, y + 1, blend(inPixel, palette, background));
        }
      }
    }
  });
}

/** What covers the pixel at `level` of a stack that is `height` pixels high. */
function stackedBetween(shares, level, height) {
  let below = 0;
  return shares.map((share) => {
    const from = below;
    below += share * height;
    return Math.max(Math.min(below, level + 1) - Math.max(from, level), 0);
  });
}

function blend(shares, palette, background) {
  const rgb = [...background];
  for (let part = 0; part < shares.length; part++) {
    for (let at = 0; at < 3; at++) rgb[at] += shares[part] * (palette[part][at] - background[at]);
  }
  return rgb;
}

function paintClock(context, map) {
  const [from, to] = [map.view.left, map.view.right].map((column) => column * axis.columnWidth - axis.zero);
  const wanted = ((to - from) * 110) / map.plot.width;
  const [unit, unitName] = TIME_UNITS.findLast(([scale]) => scale <= Math.max(scale > 1e9 ? wanted : to / 2, 1));
  const stride = wanted >= unit ? unit * roundUp(wanted / unit) : roundUp(wanted);
  context.textAlign = 'left';
  for (let tick = Math.max(Math.ceil(from / stride), 0); tick * stride < to; tick++) {
    const x = Math.round(map.xOf((tick * stride + axis.zero) / axis.columnWidth));
    const label = `${Number(((tick * stride) / unit).toPrecision(12))} ${unitName}`;
    context.fillStyle = colour('line');
    context.fillRect(x, 4, 1, 14);
    context.fillStyle = colour('quiet');
    if (x + context.measureText(label).width < map.plot.x + map.plot.width) context.fillText(label, x + 4, 11);
  }
}

/** Steps that are too narrow to see are drawn several at a time, under the name of the first. */
function paintStepLane(context, map) {
  const edges = steps.map((step) => step.offsets.map((offset) => map.xOf(offset / axis.columnWidth)));
  const usualWidth = median(edges.map(([left, right]) => right - left));
  const together = usualWidth >= 14 ? 1 : roundUp(90 / Math.max(usualWidth, 0.01));
  const middle = STEP_LANE.top + STEP_LANE.height / 2 + 0.5;
  const [lane, quiet] = [colour('hover'), colour('quiet')];
  context.fillStyle = quiet;
  context.textAlign = 'right';
  context.fillText('steps', map.plot.x - 14, middle);
  context.textAlign = 'left';
  for (let first = 0; first < steps.length; first += together) {
    const left = Math.max(edges[first][0], map.plot.x);
    const right = Math.min(edges[Math.min(first + together, steps.length) - 1][1], map.plot.x + map.plot.width);
    if (right <= left) continue;
    context.fillStyle = lane;
    context.fillRect(Math.round(left), STEP_LANE.top, Math.max(Math.round(right) - Math.round(left) - 2, 1), STEP_LANE.height);
    const fits = (text) => context.measureText(text).width + 8 < Math.min(right - left, usualWidth * together);
    const label = [steps[first].name + ' ', steps[first].first].find(fits);
    context.fillStyle = quiet;
    if (label) context.fillText(label, left + 4, middle);
  }
}

function describeMoment({ row, column }, map) {
  const gpu = gpus[row];
  const reach = Math.max((map.view.right - map.view.left) / map.plot.width, 1);
  const shares = activityOf(row, column, column + reach);
  const offset = (column + 0.5) * axis.columnWidth;
  const step = steps[stepAt(offset)];
  const parts = PARTS.map((name, part) => `${name} ${percent(shares[part])}`).filter((_, part) => shares[part] >= 0.005);
  return [
    `${gpu.process.name}, GPU ${gpu.number} of ${gpu.process.host.name}`,
    clockAt(offset) + (step ? `, in ${stepTitle(step)}` : ''),
    parts.join(', ') || 'nothing recorded',
  ].join('\n');
}

function timeContent() {
  return {
    rows: gpus.map(({ process, number }) => rowOf(process, number)),
    columns: axis.columns,
    rulerHeight: steps.length > 0 ? STEP_LANE.top + STEP_LANE.height + 2 : STEP_LANE.top,
    paint: paintActivity,
    paintRuler(context, map) {
      paintClock(context, map);
      if (steps.length > 0) paintStepLane(context, map);
    },
    describe: describeMoment,
    select: selectTime,
    pick(rows, column) {
      const step = stepAt((column + 0.5) * axis.columnWidth);
      return step < 0 ? null : selectSteps(rows, step, step);
    },
    columnsOf: (selection) => selection.offsets.map((offset) => offset / axis.columnWidth),
  };
}

