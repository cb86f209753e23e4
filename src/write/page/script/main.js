// Ties the findings, the maps and the command together.

const maps = [];
const findingButtons = [...document.querySelectorAll('.finding')];

function setSelection(selection) {
  for (const map of maps) {
    map.selection = selection;
    map.drawOverlay();
  }
  for (const button of findingButtons) button.setAttribute('aria-pressed', button === selection?.button);
  element('cut').hidden = !selection;
  element('command').textContent = selection?.command ?? '';
  element('copy').textContent = 'Copy';
  if (!selection) {
    element('chosen').textContent = 'Drag over a map, or click a step or a finding, for the command that cuts that trace.';
    return;
  }
  const title = document.createElement('strong');
  title.textContent = selection.title;
  const advice = selection.isLarge ? ' That is much for a viewer: select less, or add --max-size 200M.' : '';
  element('chosen').replaceChildren(title, ` About ${selection.size}. Run it where this page was made.${advice}`);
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

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
prefersDark.addEventListener('change', () => setTheme(prefersDark.matches));
element('theme').addEventListener('click', () => setTheme(document.documentElement.dataset.theme !== 'dark'));
findingButtons.forEach((button, index) => {
  button.addEventListener('click', () => setSelection(selectFinding(button, data.findings[index])));
});
element('copy').addEventListener('click', copyCommand);
addEventListener('keydown', (event) => event.key === 'Escape' && setSelection(null));
addEventListener('scroll', hideTip);

setUpTables();
setTheme(prefersDark.matches);
setSelection(null);
