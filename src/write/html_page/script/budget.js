// The budget of each rank, and the time of each step over the run.

const PACE = { height: 116, top: 16, bottom: 16, left: 56 };
/** The scale ends at this many times the longest steady step, so that the start-up does not flatten the rest. */
const HEADROOM = 1.1;

const made = (tag, properties) => Object.assign(document.createElement(tag), properties);

function showRankBudgets() {
  const longest = budgets.reduce((most, own) => Math.max(most, sum(own.parts)), 1);
  const list = element('ranks');
  for (const budget of budgets) {
    const bar = made('div', { className: 'bar' });
    budget.parts.forEach((time, part) => {
      if (time === 0) return;
      const segment = bar.appendChild(made('i', { className: PARTS[part], title: `${PARTS[part]} ${duration(time)}` }));
      segment.style.width = `${(100 * time) / longest}%`;
    });
    budget.title = made('span', { textContent: budget.label, className: flagged.has(budget.process) ? 'blamed' : '' });
    list.append(budget.title, made('span'), bar, made('span', { className: 'total', textContent: duration(sum(budget.parts)) }));
  }
  list.hidden = false;
  scrollToBudgetOf(budgets.find((budget) => flagged.has(budget.process))?.process);
}

function scrollToBudgetOf(process) {
  const title = budgets.find((budget) => budget.process === process)?.title;
  if (title) element('ranks').scrollTop = title.offsetTop - element('ranks').clientHeight / 2;
  return title;
}

/** Steps that are not steady are pale, and cut off at the top. `pick` gets the column that the reader clicks. */
function drawPace(pick) {
  const box = element('pace');
  const add = (parent, tag, attributes, text) => {
    const node = parent.appendChild(document.createElementNS('http://www.w3.org/2000/svg', tag));
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    if (text) node.textContent = text;
    return node;
  };
  box.replaceChildren();
  const chart = add(box, 'svg', {});
  const width = chart.getBoundingClientRect().width - PACE.left;
  const steady = steps.filter((step) => step.isSteady);
  const scale = HEADROOM * Math.max(data.baseStep ?? 1, ...(steady.length > 0 ? steady : steps).map((step) => sum(step.parts)));
  const yOf = (time) => PACE.top + (1 - Math.min(time / scale, 1)) * (PACE.height - PACE.top - PACE.bottom);
  const xOf = (column) => PACE.left + (column * width) / steps.length;
  const across = width / steps.length;
  steps.forEach((step, column) => {
    const group = add(chart, 'g', { opacity: step.isSteady ? 1 : 0.35, class: step.isSteady ? 'steady' : 'unsteady', cursor: 'pointer' });
    const parts = step.parts.flatMap((time, part) => (time > 0 ? [`${PARTS[part]} ${duration(time)}`] : []));
    add(group, 'title', {}, `${stepTitle(step)}${step.isSteady ? '' : ', not steady'}: ${duration(sum(step.parts))}\n${parts.join(', ')}`);
    group.addEventListener('click', () => pick(column));
    let below = 0;
    step.parts.forEach((time, part) => {
      const [y, height] = [yOf(below + time), yOf(below) - yOf(below + time)];
      below += time;
      if (height > 0.05) add(group, 'rect', { x: xOf(column), y, width: across - (across > 4 ? 1 : 0), height, fill: `var(--${PARTS[part]})` });
    });
  });
  const label = (x, y, anchor, text) => add(chart, 'text', { x, y, 'text-anchor': anchor }, text);
  const rule = (x1, y1, x2, y2) => add(chart, 'line', { x1, y1, x2, y2, stroke: 'var(--text)', 'stroke-dasharray': '3 3' });
  label(PACE.left - 8, PACE.top + 4, 'end', duration(scale));
  label(PACE.left - 8, yOf(0), 'end', '0');
  label(PACE.left, PACE.height - 2, 'start', steps[0].name);
  if (steps.length > 1) label(xOf(steps.length), PACE.height - 2, 'end', steps.at(-1).name);
  const warmUp = steps.findIndex((step) => step.isSteady);
  if (warmUp > 0) {
    rule(xOf(warmUp), 0, xOf(warmUp), yOf(0));
    label(xOf(warmUp) - 5, 10, 'end', 'start-up');
    label(xOf(warmUp) + 5, 10, 'start', 'steady steps');
  }
  if (data.baseStep !== null) {
    rule(PACE.left, yOf(data.baseStep), xOf(steps.length), yOf(data.baseStep));
    label(xOf(steps.length), 10, 'end', `dashed: the base, ${duration(data.baseStep)}`);
  }
}

