// The tabs, and sorting by a column.

function sortBy(header) {
  const table = header.closest('table');
  const isText = header.classList.contains('text');
  const before = header.getAttribute('aria-sort');
  const ascends = before ? before === 'descending' : isText;
  for (const other of table.querySelectorAll('th')) other.removeAttribute('aria-sort');
  header.setAttribute('aria-sort', ascends ? 'ascending' : 'descending');

  const collator = new Intl.Collator(undefined, { numeric: true });
  const compare = isText ? collator.compare : (one, other) => one - other;
  const keyOf = (cell) => (isText ? cell.textContent : Number(cell.dataset.n ?? -1));
  const rows = [...table.tBodies[0].rows].map((row) => ({ row, key: keyOf(row.cells[header.cellIndex]) }));
  rows.sort((one, other) => (ascends ? 1 : -1) * compare(one.key, other.key));
  table.tBodies[0].append(...rows.map(({ row }) => row));
}

function setUpTables() {
  const tabs = [...document.querySelectorAll('[role=tab]')];
  const open = (chosen) => {
    for (const tab of tabs) {
      tab.setAttribute('aria-selected', tab === chosen);
      tab.tabIndex = tab === chosen ? 0 : -1;
      element(tab.getAttribute('aria-controls')).hidden = tab !== chosen;
    }
  };
  tabs.forEach((tab, index) => {
    tab.addEventListener('click', () => open(tab));
    tab.addEventListener('keydown', (event) => {
      const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!move) return;
      const next = tabs.at((index + move) % tabs.length);
      open(next);
      next.focus();
    });
  });
  open(tabs[0]);
  for (const header of document.querySelectorAll('th')) header.addEventListener('click', () => sortBy(header));
  return open;
}

/** Returns the first row of the table of GPUs, or without GPUs that of MPI, that is of this rank. */
function markRank(rank) {
  const panel = element('gpus') ?? element('mpi');
  const row = [...panel.querySelector('tbody').rows].find((own) => own.cells[0].textContent === rank);
  if (row) panel.scrollTop = row.offsetTop - panel.clientHeight / 2;
  return row;
}

