// Ties the findings, the maps and the command together.

const maps = [];
let shownSelection = null;
const findingButtons = [...document.querySelectorAll('.finding button')];

function setSelection(selection) {
  shownSelection = selection;
  for (const map of maps) {
    map.selection = selection;
    map.drawOverlay();
  }
  for (const button of findingButtons) button.setAttribute('aria-pressed', button === selection?.button);
  element('cut').hidden = !selection;
  element('command').textContent = selection?.command.replace(/\.pftrace$/, element('format').value) ?? '';
  element('copy').textContent = 'Copy';
  if (!selection) {
    const ways = [maps.length > 0 && 'drag over a map', steps.length > 0 && 'click a step', findingButtons.length > 0 && 'choose a finding'];
    const hint = ways.filter(Boolean).join(', or ');
    element('chosen').textContent = hint && `For the command that cuts a trace, ${hint}.`;
    return;
  }
  const title = document.createElement('strong');
  title.textContent = selection.title;
  const advice = selection.isLarge ? ' That is much for a viewer: select less, or add --max-size 200M.' : '';
  element('chosen').replaceChildren(title, ` About ${selection.size} for Perfetto. Run it where this page was made.${advice}`);
}

async function copyCommand() {
  getSelection().selectAllChildren(element('command'));
  try {
    await navigator.clipboard.writeText(element('command').textContent);
    element('copy').textContent = 'Copied';
  } catch {
    // A page that comes over plain HTTP has no clipboard.
    element('copy').textContent = document.execCommand('copy') ? 'Copied' : 'Press Ctrl+C';
  }
}

function goToRank(event) {
  event.preventDefault();
  const input = element('rank');
  const process = processes.find((own) => own.rank === input.value.trim());
  input.setCustomValidity(process ? '' : 'This page has no such rank.');
  if (!input.reportValidity()) return;
  for (const map of maps) map.goTo(process);
  for (const node of document.querySelectorAll('.sought')) node.classList.remove('sought');
  openTable(element('tab-gpus') ?? element('tab-mpi'));
  for (const node of [scrollToBudgetOf(process), markRank(process.rank)]) node?.classList.add('sought');
  const rows = maps[0].content.rows.filter((row) => row.process === process);
  setSelection(rows.length > 0 ? selectTime(rows, 0, axis.columns - 1) : null);
}

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
  element('theme').textContent = isDark ? 'Light theme' : 'Dark theme';
  for (const map of maps) map.draw();
}

if (gpus.length > 0) maps.push(new RankMap(element('time'), timeContent()));
if (steps.length > 0) maps.push(new RankMap(element('steps'), stepContent(() => maps.at(-1).draw())));
for (const map of maps) {
  listenToPointer(map, setSelection);
  listenToKeys(map, setSelection);
}
element('keys').hidden = maps.length === 0;
if (budgets.length > 1) showRankBudgets();
if (steps.length > 0) {
  const pick = (column) => setSelection(selectSteps(maps.at(-1).rowsInView(), column, column));
  new ResizeObserver(() => drawPace(pick)).observe(document.querySelector('header'));
}
element('go').hidden = gpus.length < 2 || processes.every((process) => process.rank === null);
element('go').addEventListener('submit', goToRank);
element('rank').addEventListener('input', () => element('rank').setCustomValidity(''));

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
prefersDark.addEventListener('change', () => setTheme(prefersDark.matches));
element('theme').addEventListener('click', () => setTheme(document.documentElement.dataset.theme !== 'dark'));
findingButtons.forEach((button, index) => {
  button.addEventListener('click', (event) => {
    setSelection(selectFinding(button, data.findings[index]));
    // A click that the keyboard made has no count. Copy is at the end of the page, many stops away.
    if (event.detail === 0) element('copy').focus();
  });
});
element('format').addEventListener('change', () => setSelection(shownSelection));
element('copy').addEventListener('click', copyCommand);
addEventListener('keydown', (event) => event.key === 'Escape' && setSelection(null));
addEventListener('scroll', hideTip);

const openTable = setUpTables();
setTheme(prefersDark.matches);
setSelection(null);
