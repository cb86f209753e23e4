// A map of processes against time or steps: its frame, its zoom and its selection.
//
// What it shows comes from a `content`: `rows` (each with a process, a label and perhaps a GPU), `columns`, `rulerHeight`,
// `paint` and `paintRuler`, `describe` for a cell, `select` and `pick` for a drag and a click, and `columnsOf` a
// selection.

const MARGIN = { left: hasSeveralGpus ? 144 : 92, right: 16, bottom: 14 };
const USUAL_HEIGHT = 256;
const MOST_HEIGHT = 384;
const THINNEST_ROW = 6;
const TALLEST_ROW = 72;
/** Rows that are thinner share a band of this height, so that one that stands out can be seen. */
const THINNEST_BAND = 3;
const LABEL_HEIGHT = 14;
const ROWS_AROUND = 8;

class RankMap {
  constructor(section, content) {
    this.section = section;
    this.content = content;
    this.box = section.querySelector('.map');
    this.picture = this.box.appendChild(document.createElement('canvas'));
    this.overlay = this.box.appendChild(document.createElement('canvas'));
    this.frame = Object.assign(this.box.appendChild(document.createElement('div')), { className: 'plot' });
    this.selection = null;
    this.cursor = null;
    this.everything = { top: 0, bottom: content.rows.length, left: 0, right: content.columns };
    this.view = this.everything;
    section.hidden = false;
    section.querySelector('.zoom').addEventListener('click', () => this.zoomToSelection());
    section.querySelector('.reset').addEventListener('click', () => this.show(this.everything));
    new ResizeObserver(() => this.box.clientWidth !== this.drawnWidth && this.draw()).observe(section);
  }

  xOf(column) {
    return this.plot.x + ((column - this.view.left) / (this.view.right - this.view.left)) * this.plot.width;
  }

  yOf(row) {
    return this.plot.y + ((row - this.view.top) / (this.view.bottom - this.view.top)) * this.plot.height;
  }

  /** The nearest cell in view. */
  cellAt(x, y) {
    const { top, bottom, left, right } = this.view;
    const column = left + ((x - this.plot.x) / this.plot.width) * (right - left);
    const row = top + ((y - this.plot.y) / this.plot.height) * (bottom - top);
    return { row: clamp(Math.floor(row), top, bottom - 1), column: clamp(Math.floor(column), left, right - 1) };
  }

  show(view) {
    this.view = view;
    this.cursor = null;
    this.draw();
  }

  rowsInView() {
    return this.content.rows.slice(this.view.top, this.view.bottom);
  }

  /** Shows the rows of a process among their neighbours. */
  goTo(process) {
    const { rows } = this.content;
    const row = rows.findIndex((own) => own.process === process);
    if (row < 0) return;
    const top = clamp(row - ROWS_AROUND, 0, Math.max(rows.length - 2 * ROWS_AROUND, 0));
    this.sought = process;
    this.show({ ...this.view, top, bottom: Math.min(top + 2 * ROWS_AROUND, rows.length) });
  }

  selectedRows() {
    const isSelected = (row) => {
      const { process, gpu } = this.content.rows[row];
      const { processes, gpuNumbers } = this.selection;
      return processes.has(process) && (gpu === undefined || !gpuNumbers || gpuNumbers.has(gpu));
    };
    return this.selection ? sequence(0, this.content.rows.length).filter(isSelected) : [];
  }

  zoomToSelection() {
    const rows = this.selectedRows();
    const columns = rows.length > 0 && this.content.columnsOf(this.selection);
    if (!columns) return;
    const left = clamp(Math.floor(columns[0]), 0, this.content.columns - 1);
    const right = clamp(Math.ceil(columns[1]), left + 1, this.content.columns);
    this.show({ top: rows[0], bottom: rows.at(-1) + 1, left, right });
  }

  /** Sizes and clears a canvas, and scales it so that drawing is in CSS pixels. */
  prepared(canvas) {
    canvas.width = Math.round(this.box.clientWidth * devicePixelRatio);
    canvas.height = Math.round(this.box.clientHeight * devicePixelRatio);
    const context = canvas.getContext('2d');
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11px ${getComputedStyle(this.box).fontFamily}`;
    context.textBaseline = 'middle';
    return context;
  }

  draw() {
    const { rows, rulerHeight } = this.content;
    const rowHeight = clamp(Math.floor(USUAL_HEIGHT / rows.length), THINNEST_ROW, TALLEST_ROW);
    const height = Math.min(rows.length * rowHeight, MOST_HEIGHT);
    this.box.style.height = `${rulerHeight + height + MARGIN.bottom}px`;
    this.drawnWidth = this.box.clientWidth;
    const width = Math.max(this.drawnWidth - MARGIN.left - MARGIN.right, 1);
    this.plot = { x: MARGIN.left, y: rulerHeight, width, height };
    this.frame.style.inset = `${rulerHeight}px ${MARGIN.right}px ${MARGIN.bottom}px ${MARGIN.left}px`;
    const context = this.prepared(this.picture);
    this.content.paint(context, this);
    this.content.paintRuler(context, this);
    this.drawLabels(context);
    this.drawOverlay();
  }

  /** A process that a finding names keeps its label, however thin the rows are. */
  drawLabels(context) {
    const { rows } = this.content;
    const inView = sequence(this.view.top, this.view.bottom);
    const stride = 2 ** Math.max(Math.ceil(Math.log2((LABEL_HEIGHT * inView.length) / this.plot.height)), 0);
    const spacing = stride > 1 ? 2 * stride : 1;
    const named = inView.filter((row) => rows.length > 1 && flagged.has(rows[row].process));
    const taken = [];
    context.textAlign = 'right';
    for (const row of [...named, ...inView.filter((row) => row % spacing === 0)]) {
      const y = Math.max(this.yOf(row + 0.5), this.plot.y + LABEL_HEIGHT / 3);
      if (taken.some((other) => Math.abs(other - y) < LABEL_HEIGHT - 1)) continue;
      taken.push(y);
      context.fillStyle = colour(named.includes(row) ? 'more' : rows[row].process === this.sought ? 'accent' : 'quiet');
      context.fillText(rows[row].label, this.plot.x - 14, y, this.plot.x - 20);
      if (named.includes(row)) context.fill(new Path2D(`M${this.plot.x - 9} ${y - 4}l6 4l-6 4z`));
    }
  }

  drawOverlay() {
    const context = this.prepared(this.overlay);
    const { x, y, width, height } = this.plot;
    context.rect(x - 3, y - 3, width + 6, height + 6);
    context.clip();
    const boxes = this.selectedBoxes();
    if (boxes.length > 0) {
      context.fillStyle = `${colour('card')}80`;
      context.fillRect(x, y, width, height);
    }
    context.strokeStyle = colour('text');
    context.lineWidth = 1.5;
    for (const box of boxes) context.clearRect(...box);
    // From outside, so that the frame does not hide a thin selection.
    for (const [left, top, across, down] of boxes) context.strokeRect(left - 1, top - 1, across + 2, down + 2);
    if (this.cursor) {
      const { row, column } = this.cursor;
      const middle = [this.xOf(column + 0.5), this.yOf(row + 0.5)];
      context.setLineDash([3, 3]);
      context.lineWidth = 1;
      context.stroke(new Path2D(`M${middle[0]} ${y}v${height}M${x} ${middle[1]}h${width}`));
    }
    this.section.querySelector('.zoom').disabled = boxes.length === 0;
    this.section.querySelector('.reset').disabled = this.view === this.everything;
  }

  /** A rectangle for each run of selected rows. */
  selectedBoxes() {
    const columns = this.selection && this.content.columnsOf(this.selection);
    if (!columns) return [];
    const runs = [];
    for (const row of this.selectedRows()) {
      if (runs.at(-1)?.[1] === row) runs.at(-1)[1] = row + 1;
      else runs.push([row, row + 1]);
    }
    const [left, right] = columns.map((column) => this.xOf(column));
    const box = ([top, bottom]) => [left, this.yOf(top), Math.max(right - left, 2), this.yOf(bottom) - this.yOf(top)];
    return runs.map(box);
  }

  /** Bands of whole device pixels, each with the rows or columns in it. Thin ones share a band. */
  static bands(first, end, pixels, thinnest = 1) {
    const count = Math.min(end - first, Math.ceil(pixels / thinnest));
    return sequence(0, count).map((band) => ({
      first: first + Math.floor((band * (end - first)) / count),
      end: first + Math.floor(((band + 1) * (end - first)) / count),
      from: Math.round((band * pixels) / count),
      to: Math.round(((band + 1) * pixels) / count),
    }));
  }

  /** Lets `paint` fill the plot's device pixels, through a function that colours one rectangle. */
  paintPixels(context, paint) {
    const [x, y, width, height] = ['x', 'y', 'width', 'height'].map((key) => Math.round(this.plot[key] * devicePixelRatio));
    const image = context.createImageData(width, height);
    const fill = (left, right, top, bottom, rgb) => {
      for (let line = top; line < bottom; line++) {
        for (let at = 4 * (line * width + left); at < 4 * (line * width + right); at += 4) {
          image.data[at] = rgb[0];
          image.data[at + 1] = rgb[1];
          image.data[at + 2] = rgb[2];
          image.data[at + 3] = 255;
        }
      }
    };
    paint(fill, width, RankMap.bands(this.view.top, this.view.bottom, height, THINNEST_BAND * devicePixelRatio));
    context.putImageData(image, x, y);
  }
}

