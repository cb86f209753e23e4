// The content of the map of GPUs against steps.

/** With up to this many rows, a cell is a bar as high as its time. */
const MOST_ROWS_OF_BARS = 4;

/** Each compares a cell with the median of its column, or of its row. `reach` gets the full colour. */
const MEASURES = [
  { title: 'Compute, against the median rank', field: 'compute', acrossRanks: true, reach: 0.3 },
  { title: 'All but communication, against the median rank', field: 'own time', acrossRanks: true, reach: 0.3 },
  { title: 'Duration, against the median step', field: 'duration', acrossRanks: false, reach: 0.5 },
];

/** Gives a function from a row and a column to the cell's time over the median, less 1. */
function deviations({ field, acrossRanks }) {
  const rows = sequence(0, budgets.length);
  const columns = sequence(0, steps.length);
  const medians = acrossRanks
    ? columns.map((column) => median(rows.map((row) => stepTime(row, column, field))))
    : rows.map((row) => median(columns.map((column) => stepTime(row, column, field))));
  return (row, column) => (stepTime(row, column, field) + 1) / (medians[acrossRanks ? column : row] + 1) - 1;
}

/** Where cells share a pixel, the one that is furthest from the median shows, so that no outlier is lost. */
function mostDeviant(deviation, rows, columns) {
  let most = null;
  for (let row = rows.first; row < rows.end; row++) {
    for (let column = columns.first; column < columns.end; column++) {
      const value = deviation(row, column);
      if (Math.abs(value) > (most ? Math.abs(most.value) : -1)) most = { row, column, value };
    }
  }
  return most;
}

function paintSteps(context, map, measure, deviation) {
  const [less, more] = ['less', 'more'].map(channels);
  const hasBars = budgets.length <= MOST_ROWS_OF_BARS;
  const usual = hasBars ? blend([0.35], [channels('quiet')], channels('usual')) : channels('usual');
  const timeOf = (cell) => stepTime(cell.row, cell.column, measure.field);
  map.paintPixels(context, (fill, width, rowBands) => {
    const columnBands = RankMap.bands(map.view.left, map.view.right, width);
    const cells = rowBands.map((rows) => columnBands.map((columns) => mostDeviant(deviation, rows, columns)));
    const longest = cells.flat().reduce((most, cell) => Math.max(most, cell ? timeOf(cell) : 0), 1);
    const gapAfter = (band) => (band.to - band.from > 5 * devicePixelRatio ? Math.round(devicePixelRatio) : 0);
    rowBands.forEach((rows, down) => {
      columnBands.forEach((columns, across) => {
        const cell = cells[down][across];
        if (!cell) return;
        const bottom = rows.to - gapAfter(rows);
        const top = hasBars ? bottom - Math.ceil(((bottom - rows.from) * timeOf(cell)) / longest) : rows.from;
        const strength = Math.min(Math.abs(cell.value) / measure.reach, 1);
        fill(columns.from, columns.to - gapAfter(columns), top, bottom, blend([strength], [cell.value < 0 ? less : more], usual));
      });
    });
  });
}

function paintStepNames(context, map) {
  const { left, right } = map.view;
  const room = context.measureText(steps[right - 1].name).width + 24;
  const stride = roundUp((room * (right - left)) / map.plot.width);
  context.textAlign = 'left';
  for (let column = Math.ceil(left / stride) * stride; column < right; column += stride) {
    const x = Math.round(map.xOf(column));
    context.fillStyle = colour('line');
    context.fillRect(x, 4, 1, 14);
    context.fillStyle = colour('quiet');
    if (x + room - 24 < map.plot.x + map.plot.width) context.fillText(steps[column].name, x + 4, 11);
  }
}

function describeStep({ row, column }, measure, deviation) {
  const title = `${budgets[row].label}, ${stepTitle(steps[column])}`;
  const value = deviation(row, column);
  if (Number.isNaN(value)) return `${title}\nnot recorded`;
  const line = (field) => {
    const against = field === measure.field ? ` (${value < 0 ? '−' : '+'}${percent(Math.abs(value))})` : '';
    return `${field} ${duration(stepTime(row, column, field))}${against}`;
  };
  const isGroup = steps[column].first !== steps[column].last;
  return [title + (isGroup ? ', the mean' : ''), ...STEP_FIELDS.map(line)].join('\n');
}

/** The steps that lie mostly in a selection, or else the one that it lies in. */
function stepsOf(selection) {
  if (selection.steps) return selection.steps;
  const [from, to] = selection.offsets;
  const isIn = ({ offsets: [start, end] }) => 2 * (Math.min(end, to) - Math.max(start, from)) > Math.min(end - start, to - from);
  const first = steps.findIndex(isIn);
  return first < 0 ? null : [first, steps.findLastIndex(isIn) + 1];
}

/** `onChange` is called when the reader chooses another measure. */
function stepContent(onChange) {
  const canCompareRanks = budgets.length > 1;
  const measures = MEASURES.filter((measure) => canCompareRanks || !measure.acrossRanks);
  const choice = element('measure');
  choice.append(...measures.map((measure) => new Option(measure.title)));
  // A rank whose host is late computes like the others.
  const [worst] = budgets.filter((budget) => flagged.has(budget.process));
  const excess = (part) => worst.parts[PARTS.indexOf(part)] - median(budgets.map((own) => own.parts[PARTS.indexOf(part)]));
  if (worst && excess('idle') + excess('copy') > Math.max(excess('compute'), 0)) choice.selectedIndex = 1;
  let measure;
  let deviation;
  const useChoice = () => {
    measure = measures[choice.selectedIndex];
    deviation = deviations(measure);
    element('scale-low').textContent = `−${percent(measure.reach)}`;
    element('scale-high').textContent = `+${percent(measure.reach)}`;
  };
  useChoice();
  choice.addEventListener('change', () => {
    useChoice();
    onChange();
  });
  return {
    rows: budgets,
    columns: steps.length,
    rulerHeight: 22,
    paint: (context, map) => paintSteps(context, map, measure, deviation),
    paintRuler: paintStepNames,
    describe: (cell) => describeStep(cell, measure, deviation),
    select: selectSteps,
    pick: (rows, column) => selectSteps(rows, column, column),
    columnsOf: stepsOf,
  };
}

